"""Coarse-to-fine detection. One cheap look at the whole picture, then closer looks only where print may be."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageDraw

from beholder_engine.media.items import Box
from beholder_engine.text.geometry import Rect, Size, area, clip, coalesce, overlap, turn, union
from beholder_engine.text.ocr.components import bounds, components, dilate
from beholder_engine.text.ocr.detection import Detection, detect
from beholder_engine.text.ocr.ink import is_two_tone, stroke_cells
from beholder_engine.text.ocr.models import Mask, Network
from beholder_engine.text.ocr.strips import is_stacked

_MIN_COARSE_PIXELS = 70_000
_MAX_COARSE_PIXELS = 300_000
_MAX_LEVEL_PIXELS = 24_000_000
_MIN_SCORE = 0.5
_MIN_HINT_SCORE = 0.4
# These are in pixels as the detector sees them.
_MIN_HEIGHT = 13  # smaller print is enlarged
_CLEAR_HEIGHT = 20
_LARGE_HEIGHT = 48
_CONTEXT = 24


def find_lines(network: Network, image: Image.Image, check: Callable[[], None]) -> list[Detection]:
    pixels = image.width * image.height
    scale = min(1.0, math.sqrt(min(max(pixels / 8, _MIN_COARSE_PIXELS), _MAX_COARSE_PIXELS) / pixels))
    look = partial(_look, network, image, check)
    found = look((0, 0, *image.size), scale)
    strokes, cell = stroke_cells(image)
    while scale < 2:
        settled = [each for each in found if _is_settled(each, image)]
        doubts = [each.rect.box(image.size) for each in found if each.score >= _MIN_HINT_SCORE and each not in settled]
        if scale < 1 and strokes.any():
            doubts += _unexplained(strokes, cell, settled)
        scale = 2 * scale if scale < 0.38 or scale == 1 else 1.0
        regions = _regions(doubts, _CONTEXT / scale, image.size)
        if not regions or sum(map(area, regions)) * scale**2 > _MAX_LEVEL_PIXELS:
            break
        found = _look_closer(look, image.size, regions, scale, settled)
    return [each for each in found if each.score >= _MIN_SCORE]


def _look(
    network: Network, image: Image.Image, check: Callable[[], None], region: Box, scale: float
) -> list[Detection]:
    """The detector takes a photo's subject for one large character. A real one is ink on paper, and nothing else."""
    return [
        line
        for line in detect(network, image, region, scale, check)
        if line.rect.height * scale < _LARGE_HEIGHT
        or line.rect.length > 2.2 * line.rect.height
        or is_two_tone(image, line.rect.box(image.size))
    ]


def _is_settled(line: Detection, image: Image.Image) -> bool:
    """Whether a closer look would add nothing."""
    height = line.rect.height * line.scale
    if line.scale >= 1:
        return height >= _MIN_HEIGHT or line.rect.length < 2 * line.rect.height
    is_clear = (height >= _CLEAR_HEIGHT and line.score >= 0.85) or (height >= _LARGE_HEIGHT and line.score >= 0.6)
    return is_clear and not is_stacked(image, line.rect)


def _unexplained(strokes: Mask, cell: int, lines: Sequence[Detection]) -> Iterator[Box]:
    """Boxes round the stroke cells that are in no line."""
    explained = Image.new("1", strokes.shape[::-1])
    for line in lines:
        corners = [(x // cell, y // cell) for x, y in line.rect.corners()]
        ImageDraw.Draw(explained).polygon(corners, fill=1, outline=1)
    for runs in components(dilate(strokes & ~np.asarray(explained), rows=0, columns=2)):
        left, top, right, bottom = bounds(runs)
        yield left * cell, top * cell, right * cell, bottom * cell


def _regions(doubts: Sequence[Box], margin: float, size: Size) -> list[Box]:
    regions = coalesce(clip((b[0] - 2 * margin, b[1] - margin, b[2] + 2 * margin, b[3] + margin), size) for b in doubts)
    if regions and sum(map(area, regions)) > 0.6 * area(whole := union(regions)):
        return [whole]
    return regions


def _look_closer(
    look: Callable[[Box, float], list[Detection]],
    size: Size,
    regions: Sequence[Box],
    scale: float,
    settled: Sequence[Detection],
) -> list[Detection]:
    """The settled lines, and those in the regions. A region grows for as long as its edge cuts a new line."""
    lines = list(settled)
    waiting = list(regions)
    while waiting:
        region = waiting.pop()
        boxes = [line.rect.box(size) for line in lines]
        kept = [
            line
            for line, box in zip(lines, boxes, strict=True)
            if overlap(box, region) < area(box) or line.rect.height * scale > 2 * _LARGE_HEIGHT
        ]
        known = [line for line in kept if overlap(line.rect.box(size), region)]
        seen = look(region, scale)
        new = [line for line in seen if sum(_share(line.rect, other.rect) for other in known) < 0.6]
        grown = _grown(region, [line for line in new if line.score >= 0.7], size)
        if grown != region and area(grown) * scale**2 <= _MAX_LEVEL_PIXELS:
            waiting = coalesce([*waiting, grown])
        else:
            replaced = [old for old in known if sum(_share(old.rect, line.rect) for line in new) > 0.6]
            lines = [line for line in kept if line not in replaced] + new
    return lines


def _grown(region: Box, lines: Sequence[Detection], size: Size) -> Box:
    if not lines:
        return region
    left, top, right, bottom = union(line.rect.box(size) for line in lines)
    step = 8 * _CONTEXT / lines[0].scale
    wider = max(step, (region[2] - region[0]) / 2)
    taller = max(step / 2, (region[3] - region[1]) / 2)
    return clip(
        (
            region[0] - wider * (left <= region[0]),
            region[1] - taller * (top <= region[1]),
            region[2] + wider * (right >= region[2]),
            region[3] + taller * (bottom >= region[3]),
        ),
        size,
    )


def _share(rect: Rect, cover: Rect) -> float:
    """About how much of `rect` lies in `cover`."""
    along, across = cover.offset((rect.x, rect.y))
    length, height = rect._replace(angle=turn(cover.angle, rect.angle)).extent()
    shared_length = min(along + length / 2, cover.length / 2) - max(along - length / 2, -cover.length / 2)
    shared_height = min(across + height / 2, cover.height / 2) - max(across - height / 2, -cover.height / 2)
    if shared_length <= 0 or shared_height < height / 2:  # the margins of neighbouring lines overlap
        return 0.0
    return shared_length / length
