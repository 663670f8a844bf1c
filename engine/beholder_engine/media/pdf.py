"""PDF pages as pictures."""

import hashlib
import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium
from PIL.Image import Image

from beholder_engine.errors import InputError
from beholder_engine.media.items import Picture, digest_of

_LONG_EDGE = 3508  # A4 at 300 dpi, so that a region of small print is still sharp
_pdfium_lock = threading.Lock()  # PDFium allows one caller at a time in a process


class Pdf:
    def __init__(self, data: bytes, name: str) -> None:
        self._data = data
        self._name = name
        self._digest = hashlib.sha256(data).hexdigest()
        with self._opened() as document:
            self.pages = len(document)

    def page(self, index: int, name: str) -> Picture:
        with self._opened() as document:
            width, height = document.get_page_size(index)
        scale = (_LONG_EDGE - 0.5) / max(width, height)  # the renderer rounds up
        size = (math.ceil(width * scale), math.ceil(height * scale))

        def render() -> Image:
            with self._opened() as document:
                document.init_forms()  # or filled-in fields stay blank
                with closing(document[index].render(scale=scale)) as bitmap:
                    image: Image = bitmap.to_pil().convert("RGB")
            return image.resize(size)

        return Picture(name, size, digest_of(self._digest, index), render)

    @contextmanager
    def _opened(self) -> Iterator[pdfium.PdfDocument]:
        try:
            with _pdfium_lock, closing(pdfium.PdfDocument(self._data)) as document:
                yield document
        except pdfium.PdfiumError as error:
            if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
                raise InputError(f"{self._name} is protected by a password. Save a copy without one.") from error
            raise InputError(f"{self._name} is a damaged or incomplete PDF.") from error
