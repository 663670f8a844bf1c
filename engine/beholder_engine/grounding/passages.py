"""Cuts a page into passages: sentences, lines, and table rows whose cells carry their columns' headings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from beholder_engine.grounding.pages import Page, Span
from beholder_engine.grounding.terms import terms
from beholder_engine.grounding.values import kind_terms
from beholder_engine.text.line import Line

Row = Sequence[int]  # of line numbers, from left to right
_SENTENCE = re.compile(r"\S.*?(?:(?<!\b[A-Z])(?<!\b[A-Z][a-z])[.!?](?=\s+[A-Z“\"(])|[。！？]|$)", re.DOTALL)
_WRAPPED_SHARE = 0.75  # of its block's width: a line this long was broken by the margin, not by its writer
_MIN_WRAPPED_WORDS = 6
_MAX_PASSAGE_CHARACTERS = 600
_MAX_HEADING_WORDS = 10


@dataclass(frozen=True)
class Cell:
    """A stretch of a page's text, with the heading of its column if it has one."""

    span: Span
    heading: str = ""

    @property
    def text(self) -> str:
        return f"{self.heading}: {self.span.text}" if self.heading else self.span.text


@dataclass(frozen=True)
class Passage:
    """The unit of retrieval. Its `context` is what stands over it: the nearest heading, and the passage before."""

    cells: tuple[Cell, ...]
    context: str

    @property
    def span(self) -> Span:
        return Span(self.cells[0].span.page, self.cells[0].span.start, self.cells[-1].span.end)

    @property
    def is_lead_in(self) -> bool:
        """Whether it only introduces what follows it."""
        return self.text.endswith(":")

    @cached_property
    def text(self) -> str:
        if any(cell.heading for cell in self.cells):
            return "; ".join(cell.text for cell in self.cells)
        first, *rest = (cell.text for cell in self.cells)
        return f"{first.rstrip(':：')}: {rest[0]}" if len(rest) == 1 else " ".join([first, *rest])

    @cached_property
    def terms(self) -> list[str]:
        return terms(self.text)

    @cached_property
    def implied_terms(self) -> set[str]:
        """Those of its context, and those that name the kinds of its values."""
        return {*terms(self.context), *kind_terms(self.text)}


def passages_of(page: Page) -> list[Passage]:
    passages: list[Passage] = []
    heading = ""
    for cells in _cells_of(page):
        before = passages[-1].text if passages and len(cells) == 1 else ""
        passages.append(passage := Passage(cells, f"{heading} {before}"))
        if len(cells) == 1 and len(passage.text.split()) <= _MAX_HEADING_WORDS and not passage.text.endswith("."):
            heading = passage.text
    return passages


def _cells_of(page: Page) -> Iterator[tuple[Cell, ...]]:
    lines = page.upright_lines
    header: Row = ()
    for _, block in groupby(page.rows, lambda row: lines[row[0]].block):
        rows = list(block)
        left = min(lines[row[0]].box[0] for row in rows)
        width = max(lines[row[-1]].box[2] for row in rows) - left
        paragraph: list[int] = []
        for index, row in enumerate(rows):
            if len(row) == 1:
                paragraph.append(row[0])
                if _is_wrapped(lines[row[0]], left, width):
                    continue
            yield from _sentences(page, paragraph)
            paragraph = []
            if len(row) > 1:
                headings = _headings(lines, header, row)
                if not headings and _is_header(lines, row, rows[index + 1 :]):
                    header = row
                names = headings or [""] * len(row)
                yield tuple(Cell(page.line_span(line), name) for line, name in zip(row, names, strict=True))
        yield from _sentences(page, paragraph)


def _is_wrapped(line: Line, left: int, width: int) -> bool:
    is_long = line.box[2] - left >= _WRAPPED_SHARE * width and len(line.words) >= _MIN_WRAPPED_WORDS
    return is_long and not line.monospace


def _sentences(page: Page, paragraph: Sequence[int]) -> Iterator[tuple[Cell, ...]]:
    if paragraph:
        for found in _SENTENCE.finditer(
            page.text, page.line_span(paragraph[0]).start, page.line_span(paragraph[-1]).end
        ):
            for start in range(found.start(), found.end(), _MAX_PASSAGE_CHARACTERS):
                yield (Cell(Span(page, start, min(found.end(), start + _MAX_PASSAGE_CHARACTERS))),)


def _is_header(lines: Sequence[Line], row: Row, below: Sequence[Row]) -> bool:
    """Three or more cells, the first of them words, over another such row. Two cells are a label and its value."""
    is_named = not re.search(r"\d", lines[row[0]].text)
    return len(row) >= 3 and is_named and any(_headings(lines, row, each) for each in below[:3])


def _headings(lines: Sequence[Line], header: Row, row: Row) -> list[str]:
    """The heading over each cell, or nothing if the row does not stand in the header's columns."""
    if not header or len(row) < min(3, len(header)):
        return []

    def overlap(line: int, heading: int) -> int:
        return min(lines[line].box[2], lines[heading].box[2]) - max(lines[line].box[0], lines[heading].box[0])

    nearest = [max(header, key=lambda heading: overlap(line, heading)) for line in row]
    placed = [overlap(line, heading) > -lines[line].height for line, heading in zip(row, nearest, strict=True)]
    if len(set(nearest)) < len(row) - 1 or sum(placed) < len(row) - 1:
        return []
    return [lines[heading].text if is_placed else "" for heading, is_placed in zip(nearest, placed, strict=True)]
