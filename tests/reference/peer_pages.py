"""Converts olmOCR-Bench's pages with PyMuPDF4LLM and its layout model, beside what `tests.bench.convert` wrote.

It runs in the environment of `score_pages.py`, which then scores both:

    pip install pymupdf4llm pymupdf-layout rapidocr
    python tests/reference/peer_pages.py SAMPLES/pages OUT
"""

import sys
from pathlib import Path

import pymupdf4llm


def main():
    pages, out = map(Path, sys.argv[1:])
    (out / "pymupdf4llm").mkdir(exist_ok=True)
    for ours in sorted((out / "beholder").glob("*.md")):
        name, number = ours.stem.rsplit(".", 1)
        text = pymupdf4llm.to_markdown(str(pages / f"{name}.pdf"), pages=[int(number) - 1], header=False, footer=False)
        (out / "pymupdf4llm" / ours.name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
