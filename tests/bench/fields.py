"""The presets and a user's own fields on labelled samples: right values, and how far the flags can be trusted.

python -m tests.bench.fields SAMPLES [--half tuning|held-out] [--kind K]... [--show] [--against PYTHON]

No shop or issuer is in both halves. With `--against`, a Python that runs another release
answers the same receipts with its own preset, turn about and with empty caches, and only the times are compared.
"""

import argparse
import io
import json
import re
import statistics
import subprocess
import sys
from collections import Counter
from dataclasses import asdict
from operator import eq
from pathlib import Path

import dateparser
import pypdfium2
from rapidfuzz import fuzz

from beholder.core.guides import GuideSpec, presets
from beholder.export.tables import child_pointer
from beholder.services.requests import Turn, build_request
from beholder.services.review.record import fields_of_result
from beholder_engine import InputError, Library, Options, read_file
from tests.bench.documents import half_of
from tests.bench.samples import numbers

KINDS = ("e-invoices", "page-alone", "cord", "receipts", "forms")
# Runs in either release: a receipt's path in, and seconds out.
TIMER = """
import json, sys, tempfile, time
from beholder_engine import Library, Options, read_media
model = Library(cache=tempfile.mkdtemp()).load("smolvlm2-500m")
from beholder.core.guides import presets
from beholder.services.requests import Turn, build_request
ask = lambda media: build_request([Turn("user", media, presets()[0])], Options()).run(model.context())
for line in sys.stdin:
    started = time.perf_counter()
    list(ask(read_media(line.strip())))
    print(time.perf_counter() - started, flush=True)
"""


def letters(text):
    return re.sub(r"[\W_]", "", str(text)).casefold()


def iso(printed):
    formats = ["%Y%m%d"] if printed.isdigit() else None
    order = "YMD" if re.match(r"\d{4}", printed) else "DMY"
    found = dateparser.parse(
        printed.strip("()"), date_formats=formats, languages=["en"], settings={"DATE_ORDER": order}
    )
    return found and found.date().isoformat()


def labelled(samples, *folders):
    truths = (samples / folder / "truth.json" for folder in folders)
    return sorted((path.parent / name, e) for path in truths for name, e in json.loads(path.read_bytes()).items())


def receipts(samples, half):
    """Every second receipt was tuned on, so the rest of its shop's go with it."""
    every = labelled(samples, "receipts", "receipts-more")
    every.sort(key=lambda each: str(each[0]))
    tuned = {letters(truth["company"])[:8] for _, truth in every[::2]}
    return [each for each in every if (letters(each[1]["company"])[:8] in tuned) == (half == "tuning")]


def e_invoices(samples, half):
    """The issuers with the most invoices go first, each to the half that has fewer."""
    halves = {"held-out": [], "tuning": []}
    every = labelled(samples, "e-invoices")
    for issuer, _ in Counter(truth["issuer"] for _, truth in every).most_common():
        min(halves.values(), key=len).extend(each for each in every if each[1]["issuer"] == issuer)
    return halves[half]


def without_xml(path):
    document = pypdfium2.PdfDocument.new()
    document.import_pages(pypdfium2.PdfDocument(path))
    document.save(saved := io.BytesIO())
    return saved.getvalue()


def is_alike(name, truth):
    return fuzz.ratio(letters(name), letters(truth)) >= 90


def is_as_filled_in(value, truth):
    """A date comes back in ISO form. The forms are American."""
    is_a_date = re.fullmatch(r"\d{4}-\d\d-\d\d", value)
    date = is_a_date and dateparser.parse(re.sub(r"/ ", "/", truth), languages=["en"])
    return is_alike(value, truth) or bool(date and date.date().isoformat() == value)


