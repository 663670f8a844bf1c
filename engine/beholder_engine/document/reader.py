"""The text of pictures and of documents' pages, cached by content."""

from __future__ import annotations

import hashlib
import json
import logging
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from beholder_engine.base.disk_cache import DiskCache
from beholder_engine.base.errors import BeholderError, Cancelled, InputError
from beholder_engine.base.memory_cache import LRUCache
from beholder_engine.document import isolated_ocr
from beholder_engine.document.text.page import FORMAT_VERSION, PageText
from beholder_engine.media.items import Picture
from beholder_engine.types.document import Document

if TYPE_CHECKING:
    from beholder_engine.document.page import Page
    from beholder_engine.document.pdf import PdfText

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
    on_progress: OnProgress = lambda done, total: None
    ignores_layers: bool = False

    def read(self, picture: Picture) -> PageText:
        """A crop's text is that part of its original's, so it never differs from it."""

        def read() -> bytes:
            if picture.original:
                whole = self.read(picture.original())
                return (whole.within(picture.region) if picture.region else whole).to_bytes()
            if picture.pdf is None or self.ignores_layers:
                return isolated_ocr.recognise(picture, self.cancelled, self.on_progress).to_bytes()
            from beholder_engine.document.pdf import complete

            layer = _text_layer(picture.pdf).layer(picture.page - 1)
            with _blamed_on(picture):
                return complete(
                    layer, partial(isolated_ocr.recognise, picture, self.cancelled, self.on_progress)
                ).to_bytes()

        return PageText.from_bytes(self.cached(f"{'ocr' if self.ignores_layers else 'page'} {picture.digest}", read))

    def page(self, part: Picture | Document, number: int = 1, *, with_figures: bool = True) -> Page:
        """Without `with_figures`, a page that has a text layer is not searched for more print in its pictures."""
        from beholder_engine.document.page import Page

        self._check()
        if isinstance(part, Picture):
            return Page(part, part.page, self.read(part))
        if not part.picture:
            return Page(part, number, part.sections[number - 1])
        is_quick = not with_figures and not self.skim(part)[number].complete
        return Page(part, number, (self.layer if is_quick else self.read)(part.picture(number)))

    def layer(self, picture: Picture) -> PageText:
        """A PDF page's own text with no OCR of its figures, which is quick."""
        return _text_layer(picture.pdf).layer(picture.page - 1).page if picture.pdf else self.read(picture)

    def may_have_figures(self, picture: Picture) -> bool:
        return not picture.pdf or _text_layer(picture.pdf).has_drawings(picture.page - 1)

    def skim(self, document: Document) -> dict[int, PageSkim]:
        """Each page's words, by number. Only pages with no sound layer are read by OCR, and each is cached at once."""

        def read() -> bytes:
            skims = []
            for done, number in enumerate(document.pages):
                self.on_progress(done, len(document.pages))
                self._check()
                assert document.picture is not None
                skim = self.skim_page(document.picture(number))
                skims.append((number, skim.text, skim.complete))
            return zlib.compress(json.dumps(skims).encode(), 1)

        if document.text is not None:
            return {number: PageSkim(document.sections[number - 1].text, complete=True) for number in document.pages}
        stored = json.loads(zlib.decompress(self.cached(f"skim {document.digest} {document.pages}", read)))
        return {number: PageSkim(text, complete) for number, text, complete in stored}

    def skim_page(self, picture: Picture) -> PageSkim:
        if picture.pdf:
            skim = _text_layer(picture.pdf).skim(picture.page - 1)
            if skim.verdict == "sound" or (skim.verdict == "partial" and len(skim.text) >= _MIN_LAYER_CHARACTERS):
                return PageSkim(skim.text, complete=skim.verdict == "sound")
        return PageSkim(replace(self, on_progress=lambda done, total: None).read(picture).text, complete=True)

    def cached(self, name: str, read: Callable[[], bytes]) -> bytes:
        """`name` must change whenever the content that `read` goes by does."""
        self._check()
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


def read_text(picture: Picture, cancel: threading.Event | None = None, *, ocr: bool = False) -> PageText:
    """The print on a picture or a page, by OCR alone with `ocr`. It needs no model, and keeps nothing on disk."""
    return TextReader(cancelled=(cancel or threading.Event()).is_set, ignores_layers=ocr).read(picture)


@contextmanager
def _blamed_on(picture: Picture) -> Iterator[None]:
    """Whatever one picture does to the reading of its text layer, a run over its folder goes on."""
    try:
        yield
    except BeholderError:
        raise
    except Exception as error:
        _log.error("Reading print failed", exc_info=error)
        raise InputError(f"The print on {picture.name} could not be read ({type(error).__name__}).") from error


def _text_layer(pdf: object) -> PdfText:
    from beholder_engine.document.pdf import PdfText
    from beholder_engine.media.pdf import Pdf

    assert isinstance(pdf, Pdf)
    return PdfText(pdf)
