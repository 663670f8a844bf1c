"""Keeps a canvas supplied with the pixels and the words of the pages in view, and of no others."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Generator
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage

from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.viewer.canvas import Canvas
from beholder.ui.viewer.contents import Contents, image_of
from beholder.ui.viewer.live_text import LiveText
from beholder_engine import PageText, Picture

if TYPE_CHECKING:
    from beholder_engine import PrintReader

Reader = Callable[[threading.Event], "PrintReader"]
_MIN_EDGE, _MAX_EDGE = 256, 6000  # a larger picture is shown reduced, and still cut from the original
_EDGE_STEP = 1.4
_SETTLED_MS = 150


class PageLoader(QObject):
    """One picture is drawn at a time, for the view as it is by then, so that scrolling builds no backlog."""

    words_read = Signal(object)
    failed = Signal(object)

    def __init__(self, canvas: Canvas, tasks: TaskManager) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._tasks = tasks
        self._contents = Contents()
        self._reader: Reader | None = None
        self._seconds: float | None = None
        self._drawn: dict[int, tuple[int, float | None]] = {}  # each page's edge and moment
        self._drawing = self._reading = 0
        self._settled = QTimer(self, singleShot=True, interval=_SETTLED_MS)
        self._settled.timeout.connect(self._read_words)
        canvas.moved.connect(self._draw_next)
        canvas.moved.connect(self._settled.start)

    def load(self, contents: Contents, reader: Reader | None = None) -> None:
        self._tasks.previews.drop(self._drawing)
        self._tasks.text.drop(self._reading)
        self._drawing = self._reading = 0
        self._contents, self._reader, self._drawn, self._seconds = contents, reader, {}, None
        self._canvas.show_pages([each.size for each in contents.pages])
        self._read_words()

    def seek(self, seconds: float) -> None:
        self._seconds = seconds
        self._draw_next()

    def _draw_next(self) -> None:
        canvas = self._canvas
        seen = canvas.in_view
        if self._drawing or not seen or not canvas.isVisible():
            return
        near = [*seen, *(each for each in (seen.stop, seen.start - 1) if 0 <= each < len(canvas.pages))]
        for page in self._drawn.keys() - near:
            del self._drawn[page]
            canvas.images.pop(page, None)
        for page in near:
            media = self._contents.pages[page]
            steps = math.ceil(math.log(max(1, canvas.drawn_edge(page) / _MIN_EDGE), _EDGE_STEP))
            wanted = (min(round(_MIN_EDGE * _EDGE_STEP**steps), _MAX_EDGE, max(media.size)), self._seconds)
            if self._drawn.get(page) != wanted:
                self._drawn[page] = wanted
                self._drawing = self._tasks.previews.run(
                    partial(image_of, media, *wanted), partial(self._on_drawn, page), self._on_failed
                )
                return

    def _on_drawn(self, page: int, image: QImage) -> None:
        self._drawing = 0
        self._canvas.images[page] = image
        self._canvas.viewport().update()
        self._draw_next()

    def _on_failed(self, error: Exception) -> None:
        self._drawing = 0
        self.failed.emit(error)

    def _read_words(self) -> None:
        canvas, reader = self._canvas, self._reader
        for far in [at for at, each in canvas.words.items() if abs(at - canvas.current) > 20 and not each.selected]:
            del canvas.words[far]
        page = next((each for each in (canvas.current, *canvas.in_view) if each not in canvas.words), None)
        if self._reading or page is None or not reader or not canvas.pages or not canvas.isVisible():
            return
        if isinstance(picture := self._contents.pages[page], Picture):

            def read(cancel: threading.Event) -> Generator[None, None, PageText]:
                yield
                return reader(cancel).read(picture)

            def done(text: PageText) -> None:
                self._reading = 0
                canvas.words[page] = LiveText(text)
                self.words_read.emit(text)
                self._read_words()

            self._reading = self._tasks.text.stream(read, done=done, failed=lambda _: done(PageText(picture.size)))
