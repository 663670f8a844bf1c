"""Writes a searchable PDF."""

import io
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import pypdfium2 as pdfium
from pypdfium2 import raw

from beholder_engine.base.errors import Cancelled, InputError
from beholder_engine.document.files import read_document
from beholder_engine.document.pdf.glyphs import pixel_matrix
from beholder_engine.document.reader import TextReader
from beholder_engine.document.text.geometry import Point, Rect, Size, direction
from beholder_engine.document.text.line import Line
from beholder_engine.document.text.page import PageText
from beholder_engine.media.items import Picture
from beholder_engine.media.pdf import OpenPdf, Pdf
from beholder_engine.media.reading import Source
from beholder_engine.tasks.convert.searchable.corrections import with_corrections
from beholder_engine.tasks.convert.searchable.font import ADVANCE, ASCENT, BlankFont
from beholder_engine.tasks.convert.searchable.images import place_image
from beholder_engine.tasks.convert.searchable.objects import PdfFile
from beholder_engine.types.blocks import Block


def searchable_pdf(
    source: Source | Picture,
    *,
    name: str | None = None,
    pages: Sequence[int] | None = None,
    corrections: Mapping[int, Sequence[Block]] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    cancel: threading.Event | None = None,
) -> bytes:
    """The picture or the pages, untouched, with each word that OCR reads laid invisibly over its print.

    A PDF keeps its own pages and text, and gains only what its text layer lacks. `progress` counts pages.
    `corrections` are converted blocks as a person has changed them, by page.
    """
    reader = TextReader(cancelled=(cancel or threading.Event()).is_set)

    def text_of(picture: Picture) -> PageText:
        return with_corrections(reader.read(picture), (corrections or {}).get(picture.page, ()))

    if isinstance(source, Picture):
        return _from_pictures([(source, text_of(source))], b"")
    document = read_document(source, name=name, pages=pages)
    if document.picture is None:
        raise InputError(f"{document.name} is text already. Only pictures and PDFs can be made searchable.")
    if isinstance(pdf := document.picture(document.pages[0]).pdf, Pdf) and pdf.call(_is_signed):
        raise InputError(f"{document.name} is signed, and adding text would break that. Print it to a new PDF first.")
    read = []
    for done, number in enumerate(document.pages):
        progress(done, len(document.pages))
        if reader.cancelled():
            raise Cancelled
        picture = document.picture(number)
        read.append((picture, text_of(picture)))
    if isinstance(pdf, Pdf):
        return _from_pdf(pdf, [(picture.page, _missing(text, reader.layer(picture))) for picture, text in read])
    return _from_pictures(read, source if isinstance(source, bytes) else Path(source).read_bytes())


def _from_pictures(pages: Sequence[tuple[Picture, PageText]], data: bytes) -> bytes:
    file = PdfFile()
    font = BlankFont(file, (line.text for _, text in pages for line in text.lines))
    for picture, text in pages:
        image = place_image(file, picture, data)
        scale = image.size[0] / picture.size[0]
        to_points = f"{scale:.6f} 0 0 {-scale:.6f} 0 {image.size[1]:.3f} cm\n"
        resources = f"/XObject <</Picture {image.reference}>> /Font <</Blank {font.reference}>>"
        file.add_page(image.size, resources, image.content + to_points + _invisible(text.lines, font))
    return file.to_bytes()


def _missing(text: PageText, layer: PageText) -> PageText:
    own = {(line.text, line.box) for line in layer.lines}
    return PageText(text.size, tuple(line for line in text.lines if (line.text, line.box) not in own))


def _from_pdf(pdf: Pdf, pages: Sequence[tuple[int, PageText]]) -> bytes:
    """The text is written as pages of its own, in pixels, and each of those is stamped on the original's."""
    file = PdfFile()
    font = BlankFont(file, (line.text for _, text in pages for line in text.lines))
    for _, text in pages:
        file.add_page(text.size, f"/Font <</Blank {font.reference}>>", _invisible(text.lines, font))
    return pdf.call(_stamped, file.to_bytes(), pages)


def _stamped(pdf: OpenPdf, overlay: bytes, pages: Sequence[tuple[int, PageText]]) -> bytes:
    saved = io.BytesIO()
    with pdf.copy() as document, closing(pdfium.PdfDocument(overlay)) as stamps:
        for index, (number, text) in enumerate(pages):
            if text.lines:
                with closing(stamps.page_as_xobject(index, document)) as stamp:
                    _stamp(document, number - 1, stamp, text.size)
        if (indexes := [number - 1 for number, _ in pages]) == list(range(pdf.pages)):
            document.save(saved, flags=raw.FPDF_NO_INCREMENTAL)
            return saved.getvalue()
        document.save(saved, flags=raw.FPDF_REMOVE_SECURITY)
    return _chosen_pages(saved, indexes)


def _chosen_pages(whole: io.BytesIO, indexes: list[int]) -> bytes:
    """With the title and author, and the bookmarks of those pages, which PDFium cannot carry over."""
    from pypdf import PdfReader, PdfWriter

    reader, writer = PdfReader(whole), PdfWriter()
    writer.append(reader, pages=indexes)
    writer.add_metadata(dict(reader.metadata or {}))
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def _is_signed(pdf: OpenPdf) -> bool:
    with pdf.document() as document:
        fields = (raw.FPDF_GetSignatureObject(document, at) for at in range(raw.FPDF_GetSignatureCount(document)))
        return any(raw.FPDFSignatureObj_GetContents(each, None, 0) for each in fields)


def _stamp(document: pdfium.PdfDocument, index: int, stamp: pdfium.PdfXObject, size: Size) -> None:
    with closing(document[index]) as page:
        a, b, c, d, e, f = pixel_matrix(page, size, 0).get()
        det = a * d - b * c
        placed = stamp.as_pageobject()
        placed.transform(pdfium.PdfMatrix(*(each / det for each in (d, -b, -c, a, c * f - d * e, b * e - a * f))))
        page.insert_obj(placed)
        page.gen_content()


def _invisible(lines: Sequence[Line], font: BlankFont) -> str:
    """In pixels, with y pointing down. Each word is stretched to its box, and each space to its gap."""
    operators = []
    for line in lines:
        cos, sin = direction(line.angle)
        for text, (x, y), length in _pieces(line):
            stretch = 100 * max(length, 0.5) / (ADVANCE * line.height * len(text))
            matrix = f"{cos:.5f} {sin:.5f} {sin:.5f} {-cos:.5f} {x:.2f} {y:.2f} Tm"
            operators.append(f"/Blank {line.height:.1f} Tf {stretch:.2f} Tz {matrix} {font.encode(text)} Tj\n")
    return f"BT 3 Tr\n{''.join(operators)}ET\n"


def _pieces(line: Line) -> Iterator[tuple[str, Point, float]]:
    """Each word and space: where it starts on the line's one baseline, and how long it is."""
    whole = line.rect()
    baseline = (ASCENT - 0.5) * line.height
    end = -math.inf
    previous = 0
    for word, span in zip(line.words, line.spans(), strict=True):
        rect: Rect = line.rect(word.box)
        start = whole.offset((rect.x, rect.y))[0] - rect.length / 2
        if span[0] > previous > 0:
            yield " ", whole.at(end, baseline), start - end
        yield word.text, whole.at(start, baseline), rect.length
        end = start + rect.length
        previous = span[1]
