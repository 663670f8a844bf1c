"""Right answers and tiles at each detail level.

    python -m tests.bench.details SAMPLES [--model ID] [--detail D]... [--kind K]...

A small thing is a photo set into a 12-megapixel enlargement of another, at a tenth of its width. It is to be chosen
from five labels, so chance gets one in five.
"""

import argparse
import random
from pathlib import Path

from beholder_engine import Choice, Library, Message, Options, picture_from_image
from tests.bench.guides import five_labels
from tests.bench.samples import TOTAL_QUESTION, labelled, matches, same_amount

SCENE = (4032, 3024)


def small_things(samples):
    chance = random.Random(0)
    for (thing, label, labels), (ground, _) in zip(
        five_labels(samples), labelled(samples, "photos-more"), strict=False
    ):
        scene, inset = ground.image().resize(SCENE), thing.image().copy()
        inset.thumbnail((SCENE[0] // 10,) * 2)
        scene.paste(inset, tuple(chance.randrange(edge - SCENE[0] // 10) for edge in SCENE))
        yield picture_from_image(scene), "What is in the small picture?", label, str.__eq__, Choice(labels)


def questions(samples, kind):
    if kind == "small":
        return small_things(samples)
    return ((*each, None) for each in free_questions(samples, kind))


def free_questions(samples, kind):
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
        for kind in arguments.kind or ("receipts", "charts", "photos", "small"):
            right, tiles = [], []
            for picture, question, truth, check, guide in questions(arguments.samples, kind):
                options = Options(detail=detail, max_tokens=24)
                *_, answer = context.ask([Message("user", picture, question)], options, guide=guide)
                right.append(check(answer.text, truth))
                tiles.append(model.view(picture, detail).tiles)
            print(f"{detail} {kind}: {sum(right)} of {len(right)}, {sum(tiles) / len(tiles):.1f} tiles", flush=True)


if __name__ == "__main__":
    main()
