"""The text of pictures and of documents' pages, cached by content."""

from __future__ import annotations

import hashlib
import json
import logging
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from beholder_engine.cache.disk import DiskCache
from beholder_engine.cache.memory import LRUCache
from beholder_engine.errors import BeholderError, Cancelled, InputError
from beholder_engine.media.document import Document
from beholder_engine.media.items import Picture
from beholder_engine.text.page import FORMAT_VERSION, PageText

if TYPE_CHECKING:
    from beholder_engine.text.ocr import Ocr
    from beholder_engine.text.pdf import PdfText

_log = logging.getLogger(__name__)

OnProgress = Callable[[int, int], None]  # done, total
_MIN_LAYER_CHARACTERS = 200  # a partly covered page with less text than this is mostly a picture

# Shared by every reader, so that what was read at the drop serves the question.
_remembered = LRUCache[bytes](32 << 20, len)
_locks: WeakValueDictionary[bytes, threading.Lock] = WeakValueDictionary()
_registry_lock = threading.Lock()


@dataclass(frozen=True)
class PageSkim:
    """A page's words, for searching. It is not `complete` if a figure on it may hold more."""

    text: str
    complete: bool


@dataclass(frozen=True)
class TextReader:
    """Reads a PDF's own layer where that is sound, and runs OCR otherwise. Every method may raise `Cancelled`.

    `owner` is the conversation under which what is read is kept on `disk`.
    """

    disk: DiskCache | None = None
    owner: str | None = None
    cancelled: Callable[[], bool] = lambda: False

    def read(self, picture: Picture, on_progress: OnProgress = lambda done, total: None) -> PageText:
        """A crop's text is that part of its original's, so it never differs from it."""

        def read() -> bytes:
            if picture.original:
                whole = self.read(picture.original(), on_progress)
                return (whole.within(picture.region) if picture.region else whole).to_bytes()
            if picture.pdf is None:
                image = picture.image()
                with _blamed_on(picture):
                    return ocr().read(image, self.cancelled, on_progress).to_bytes()
            from beholder_engine.text.pdf import complete

            layer = _text_layer(picture.pdf).layer(picture.page - 1)
            with _blamed_on(picture):
                return complete(layer, picture, ocr(), self.cancelled, on_progress).to_bytes()

        return PageText.from_bytes(self._cached(f"page {picture.digest}", read))

    def layer(self, picture: Picture) -> PageText:
        """A PDF page's own text with no OCR of its figures, which is quick."""
        return _text_layer(picture.pdf).layer(picture.page - 1).page if picture.pdf else self.read(picture)

    def skim(self, document: Document, on_progress: OnProgress = lambda done, total: None) -> dict[int, PageSkim]:
        """Each page's words, by number. Only pages with no sound layer are read by OCR, and each is cached at once."""

        def read() -> bytes:
            skims = []
            for done, number in enumerate(document.pages):
                on_progress(done, len(document.pages))
                self._check()
                assert document.picture is not None
                skim = self._skim_page(document.picture(number))
                skims.append((number, skim.text, skim.complete))
            return zlib.compress(json.dumps(skims).encode(), 1)

        if document.text is not None:
            return {1: PageSkim(document.text, complete=True)}
        stored = json.loads(zlib.decompress(self._cached(f"skim {document.digest} {document.pages}", read)))
        return {number: PageSkim(text, complete) for number, text, complete in stored}

    def _skim_page(self, picture: Picture) -> PageSkim:
        if picture.pdf:
            skim = _text_layer(picture.pdf).skim(picture.page - 1)
            if skim.verdict == "sound" or (skim.verdict == "partial" and len(skim.text) >= _MIN_LAYER_CHARACTERS):
                return PageSkim(skim.text, complete=skim.verdict == "sound")
        return PageSkim(self.read(picture).text, complete=True)

    def _cached(self, name: str, read: Callable[[], bytes]) -> bytes:
        key = hashlib.sha256(f"text {FORMAT_VERSION} {name}".encode()).digest()
        with self._only_reader_of(key):
            found = _remembered.get(key) or (self.disk and self.disk.get(key)) or read()
            _remembered.put(key, found)
            if self.disk and not self.disk.claim([key], self.owner):
                self.disk.put(key, found, self.owner)
            return found

    @contextmanager
    def _only_reader_of(self, key: bytes) -> Iterator[None]:
        """A second thread that wants the same text waits for the first, and does not read it again."""
        with _registry_lock:
            lock = _locks.setdefault(key, threading.Lock())
        while not lock.acquire(timeout=0.1):
            self._check()
        try:
            yield
        finally:
            lock.release()

    def _check(self) -> None:
        if self.cancelled():
            raise Cancelled


def read_text(picture: Picture, cancel: threading.Event | None = None) -> PageText:
    """The print on a picture or a page. It needs no model, and keeps nothing on disk."""
    return TextReader(cancelled=(cancel or threading.Event()).is_set).read(picture)


@cache
def ocr() -> Ocr:
    from beholder_engine.cores import physical_cores
    from beholder_engine.text.ocr import Ocr

    return Ocr(physical_cores())


@contextmanager
def _blamed_on(picture: Picture) -> Iterator[None]:
    """Whatever one picture does to the OCR, a run over its folder goes on."""
    try:
        yield
    except BeholderError:
        raise
    except Exception as error:
        _log.error("Reading print failed", exc_info=error)
        raise InputError(f"The print on {picture.name} could not be read ({type(error).__name__}).") from error


def _text_layer(pdf: object) -> PdfText:
    from beholder_engine.media.pdf import Pdf
    from beholder_engine.text.pdf import PdfText

    assert isinstance(pdf, Pdf)
    return PdfText(pdf)
