"""The viewer's search bar."""

import threading
from collections.abc import Callable, Generator, Sequence

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder.ui.viewer.page_loader import Reader
from beholder.ui.widgets.controls import IconButton, label, line_edit, row
from beholder_engine import Box, Picture

_TYPING_MS = 200
_MAX_HITS = 5000


class SearchBar(QWidget):
    """Goes through the pages from the one in view, and shows each hit as it is found. Enter goes to the next."""

    found = Signal(int, object)  # a page's index, and a box on it
    closed = Signal()

    def __init__(self, queue: TaskQueue, text: QPlainTextEdit, current: Callable[[], int]) -> None:
        super().__init__()
        self._queue = queue
        self._text = text
        self._current = current
        self._pictures: Sequence[Picture] = ()
        self._reader: Reader | None = None
        self._hits: list[tuple[int, Box]] = []
        self._at = self._job = 0
        self.box = line_edit(tr("Find in this file"), tr("Find in this file"))
        self.count = label(role="small")
        steps = (
            IconButton("previous", tr("Previous match"), lambda: self._step(-1)),
            IconButton("next", tr("Next match"), lambda: self._step(1)),
            IconButton("close", tr("Close the search"), self.close_bar),
        )
        self.setLayout(row(self.box, self.count, *steps, spacing=4, margins=(6, 4, 6, 4)))
        self._typed = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typed.timeout.connect(self._search)
        self.box.textChanged.connect(self._typed.start)
        self.box.returnPressed.connect(self._on_enter)
        self.hide()

    def search_in(self, pictures: Sequence[Picture], reader: Reader | None) -> None:
        """With no pictures, the text is searched."""
        self._pictures, self._reader = pictures, reader
        self._forget()
        self.hide()

    def open_bar(self) -> None:
        self.show()
        self.box.setFocus()
        self.box.selectAll()

    def close_bar(self) -> None:
        self._forget()
        self.hide()
        self.closed.emit()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Cancel):
            event.accept()  # before the window's own shortcut
            if event.type() == QEvent.Type.KeyPress:
                self.close_bar()
            return True
        return super().event(event)

    def _forget(self) -> None:
        self._typed.stop()
        self._queue.drop(self._job)
        self._hits, self._at, self._job = [], 0, 0
        self.count.clear()

    def _on_enter(self) -> None:
        is_back = QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
        is_new = self._typed.isActive() or not (self._hits or self._job)
        self._search() if is_new and self._pictures else self._step(-1 if is_back else 1)

    def _search(self) -> None:
        self._forget()
        words, pictures, reader, first = self.box.text(), self._pictures, self._reader, self._current()
        if not (pictures and reader):
            self._text.moveCursor(self._text.textCursor().MoveOperation.Start)
            self._step(1)
            return

        def work(cancel: threading.Event) -> Generator[list[tuple[int, Box]], None, None]:
            finder = reader(cancel)
            for at in (*range(first, len(pictures)), *range(first)):
                yield [(at, box) for box in finder.find(pictures[at], words)]

        def ended() -> None:
            self._job = 0
            self._show_count()

        if words.strip():
            self._job = self._queue.stream(work, update=self._add, ended=ended)
            self._show_count()

    def _add(self, hits: list[tuple[int, Box]]) -> None:
        if hits and len(self._hits) < _MAX_HITS:
            shown = self._hits[self._at] if self._hits else None
            self._hits = sorted([*self._hits, *hits], key=lambda hit: hit[0])
            self._at = self._hits.index(shown or hits[0])
            self._show_count() if shown else self._step(0)

    def _step(self, by: int) -> None:
        if self._hits:
            self._at = (self._at + by) % len(self._hits)
            self.found.emit(*self._hits[self._at])
            self._show_count()
        elif not self._pictures and (words := self.box.text()):
            flags = self._text.document().FindFlag(by < 0)
            if not self._text.find(words, flags):
                moves = self._text.textCursor().MoveOperation
                self._text.moveCursor(moves.End if by < 0 else moves.Start)
                self.count.setText("" if self._text.find(words, flags) else tr("No match"))

    def _show_count(self) -> None:
        place = tr("{number} of {hits}", number=self._at + 1, hits=len(self._hits)) + "…" * bool(self._job)
        self.count.setText(place if self._hits else tr("Searching…") if self._job else tr("No match"))
