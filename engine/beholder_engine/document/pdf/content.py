"""What a PDF page holds, without rendering it: its text, and where its pictures and drawn letters are."""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from beholder_engine.base.errors import InputError
from beholder_engine.document.pdf.words import PdfWord, read_words
from beholder_engine.media.items import Box
from beholder_engine.media.pdf import OpenPdf, pixel_grid

_MAX_OBJECTS = 20_000  # a map or a plot can have millions
_MAX_FORM_DEPTH = 8
_MIN_OUTLINE_SEGMENTS = 10  # a rule or a box has five
_MAX_RULE_PIXELS = 12
_MIN_PICTURE_SHARE = 0.002  # of the page


@dataclass(frozen=True)
class Outline:
    """A filled path with enough curves to be a letter, or several."""

    box: Box
    segments: int


@dataclass(frozen=True)
class PdfContent:
    """One page, in the pixels of `Pdf.page`."""

    size: tuple[int, int]
    text: str  # in the order it was drawn, with PDFium's line breaks and hyphen marks
    words: list[PdfWord]
    pictures: list[Box]
    outlines: list[Outline]
    may_hide_text: bool  # some text is pale or is not drawn, or there are drawings that could cover it
    has_drawings: bool  # pictures, or paths that are more than rules
    text_boxes: list[Box]  # only if there are pictures or outlines for them to lie over


def read_content(pdf: OpenPdf, index: int, *, with_words: bool) -> PdfContent:
    """Reach it through `Pdf.call`."""
    if not 0 <= index < pdf.pages:
        raise InputError(f"The document has {pdf.pages} pages, so there is no page {index + 1}.")
    with pdf.document() as document:
        scale, size = pixel_grid(*document.get_page_size(index))
        with closing(document[index]) as page:
            to_pixels = _pixel_matrix(page, scale)
            visible = page.get_bbox()
            if _has_written_annotations(page):
                raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)  # into the page's content, in memory only
                with closing(document[index]) as flattened:
                    return _content(flattened, size, visible, to_pixels, with_words)
            return _content(page, size, visible, to_pixels, with_words)


def _pixel_matrix(page: pdfium.PdfPage, scale: float) -> pdfium.PdfMatrix:
    left, bottom, right, top = page.get_bbox()
    turned = {
        0: (1, 0, 0, -1, -left, top),
        90: (0, 1, 1, 0, -bottom, -left),
        180: (-1, 0, 0, 1, right, -bottom),
        270: (0, -1, -1, 0, top, right),
    }
    return pdfium.PdfMatrix(*(value * scale for value in turned[page.get_rotation()]))


def _has_written_annotations(page: pdfium.PdfPage) -> bool:
    """Form fields, typed notes and stamps are drawn with the page, but are no part of its text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_STAMP):
            return True
    return False


def _content(
    page: pdfium.PdfPage, size: tuple[int, int], visible: Any, to_pixels: pdfium.PdfMatrix, with_words: bool
) -> PdfContent:
    with closing(page.get_textpage()) as text_page:
        text = text_page.get_text_bounded(*visible, errors="replace")
        words = read_words(text_page, to_pixels) if with_words else []
    pictures = []
    outlines = []
    texts = []
    fill = ctypes.c_int()
    stroke = ctypes.c_int()
    others = 0
    is_pale = False
    for _, (handle, kind, matrix) in zip(range(_MAX_OBJECTS), _objects(page.raw, to_pixels), strict=False):
        others += with_words and kind != raw.FPDF_PAGEOBJ_TEXT and not _is_thin(_box(handle, matrix, size))
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            texts.append((handle, matrix))
            is_pale = is_pale or (with_words and _is_pale(handle))
        elif kind == raw.FPDF_PAGEOBJ_IMAGE and (box := _box(handle, matrix, size)):
            if (box[2] - box[0]) * (box[3] - box[1]) >= _MIN_PICTURE_SHARE * size[0] * size[1]:
                pictures.append(box)
        elif (
            kind == raw.FPDF_PAGEOBJ_PATH and (segments := raw.FPDFPath_CountSegments(handle)) >= _MIN_OUTLINE_SEGMENTS
        ):
            raw.FPDFPath_GetDrawMode(handle, fill, stroke)
            if fill.value and (box := _box(handle, matrix, size)):
                outlines.append(Outline(box, segments))
    return PdfContent(
        size=size,
        text=text,
        words=[word for word in words if _is_on_page(word, size)],
        pictures=pictures,
        outlines=outlines,
        may_hide_text=is_pale or others > 0,
        has_drawings=others > 0,
        text_boxes=[box for each in texts if (box := _box(*each, size))] if pictures or outlines else [],
    )


def _is_thin(box: Box | None) -> bool:
    return not box or min(box[2] - box[0], box[3] - box[1]) < _MAX_RULE_PIXELS


def _is_pale(text: Any) -> bool:
    *colour, opacity = channels = [ctypes.c_uint(0) for _ in range(4)]
    raw.FPDFPageObj_GetFillColor(text, *channels)
    is_drawn = raw.FPDFTextObj_GetTextRenderMode(text) not in (
        raw.FPDF_TEXTRENDERMODE_INVISIBLE,
        raw.FPDF_TEXTRENDERMODE_CLIP,
    )
    return not is_drawn or opacity.value < 30 or min(each.value for each in colour) > 225


def _is_on_page(word: PdfWord, size: tuple[int, int]) -> bool:
    return 0 <= word.x < size[0] and 0 <= word.y < size[1]


def _objects(parent: Any, matrix: pdfium.PdfMatrix, depth: int = 0) -> Iterator[tuple[Any, int, pdfium.PdfMatrix]]:
    """Each object, its kind, and the matrix from its bounds to pixels. pypdfium2's own walk is several times slower."""
    count = raw.FPDFFormObj_CountObjects if depth else raw.FPDFPage_CountObjects
    get = raw.FPDFFormObj_GetObject if depth else raw.FPDFPage_GetObject
    for index in range(count(parent)):
        handle = get(parent, index)
        kind = raw.FPDFPageObj_GetType(handle)
        if kind != raw.FPDF_PAGEOBJ_FORM:
            yield handle, kind, matrix
        elif depth < _MAX_FORM_DEPTH:
            raw.FPDFPageObj_GetMatrix(handle, own := raw.FS_MATRIX())
            yield from _objects(handle, pdfium.PdfMatrix.from_raw(own).multiply(matrix), depth + 1)


def _box(handle: Any, matrix: pdfium.PdfMatrix, size: tuple[int, int]) -> Box | None:
    """The part of an object's bounds that is on the page."""
    edges = [ctypes.c_float() for _ in range(4)]
    raw.FPDFPageObj_GetBounds(handle, *edges)
    left, top, right, bottom = matrix.on_rect(*(edge.value for edge in edges))
    box = (round(max(0, left)), round(max(0, top)), round(min(size[0], right)), round(min(size[1], bottom)))
    return box if box[0] < box[2] and box[1] < box[3] else None
