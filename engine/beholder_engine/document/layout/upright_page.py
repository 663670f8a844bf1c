"""A page made ready for layout: upright, in segments, with its formulas gathered."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from PIL import Image

from beholder_engine.document.layout.ink import with_boldness
from beholder_engine.document.layout.marks import with_marks
from beholder_engine.document.layout.maths.gather import gather
from beholder_engine.document.layout.maths.lines import lines_of
from beholder_engine.document.layout.maths.symbols import is_math
from beholder_engine.document.layout.segments import BOXES, Segment
from beholder_engine.document.layout.styles import styled
from beholder_engine.document.pdf.annotations import read_annotations
from beholder_engine.document.pdf.glyphs import Bar, Glyph, read_glyphs
from beholder_engine.document.text.geometry import Rect, rotate, turn
from beholder_engine.document.text.page import PageText
from beholder_engine.document.text.rows import is_slanted
from beholder_engine.document.text.scripts import RIGHT_TO_LEFT
from beholder_engine.media.items import Box, Picture
from beholder_engine.media.pdf import Pdf

_BAND = 64  # pixels; lines are looked up by the bands that they cross


class UprightPage:
    """One page or picture, turned so that its writing is level. All boxes are in those pixels."""

    def __init__(self, picture: Picture, text: PageText) -> None:
        self._picture = picture
        self.number = picture.page
        self._angle = text.angle
        page = text.upright()
        self.size = page.size
        self.slanted = [Segment(line) for line in page.lines if is_slanted(line, 0)]
        lines = [line for line in page.lines if not is_slanted(line, 0)]
        segments = [Segment(line) for line in (with_boldness(lines, self.image) if text.source == "ocr" else lines)]
        glyphs, self.bars = self._glyphs() if text.source != "ocr" else ([], [])
        strays = _share_out(glyphs, segments, self.size)
        has_maths = any(is_math(glyph) and glyph.text not in "•·∗†" for glyph in glyphs)
        segments = _rebuilt(segments, [each for each in strays if is_math(each)], has_maths=has_maths)
        gathered = gather(segments, self.bars)
        segments = [styled(each, self.bars, page_has_maths=has_maths or each.is_formula) for each in gathered]
        over = picture.pdf.call(read_annotations, picture.page - 1) if isinstance(picture.pdf, Pdf) else []
        self.segments = [with_marks(each, self.bars, over, self.in_picture, lambda: self.image) for each in segments]

    @property
    def is_paper(self) -> bool:
        """Whether it is a whole page, which may have running headers. A screenshot or a region has none."""
        picture = self._picture
        return not picture.region and (picture.pdf is not None or 1.25 < self.size[1] / self.size[0] < 1.62)

    @cached_property
    def image(self) -> Image.Image:
        image = self._picture.image()
        if not self._angle:
            return image
        return image.rotate(self._angle, Image.Resampling.BILINEAR, expand=True, fillcolor="white")

    def in_picture(self, box: Box) -> Box:
        rect = Rect.around(box)
        x, y = rotate((rect.x - self.size[0] / 2, rect.y - self.size[1] / 2), self._angle)
        size = self._picture.size
        return rect._replace(x=x + size[0] / 2, y=y + size[1] / 2, angle=self._angle).box(size)

    def _glyphs(self) -> tuple[list[Glyph], list[Bar]]:
        picture = self._picture
        whole = picture.original() if picture.original else picture
        if not isinstance(whole.pdf, Pdf) or abs(turn(0, self._angle, 90)) > 0.1 or (picture.region and self._angle):
            return [], []
        size = whole.size if picture.region else self.size
        glyphs, bars = whole.pdf.call(read_glyphs, whole.page - 1, size, round(-self._angle / 90) % 4)
        x, y = picture.in_original((0, 0, 0, 0))[:2]
        moved = [_moved(each, x, y) for each in glyphs] if x or y else glyphs
        return moved, [Bar(bar.left - x, bar.right - x, bar.y - y) for bar in bars]


def _moved(glyph: Glyph, x: int, y: int) -> Glyph:
    across = {name: getattr(glyph, name) - x for name in ("left", "right", "ink_x")}
    return replace(glyph, **across, **{name: getattr(glyph, name) - y for name in ("top", "bottom", "baseline")})


def _rebuilt(segments: Sequence[Segment], strays: list[Glyph], *, has_maths: bool) -> list[Segment]:
    """Lines are built again from their glyphs if they have mathematics, or a word that runs across cells."""

    def is_touched(segment: Segment) -> bool:
        glyphs = segment.glyphs
        is_whole = len(glyphs) >= 0.9 * len(segment.text.replace(" ", "")) or len(segment.text) < 8
        is_odd = len(glyphs) < 8 or any(is_math(each) or each.size < 0.88 * glyphs[0].size for each in glyphs)
        is_torn = any(not b.spaced and b.left - a.right > 0.8 * b.size for a, b in pairwise(glyphs))
        return (
            is_whole
            and (is_torn or (has_maths and is_odd))
            and segment.line.font_size is not None
            and not segment.line.monospace
            and not {*BOXES} & {*segment.text}
        )

    touched = [each for each in segments if is_touched(each) and not RIGHT_TO_LEFT.search(each.text)]
    if not touched:
        return list(segments)
    main = max(touched, key=lambda each: len(each.glyphs))
    glyphs = strays + [glyph for each in touched for glyph in each.glyphs]
    points_per_pixel = (main.line.font_size or 0) / main.height
    return [each for each in segments if each not in touched] + list(lines_of(glyphs, points_per_pixel))


def _share_out(glyphs: Sequence[Glyph], segments: Sequence[Segment], size: tuple[int, int]) -> list[Glyph]:
    """Gives each glyph to its segment, and returns those on the page that have none."""
    bands: dict[int, list[Segment]] = defaultdict(list)
    for segment in segments:
        for band in range(segment.top // _BAND - 1, segment.bottom // _BAND + 2):
            bands[band] += [segment] * (segment.line.font_size is not None)
    strays = []
    seen: dict[tuple[str, int, int], int] = {}
    for at, glyph in enumerate(glyphs):
        if seen.setdefault((glyph.text, round(glyph.left / 4), round(glyph.baseline / 4)), at) < at - 1:
            continue  # drawn again, to look bold; a ligature's letters share a place too
        y = glyph.baseline - 0.3 * glyph.size
        slack = 0.1 * glyph.size
        near = [
            each
            for each in bands[int(y // _BAND)]
            if each.left - slack < glyph.ink_x < each.right + slack and each.top - slack < y < each.bottom + slack
        ]
        if near:
            min(near, key=lambda each: abs(each.y - y)).glyphs.append(glyph)
        elif 0 <= glyph.ink_x < size[0] and 0 <= y < size[1]:
            strays.append(glyph)
    return strays