def cases(kind, samples, half):
    """Yields a file, its content, a guide, and for each field the truth and a test of a value against it."""
    preset = {each.name: each for each in presets()}
    if kind == "receipts":
        for path, truth in receipts(samples, half):
            expected = {"total": (numbers(truth["total"])[0], eq), "date": (iso(truth["date"]), eq)}
            yield path, path, preset["Receipt"], expected | {"shop": (truth["company"], is_alike)}
    elif kind == "cord":
        for path, truth in half_of(labelled(samples, "receipts-cord"), half):
            yield path, path, preset["Receipt"], {"total": (truth["total"], eq)}
    elif kind == "forms":
        for path, truth in half_of(labelled(samples, "forms"), half):
            asked = {each["question"].split('"')[1]: each["answers"][0] for each in truth["questions"]}
            schema = {"properties": {name: {"type": "string"} for name in asked}, "required": list(asked)}
            guide = GuideSpec("fields", json.dumps(schema | {"type": "object"}))
            yield path, path, guide, {name: (answer, is_as_filled_in) for name, answer in asked.items()}
    else:
        for path, truth in e_invoices(samples, half):
            for name in ("total", "tax") * truth["credit_note"]:
                truth[name] = truth[name] and -abs(truth[name])
            tests = dict.fromkeys(("total", "date", "currency"), eq) | {"issuer": is_alike}
            tests |= {"tax": lambda a, b: (a or 0) == (b or 0), "number": lambda a, b: letters(a) == letters(b)}
            expected = {name: (truth[name], test) for name, test in tests.items()}
            if kind == "e-invoices":
                yield path, path, preset["Invoice"], expected
            elif path.suffix == ".pdf":
                printed = {name: each for name, each in expected.items() if name not in truth.get("xml_only", ())}
                yield path, without_xml(path), preset["Invoice"], printed


def score(context, kind, samples, half, show):
    """Returns how many values there are of each pair: whether right, and whether flagged."""
    right, asked, trust = Counter(), Counter(), Counter()
    for path, content, guide, expected in cases(kind, samples, half):
        try:
            parts = read_file(content, name=path.name)
            result = list(build_request([Turn("user", parts, guide)], Options()).run(context))[-1].result
            values, evidence = fields_of_result(asdict(result))
        except InputError as error:
            values, evidence = {}, {child_pointer("", name): {"reason": str(error)} for name in expected}
        for name, (truth, test) in expected.items():
            is_right = name in values and test(values[name], truth)
            reason = evidence.get(child_pointer("", name), {}).get("reason", "")
            asked[field := "values" if kind == "forms" else name] += 1
            right[field] += is_right
            trust[is_right, bool(reason)] += 1
            if show and (reason or not is_right):
                verdict = "right" if is_right else f"WRONG, not {truth!r}"
                print(f"  {path.name} {name}: {values.get(name)!r} is {verdict}. {reason}", flush=True)
    figures = ", ".join(f"{name} {right[name]} of {count}" for name, count in asked.items())
    print(f"{kind}: {figures}; in all {right.total()} of {asked.total()}, {trust[False, False]} wrong and unflagged")
    return trust


def compare_times(samples, other):
    timers = [
        subprocess.Popen([each, "-c", TIMER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        for each in (sys.executable, other)
    ]
    times = []
    for path, _ in receipts(samples, "held-out")[::2]:
        times.append([float(print(path, file=each.stdin, flush=True) or each.stdout.readline()) for each in timers])
    ours, theirs = (statistics.mean(each) for each in zip(*times[1:], strict=True))  # the first loads libraries
    print(f"{len(times) - 1} receipts: {ours:.1f} s against {theirs:.1f} s, a ratio of {ours / theirs:.2f}")
    for each in timers:
        each.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--kind", action="append", choices=KINDS)
    parser.add_argument("--show", action="store_true", help="print the wrong and the flagged values")
    parser.add_argument("--against", metavar="PYTHON")
    arguments = parser.parse_args()
    if arguments.against:
        return compare_times(arguments.samples, arguments.against)
    library = Library()
    context = library.load(library.install(library.default_id).id).context("benchmark")
    scores = (
        score(context, kind, arguments.samples, arguments.half, arguments.show) for kind in arguments.kind or KINDS
    )
    trust = sum(scores, Counter())
    print(f"wrong among the unflagged: {trust[False, False]} of {trust[False, False] + trust[True, False]}")
    print(f"flagged among the right: {trust[True, True]} of {trust[True, True] + trust[True, False]}")


if __name__ == "__main__":
    main()
