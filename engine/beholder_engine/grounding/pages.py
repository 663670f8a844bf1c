"""A page that has been read, as one string in which every stretch knows its place."""

from __future__ import annotations

import bisect
import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

from beholder_engine.media.document import Document
from beholder_engine.media.items import Box, Picture
from beholder_engine.text.geometry import area, union
from beholder_engine.text.line import Line, Word
from beholder_engine.text.page import PageText
from beholder_engine.types.events import Source

_MIN_WORDS = 8  # fewer are a sign or a watermark in a photo
_MIN_DOCUMENT_WORDS = 30
_MIN_COVERED = 0.07  # of its area, for a card or a ticket with fewer words
_MIN_DENSE_WORDS = 100


class Page:
    """The text of a picture, of a document's page, or of part of a plain file. `part` is what the message holds."""

    def __init__(self, part: Picture | Document, number: int, read: PageText) -> None:
        self.part = part
        self.number = number
        self.read = read
        # Codes count as print, so that "what does the QR code say?" has an answer with a place.
        codes = [
            Line(text, code.box, (Word(text, code.box),), 1.0, code.box[3] - code.box[1], block=-n, row=-n)
            for n, code in enumerate(read.barcodes, 1)
            if (text := f"{code.format}: {' '.join(code.text.split())}")
        ]
        upright = read.upright()
        level = {id(line): turned for line, turned in zip(read.lines, upright.lines, strict=True)}
        self.lines = [*(line for row in read.rows() for line in row), *codes]
        self.upright_lines = [level.get(id(line), line) for line in self.lines]
        self.rows = [list(row) for _, row in groupby(range(len(self.lines)), lambda index: self.lines[index].row)]
        self.text = "\n".join(" ".join(self.lines[index].text for index in row) for row in self.rows)
        self._starts = [0, *accumulate(len(line.text) + 1 for line in self.lines)]

    @property
    def file(self) -> str:
        return self.part.name if isinstance(self.part, Document) else self.part.file or self.part.name

    @cached_property
    def word_count(self) -> int:
        return sum(len(line.words) for line in self.lines)

    @property
    def has_print(self) -> bool:
        return self.word_count >= _MIN_WORDS

    @property
    def is_mostly_print(self) -> bool:
        """A document, as against a photo with some words in it."""
        covered = sum(area(line.box) for line in self.lines) / max(1, self.read.size[0] * self.read.size[1])
        return self.word_count >= _MIN_DOCUMENT_WORDS or (self.has_print and covered >= _MIN_COVERED)

    @property
    def is_dense(self) -> bool:
        return self.word_count >= _MIN_DENSE_WORDS

    def line_span(self, index: int) -> Span:
        return Span(self, self._starts[index], self._starts[index + 1] - 1)

    def line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset) - 1

    def box(self, start: int, end: int) -> Box | None:
        """In the pixels of the uncropped picture. A plain file has none."""
        if isinstance(self.part, Document) and self.part.text is not None:
            return None
        touched = range(self.line_at(start), self.line_at(max(start, end - 1)) + 1)
        box = union(self.lines[n].box_of(start - self._starts[n], end - self._starts[n]) for n in touched)
        return self.part.in_original(box) if isinstance(self.part, Picture) else box


@dataclass(frozen=True)
class Span:
    """A stretch of a page's text."""

    page: Page
    start: int
    end: int

    @cached_property
    def text(self) -> str:
        return " ".join(self.page.text[self.start : self.end].split())

    @property
    def line(self) -> int:
        return self.page.line_at(self.start)

    @property
    def confidence(self) -> float:
        """That of its least sure word."""
        page = self.page
        touched = range(self.line, page.line_at(max(self.start, self.end - 1)) + 1)
        placed = (
            (word, page.line_span(n).start + start, page.line_span(n).start + end)
            for n in touched
            for word, (start, end) in zip(page.lines[n].words, page.lines[n].spans(), strict=True)
        )
        return min((word.confidence for word, start, end in placed if start < self.end and self.start < end), default=1)

    def source(self, answer_span: tuple[int, int] | None = None) -> Source:
        page = self.page
        return Source(
            file=page.file,
            page=page.number,
            box=page.box(self.start, self.end),
            text=self.text,
            digest=page.part.digest,
            answer_span=answer_span,
        )


def plain_page(document: Document, text: str) -> Page:
    """Some lines of a plain file, laid out as if printed, with a table's cells in columns."""
    rows: Sequence[Sequence[str]] = [[line] for line in text.splitlines()]
    if document.name.lower().endswith((".csv", ".tsv")):
        delimiter = max(",;\t|", key=text.partition("\n")[0].count)
        rows = list(csv.reader(io.StringIO(text.replace("\0", ""), newline=None), delimiter=delimiter))
    lines = []
    block = 0
    for number, row in enumerate(rows):
        block += not any(cell.strip() for cell in row)
        for column, cell in enumerate(row):
            if words := cell.split():
                box = (1000 * column, number, 1000 * column + min(len(cell), 900), number + 1)
                placed = tuple(Word(word, box) for word in words)
                lines.append(Line(" ".join(words), box, placed, 1.0, 1.0, block=block, row=number))
    return Page(document, 1, PageText((0, 0), tuple(lines)))
