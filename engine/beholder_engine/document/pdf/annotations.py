"""What lies over a PDF page's text: links, lines that strike it out, and a form's tick boxes."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from pypdfium2 import raw

from beholder_engine.document.pdf.glyphs import pixel_matrix
from beholder_engine.media.items import Box
from beholder_engine.media.pdf import OpenPdf, pixel_grid
from beholder_engine.types.blocks import TICKED, UNTICKED

SAFE_LINK = re.compile(r"(?i)(https?://|mailto:|tel:)[^\s<>\0-\x1f]+")
STRUCK = "struck"


@dataclass(frozen=True)
class Annotation:
    """In the pixels of `Pdf.page`. Its meaning is `STRUCK`, `TICKED`, `UNTICKED`, or the address that it links to."""

    box: Box
    meaning: str


def read_annotations(pdf: OpenPdf, index: int) -> list[Annotation]:
    """Reach it through `Pdf.call`."""
    with closing((document := pdf.pristine)[index]) as page:
        matrix = pixel_matrix(page, pixel_grid(*page.get_size())[1], 0)
        found = []
        for at in range(raw.FPDFPage_GetAnnotCount(page)):
            handle = raw.FPDFPage_GetAnnot(page, at)
            for rect, meaning in _meanings(document, handle):
                left, top, right, bottom = map(round, matrix.on_rect(*rect))
                found.append(Annotation((left, top, right, bottom), meaning))
            raw.FPDFPage_CloseAnnot(handle)
        return found


def _meanings(document: Any, handle: Any) -> Iterator[tuple[tuple[float, ...], str]]:
    kind = raw.FPDFAnnot_GetSubtype(handle)
    raw.FPDFAnnot_GetRect(handle, rect := raw.FS_RECTF())
    whole = (rect.left, rect.bottom, rect.right, rect.top)
    if raw.FPDFAnnot_GetFlags(handle) & raw.FPDF_ANNOT_FLAG_HIDDEN:
        return
    if kind == raw.FPDF_ANNOT_LINK and (action := raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(handle))):
        raw.FPDFAction_GetURIPath(document, action, buffer := ctypes.create_string_buffer(4096), len(buffer))
        if SAFE_LINK.fullmatch(address := buffer.value.decode(errors="replace").strip()):
            yield whole, address
    elif kind == raw.FPDF_ANNOT_STRIKEOUT:
        for at in range(raw.FPDFAnnot_CountAttachmentPoints(handle)):
            raw.FPDFAnnot_GetAttachmentPoints(handle, at, quad := raw.FS_QUADPOINTSF())
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            yield (min(xs), min(ys), max(xs), max(ys)), STRUCK
    elif kind == raw.FPDF_ANNOT_WIDGET and document.formenv:
        field = raw.FPDFAnnot_GetFormFieldType(document.formenv, handle)
        if field in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
            yield whole, TICKED if raw.FPDFAnnot_IsChecked(document.formenv, handle) else UNTICKED
