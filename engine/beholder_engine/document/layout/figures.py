"""Finds a page's figures, as the ink that its words and rules leave unexplained, and sets them among its blocks."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from beholder_engine.document.layout.segments import CAPTION
from beholder_engine.document.ocr.components import bounds, components, dilate, runs_of
from beholder_engine.document.text.geometry import area, clip, coalesce, overlap, union
from beholder_engine.media.items import Box
from beholder_engine.models.ocr_networks import Mask
from beholder_engine.types.blocks import Block

# In the pixels of the reduced page.
_LONG_EDGE = 600
_MIN_EDGE = 22
_REACH = 4  # between the parts of one figure
_MIN_RULE = 30
_MIN_DETAIL = 60

_CONTRAST = 24  # grey levels
_MAX_TEXT_SHARE = 0.35  # of a figure; more is a shaded box of text, or a photo of the page
_LARGE = 0.4  # of the page
_MAX_PRINT_SHARE = 0.08  # of a large one, counting its labels
_MAX_LABEL_WORDS = 8
_MIN_LABELS = 4  # fewer are words on a banner, and stay in the text
_MAX_STORED_EDGE = 1800


def find_figures(page: Image.Image, printed: Sequence[Box], blocks: Sequence[Block]) -> list[Box]:
    scale = max(1, round(max(page.size) / _LONG_EDGE))
    grey = np.asarray(page.convert("L").reduce(scale), np.int16)
    free = np.ones(grey.shape, bool)
    for left, top, right, bottom in (*printed, *(each.box for each in blocks if each.kind == "formula")):
        free[max(0, top // scale - 2) : bottom // scale + 3, max(0, left // scale - 2) : right // scale + 3] = False
    across, down = (np.abs(np.diff(grey, axis=axis, prepend=grey.take([0], axis))) > _CONTRAST for axis in (0, 1))
    detail = (across | down) & free & ~dilate(_long(across) | _long(down.T).T, 1, 1)
    tinted = np.abs(grey - np.median(grey)) > _CONTRAST
    texts = [each.box for each in blocks if each.rows or not _is_label(each)]

    def candidates(ink: Mask) -> Iterator[Box]:
        for left, top, right, bottom in coalesce(map(bounds, components(dilate(ink, _REACH, _REACH)))):
            size = min(right - left, bottom - top) - 2 * _REACH
            if size >= _MIN_EDGE and detail[top:bottom, left:right].sum() >= max(_MIN_DETAIL, size):
                yield clip((left * scale, top * scale, right * scale, bottom * scale), page.size)

    def is_clear(box: Box) -> bool:
        is_large = area(box) > _LARGE * page.width * page.height
        if is_large and sum(overlap(box, each) for each in printed) > _MAX_PRINT_SHARE * area(box):
            return False
        return sum(overlap(box, each) for each in texts) < _MAX_TEXT_SHARE * area(box)

    # With its axes and its plain areas, unless those reach round the text, as a frame or a tinted page does.
    whole = list(filter(is_clear, candidates((across | down | tinted) & free)))
    # A diagram of many labels can pass for a table, but its caption tells.
    captions = [each for each in blocks if each.kind in ("paragraph", "heading")]
    drawn = (
        box
        for box in candidates(tinted & free)
        if any(_is_caption(e, box, page.height / 25, below=True) for e in captions)
    )
    return coalesce(
        [*whole, *filter(is_clear, candidates(detail)), *(e for e in drawn if area(e) < 0.7 * page.width * page.height)]
    )


def with_figures(blocks: Sequence[Block], boxes: Sequence[Box], page: Image.Image) -> list[Block]:
    """Each takes its caption, and the short labels within it."""
    blocks = list(blocks)
    for box in sorted(boxes, key=lambda box: (box[1], box[0])):
        reach = page.height // 100
        around = (box[0] - reach, box[1] - reach, box[2] + reach, box[3] + reach)
        labels = [each for each in blocks if _is_label(each) and overlap(around, each.box)]
        box = union([box, *(each.box for each in labels)]) if len(labels) >= _MIN_LABELS else box
        labels = labels if len(labels) >= _MIN_LABELS else []
        near = (
            each
            for each in blocks
            if each.kind in ("paragraph", "heading") and _is_caption(each, box, page.height / 25)
        )
        caption = min(near, key=lambda each: abs(each.box[1] - box[3]), default=None)
        figure = Block(
            kind="figure",
            box=box,
            spans=caption.spans if caption else (),
            label=" ".join(" ".join(each.text.split()) for each in labels),
            image=_encoded(page.crop(box)),
        )
        in_line = [at for at, each in enumerate(blocks) if each.box[0] < box[2] and box[0] < each.box[2]]
        below = next((at for at in in_line if blocks[at].box[1] >= box[1]), in_line[-1] + 1 if in_line else len(blocks))
        blocks.insert(blocks.index(caption) if caption else below, figure)
        blocks = [each for each in blocks if each is not caption and not any(each is label for label in labels)]
    return blocks


def _long(edges: Mask) -> Mask:
    mask = np.zeros(edges.shape, bool)
    for row, start, end in runs_of(dilate(edges, 1, 0)).tolist():
        mask[row, start:end] = end - start >= _MIN_RULE
    return mask


def _is_label(block: Block) -> bool:
    longest = max((len(line.split()) + len(line) // 40 for line in block.text.splitlines()), default=0)
    is_short = longest <= _MAX_LABEL_WORDS and len(block.text.encode()) < 100
    return block.kind == "paragraph" and is_short and not CAPTION.match(block.text)


def _is_caption(block: Block, figure: Box, reach: float, *, below: bool = False) -> bool:
    left, top, right, bottom = block.box
    is_near = left < figure[2] and figure[0] < right and max(top - figure[3], figure[1] - bottom) < reach
    is_near = is_near and not (below and top < figure[3] - reach)
    return is_near and bool(CAPTION.match(block.text)) and not block.text.lower().startswith(("tab", "表"))


def _encoded(image: Image.Image) -> bytes:
    """A drawing keeps its sharp edges, and a photo is kept small."""
    image.thumbnail((_MAX_STORED_EDGE, _MAX_STORED_EDGE))
    commonest = max(image.convert("L").histogram())
    is_drawing = commonest > 0.3 * image.width * image.height
    image.save(file := io.BytesIO(), "PNG" if is_drawing else "JPEG", quality=88)
    return file.getvalue()
