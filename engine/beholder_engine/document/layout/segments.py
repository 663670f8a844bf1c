"""Segments: lines of print on the upright page, with their styles."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from statistics import median

from beholder_engine.document.pdf.glyphs import Glyph
from beholder_engine.document.text.geometry import union
from beholder_engine.document.text.line import Line
from beholder_engine.document.text.rows import Placed, group_rows
from beholder_engine.media.items import Box
from beholder_engine.types.blocks import Block, Span

CAPTION = re.compile(
    r"(?i:fig(ur[ea])?|tab(l[ea]u?|elle)?|abb(ildung)?|listing|example|exhibit|表|图|図)\.? ?[A-Z]?[\dIVX]"
)
BOXES = "☐☑☒"
SURE_BULLETS = "•◦▪▫■□●○‣⁃∙·►▶▸➢➤✓✔❖◆◇" + BOXES
BULLETS = SURE_BULLETS + "–—*-"  # these can start a line of prose too
NOTE_MARK = re.compile(r"[⁰¹²³⁴-⁹*∗†‡]")
MARKER = re.compile(rf"[{BULLETS}]|\(?(\d{{1,3}}|[a-z]|[ivx]{{2,4}})\)|(\d{{1,3}}|[a-z]|[ivx]{{2,4}})\.|\[\d{{1,3}}\]")


@dataclass(eq=False)
class Segment:
    """A run of text in one column or cell. With a `block`, it only holds the place of something already converted."""

    line: Line
    spans: tuple[Span, ...] = ()
    glyphs: list[Glyph] = field(default_factory=list)
    plain: str = ""  # with no LaTeX, for a table's cell
    is_formula: bool = False  # it has no prose
    block: Block | None = None

    def __post_init__(self) -> None:
        self.spans = self.spans or (Span(self.line.text, "bold" if self.line.bold else "plain"),)
        self.plain = self.plain or self.line.text
        self.left, self.top, self.right, self.bottom = self.line.box

    @property
    def box(self) -> Box:
        return self.line.box

    @property
    def text(self) -> str:
        return self.line.text

    @property
    def height(self) -> float:
        return self.line.height

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def is_prose(self) -> bool:
        return self.width > 12 * self.height and len(self.text) > 18


Row = list[Segment]


def rows_of(segments: Iterable[Segment]) -> list[Row]:
    """From the top down, each from the left."""
    owners = {Placed(each.line, each.left, each.right, each.y, each.height): each for each in segments}
    return [[owners[item] for item in row] for row in group_rows(owners)]


def box_of(segments: Iterable[Segment]) -> Box:
    return union(each.box for each in segments)


def usual_height(segments: Sequence[Segment]) -> float:
    """Of the body text: the median, by characters."""
    return median(each.height for each in segments for _ in range(1 + len(each.text) // 8))


def joined(row: Sequence[Segment]) -> Segment:
    """The segments of a row as one, with spaces between them."""
    if len(row) == 1:
        return row[0]
    main = max(row, key=lambda each: len(each.text))
    line = replace(
        main.line,
        text=" ".join(each.text for each in row),
        box=box_of(row),
        words=tuple(word for each in row for word in each.line.words),
    )
    return Segment(
        line,
        spans=merged([span for each in row for span in (Span(" "), *each.spans)][1:]),
        glyphs=[glyph for each in row for glyph in each.glyphs],
        plain=" ".join(each.plain for each in row),
        is_formula=all(each.is_formula for each in row),
    )


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """With neighbours of one style made one, even across a space."""
    kept = [span for span in spans if span.text]
    for at in range(1, len(kept) - 1):
        if kept[at].text == " " and kept[at - 1].with_text("") == kept[at + 1].with_text(""):
            kept[at] = kept[at - 1].with_text(" ")
    runs = groupby(kept, lambda span: span.with_text(""))
    return tuple(style.with_text("".join(span.text for span in run)) for style, run in runs)
