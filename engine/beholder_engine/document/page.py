"""A page of the document model: its blocks, and its words as one string in which every stretch knows its place."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby, islice

from rapidfuzz import fuzz

from beholder_engine.base.memory_cache import LRUCache
from beholder_engine.document.layout.page_layout import lay_out
from beholder_engine.document.text.geometry import area, holds_centre, union
from beholder_engine.document.text.line import Line, Word
from beholder_engine.document.text.page import PageText
from beholder_engine.media.items import Box, Picture
from beholder_engine.types.blocks import Block, Span
from beholder_engine.types.document import Document, Section
from beholder_engine.types.events import Source

_MIN_WORDS = 8  # fewer are a sign or a watermark in a photo
_MIN_DOCUMENT_WORDS = 30
_MIN_COVERED = 0.07  # of its area, for a card or a ticket with fewer words
_MIN_DENSE_WORDS = 100
_MAX_PRINTED_ROWS = 1200
_MIN_LIKENESS = 70  # of 100, between a quotation and the print that it is found in

_laid_out = LRUCache[tuple[Block, ...]](20_000, len)


class Page:
    """A picture, a document's page, or a section. `part` is what the message holds. Made by `TextReader`."""

    def __init__(self, part: Picture | Document, number: int, content: PageText | Section) -> None:
        self.part = part
        self.number = number
        self.section = content if isinstance(content, Section) else None
        self.read = read = _as_printed(content) if isinstance(content, Section) else content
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

    @property
    def place(self) -> str:
        """As it is cited."""
        if self.section:
            return ", ".join(filter(None, (self.file, self.section.title)))
        return f"{self.file}, page {self.number}" if isinstance(self.part, Document) or self.part.file else self.file

    @cached_property
    def picture(self) -> Picture | None:
        part = self.part
        return part if isinstance(part, Picture) else part.picture(self.number) if part.picture else None

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """In reading order, with running headers and what its codes hold. Laying out takes a moment, once."""
        if self.section:
            return self.section.blocks
        assert self.picture
        key = (self.picture.digest, len(self.lines))
        if (blocks := _laid_out.get(key)) is None:
            codes = (Block(kind="paragraph", box=e.box, spans=(Span(e.text),)) for e in self.lines if e.row < 0)
            _laid_out.put(key, blocks := (*lay_out(self.picture, self.read), *codes))
        return blocks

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

    def within(self, box: Box) -> Page:
        """With only the print that is in a box. Places stay those of the whole page."""
        lines = tuple(line for line in self.read.lines if holds_centre(box, line.box))
        return Page(self.part, self.number, replace(self.read, lines=lines, barcodes=()))

    def line_span(self, index: int) -> PageSpan:
        return PageSpan(self, self._starts[index], self._starts[index + 1] - 1)

    def line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset) - 1

    def rows_in(self, box: Box) -> list[str]:
        """The print in a block's box, row by row."""
        rows = ([self.lines[n].text for n in row if holds_centre(box, self.lines[n].box)] for row in self.rows)
        return [" ".join(row) for row in rows if row]

    def source(self, text: str, places: Sequence[tuple[str, str, Box]], heading: str = "") -> Source:
        """Each of `places` is a sentence or a row, the part of it that is meant, and the box of its block."""
        boxes = (self._box_of(part, self._box_of(whole, block)) for whole, part, block in places)
        box = None if self.section else union(boxes)
        box = self.part.in_original(box) if box and isinstance(self.part, Picture) else box
        section = (self.section.title or heading) if self.section else ""
        return Source(file=self.file, page=self.number, box=box, text=text, digest=self.part.digest, section=section)

    def _box_of(self, quotation: str, within: Box) -> Box:
        """A block's words may be spaced and hyphenated otherwise than they are printed."""
        words = [word for line in self.lines for word in line.words if holds_centre(within, word.box)]
        ends = list(accumulate(len(word.text) for word in words))
        letters = "".join(word.text for word in words)
        found = fuzz.partial_ratio_alignment("".join(quotation.split()), letters, score_cutoff=_MIN_LIKENESS)
        if found and quotation:
            touched = words[bisect.bisect_right(ends, found.dest_start) : bisect.bisect_left(ends, found.dest_end) + 1]
            within = union([word.box for word in touched] or [within])
        return within

    def box(self, start: int, end: int) -> Box | None:
        """In the pixels of the uncropped picture. A plain file has none."""
        if self.section:
            return None
        touched = range(self.line_at(start), self.line_at(max(start, end - 1)) + 1)
        box = union(self.lines[n].box_of(start - self._starts[n], end - self._starts[n]) for n in touched)
        return self.part.in_original(box) if isinstance(self.part, Picture) else box


@dataclass(frozen=True)
class PageSpan:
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


def _as_printed(section: Section) -> PageText:
    """Its first lines, with a table's cells in columns, so that fields are found as they are on a page."""
    lines = []
    rows = ((n, row) for n, block in enumerate(section.blocks) for row in block.rows or zip(block.text.splitlines()))
    for number, (block, row) in enumerate(islice(rows, _MAX_PRINTED_ROWS)):
        for column, cell in enumerate(row):
            if words := cell.split():
                box = (1000 * column, number, 1000 * column + min(len(cell), 900), number + 1)
                placed = tuple(Word(word, box) for word in words)
                lines.append(Line(" ".join(words), box, placed, 1.0, 1.0, block=block, row=number))
    return PageText((0, 0), tuple(lines))
