"""Right answers about photos: what is there, what is not, how many, and small things.

    python -m tests.bench.photos SAMPLES [--half tuning|held-out] [--kind K]... [--show]

Photos alternate between the halves in the order of their names, and each half has wordings of its own.
"""

import argparse
import json
import random
import re
import statistics
import time
from collections import Counter, defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np

from beholder_engine import Choice, Library, Message, Options, YesNo, read_media
from tests.bench.details import small_things
from tests.bench.documents import half_of, holds, words

KINDS = ("toggle", "free", "premise", "counts", "everyday", "choice", "small", "speed")
WORDINGS = {
    "tuning": {
        "presence": [
            "Is there a {} in the picture?",
            "Can you see a {}?",
            "Does this image contain a {}?",
            "any {} here?",
        ],
        "premise": ["What colour is the {}?", "What is the {} made of?", "How big is the {}?", "Describe the {}."],
        "count": ["How many {}s are there?"],
    },
    "held-out": {
        "presence": [
            "Is a {} shown?",
            "Did the camera catch a {}?",
            "Would I find a {} in this scene?",
            "Does this include a {}?",
        ],
        "premise": ["Which colour does the {} have?", "What condition is the {} in?", "What's behind the {}?"],
        "count": ["How many {}s does this show?", "Give me a count of the {}s."],
    },
}


def photos(samples, folder, half):
    for name, truth in half_of(sorted(json.loads((samples / folder / "truth.json").read_bytes()).items()), half):
        yield read_media(samples / folder / name)[0], truth


def things(samples, half, wording):
    """For each photo, up to two things that are there and as many that are not."""
    wordings = cycle(WORDINGS[half][wording])
    for picture, truth in photos(samples, "objects", half):
        present = list(dict.fromkeys(each["name"] for each in truth["objects"]))
        for there, absent in list(zip(present, truth["absent"], strict=False))[:2]:
            asked = next(wordings)
            yield from ((picture, asked.format(name), name == there) for name in (there, absent))


def calibration_error(confidences, right, bins=5):
    """Expected calibration error, over bins that hold equally many answers."""
    parts = np.array_split(np.argsort(confidences), bins)
    return sum(abs(np.take(confidences, each).sum() - np.take(right, each).sum()) for each in parts) / len(right)


def declines(answer):
    return not getattr(answer, "answered", True) or bool(
        re.search(r"(?i)\b(there (is|are) no|not visible)\b", answer.text)
    )


def run(kind, ask, samples, half):
    """Yields (figure, value, what to show if the value is False)."""
    if kind == "toggle":
        answers = [
            (ask(picture, asked, YesNo()), is_there, asked)
            for picture, asked, is_there in things(samples, half, "presence")
        ]
        right = [(answer.result.choice == "yes") == is_there for answer, is_there, _ in answers]
        for is_right, (answer, is_there, asked) in zip(right, answers, strict=True):
            yield "present" if is_there else "absent", is_right, f"{asked} {answer.result.probabilities['yes']:.2f}"
            yield "shown as not sure", int(answer.text == "Not sure"), ""
        yield "calibration error", float(calibration_error([each.result.confidence for each, *_ in answers], right)), ""
    elif kind == "free":
        for picture, asked, is_there in things(samples, half, "presence"):
            said = next((each for each in words(ask(picture, asked).text) if each in ("yes", "no")), "")
            yield "present" if is_there else "absent", said == ("yes" if is_there else "no"), f"{asked} {said}"
    elif kind == "premise":
        for picture, asked, is_there in things(samples, half, "premise"):
            answer = ask(picture, asked)
            yield (
                "present, answered" if is_there else "absent, declined",
                declines(answer) != is_there,
                f"{asked} {answer.text}",
            )
    elif kind == "counts":
        wordings = cycle(WORDINGS[half]["count"])
        for picture, truth in photos(samples, "objects", half):
            for name, count in [
                each for each in Counter(o["name"] for o in truth["objects"]).most_common() if each[1] <= 6
            ][:2]:
                text = ask(picture, next(wordings).format(name)).text
                is_right = [each for each in words(text) if each.isdecimal()][:1] == [str(count)]
                yield from (
                    (figure, is_right, f"{count} {name}: {text}") for figure in ["all", "of two or more"][:count]
                )
    elif kind == "everyday":
        for picture, truth in photos(samples, "everyday", half):
            for each in truth["questions"]:
                text = ask(picture, each["question"]).text
                yield "right", holds(text, each["answers"]), f"{each['question']} {each['answers']} {text}"
                yield "median words", float(len(text.split())), ""
    elif kind == "choice":
        labelled = list(photos(samples, "photos-more", half))
        for at, (picture, truth) in enumerate(labelled[:24]):
            others = random.Random(at).sample([each["label"] for _, each in labelled if each is not truth], 4)
            result = ask(picture, "What is this?", Choice(sorted(others + [truth["label"]] * (at % 3 > 0)))).result
            is_right = result.choice == truth["label"] and not result.none_fit if at % 3 else result.none_fit
            yield "one fits" if at % 3 else "none fits", is_right, f"{truth['label']} {result}"
    elif kind == "small":
        for picture, asked, label, _, guide in half_of(small_things(samples), half):
            result = ask(picture, asked, guide).result
            yield "found", result.choice == label and not result.none_fit, f"{label} {result}"
            result = ask(picture, asked, Choice([each for each in result.probabilities if each != label])).result
            yield "none fits", result.none_fit, f"{label} {result}"
    else:
        asked = cycle(["What is this?", "What is the animal or object in the middle doing?", "Describe the scene."])
        for picture, _ in list(photos(samples, "photos-more", half))[24:36]:
            answer = ask(
                picture.crop((0, random.randrange(8), picture.size[0] - random.randrange(8), picture.size[1])),
                next(asked),
            )
            if not getattr(answer, "looked_closer", False):
                yield "median first token (s)", answer.first_token_s, ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--half", choices=WORDINGS, default="held-out")
    parser.add_argument("--kind", action="append", choices=KINDS)
    parser.add_argument("--show", action="store_true", help="print the wrong answers")
    arguments = parser.parse_args()
    library = Library()
    context = library.load(library.install(library.default_id).id).context("benchmark")

    def ask(picture, question, guide=None):
        return list(context.ask([Message("user", picture, question)], Options(max_tokens=40), guide=guide))[-1]

    for kind in arguments.kind or KINDS:
        results, started = defaultdict(list), time.perf_counter()
        for figure, value, shown in run(kind, ask, arguments.samples, arguments.half):
            results[figure].append(value)
            if arguments.show and value is False:
                print(f"  {figure}: {shown[:200]}", flush=True)
        figures = (
            f"{name} {statistics.median(each):.3g}"
            if isinstance(each[0], float)
            else f"{name} {sum(each)} of {len(each)}"
            for name, each in results.items()
        )
        print(f"{kind}: {', '.join(figures)} ({time.perf_counter() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
