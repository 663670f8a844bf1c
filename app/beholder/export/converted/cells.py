"""A printed table's cells as a spreadsheet's values."""

import re
from collections.abc import Sequence

from beholder_engine import Block, decimal_mark, parse_number

Rows = Sequence[Sequence[str]]

_MAX_DIGITS = 15  # a spreadsheet rounds what is longer
_PLAIN = re.compile(r"[-−]?(?!0\d)\d[\d.,]*")


def typed_rows(rows: Rows) -> list[list[object]]:
    """Plain numbers become numbers, with their printed decimals. Codes such as 007, and amounts with a unit, stay text.

    Whether 1,234 is over a thousand is decided by the table's other numbers.
    """
    mark = decimal_mark(cell for row in rows for cell in row)
    return [list(rows[0]), *([_typed(cell, mark) for cell in row] for row in rows[1:])]


def covered_cells(table: Block) -> set[tuple[int, int]]:
    """The rows and columns of those that are part of a merged cell, but for its first."""
    return {
        (y + down, x + across)
        for y, x, height, width in table.merges
        for down in range(height)
        for across in range(width)
        if down or across
    }


def merged_rows(table: Block) -> list[list[str]]:
    """With a merged cell's text in its first cell, wherever in it that stood."""
    rows = [list(row) for row in table.rows]
    for y, x, height, width in table.merges:
        texts = (cell for row in table.rows[y : y + height] for cell in row[x : x + width] if cell)
        rows[y][x] = " ".join(dict.fromkeys(texts))
    covered = covered_cells(table)
    return [["" if (y, x) in covered else cell for x, cell in enumerate(row)] for y, row in enumerate(rows)]


def printed_rows(rows: Rows) -> list[list[object]]:
    """For CSV and the clipboard, as printed. Only negative numbers are typed, or they would be quoted as formulas."""
    return [
        [value if text.startswith(("-", "−")) else text for text, value in zip(row, typed, strict=True)]
        for row, typed in zip(rows, typed_rows(rows), strict=True)
    ]


def _typed(cell: str, mark: str) -> object:
    number = parse_number(cell, mark) if _PLAIN.fullmatch(cell) and sum(map(str.isdigit, cell)) <= _MAX_DIGITS else None
    return cell or None if number is None else number
