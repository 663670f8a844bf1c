"""Right answers and tiles at each detail level.

python -m tests.bench.details SAMPLES [--model ID] [--detail D]...
"""

import argparse
from pathlib import Path

from beholder_engine import Library, Message, Options
from tests.bench.samples import TOTAL_QUESTION, labelled, matches, same_amount


def questions(samples, kind):
    for picture, truth in labelled(samples, kind):
        if kind == "receipts":
            yield picture, TOTAL_QUESTION, truth["total"], same_amount
        elif kind == "photos":
            yield picture, "What is the main subject of this picture? Name it precisely.", truth["label"], matches
        else:
            yield from ((picture, f"{each['question']} Answer briefly.", each["answer"], matches) for each in truth)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--model", default="smolvlm2-500m")
    parser.add_argument("--detail", action="append")
    parser.add_argument("--kind", action="append")
    arguments = parser.parse_args()
    library = Library()
    model = library.load(library.install(arguments.model).id)
    context = model.context("benchmark")
    for detail in arguments.detail or ("low", "medium", "auto", "full"):
        for kind in arguments.kind or ("receipts", "charts", "photos"):
            right, tiles = [], []
            for picture, question, truth, check in questions(arguments.samples, kind):
                *_, answer = context.ask([Message("user", picture, question)], Options(detail=detail, max_tokens=24))
                right.append(check(answer.text, truth))
                tiles.append(model.view(picture, detail).tiles)
            print(f"{detail} {kind}: {sum(right)} of {len(right)}, {sum(tiles) / len(tiles):.1f} tiles", flush=True)


if __name__ == "__main__":
    main()
