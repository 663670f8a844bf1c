"""Converts olmOCR-Bench's pages, and sends each whole through granite-docling, taking turns.

    python -m tests.bench.convert SAMPLES OUT [--no-whole-pages] [--threads N]

It prints the times. `tests/reference/score_pages.py` scores what it writes in OUT.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import psutil
import tokenizers

from beholder_engine import (
    ConvertedPage,
    Converter,
    Library,
    LoadOptions,
    Message,
    Options,
    Piece,
    data_folder,
    join_pages,
    read_document,
    to_markdown,
)
from tests.engine.text.sheets import MORE_PROSE, PROSE, pdf, show

WHOLE_PAGE = "Convert this page to docling."  # from its model card


def processor_seconds():
    """With those of any child process."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children(recursive=True)))


def timed(work, *arguments):
    wall, processor = time.perf_counter(), processor_seconds()
    result = work(*arguments)
    return result, time.perf_counter() - wall, processor_seconds() - processor


def markdown(source, number, helper):
    events = Converter(lambda: helper).convert(read_document(source, name="page.pdf", pages=[number]))
    return "".join(to_markdown(join_pages(each for each in events if isinstance(each, ConvertedPage))))


def doctags(helper, picture, prompt, detail, max_tokens=4096):
    """The model's answer with its tags, which the text of an answer leaves out. A loop ends it early."""
    options = Options(detail=detail, read_text=False, logprobs=0, max_tokens=max_tokens)
    events = helper.context(store=False).ask([Message("user", picture, prompt)], options)
    tokens = [score.token for each in events if isinstance(each, Piece) for score in each.scores]
    path = data_folder() / "models" / "helpers" / Converter.HELPER_ID / "checkpoint" / "tokenizer.json"
    return tokenizers.Tokenizer.from_file(path).compile().decode(tokens, skip_special_tokens=False)


def prose_page(seed):
    """Two columns of 70 lines: 1,200 words."""
    lines = [*PROSE, *MORE_PROSE] * 9
    return pdf("".join(show(x, 285, "\n".join([f"{seed}", *lines[:69]]), size=3.1) for x in (20, 110)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--no-whole-pages", action="store_true")
    parser.add_argument("--threads", type=int, default=0, help="for granite-docling")
    arguments = parser.parse_args()
    library = Library()
    helper = library.load(library.install(Converter.HELPER_ID).id, LoadOptions(threads=arguments.threads))
    times = [timed(markdown, prose_page(seed), 1, None)[1] for seed in range(10)]
    print(f"a page of prose: the first {times[0]:.2f} s, median {statistics.median(times):.2f} s")
    totals = {}
    for file, checks in json.loads((arguments.samples / "pages" / "truth.json").read_text(encoding="utf-8")).items():
        path = arguments.samples / "pages" / file
        for number in sorted({check["page"] for check in checks}):
            runs = {"beholder": ("md", timed(markdown, path, number, helper))}
            if not arguments.no_whole_pages:
                picture = read_document(path).picture(number)
                runs["whole pages"] = ("doctags", timed(doctags, helper, picture, WHOLE_PAGE, "full"))
            for method, (suffix, (text, wall, processor)) in runs.items():
                (arguments.out / method).mkdir(parents=True, exist_ok=True)
                (arguments.out / method / f"{path.stem}.{number}.{suffix}").write_text(text, encoding="utf-8")
                totals.setdefault(method, []).append((wall, processor))
                print(f"{path.stem}, {method}: {wall:.2f} s, {processor:.2f} s of processor time", flush=True)
    for method, pages in totals.items():
        wall, processor = map(sum, zip(*pages, strict=True))
        print(f"{method}: {wall:.1f} s, {processor:.1f} s of processor time")


if __name__ == "__main__":
    main()
