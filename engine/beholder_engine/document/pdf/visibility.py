"""A text layer's words as a reader sees them: without those that are hidden, and with a form's boxes."""

from collections.abc import Sequence
from contextlib import closing

from beholder_engine.document.pdf.annotations import read_annotations
from beholder_engine.document.pdf.content import PdfContent
from beholder_engine.document.pdf.words import PdfWord, Style
from beholder_engine.document.text.geometry import Rect, holds_centre
from beholder_engine.media.items import Box
from beholder_engine.media.pdf import OpenPdf, pixel_grid
from beholder_engine.types.blocks import TICKED, UNTICKED

_REDUCTION = 3  # to 100 dots an inch, on A4
_MIN_CONTRAST = 8  # grey levels
_BLACK = 60


def visible_words(pdf: OpenPdf, index: int, content: PdfContent) -> list[PdfWord]:
    """A word is hidden if its place is of one colour: it is white on white, blacked out, or not drawn at all.

    A scan's layer may lie a little off its print, so there a word is hidden only if it is blacked out.
    """
    scale = pixel_grid(*pdf.pristine.get_page_size(index))[0] / _REDUCTION
    with closing(pdf.pristine[index]) as page, closing(page.render(scale=scale, grayscale=True)) as bitmap:
        grey = bitmap.to_pil().convert("L")

    def is_visible(word: PdfWord) -> bool:
        share = 0.6 if any(map(str.isalnum, word.text)) else 1.4  # a comma has no ink in its middle
        x, y, length, height = (each / _REDUCTION for each in (word.x, word.y, 0.9 * word.length, share * word.height))
        box = Rect(x, y, length, height, word.style.angle).box(grey.size)
        darkest, lightest = grey.crop(box).getextrema() if box[0] < box[2] and box[1] < box[3] else (0, 255)
        is_on_a_scan = word.style.invisible and any(holds_centre(each, _point(word)) for each in content.pictures)
        return bool(lightest - darkest >= _MIN_CONTRAST or (is_on_a_scan and darkest > _BLACK))

    return list(filter(is_visible, content.words))


def with_tick_boxes(pdf: OpenPdf, index: int, words: Sequence[PdfWord]) -> list[PdfWord]:
    """Each box is a word, in place of whatever character its tick is drawn with."""
    boxes = [each for each in read_annotations(pdf, index) if each.meaning in (TICKED, UNTICKED)]
    kept = [word for word in words if not any(holds_centre(e.box, _point(word)) for e in boxes)]
    for each in boxes:
        rect = Rect.around(each.box)
        level = (word for word in kept if abs(word.y - rect.y) < rect.height)
        beside = min(level, key=lambda word: abs(word.x - rect.x), default=None)
        style = beside.style if beside else Style("", 10, rect.height, 0, bold=False, invisible=False)
        y, height = (beside.y, beside.height) if beside else (rect.y, rect.height)
        kept.append(PdfWord(each.meaning, rect.x, y, rect.length, height, style, spaced=True))
    return kept


def _point(word: PdfWord) -> Box:
    return round(word.x), round(word.y), round(word.x), round(word.y)
