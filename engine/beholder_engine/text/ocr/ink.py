"""Finds where small print may be, with no network: sharp strokes on flat paper, as on a screen or a clean scan."""

import math

import numpy as np
from PIL import Image

from beholder_engine.media.items import Box
from beholder_engine.text.ocr.models import Mask

_CELL = 16
_MAX_PIXELS = 16_000_000
_MIN_CONTRAST = 48
_MIN_PAPER = 0.45  # the share of a cell that is its lightest or its darkest shade
_MIN_CROSSINGS = 12  # between ink and paper, along a cell's rows and again down its columns
_MIN_TWO_TONE = 0.8


def is_two_tone(image: Image.Image, box: Box) -> bool:
    grey = np.asarray(image.resize((32, 32), Image.Resampling.NEAREST, box).convert("L"), np.float32)
    dark, light = np.percentile(grey, [3, 97])
    near = np.minimum(grey - dark, light - grey) < 0.15 * (light - dark)
    return bool(near.mean() >= _MIN_TWO_TONE)


def stroke_cells(image: Image.Image) -> tuple[Mask, int]:
    """A grid that marks the cells that look like lettering, and the side of a cell in pixels."""
    factor = math.ceil(math.sqrt(image.width * image.height / _MAX_PIXELS))
    columns = image.width // (factor * _CELL)
    rows = image.height // (factor * _CELL)
    marked = np.zeros((rows, columns), bool)
    if not marked.size:
        return marked, factor * _CELL
    source = image.reduce(factor) if factor > 1 else image
    every_other_row = source.resize(
        (columns * _CELL, rows * _CELL // 2), Image.Resampling.NEAREST, (0, 0, columns * _CELL, rows * _CELL)
    )
    grey = np.asarray(every_other_row.convert("L")).reshape(rows, _CELL // 2, columns, _CELL)
    cells = grey.transpose(1, 3, 0, 2).reshape(_CELL // 2, _CELL, -1)  # the cell is last, which numpy reduces fastest
    darkest = cells.min((0, 1))
    lightest = cells.max((0, 1))
    contrast = lightest - darkest
    tolerance = contrast // 24
    light = (cells >= lightest - tolerance).sum((0, 1), np.uint8)
    dark = (cells <= darkest + tolerance).sum((0, 1), np.uint8)
    flat = np.flatnonzero((contrast >= _MIN_CONTRAST) & (np.maximum(light, dark) >= _MIN_PAPER * _CELL * _CELL / 2))
    ink = cells[..., flat] > darkest[flat] + contrast[flat] // 2
    crossings = np.minimum((ink[:, 1:] != ink[:, :-1]).sum((0, 1)), (ink[1:] != ink[:-1]).sum((0, 1)))
    marked.flat[flat[crossings >= _MIN_CROSSINGS]] = True
    # A word is more than one cell long. A speck or a corner is not.
    around = np.pad(marked, 1)
    neighboured = around[1:-1, :-2] | around[1:-1, 2:] | around[:-2, 1:-1] | around[2:, 1:-1]
    return marked & neighboured, factor * _CELL
