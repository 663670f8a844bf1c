"""PDF pages as pictures."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial

import pypdfium2 as pdfium
from PIL.Image import Image

from beholder_engine.base.errors import InputError
from beholder_engine.media.held import HeldImage
from beholder_engine.media.isolation.isolated import Isolated
from beholder_engine.media.items import Picture, digest_of

_LONG_EDGE = 3508  # A4 at 300 dpi, so that a region of small print is still sharp


class Pdf:
    """A `MediaFile` that PDFium reads, in a child process. `call` runs a function of its `OpenPdf` there."""

    def __init__(self, data: bytes, name: str, min_edge: int | None = None) -> None:
        self._name = name
        self._min_edge = min_edge
        self.digest = hashlib.sha256(data).hexdigest()
        self.call = Isolated(partial(OpenPdf, data, name), name, len(data)).call
        self.pages = self.call(OpenPdf.count)

    def page(self, index: int, name: str) -> Picture:
        scale, size = self.call(OpenPdf.grid, index)
        if (shrink := min(size) // self._min_edge if self._min_edge else 1) > 1:
            scale /= shrink
            size = (math.ceil(size[0] / shrink), math.ceil(size[1] / shrink))
        render = HeldImage(partial(self.call, OpenPdf.render, index, scale, size))
        if shrink > 1:  # pixels alone: the text layer's boxes are in those of the whole page
            return Picture(name, size, digest_of(self.digest, index, size), render, file=self._name, page=index + 1)

        def draw(smaller: tuple[int, int]) -> Image:
            return self.call(OpenPdf.render, index, scale * smaller[0] / size[0], smaller)

        digest = digest_of(self.digest, index)
        return Picture(name, size, digest, render, file=self._name, page=index + 1, pdf=self, draw=draw)


class OpenPdf:
    """A document in the decoder's process, parsed once for going through many pages."""

    def __init__(self, data: bytes, name: str) -> None:
        self._data = data
        self._name = name
        with _explained(name):
            self._document = pdfium.PdfDocument(data)
            self._document.init_forms()
            self.pages: int = len(self._document)

    @contextmanager
    def document(self) -> Iterator[pdfium.PdfDocument]:
        """Close whatever is opened from it before leaving."""
        with _explained(self._name):
            yield self._document

    @contextmanager
    def copy(self) -> Iterator[pdfium.PdfDocument]:
        """As the file has it, since reading a page's text may flatten that page in `document`."""
        with _explained(self._name), closing(pdfium.PdfDocument(self._data)) as document:
            yield document

    @cached_property
    def pristine(self) -> pdfium.PdfDocument:
        """A copy that is kept, and only read."""
        document = pdfium.PdfDocument(self._data)
        document.init_forms()  # or filled-in fields stay blank
        return document

    def count(self) -> int:
        return self.pages

    def grid(self, index: int) -> tuple[float, tuple[int, int]]:
        with self.document() as document:
            return pixel_grid(*document.get_page_size(index))

    def render(self, index: int, scale: float, size: tuple[int, int]) -> Image:
        with _explained(self._name), closing(self.pristine[index]) as page, closing(page.render(scale=scale)) as bitmap:
            image: Image = bitmap.to_pil().convert("RGB")
        return image if image.size == size else image.resize(size)


def pixel_grid(width: float, height: float) -> tuple[float, tuple[int, int]]:
    """For a page of this size in points: pixels to the point, and the size of its picture."""
    scale = (_LONG_EDGE - 0.5) / max(width, height)  # the renderer rounds up
    return scale, (max(1, math.ceil(width * scale)), max(1, math.ceil(height * scale)))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise InputError(f"{name} is protected by a password. Save a copy without one.") from error
        raise InputError(f"{name} is a damaged or incomplete PDF.") from error
