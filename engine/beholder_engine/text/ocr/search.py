"""Coarse-to-fine detection. One cheap look at the whole picture, then closer looks only where print may be."""

import math
from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
from PIL import Image

from beholder_engine.media.items import Box
from beholder_engine.text.geometry import Rect, Size, area, clip, coalesce, overlap, union
from beholder_engine.text.ocr.detection import Detection, detect, fitting_scale
from beholder_engine.text.ocr.ink import find_strokes, is_two_tone
from beholder_engine.text.ocr.models import Network
from beholder_engine.text.ocr.overlaps import covered_share, join_pieces
from beholder_engine.text.ocr.strips import holds_one_line

_MIN_COARSE_PIXELS = 54_000
_MAX_COARSE_PIXELS = 230_000
_MAX_LEVEL_PIXELS = 24_000_000
_MIN_SCORE = 0.5
_MIN_HINT_SCORE = 0.4
# These are in pixels as the detector sees them.
_MIN_CROP_HEIGHT = 6
_MIN_HEIGHT = 13  # smaller print is enlarged
_CLEAR_HEIGHT = 20
_LARGE_HEIGHT = 48
_MIN_FIGURE_HEIGHT = 72
_CONTEXT = 24


def find_lines(network: Network, image: Image.Image, check: Callable[[], None]) -> list[Detection]:
    def look(region: Box, scale: float) -> list[Detection]:
        return [line for line in detect(network, image, region, scale, check) if not _is_figure(line)]

    pixels = image.width * image.height
    scale = fitting_scale(image.size, min(max(pixels / 10, _MIN_COARSE_PIXELS), _MAX_COARSE_PIXELS))
    coarse = detect(network, image, (0, 0, *image.size), scale, check)
    found = [line for line in coarse if not _is_figure(line)]
    strokes = find_strokes(image) if scale < 1 else []
    has_print = False
    while scale < 2:
        verdicts = [_is_settled(line, image) for line in found]
        settled = list(compress(found, verdicts))
        doubts = [
            line.rect.box(image.size)
            for line, is_settled in zip(found, verdicts, strict=True)
            if not is_settled and line.score >= _MIN_HINT_SCORE
        ]
        has_print = has_print or any(line.score > 0.8 and line.rect.length > 2 * line.rect.height for line in found)
        closer = 2 * scale if scale < 0.38 else math.floor(scale) + 1.0
        for grid in strokes:
            if scale < 1 and grid.suits(closer):
                doubts += grid.unexplained([line.rect for line in settled], has_print=has_print)
        regions = _regions(doubts, _CONTEXT / closer, image.size)
        affordable = math.sqrt(_MAX_LEVEL_PIXELS / max(sum(map(area, regions)), 1))
        if affordable < min(closer, 1.2 * scale):
            break
        scale = min(closer, affordable)
        found = _look_closer(look, image.size, regions, scale, settled)
    found += [line for line in coarse if _is_figure(line) and _is_character(line, found, image)]
    return join_pieces([line for line in found if line.score >= _MIN_SCORE]) or _tight_crop(image)


def _tight_crop(image: Image.Image) -> list[Detection]:
    """A crop with no paper round its one word shows the detector nothing, so the recogniser is given all of it."""
    width, height = image.size
    if not _MIN_CROP_HEIGHT <= height <= _LARGE_HEIGHT or np.ptp(np.asarray(image.convert("L"))) < 64:
        return []
    return [Detection(Rect(width / 2, height / 2, width + height, 1.5 * height), score=_MIN_SCORE, scale=1.0)]


def _is_figure(line: Detection) -> bool:
    """The detector takes a photo's subject, or a whole chart, for one large character."""
    return line.rect.height * line.scale >= _MIN_FIGURE_HEIGHT and line.rect.length < 2.2 * line.rect.height


def _is_character(figure: Detection, lines: Sequence[Detection], image: Image.Image) -> bool:
    """A real one is ink on paper, and nothing else."""
    box = figure.rect.box(image.size)
    return is_two_tone(image, box) and not any(covered_share(line.rect, figure.rect) > 0.5 for line in lines)


def _is_settled(line: Detection, image: Image.Image) -> bool:
    """Whether a closer look would add nothing."""
    height = line.rect.height * line.scale
    if line.scale >= 1:
        return height >= _MIN_HEIGHT or line.rect.length < 2 * line.rect.height
    is_clear = (height >= _CLEAR_HEIGHT and line.score >= 0.85) or (height >= _LARGE_HEIGHT and line.score >= 0.6)
    return is_clear and holds_one_line(image, line.rect)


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
            if overlap(box, region) < area(box) or line.rect.height * scale >= _LARGE_HEIGHT * 1.25
        ]
        known = [line for line in kept if overlap(line.rect.box(size), region)]
        seen = look(region, scale)
        new = [line for line in seen if sum(covered_share(line.rect, other.rect) for other in known) < 0.6]
        grown = _grown(region, [line for line in new if line.score >= 0.7], size)
        if grown != region and area(grown) * scale**2 <= _MAX_LEVEL_PIXELS:
            waiting = coalesce([*waiting, grown])
        else:
            replaced = [old for old in known if sum(covered_share(old.rect, line.rect) for line in new) > 0.6]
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
