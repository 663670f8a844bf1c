"""Brings in what is dropped, pasted, picked or captured, in the order it was given."""

import threading
from collections import deque
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog, QWidget

from beholder.history.attachments import Attachments
from beholder.history.records import Conversation
from beholder.ui.chat.chat import Chat
from beholder.ui.chat.pages import PageChooser
from beholder.ui.lanes import Lane
from beholder_engine.errors import InputError
from beholder_engine.media.reading import open_document

_PICKABLE = "jpg jpeg png webp heic heif avif gif tif tiff bmp svg pdf mp4 mov m4v webm mkv avi"
_HIDING_MS = 400  # for the window to fade before the screen is captured


@dataclass(frozen=True)
class _Arrival:
    source: Path | bytes | QImage
    name: str
    conversation: Conversation


def holds_pictures(data: QMimeData) -> bool:
    if any(url.isLocalFile() for url in data.urls()):
        return True
    # Spreadsheets and word processors put a picture of the copied text beside it. The text is what was meant.
    is_text = data.hasText() and not data.text().startswith(("http://", "https://", "data:")) and data.text().strip()
    return not is_text and (data.hasImage() or any(kind.startswith("image/") for kind in data.formats()))


class Intake(QObject):
    changed = Signal()
    folder_given = Signal(object)
    refused = Signal(object)

    def __init__(self, page: QWidget, chat: Chat, attachments: Attachments, files: Lane) -> None:
        super().__init__(page)
        self._page, self._chat, self._attachments, self._files = page, chat, attachments, files
        self._queue: deque[_Arrival] = deque()

    @property
    def _window(self) -> QWidget:
        return self._page.window()

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def add_files(self, paths: Iterable[str | Path]) -> None:
        for path in map(Path, paths):
            self._add(path, path.name)

    def add_data(self, data: QMimeData) -> None:
        if paths := [url.toLocalFile() for url in data.urls() if url.isLocalFile()]:
            self.add_files(paths)
            return
        # The file's own bytes, where they are offered, keep its orientation and colour profile.
        offered = (data.data(kind) for kind in data.formats() if kind.startswith("image/"))
        self._add(
            next((bytes(each.data()) for each in offered if each.size()), None) or QImage(data.imageData()),
            "Pasted picture",
        )

    def pick(self) -> None:
        kinds = f"Pictures, documents and clips ({' '.join(f'*.{each}' for each in _PICKABLE.split())});;All files (*)"
        self.add_files(QFileDialog.getOpenFileNames(self._window, "Add pictures", "", kinds)[0])

    def capture(self) -> None:
        def grab() -> None:
            image = screen.grabWindow(0).toImage()
            self._window.show()
            self._window.activateWindow()
            if image.isNull():
                self.refused.emit(
                    InputError("This system does not let Beholder capture the screen. Paste a screenshot.")
                )
            else:
                self._add(image, "Screenshot")

        screen = self._window.screen()
        self._window.hide()
        QTimer.singleShot(_HIDING_MS, self, grab)

    def _add(self, source: Path | bytes | QImage, name: str) -> None:
        self._queue.append(_Arrival(source, name, self._chat.conversation))
        self.changed.emit()
        if len(self._queue) == 1:
            self._begin()

    def _begin(self) -> None:
        arrival = self._queue[0]

        def look() -> tuple[Path | bytes, int]:
            source = _as_png(arrival.source) if isinstance(arrival.source, QImage) else arrival.source
            is_folder = isinstance(source, Path) and source.is_dir()
            return source, 0 if is_folder else open_document(source, arrival.name)[0].pages

        def failed(error: Exception) -> None:
            self.refused.emit(error)
            self._next()

        self._files.run(look, lambda found: self._choose(arrival, *found), failed)

    def _choose(self, arrival: _Arrival, source: Path | bytes, pages: int) -> None:
        if pages == 0:
            self.folder_given.emit(source)
            self._next()
        elif pages == 1:
            self._store(arrival, source, None)
        else:
            chooser = PageChooser(self._window, arrival.name, pages)
            chooser.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            chooser.accepted.connect(lambda: self._store(arrival, source, chooser.pages))
            chooser.rejected.connect(self._next)
            chooser.open()

    def _store(self, arrival: _Arrival, source: Path | bytes, pages: list[int] | None) -> None:
        def work(cancel: threading.Event) -> Generator[object, None, None]:
            yield from self._attachments.add(source, arrival.name, pages)

        self._files.stream(
            work,
            update=lambda each: self._chat.attach(each, arrival.conversation),
            failed=self.refused.emit,
            ended=self._next,
        )

    def _next(self) -> None:
        self._queue.popleft()
        self.changed.emit()
        if self._queue:
            self._begin()


def _as_png(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG", 80)  # type: ignore[call-overload]  # the stubs ask for bytes, which it refuses
    return bytes(buffer.data().data())
