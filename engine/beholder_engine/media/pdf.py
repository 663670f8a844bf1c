"""PDF pages as pictures."""

import hashlib
import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium
from PIL.Image import Image

from beholder_engine.errors import InputError
from beholder_engine.media.items import Picture, digest_of

_LONG_EDGE = 3508  # A4 at 300 dpi, so that a region of small print is still sharp
# PDFium allows one caller at a time in a process. Re-entrant, since the collector may close a document at any time.
_pdfium_lock = threading.RLock()


class Pdf:
    """A `MediaFile` that PDFium renders."""

    def __init__(self, data: bytes, name: str, min_edge: int | None = None) -> None:
        self._data = data
        self._min_edge = min_edge
        self._name = name
        self.digest = hashlib.sha256(data).hexdigest()
        self._open = OpenPdf(data, name)
        self.pages = self._open.pages

    def page(self, index: int, name: str) -> Picture:
        with self._open.document() as document:
            scale, size = pixel_grid(*document.get_page_size(index))
        if (shrink := min(size) // self._min_edge if self._min_edge else 1) > 1:
            scale /= shrink
            size = (math.ceil(size[0] / shrink), math.ceil(size[1] / shrink))

        def render() -> Image:
            with self._opened() as document:
                document.init_forms()  # or filled-in fields stay blank
                with closing(document[index].render(scale=scale)) as bitmap:
                    image: Image = bitmap.to_pil().convert("RGB")
            return image.resize(size)

        if shrink > 1:  # pixels alone: the text layer's boxes are in those of the whole page
            return Picture(name, size, digest_of(self.digest, index, size), render, file=self._name, page=index + 1)
        return Picture(name, size, digest_of(self.digest, index), render, file=self._name, page=index + 1, pdf=self)

    def keep_open(self) -> "OpenPdf":
        return OpenPdf(self._data, self._name)

    @contextmanager
    def _opened(self) -> Iterator[pdfium.PdfDocument]:
        with _locked(self._name), closing(pdfium.PdfDocument(self._data)) as document:
            yield document


class OpenPdf:
    """A document that is parsed once, for going through many pages. It is closed by `close`, or when collected."""

    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        with _locked(name):
            self._document = pdfium.PdfDocument(data)
            self.close = weakref.finalize(self, _close, self._document)
            self.close.atexit = False  # pypdfium2 closes what is left
            self._document.init_forms()
            self.pages = len(self._document)

    @contextmanager
    def document(self) -> Iterator[pdfium.PdfDocument]:
        """Holds PDFium's lock. Close whatever is opened from it before leaving."""
        with _locked(self._name):
            if not self.close.alive:
                raise ValueError(f"{self._name} has been closed.")
            yield self._document


def pixel_grid(width: float, height: float) -> tuple[float, tuple[int, int]]:
    """For a page of this size in points: pixels to the point, and the size of its picture."""
    scale = (_LONG_EDGE - 0.5) / max(width, height)  # the renderer rounds up
    return scale, (math.ceil(width * scale), math.ceil(height * scale))


def _close(document: pdfium.PdfDocument) -> None:
    with _pdfium_lock:
        document.close()


@contextmanager
def _locked(name: str) -> Iterator[None]:
    try:
        with _pdfium_lock:
            yield
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise InputError(f"{name} is protected by a password. Save a copy without one.") from error
        raise InputError(f"{name} is a damaged or incomplete PDF.") from error
