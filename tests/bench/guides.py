"""Accuracy of guided answers.

python -m tests.bench.guides SAMPLES [--model ID] [photos] [labels] [receipts] [schemas]
"""

import argparse
import json
import random
import statistics
from collections import Counter
from itertools import islice
from pathlib import Path

import jsonschema

from beholder.core.guides import presets
from beholder_engine import Choice, InputError, JsonSchema, Library, Message, Options
from tests.bench.samples import TOTAL_QUESTION, labelled, same_amount

WHAT = "What is in this picture?"


def five_labels(samples):
    """Each photo with its own label and four others of its group, in a fixed order of chance."""
    photos, shuffler = list(labelled(samples, "photos")), random.Random(0)
    for picture, truth in photos:
        others = sorted({t["label"] for _, t in photos if t["group"] == truth["group"]} - {truth["label"]})
        labels = [truth["label"], *shuffler.sample(others, min(4, len(others)))]
        yield picture, truth["label"], shuffler.sample(labels, len(labels))


def photos(context, samples):
    right, seconds = [], []
    for picture, label, labels in five_labels(samples):
        list(context.prepare([Message("user", picture)]))
        *_, answer = context.ask([Message("user", picture, WHAT)], guide=Choice(labels))
        right.append(answer.result.choice == label)
        seconds.append(answer.first_token_s)
    return f"{sum(right)} of {len(right)} right; {statistics.median(seconds):.2f} s for five options on a seen picture"


def labels(context, samples):
    choice = Choice(sorted({truth["label"] for _, truth in labelled(samples, "photos-more")})[:100])
    seconds = []
    for picture, _ in islice(labelled(samples, "photos"), 5):
        list(context.prepare([Message("user", picture)]))
        *_, answer = context.ask([Message("user", picture, WHAT)], guide=choice)
        seconds.append(answer.first_token_s)
    return f"{statistics.median(seconds):.2f} s for 100 options on a seen picture"


def receipts(context, samples):
    preset, right = next(each for each in presets() if each.name == "Receipt"), Counter()
    for picture, truth in labelled(samples, "receipts"):
        *_, answer = context.ask([Message("user", picture, TOTAL_QUESTION)], Options(max_tokens=24))
        right["free text"] += same_amount(answer.text, truth["total"])
        question, options = Message("user", *preset.framed([picture])), Options(detail=preset.detail("auto"))
        *_, answer = context.ask([question], options, guide=preset.build())
        right["preset"] += answer.result.valid and same_amount(answer.result.value["total"], truth["total"])
        right["receipts"] += 1
    return dict(right)


def schemas(context, samples):
    picture, _ = next(labelled(samples, "photos"))
    paths, results = sorted((samples / "schemas").rglob("*.json")), []
    for path in paths:
        try:
            guide = JsonSchema(path.read_bytes())
        except InputError:
            continue
        *_, answer = context.ask([Message("user", picture)], Options(detail="low", max_tokens=160), guide=guide)
        results.append(answer.result)
        if answer.result.valid:  # raises if what was called valid is not
            schema = json.loads(path.read_bytes())
            jsonschema.validators.validator_for(schema, jsonschema.Draft7Validator)(schema).validate(
                json.loads(answer.text)
            )
    valid, short = sum(each.valid for each in results), sum(each.cut_short for each in results)
    return f"{len(results)} of {len(paths)} accepted; in 160 tokens, {valid} valid and {short} cut short"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("parts", nargs="*", default=["photos", "labels", "receipts", "schemas"])
    parser.add_argument("--model", default="smolvlm2-500m")
    arguments = parser.parse_intermixed_args()
    library = Library()
    context = library.load(library.install(arguments.model).id).context("benchmark")
    for part in arguments.parts:
        print(f"{part}: {globals()[part](context, arguments.samples)}", flush=True)


if __name__ == "__main__":
    main()
