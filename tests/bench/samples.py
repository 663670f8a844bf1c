"""Reads a samples folder: `photos`, `photos-more`, `receipts` and `charts`, each with its answers in truth.json."""

import json
import re

from beholder_engine import read_media

TOTAL_QUESTION = "What is the total amount on this receipt?"


def labelled(samples, kind):
    for name, truth in json.loads((samples / kind / "truth.json").read_bytes()).items():
        yield read_media(samples / kind / name)[0], truth


def numbers(text):
    return [float(found.replace(",", "")) for found in re.findall(r"\d[\d,]*(?:\.\d+)?", str(text))]


def same_amount(answer, truth):
    """The first number of the answer counts, so that listing every number earns nothing."""
    return numbers(answer)[:1] == numbers(truth)[:1]


def matches(answer, truth):
    """ChartQA's relaxed accuracy: a number within 5%, or else the words."""
    if re.fullmatch(r"[\d.,]+%?", truth):
        return any(abs(found - numbers(truth)[0]) <= 0.05 * numbers(truth)[0] for found in numbers(answer)[:1])
    return bool(re.search(rf"(?<!\w){re.escape(truth)}(?!\w)", answer, re.IGNORECASE))
