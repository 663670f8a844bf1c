"""Gives words what lies over them or is known of them: a line through them, a link, and OCR's doubt."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from PIL import Image

from beholder_engine.document.layout.segments import Segment
from beholder_engine.document.pdf.annotations import SAFE_LINK, STRUCK, Annotation
from beholder_engine.document.pdf.glyphs import Bar
from beholder_engine.document.text.geometry import holds_centre
from beholder_engine.document.text.line import Word
from beholder_engine.media.items import Box
from beholder_engine.types.blocks import Span

MIN_CONFIDENCE = 0.8  # of OCR's lines; print is above 0.95, and handwriting below this
_MIN_LETTERS = 3
_MIN_INK_HEIGHT = 14  # in smaller print, letters' own bars run together


def with_marks(
    segment: Segment,
    bars: Sequence[Bar],
    annotations: Sequence[Annotation],
    in_picture: Callable[[Box], Box],
    page: Callable[[], Image.Image],
) -> Segment:
    line = segment.line
    through = [bar for bar in bars if abs(bar.y - segment.y) < 0.2 * segment.height and not segment.is_formula]
    is_scanned = line.font_size is None and line.height >= _MIN_INK_HEIGHT and line.confidence >= MIN_CONFIDENCE
    marks = []
    for word in line.words if through or annotations or is_scanned else ():
        over = [each.meaning for each in annotations if holds_centre(each.box, in_picture(word.box))]
        is_struck = STRUCK in over or any(_covers(bar, word) for bar in through)
        is_struck = is_struck or (is_scanned and _has_a_line_through(page(), word))
        marks.append((word.text, bool(is_struck), next(filter(SAFE_LINK.fullmatch, over), "")))
    for at in range(1, len(marks) - 1):  # on a scan, a short word is too short to tell by itself
        if is_scanned and len(marks[at][0]) < _MIN_LETTERS and marks[at - 1][1] and marks[at + 1][1]:
            marks[at] = (marks[at][0], True, marks[at][2])
    spans = segment.spans
    if any(is_struck or link for _, is_struck, link in marks):
        spans = _marked(spans, marks)
        segment = replace(segment, plain=_for_a_cell(_marked([Span(segment.plain)], marks)))
    is_unsure = float(line.confidence) < MIN_CONFIDENCE
    return replace(segment, spans=tuple(replace(each, unsure=is_unsure) for each in spans))


def _covers(bar: Bar, word: Word) -> bool:
    left, _, right, _ = word.box
    return min(right, bar.right) - max(left, bar.left) > 0.7 * (right - left) and any(map(str.isalnum, word.text))


def _has_a_line_through(page: Image.Image, word: Word) -> bool:
    """One thin, unbroken stroke through the middle, from end to end."""
    if len(word.text) < _MIN_LETTERS or not word.text.isascii() or not any(map(str.isalnum, word.text)):
        return False
    grey = np.asarray(page.crop(word.box).convert("L"), np.float32)
    full = np.flatnonzero((grey < (grey.min() + grey.max()) / 2).mean(1) > 0.95)
    return 0 < len(full) < 0.2 * len(grey) and int(full[0]) > 0.3 * len(grey) and int(full[-1]) < 0.7 * len(grey)


def _marked(spans: Sequence[Span], marks: Sequence[tuple[str, bool, str]]) -> tuple[Span, ...]:
    """The words are looked for in turn. A space between two that are marked alike is marked too."""
    text = "".join(each.text for each in spans)
    styles = [each.with_text("") for each in spans for _ in each.text]
    end = 0
    before = None
    for word, is_struck, link in marks:
        core = word.rstrip(".,;:") or word
        if (start := text.find(core, end)) >= 0:
            for at in range(end if before == (is_struck, link) else start, start + len(core)):
                if styles[at].style != "math":
                    styles[at] = replace(styles[at], struck=is_struck, link=link)
            end, before = start + len(core), (is_struck, link)
    runs = groupby(zip(text, styles, strict=True), lambda each: each[1])
    return tuple(style.with_text("".join(letter for letter, _ in run)) for style, run in runs)


def _for_a_cell(spans: Sequence[Span]) -> str:
    return "".join(map(as_plain_text, spans))


def as_plain_text(span: Span) -> str:
    """A table's cell has no styles, so Unicode's own stroke goes through its letters, and an address follows them."""
    text = "".join(f"{letter}\u0336" for letter in span.text) if span.struck else span.text
    return f"{text} ({span.link})" if span.link and span.text.strip() not in span.link else text
