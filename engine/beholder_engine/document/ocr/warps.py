"""Pictures that are read better after a change of shape: tiny print is enlarged, and a bowed page is flattened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from PIL import Image

from beholder_engine.document.text.geometry import Size, clip, union
from beholder_engine.document.text.line import Line
from beholder_engine.document.text.page import PageText
from beholder_engine.media.items import Box

_BANDS = 32  # upright strips, whose lines of print are matched with those of the next
_MAX_SLOPE = 0.6
_MIN_BOW = 0.012  # of the width


@dataclass(frozen=True)
class Warp:
    """A changed picture, and where a box on it is on the original."""

    image: Image.Image
    original_size: Size
    back: Callable[[Box], Box]
    scale: float = 1.0

    def undone(self, page: PageText) -> PageText:
        def line_back(line: Line) -> Line:
            words = tuple(replace(word, box=self.back(word.box)) for word in line.words)
            return replace(line, words=words, box=union(e.box for e in words), height=line.height / self.scale)

        lines, unreadable = tuple(map(line_back, page.lines)), tuple(map(self.back, page.unreadable))
        return replace(page, size=self.original_size, lines=lines, unreadable=unreadable)


def doubled(image: Image.Image) -> Warp:
    def back(box: Box) -> Box:
        return box[0] // 2, box[1] // 2, -(-box[2] // 2), -(-box[3] // 2)

    return Warp(image.resize((2 * image.width, 2 * image.height), Image.Resampling.BICUBIC), image.size, back, 2)


def flattened(image: Image.Image, printed: Sequence[Box]) -> Warp | None:
    """Each column of pixels is moved up or down, so that lines run level. None if they are straight already."""
    left, top, right, bottom = union(printed)
    xs = np.linspace(left, right, _BANDS + 1)
    grey = np.asarray(image.convert("L").crop((left, top, right, bottom)), np.float32)
    if min(grey.shape) < 2 * _BANDS:
        return None
    edges = np.abs(np.diff(grey, axis=1))  # print has them, and a shadow has none
    profiles = [each.sum(1) - each.sum(1).mean() for each in np.array_split(edges, _BANDS, axis=1)]
    reach = min(round(_MAX_SLOPE * (xs[1] - xs[0])), len(grey) // 2)
    steps = [int(np.correlate(np.pad(other, reach), one).argmax()) - reach for one, other in pairwise(profiles)]
    slope = np.polynomial.Polynomial.fit(xs[1:-1], _median_of_three(steps), 2)
    drop = slope.integ() / (xs[1] - xs[0])
    drops = drop(xs) - drop(xs).mean()
    if np.abs(drops - np.linspace(drops[0], drops[-1], len(xs))).max() < _MIN_BOW * (right - left):
        return None
    pad = round(np.abs(drops).max())

    def shift(x: float) -> float:
        return float(np.interp(x, xs, drops) - pad)

    height = image.height + 2 * pad
    mesh = [
        ((a, 0, b, height), (a, shift(a), a, height + shift(a), b, height + shift(b), b, shift(b)))
        for a, b in pairwise(sorted({0, *map(round, xs), image.width}))
    ]
    paper = image.resize((1, 1)).getpixel((0, 0))
    flat = image.transform((image.width, height), Image.Transform.MESH, mesh, Image.Resampling.BICUBIC, fillcolor=paper)

    def back(box: Box) -> Box:
        moved = shift((box[0] + box[2]) / 2)
        return clip((box[0], box[1] + moved, box[2], box[3] + moved), image.size)

    return Warp(flat, image.size, back)


def _median_of_three(values: Sequence[int]) -> list[float]:
    return [float(np.median(values[max(0, at - 1) : at + 2])) for at in range(len(values))]
