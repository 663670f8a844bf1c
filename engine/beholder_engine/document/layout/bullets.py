"""Finds bullets and tick boxes that are drawn and not written, or that OCR passed over."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
from PIL import Image

from beholder_engine.document.layout.segments import BULLETS, Segment, merged
from beholder_engine.document.text.line import Word
from beholder_engine.types.blocks import TICKED, UNTICKED, Span

_INK = 70  # grey levels from the paper's own


def with_bullets(lines: Sequence[Segment], margin: float, page: Callable[[], Image.Image]) -> list[Segment]:
    """`margin` is the column's left edge. The page is drawn only if a line is set in from it, as an item's text is."""
    marked = list(lines)
    may_be_all_items = all(not line.glyphs and line.left - margin < 0.5 * line.height for line in lines)
    for at, (line, after) in enumerate(zip_longest(lines, lines[1:])):
        is_first_line = line.is_prose and after and after.left - margin < 0.5 * line.height  # of a paragraph
        is_inset = 0.5 < (line.left - margin) / line.height < 9
        is_candidate = may_be_all_items or (
            is_inset and not (line.glyphs and is_first_line and after.y - line.y < 1.6 * line.height)
        )
        if is_candidate and line.text[0] not in BULLETS and (found := _marker(page(), line)):
            mark, x = found
            word = Word(mark, (x, line.top, x + 1, line.bottom))
            whole = replace(
                line.line, text=f"{mark} {line.text}", box=(x, *line.box[1:]), words=(word, *line.line.words)
            )
            spans = merged([Span(f"{mark} "), *line.spans])
            marked[at] = replace(line, line=whole, spans=spans, plain=f"{mark} {line.plain}")
    return marked


def _marker(page: Image.Image, line: Segment) -> tuple[str, int] | None:
    """A dot, or a box with or without a tick, alone in the white before the line; and where it starts."""
    pad = round(0.2 * line.height)
    left = max(0, round(line.left - 2.4 * line.height))
    right = round(line.left - 0.15 * line.height)
    if right - left < 3:
        return None
    grey = np.asarray(page.crop((left, max(0, line.top - pad), right, line.bottom + pad)).convert("L"), np.int16)
    ink = np.abs(grey - np.median(grey)) > _INK
    columns = np.flatnonzero(ink.any(0))
    rows = np.flatnonzero(ink.any(1))
    if not len(rows) or columns[0] == 0 or columns[-1] == ink.shape[1] - 1:
        return None
    width, height = (float(np.ptp(each) + 1) for each in (columns, rows))
    is_central = abs(rows.mean() / len(ink) - 0.55) < 0.2
    is_dot = 0.17 * line.height < height < 0.6 * line.height and 0.7 < width / height < 1.4
    mark = ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    edge = max(2, round(height / 5))
    sides = (mark[:edge].any(0), mark[-edge:].any(0), mark[:, :edge].any(1), mark[:, -edge:].any(1))
    if height >= 0.6 * line.height and 0.8 < width / height < 1.25 and all(each.mean() > 0.9 for each in sides):
        is_square = mark[:2, :2].any() and mark[-2:, -2:].any()
        is_ticked = mark[edge:-edge, edge:-edge].mean() > 0.08
        return (TICKED if is_ticked else UNTICKED, left + int(columns[0])) if is_square else None
    return ("•", left + int(columns[0])) if is_dot and is_central else None
