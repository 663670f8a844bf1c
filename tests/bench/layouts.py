"""Converts pictures of pages and of tables, and compares them with their transcripts.

    python -m tests.bench.layouts SAMPLES [--half tuning|held-out] [--show]

A page's likeness is that of its letters and digits, in order, without figures. A cell is whole if some cell of the
result has just its letters and digits. Files alternate between the halves in the order of their names.
"""

import argparse
import json
import re
import statistics
from collections import Counter
from pathlib import Path

import lxml.html
from rapidfuzz import fuzz

from beholder_engine import ConvertedPage, Converter, read_media, to_markdown
from tests.bench.documents import half_of


def letters(text):
    return re.sub(r"[\W_]", "", re.sub(r"!\[.*?\]\(.*?\)|</?t[a-z]+[^>]*>|\\[a-zA-Z]+", "", text)).casefold()


def labelled(samples, prefix, half):
    truth = json.loads((samples / "layouts" / "truth.json").read_bytes())
    named = sorted(each for each in truth.items() if each[0].startswith(prefix))
    return [(samples / "layouts" / name, each) for name, each in half_of(named, half)]


def likeness(markdown, path, truth):
    return fuzz.ratio(letters(markdown), letters(path.with_name(truth["markdown"]).read_text(encoding="utf-8"))) / 100


def cells_of(html):
    return [each.text_content() for each in lxml.html.fromstring(html).iter("td", "th")]


def whole_cells(cells, truth):
    """How many of the table's cells are among these, and those that are not."""
    expected = Counter(filter(None, map(letters, cells_of(truth["html"]))))
    found = expected & Counter(map(letters, cells))
    return found.total(), list((expected - found).elements())


def blocks_of(path):
    (page,) = (each for each in Converter().convert(read_media(path)[0]) if isinstance(each, ConvertedPage))
    return page.blocks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--show", action="store_true", help="print each file's result")
    arguments = parser.parse_args()
    scores = []
    for path, truth in labelled(arguments.samples, "omni", arguments.half):
        scores.append(likeness("".join(to_markdown(blocks_of(path))), path, truth))
        if arguments.show:
            print(f"  {path.name}: {scores[-1]:.3f}")
    print(f"likeness of {len(scores)} pages: {statistics.mean(scores):.3f}")
    whole = total = 0
    for path, truth in labelled(arguments.samples, "pubtabnet", arguments.half):
        found, missed = whole_cells([cell for each in blocks_of(path) for row in each.rows for cell in row], truth)
        whole, total = whole + found, total + found + len(missed)
        if arguments.show:
            print(f"  {path.name}: {found}, and not {missed}")
    print(f"whole cells: {whole} of {total} ({whole / total:.1%})")


if __name__ == "__main__":
    main()
