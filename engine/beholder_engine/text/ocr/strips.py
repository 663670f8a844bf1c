"""Cuts a line out of the picture as a level strip of the recogniser's height, and finds the ink in it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from beholder_engine.text.geometry import Rect, direction
from beholder_engine.text.ocr.models import Mask, Pixels

HEIGHT = 48
_MIN_WIDTH = 16
_MIN_BAND = 29


@dataclass(frozen=True)
class Strip:
    """A line's pixels. `band` is the rows from the top of its ink to the bottom, and `ink` marks the ink in them."""

    rect: Rect
    pixels: Pixels
    ink: Mask
    band: tuple[int, int]

    @cached_property
    def inked(self) -> Mask:
        """The columns that have ink."""
        return np.asarray(self.ink.any(0))

    def span(self, start: float, end: float) -> Rect:
        """Where these columns are in the picture."""
        across = self.rect.height / HEIGHT
        along = self.rect.length / len(self.inked)
        top = min(self.band[0] - 1, 0.25 * HEIGHT)  # a line of short letters is no lower than its neighbours
        bottom = max(self.band[1] + 1, 0.75 * HEIGHT)
        centre = self.rect.at((start + end - len(self.inked)) / 2 * along, (top + bottom - HEIGHT) / 2 * across)
        return Rect(*centre, (end - start) * along, (bottom - top) * across, self.rect.angle)


def cut_strip(image: Image.Image, rect: Rect) -> Strip:
    """Small print in a loose box is cut again, closer: with one output to a letter, CTC loses doubled letters."""
    strip = _strip(image, rect)
    top, bottom = strip.band
    if bottom - top >= _MIN_BAND:
        return strip
    unit = rect.height / HEIGHT
    height = max((bottom - top) / _MIN_BAND, 0.7) * rect.height
    return _strip(image, Rect(*rect.at(0, (top + bottom - HEIGHT) / 4 * unit), rect.length, height, rect.angle))


def is_stacked(image: Image.Image, rect: Rect) -> bool:
    """Whether white runs along the middle of the box, as it does when two lines were taken for one."""
    profile = _ink(_rectified(image, rect)).sum(1)
    middle = profile[HEIGHT // 3 : -HEIGHT // 3]
    return bool(middle.min() < 0.15 * min(profile[: HEIGHT // 2].max(), profile[HEIGHT // 2 :].max()))


def _strip(image: Image.Image, rect: Rect) -> Strip:
    pixels = _rectified(image, rect)
    ink = _ink(pixels)
    top, bottom = _band(ink)
    return Strip(rect, pixels, ink[top:bottom], (top, bottom))


def _rectified(image: Image.Image, rect: Rect) -> Pixels:
    width, height = rect.extent()
    reach = 2 + rect.height / HEIGHT * 2  # of the resampling filter
    left = math.floor(rect.x - width / 2 - reach)
    top = math.floor(rect.y - height / 2 - reach)
    right = math.ceil(rect.x + width / 2 + reach)
    bottom = math.ceil(rect.y + height / 2 + reach)
    inside = rect._replace(length=rect.length + 2 * reach, height=rect.height + 2 * reach).box(image.size)
    patch = image.crop(inside)
    if inside != (left, top, right, bottom):
        patch = _on_paper(patch, (inside[0] - left, inside[1] - top), (right - left, bottom - top))
    factor = max(1, round(rect.height / HEIGHT))  # an affine transform does not smooth what it shrinks
    size = (max(_MIN_WIDTH, round(rect.length * HEIGHT / rect.height)), HEIGHT)
    cos, sin = direction(rect.angle)
    along = rect.length / size[0] / factor
    across = rect.height / HEIGHT / factor
    x, y = rect.corners()[0]
    matrix = (cos * along, -sin * across, (x - left) / factor, sin * along, cos * across, (y - top) / factor)
    return np.asarray(patch.reduce(factor).transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC))


def _on_paper(patch: Image.Image, at: tuple[int, int], size: tuple[int, int]) -> Image.Image:
    paper = np.median(np.asarray(patch.resize((32, 32), Image.Resampling.NEAREST)), axis=(0, 1))
    sheet = Image.new("RGB", size, tuple(int(value) for value in paper))
    sheet.paste(patch, at)
    return sheet


def _ink(pixels: Pixels) -> Mask:
    distance = np.abs(pixels - np.median(pixels[::2, ::4], axis=(0, 1)).astype(np.int16)).max(2)
    ink: Mask = distance > max(12, 0.3 * np.percentile(distance[HEIGHT // 4 : -HEIGHT // 4], 98))
    return ink


def _band(ink: Mask) -> tuple[int, int]:
    """Grows from the middle to the emptiest rows, beyond which are the neighbouring lines."""
    profile = ink.sum(1)
    middle = HEIGHT // 2
    reach = HEIGHT // 6
    above = profile[: middle - reach][::-1]
    below = profile[middle + reach :]
    return middle - reach - int(above.argmin()), middle + reach + int(below.argmin())
