"""Cuts a page's blocks into passages, which keep their headings, and a table's rows their headers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from beholder_engine.document.page import Page
from beholder_engine.document.values import values_in
from beholder_engine.types.blocks import Block
from beholder_engine.types.events import Source

MAX_CHARACTERS = 700
_MIN_CHARACTERS = 300  # a passage this long ends with its block
_MAX_UNPUNCTUATED = 20  # words of prose
_CONTENTS = re.compile(r"… ?[\dxvi]+$|(?:\. ?){6}\s*\d+$", re.MULTILINE)  # they only point to an answer
_KIND_NAMES = {"email": "email address", "url": "web link", "ip": "IP address", "phone": "phone number"}
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[A-Z][a-z])[.!?][\"”’)]?(?=\s+[^\sa-z\d,;(])|[。！？]")


@dataclass(frozen=True, eq=False)
class Statement:
    """A sentence, a line or a table's row: the least that can answer a question."""

    text: str  # a row's cells have their headers
    printed: str
    block: Block

    @property
    def searched(self) -> str:
        """With a name for each kind of value that it has and may not name."""
        kinds = dict.fromkeys(_KIND_NAMES[each.kind] for each in values_in(self.text) if each.kind in _KIND_NAMES)
        return f"{self.text} ({', '.join(kinds)})" if kinds else self.text


@dataclass(frozen=True, eq=False)
class Passage:
    """Some statements in a row, under one heading. It is the unit of search."""

    page: Page
    heading: str
    statements: tuple[Statement, ...]

    @cached_property
    def text(self) -> str:
        return "\n".join(dict.fromkeys(filter(None, [self.heading, *(each.text for each in self.statements)])))

    def source(self, statements: Sequence[Statement] = ()) -> Source:
        """Of the whole passage, or of some of its statements."""
        statements = statements or self.statements
        places = [(each.printed, each.printed, each.block.box) for each in statements]
        return self.page.source("\n".join(each.printed for each in statements), places, self.heading)


def passages_of(page: Page) -> list[Passage]:
    passages = []
    heading = ""
    run: list[Statement] = []
    length = 0
    for block in (each for each in page.blocks if not _CONTENTS.search(each.text)):
        for at, statement in enumerate(_statements(page, block)):
            is_break = not at and (length >= _MIN_CHARACTERS or block.kind == "heading")
            has_body = any(each.block.kind != "heading" for each in run[-1:])
            if has_body and (is_break or length + len(statement.text) > MAX_CHARACTERS):
                passages.append(Passage(page, heading, tuple(run)))
                run, length = [], 0
            heading = block.text if block.kind == "heading" else heading
            run.append(statement)
            length += len(statement.text)
    return passages + [Passage(page, heading, tuple(run))] * bool(run)


def _statements(page: Page, block: Block) -> Iterator[Statement]:
    """The layout takes a form's or a log's lines for a paragraph or a table. There, each printed row stands alone."""
    if block.rows and (page.section or _has_header(block) or len(block.rows[0]) == 2):
        yield from _rows(block)
        return
    words = block.text.split()
    is_prose = 2 * sum(word[0].islower() or not word[0].isascii() for word in words) > len(words) and (
        len(words) < _MAX_UNPUNCTUATED or re.search(r"[.!?。！？](?!\S)|[。！？]", block.text)
    )
    is_rows = not page.section and (block.rows or (block.kind == "paragraph" and not is_prose))
    for line in (is_rows and page.rows_in(block.box)) or f"{block.label} {block.text}".splitlines():
        ends = (
            [found.end() for found in _SENTENCE_END.finditer(line, len(block.label) + 1)]
            if block.kind not in ("code", "heading")
            else []
        )
        for start, end in zip([0, *ends], [*ends, len(line)], strict=True):
            for piece in pieces(line[start:end]):
                yield Statement(piece, piece, block)


def pieces(text: str, most: int = MAX_CHARACTERS) -> list[str]:
    """Cut at blanks, where there are any."""
    return re.findall(rf"(?s)\S(?:.{{0,{most - 2}}}\S(?!\S)|\S{{0,{most - 1}}})", text)


def _rows(table: Block) -> Iterator[Statement]:
    header = table.rows[0]
    has_header = _has_header(table)
    for at, row in enumerate(table.rows):
        cells = [cell for cell, _ in groupby(row) if cell]
        if at and has_header:
            text = "; ".join(
                f"{name}: {cell}" if name else cell for name, cell in zip(header, row, strict=True) if cell
            )
        else:
            text = f"{cells[0].rstrip(':：')}: {cells[1]}" if len(cells) == 2 else " ".join(cells)
        if text:
            yield Statement(text, " ".join(cells), table)


def _has_header(table: Block) -> bool:
    """Two columns are labels and their values, and so is a table whose first row has a label in it."""
    return len(table.rows[0]) > 2 and not any(cell.endswith(":") or ": " in cell for cell in table.rows[0])
