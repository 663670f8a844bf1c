"""What was read on a picture or a page. Boxes are (left, top, right, bottom) in the picture's own pixels."""

from __future__ import annotations

import json
import zlib
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Literal

from beholder_engine.document.text.geometry import Rect, Size, area, clip, holds_centre, overlap, rotate, turn
from beholder_engine.document.text.line import Line, Word
from beholder_engine.document.text.plain import plain_text
from beholder_engine.media.items import Box

Source = Literal["pdf", "ocr", "mixed"]

FORMAT_VERSION = 3  # raise it when the fields change, or when the same picture would be read differently
_HEADER = b"TEXT" + bytes([FORMAT_VERSION])


@dataclass(frozen=True)
class Barcode:
    """A QR code or a barcode. Its text is data from a stranger: show it, and never open it unasked."""

    text: str
    format: str
    box: Box


@dataclass(frozen=True)
class PageText:
    """The text of one picture or page, with its lines in reading order."""

    size: Size
    lines: tuple[Line, ...] = ()
    barcodes: tuple[Barcode, ...] = ()
    source: Source = "ocr"
    angle: float = 0.0  # of most of the writing, in degrees clockwise
    unreadable: tuple[Box, ...] = ()  # print that was seen but not read: too faint, or in a script that OCR lacks
    hidden: int = 0  # words in a PDF that cannot be seen, and are left out

    @cached_property
    def text(self) -> str:
        """For the clipboard: a blank line between blocks, tabs between cells, and code with its own spacing."""
        return plain_text(self.upright().lines)

    @property
    def unreadable_share(self) -> float:
        """How much of the print, by area, was not read."""
        unread = sum(map(area, self.unreadable))
        return unread / (unread + sum(area(line.box) for line in self.lines)) if unread else 0.0

    @property
    def is_partly_unreadable(self) -> bool:
        """Whether enough was lost that a person should be told."""
        return self.unreadable_share > {0: 1, 1: 1, 2: 0.6}.get(len(self.unreadable), 0.2)

    @property
    def transcript(self) -> str:
        """The text, and then what its codes hold."""
        return "\n\n".join(filter(None, [self.text, *(code.text for code in self.barcodes)]))

    def rows(self) -> list[tuple[Line, ...]]:
        """The rows in reading order, each from left to right with the page upright. None spans columns of prose."""
        return [
            tuple(sorted(lines, key=lambda line: rotate(line.rect().at(0), -self.angle)[0]))
            for _, lines in groupby(self.lines, lambda line: line.row)
        ]

    def upright(self) -> PageText:
        """The same text in the pixels of `image.rotate(self.angle, expand=True)`, where it is level."""
        if not self.angle:
            return self
        width, height = Rect(0, 0, *self.size, self.angle).extent()
        size = (round(width), round(height))

        def turned(rect: Rect) -> Box:
            x, y = rotate((rect.x - self.size[0] / 2, rect.y - self.size[1] / 2), -self.angle)
            return Rect(x + width / 2, y + height / 2, rect.length, rect.height, rect.angle - self.angle).box(size)

        def turned_line(line: Line) -> Line:
            words = tuple(replace(word, box=turned(line.rect(word.box))) for word in line.words)
            return replace(line, box=turned(line.rect()), words=words, angle=turn(self.angle, line.angle) % 360)

        return PageText(
            size=size,
            lines=tuple(map(turned_line, self.lines)),
            barcodes=tuple(replace(code, box=turned(Rect.around(code.box))) for code in self.barcodes),
            source=self.source,
            unreadable=tuple(turned(Rect.around(box)) for box in self.unreadable),
        )

    def within(self, box: Box) -> PageText:
        """The words and codes whose centres are in a crop, in the crop's own pixels."""
        size = (box[2] - box[0], box[3] - box[1])

        def moved(inner: Box) -> Box:
            return clip((inner[0] - box[0], inner[1] - box[1], inner[2] - box[0], inner[3] - box[1]), size)

        lines = []
        for line in self.lines:
            if words := [word for word in line.words if holds_centre(box, word.box)]:
                part = line if len(words) == len(line.words) else line.keeping(words)
                moved_words = tuple(replace(word, box=moved(word.box)) for word in words)
                lines.append(replace(part, box=moved(part.box), words=moved_words))
        return replace(
            self,
            size=size,
            lines=tuple(lines),
            barcodes=tuple(replace(code, box=moved(code.box)) for code in self.barcodes if holds_centre(box, code.box)),
            unreadable=tuple(moved(each) for each in self.unreadable if overlap(box, each)),
        )

    def keeping(self, words: Collection[Word]) -> PageText:
        """The page with only these of its words."""
        kept = set(words)
        lines = (line.keeping(own) for line in self.lines if (own := [word for word in line.words if word in kept]))
        return replace(self, lines=tuple(lines))

    def to_bytes(self) -> bytes:
        return _HEADER + zlib.compress(json.dumps(self, default=_field_values, separators=(",", ":")).encode())

    @classmethod
    def from_bytes(cls, data: bytes) -> PageText:
        """Raises ValueError for bytes that are damaged, or that another version wrote."""
        if not data.startswith(_HEADER):
            raise ValueError(f"Expected stored text of version {FORMAT_VERSION}, found {data[: len(_HEADER)]!r}.")
        try:
            size, lines, barcodes, source, angle, unreadable, hidden = json.loads(zlib.decompress(data[len(_HEADER) :]))
            return cls(
                size=tuple(size),
                lines=tuple(_stored_line(*line) for line in lines),
                barcodes=tuple(Barcode(text, kind, tuple(box)) for text, kind, box in barcodes),
                source=source,
                angle=angle,
                unreadable=tuple(map(tuple, unreadable)),
                hidden=hidden,
            )
        except (zlib.error, TypeError) as error:
            raise ValueError("The stored text is damaged.") from error


def _field_values(record: Any) -> list[object]:
    return [getattr(record, field.name) for field in fields(record)]


def _stored_line(text: str, box: Any, words: Any, *rest: Any) -> Line:
    return Line(text, tuple(box), tuple(Word(word, tuple(at), sure) for word, at, sure in words), *rest)
