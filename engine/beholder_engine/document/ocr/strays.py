"""Finds what the detector overlooks: a bracket on a line of its own in code, or a digit in a table's cell."""

from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np
from PIL import Image

from beholder_engine.document.ocr.components import bounds, components, dilate
from beholder_engine.document.ocr.legibility import Judged
from beholder_engine.document.ocr.recognition import Reading
from beholder_engine.document.text.geometry import Rect, clip, union
from beholder_engine.media.items import Box

_MAX_STRAYS = 200
_MAX_PIXELS = 16_000_000
_MIN_CONTRAST = 60
_MIN_FLAT_PAPER = 0.6
_LINES_BEYOND = 8  # closing brackets stand outside the lines that were found
_BRACKETS = frozenset("()[]{},;")


def find_strays(image: Image.Image, lines: Sequence[Judged]) -> Iterator[Rect]:
    """Boxes as tall as a line, round ink of a letter's size that is among level monospaced lines and in none."""
    code = [
        line.reading.strip for line in lines if line.monospace and line.tokens and not line.reading.strip.rect.angle
    ]
    if len(code) < 2:
        return
    height = median(strip.rect.height for strip in code)
    left, top, right, bottom = union(strip.rect.box(image.size) for strip in code)
    region = clip((left - 3 * height, top - 2 * height, right, bottom + _LINES_BEYOND * height), image.size)
    yield from _marks(image, region, lines, height)


def find_lone_figures(image: Image.Image, lines: Sequence[Judged]) -> Iterator[Rect]:
    """The same, for ink that is level with a line and above or below a number."""
    level = [line.reading.strip.rect for line in lines if line.tokens and not line.reading.strip.rect.angle]
    numbers = [line.reading.strip.rect for line in lines if len(line.tokens) == 1 and line.tokens[0].text[0].isdigit()]
    if len(level) > 3 and numbers:
        height = median(rect.height for rect in level)
        for mark in _marks(image, union(rect.box(image.size) for rect in level), lines, height):
            is_in_a_column = any(abs(each.x - mark.x) < each.length / 2 + height / 2 for each in numbers)
            if is_in_a_column and any(abs(each.y - mark.y) < 0.25 * height for each in level):
                yield mark


def is_figure(reading: Reading) -> bool:
    return "".join(glyph.text for glyph in reading.glyphs).isdecimal() and reading.confidence >= 0.9


def _marks(image: Image.Image, region: Box, lines: Sequence[Judged], height: float) -> Iterator[Rect]:
    if (region[2] - region[0]) * (region[3] - region[1]) > _MAX_PIXELS:
        return
    grey = np.asarray(image.crop(region).convert("L"), np.int16)
    distance = np.abs(grey - int(np.median(grey[::4, ::4])))
    if (distance <= 2).mean() < _MIN_FLAT_PAPER:
        return
    ink = distance >= _MIN_CONTRAST
    for line in lines:
        if line.tokens or line.lost:
            strip = line.reading.strip
            box = strip.span(0, len(strip.inked))
            left, top, right, bottom = box._replace(x=box.x - region[0], y=box.y - region[1]).box(ink.shape[::-1])
            ink[top:bottom, left:right] = False
    reach = round(height / 4)
    marks = (Rect.around(bounds(runs)) for runs in components(dilate(ink, rows=0, columns=reach)))
    letters = [mark for mark in marks if 0.33 * height < mark.height < height and mark.length < 3 * height]
    for mark in letters[:_MAX_STRAYS]:
        yield Rect(mark.x + region[0], mark.y + region[1], max(mark.length, height), 1.1 * height)


def is_code(reading: Reading) -> bool:
    """Whether a stray is text, and not a cursor or an icon."""
    text = "".join(glyph.text for glyph in reading.glyphs)
    if set(text) <= _BRACKETS:
        return reading.confidence >= 0.5
    return text.isascii() and text.isalnum() and text not in "1Il" and reading.confidence >= 0.9
