"""The viewer, with its controls."""

from __future__ import annotations

import threading
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QRegularExpression, Qt, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QSlider, QSpinBox

import beholder_engine
from beholder.export.errors import describe_error
from beholder.export.text import clock_time
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.translation import tr
from beholder.ui.viewer.canvas import Canvas
from beholder.ui.viewer.contents import Contents, Place, Viewed, open_contents
from beholder.ui.viewer.page_loader import PageLoader
from beholder.ui.viewer.search import SearchBar
from beholder.ui.viewer.thumbnails import PageThumbnails
from beholder.ui.widgets.controls import Button, IconButton, column, label, row, with_accessible_name
from beholder.ui.widgets.flow import flow
from beholder_engine import Box, Picture

if TYPE_CHECKING:
    from beholder_engine import PrintReader

_STEPS_A_SECOND = 10
_MIN_WIDTH_FOR_THUMBNAILS = 430


class Viewer(QFrame):
    """Shows what it is told to, at a place. Its owner may add buttons to `bar`."""

    changed = Signal()  # what is on show, or what is selected on it
    page_changed = Signal(int)  # the number of the one in view
    words_picked = Signal(str, dict)  # the text, and its place as evidence

    def __init__(self, tasks: TaskManager, preferences: Preferences) -> None:
        super().__init__()
        self.setObjectName("viewer")
        self._tasks = tasks
        self._preferences = preferences
        self._viewed: Viewed | None = None
        self._place: Place | None = None
        self._job = 0
        self._wants_thumbnails: bool | None = None
        self.contents = Contents()
        self.canvas = canvas = with_accessible_name(Canvas(), tr("The picture"))
        self.text = with_accessible_name(QPlainTextEdit(readOnly=True, centerOnScroll=True), tr("The text"))
        self.text.setTextInteractionFlags(
            self.text.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.thumbnails = PageThumbnails(tasks.thumbnails)
        self.search = SearchBar(tasks.text, self.text, lambda: canvas.current)
        self.problem = label(role="problem", wrap=True)
        self.problem.setMargin(8)
        self._loader = PageLoader(canvas, tasks)
        self.page = with_accessible_name(QSpinBox(minimum=1), tr("Page"))
        self.page.setKeyboardTracking(False)
        self.moment = with_accessible_name(QSlider(Qt.Orientation.Horizontal), tr("Moment in the clip"))
        self.moment.setSingleStep(5)
        self._time = label(role="small")
        self._pages = IconButton("sidebar", tr("Show or hide the pages"), self._toggle_thumbnails)
        self._zooms = (
            IconButton("minus", tr("Zoom out"), canvas.zoom_out),
            IconButton("plus", tr("Zoom in"), canvas.zoom_in),
            Button(tr("Fit"), canvas.fit, "chip"),
        )
        self._find = IconButton("search", tr("Find in this file"), self.search.open_bar)
        self.bar = flow(self._pages, self.page, *self._zooms, self._find, spacing=4, margins=(6, 4, 6, 4))
        shown = row(self.thumbnails, canvas, self.text, spacing=0)
        scrubber = row(self.moment, self._time, margins=(10, 0, 10, 0))
        layout = column(self.search, self.problem, shown, scrubber, self.bar, spacing=0, margins=(1, 1, 1, 1))
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.page.valueChanged.connect(lambda number: canvas.go_to(number - 1))
        self.thumbnails.selectionModel().currentChanged.connect(lambda at: self.page.setValue(at.row() + 1))
        self.moment.valueChanged.connect(self._seek)
        self.search.found.connect(lambda page, box: canvas.highlight(page, [box], zooms=False))
        self.search.closed.connect(lambda: (canvas if canvas.isVisible() else self.text).setFocus())
        self._loader.failed.connect(self._on_failed)
        canvas.moved.connect(self._follow)
        canvas.words_picked.connect(self._on_picked)
        for signal in (canvas.selected, canvas.moved, self._loader.words_read):
            signal.connect(self.changed)
        self._on_opened(self.contents)

    @property
    def has_words(self) -> bool:
        return any(each.rects for each in self.canvas.words.values())

    def region(self) -> tuple[Picture, Box]:
        """The page that is selected on, or in view, and that part of it."""
        page, box = self.canvas.region()
        return self.contents.pictures[page], box

    def show_file(self, viewed: Viewed | None, place: Place | None = None) -> None:
        self._place = place
        if viewed != self._viewed:
            self._viewed = viewed
            self._tasks.previews.drop(self._job)
            self._on_opened(Contents())
            if viewed:
                self._job = self._tasks.previews.run(partial(open_contents, viewed), self._on_opened, self._on_failed)
        else:
            self._go_to_place()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._show_thumbnails()

    def showEvent(self, event: QShowEvent) -> None:
        self.canvas.moved.emit()

    def _reader(self, conversation: str | None, cache_bytes: int, cancel: threading.Event) -> PrintReader:
        return beholder_engine.PrintReader(
            conversation, cache_bytes=cache_bytes, cancel=cancel, store=bool(conversation)
        )

    def _on_failed(self, error: Exception) -> None:
        self.problem.setText(describe_error(error))
        self.problem.show()

    def _on_opened(self, contents: Contents) -> None:
        self._loader.load(Contents())
        self.contents = contents
        is_text, clip, count = contents.text is not None, contents.clip, len(contents.pages)
        cache_bytes = self._preferences.current.load_options().cache_bytes
        reader = partial(self._reader, self._viewed.conversation if self._viewed else None, cache_bytes)
        self.problem.hide()
        self.text.setPlainText(contents.text or "")
        self.text.setVisible(is_text)
        for each in (self.canvas, *self._zooms):
            each.setVisible(not is_text)
        for control in (self.moment, self._time):
            control.setVisible(bool(clip))
        for paged in (self._pages, self.page):
            paged.setVisible(count > 1)
        self._find.setVisible(not clip)
        self.page.blockSignals(True)
        self.page.setMaximum(max(1, count))
        self.page.setSuffix(tr(" of {count}", count=count))
        self.page.blockSignals(False)
        self.thumbnails.pages.show_pages(contents.pictures if count > 1 else ())
        self._show_thumbnails()
        self.search.search_in(contents.pictures, reader)
        self._loader.load(contents, reader)
        if clip:
            self.moment.setMaximum(int(clip.seconds * _STEPS_A_SECOND))
            self.moment.setValue(self.moment.maximum() // 2)
            self._seek()
        self._go_to_place()
        self.changed.emit()

    def _go_to_place(self) -> None:
        place, pictures = self._place, self.contents.pictures
        at = next((at for at, each in enumerate(pictures) if place and each.page == place.page), 0)
        if not place:
            self.canvas.highlight(0, ())
        elif self.contents.text is not None:
            # The file may have other blanks between the words, or a table's delimiters.
            self.text.moveCursor(self.text.textCursor().MoveOperation.Start)
            self.text.find(QRegularExpression(r"[\W_]+".join(map(QRegularExpression.escape, place.text.split()[:12]))))
        elif place.seconds is not None:
            self.moment.setValue(round(place.seconds * _STEPS_A_SECOND))
        elif pictures:
            x, y = pictures[at].in_original((0, 0, 0, 0))[:2]
            if not place.boxes or at != self.canvas.current:
                self.canvas.go_to(at)
            boxes = [(left - x, top - y, right - x, bottom - y) for left, top, right, bottom in place.boxes]
            self.canvas.highlight(at, boxes, zooms=place.zooms)

    def _seek(self) -> None:
        if clip := self.contents.clip:
            self._loader.seek(seconds := self.moment.value() / _STEPS_A_SECOND)
            self._time.setText(f"{clock_time(seconds)} / {clock_time(clip.seconds)}")

    def _follow(self) -> None:
        if len(self.contents.pages) > 1 and self.page.value() != (at := self.canvas.current) + 1:
            self.page.blockSignals(True)
            self.page.setValue(at + 1)
            self.page.blockSignals(False)
        if len(self.contents.pages) > 1:
            self.thumbnails.setCurrentIndex(self.thumbnails.pages.index(self.page.value() - 1))
        if self.canvas.pages and isinstance(shown := self.contents.pages[self.canvas.current], Picture):
            self.page_changed.emit(shown.page)

    def _toggle_thumbnails(self) -> None:
        self._wants_thumbnails = self.thumbnails.isHidden()
        self._show_thumbnails()

    def _show_thumbnails(self) -> None:
        is_wanted = (
            self.width() >= _MIN_WIDTH_FOR_THUMBNAILS if self._wants_thumbnails is None else self._wants_thumbnails
        )
        self.thumbnails.setVisible(is_wanted and len(self.contents.pages) > 1)

    def _on_picked(self) -> None:
        picture, box = self.region()
        text = " ".join(self.canvas.selected_text.split())
        self.words_picked.emit(text, {"printed": text, "page": picture.page, "box": picture.in_original(box)})
