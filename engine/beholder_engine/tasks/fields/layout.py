"""A document as rows that run right across its pages, and the label that goes with any place on it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from beholder_engine.document.page import Page, PageSpan
from beholder_engine.media.items import Box

_LETTERS = re.compile(r"[^\W\d_]{2}|[\u3040-\u9fff#№]")
_MAX_ROWS_ABOVE = 2


@dataclass(frozen=True)
class Cell:
    """One line of print, with its box on the levelled page."""

    span: PageSpan
    box: Box
    height: float

    @property
    def text(self) -> str:
        return self.span.page.text[self.span.start : self.span.end]

    def part(self, start: int, end: int) -> PageSpan:
        return PageSpan(self.span.page, self.span.start + start, self.span.start + end)

    def is_in_line_with(self, other: Cell) -> bool:
        return min(self.box[2], other.box[2]) > max(self.box[0], other.box[0])


@dataclass(frozen=True, eq=False)
class Row:
    """Cells that are side by side, from left to right. Rows are numbered through the whole document."""

    number: int
    cells: tuple[Cell, ...]

    @cached_property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


@dataclass
class Candidate:
    """A printed value that a field might take, and what the layout says for it."""

    value: object  # parsed
    span: PageSpan
    row: Row
    score: float = 0.0
    label: str = ""
    confirmed: bool = False  # by arithmetic or by repetition, so that its print need not be sharp
    doubt: str = ""
    is_flagged_elsewhere: bool = False  # for what is left open about it
    facts: dict[str, Any] = field(default_factory=dict)  # more fields of its `FieldEvidence`

    def leave_open(self, ambiguity: str, readings: dict[str, Any]) -> None:
        """The document does not say which of these it means."""
        self.facts |= {"ambiguity": ambiguity, "readings": readings}


class Layout:
    """The rows of one or more pages."""

    def __init__(self, pages: Sequence[Page]) -> None:
        self.pages = pages
        self.rows = [Row(number, cells) for number, cells in enumerate(row for page in pages for row in _rows(page))]
        self.text = "\n".join(row.text for row in self.rows)

    def cells(self) -> Iterator[tuple[Row, Cell]]:
        return ((row, cell) for row in self.rows for cell in row.cells)

    def label_before(self, row: Row, cell: Cell, offset: int) -> str:
        """The nearest words to the left of a place in a cell, past any bare currency or figures."""
        earlier = [*(each.text for each in row.cells if each.box[0] < cell.box[0]), cell.text[:offset]]
        label = ""
        for text in reversed(earlier):
            label = f"{text} {label}"
            if len("".join(_LETTERS.findall(label))) > 2 or re.search(r"(?i)[\u3040-\u9fff]|[a-z]{3}", label):
                return label.strip()
        return label.strip() if _LETTERS.search(label) else ""

    def above(self, row: Row, cell: Cell) -> Cell | None:
        return self._neighbour(reversed(self.rows[max(0, row.number - _MAX_ROWS_ABOVE) : row.number]), cell)

    def below(self, row: Row, cell: Cell) -> Cell | None:
        return self._neighbour(iter(self.rows[row.number + 1 : row.number + 1 + _MAX_ROWS_ABOVE]), cell)

    def row_of(self, cell: Cell) -> Row:
        return self._rows_by_cell[cell]

    @cached_property
    def _rows_by_cell(self) -> dict[Cell, Row]:
        return {cell: row for row, cell in self.cells()}

    def _neighbour(self, rows: Iterator[Row], cell: Cell) -> Cell | None:
        for other in (other for row in rows for other in row.cells):
            gap = max(other.box[1] - cell.box[3], cell.box[1] - other.box[3])
            if other.span.page is cell.span.page and other.is_in_line_with(cell) and gap < 2 * cell.height:
                return other
        return None


def _rows(page: Page) -> list[tuple[Cell, ...]]:
    """A page's own rows stop at the edge of a block. Those that are level with each other are joined here."""

    def middle(cells: Sequence[Cell]) -> float:
        return sum(cell.box[1] + cell.box[3] for cell in cells) / (2 * len(cells))

    lines = page.upright_lines
    parts = [[Cell(page.line_span(n), lines[n].box, lines[n].height) for n in row] for row in page.rows]
    rows: list[list[Cell]] = []
    for part in sorted(parts, key=middle):
        is_level = bool(rows) and middle(part) - middle(rows[-1]) < 0.5 * min(
            cell.height for cell in (*part, *rows[-1])
        )
        if is_level and not any(one.is_in_line_with(other) for one in part for other in rows[-1]):
            rows[-1] += part
        else:
            rows.append(part)
    return [tuple(sorted(row, key=lambda cell: cell.box[0])) for row in rows]
