"""Works through a folder behind everything else, one file at a time."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator

from PySide6.QtCore import QObject, Signal

from beholder.batch.answering import answer_file, check_task, read_file
from beholder.batch.sheet import Row, Sheet, Task
from beholder.previews import jpeg_of
from beholder.ui.lanes import Lanes
from beholder.ui.models.keeper import ModelKeeper
from beholder.ui.settings.preferences import Preferences
from beholder_engine.context.messages import Message
from beholder_engine.folders import data_folder
from beholder_engine.media.items import Media
from beholder_engine.worker import Priority

_THUMBNAIL_EDGE = 128


class BatchRun(QObject):
    opened = Signal(list)  # every row
    answered = Signal(object)  # one row
    changed = Signal()
    failed = Signal(object)

    def __init__(self, lanes: Lanes, keeper: ModelKeeper, preferences: Preferences) -> None:
        super().__init__()
        self._lanes, self._keeper, self._preferences = lanes, keeper, preferences
        self._folder = data_folder() / "batches"
        self.sheet: Sheet | None = None
        self.waiting: deque[str] = deque()
        self.running = False
        self._reading = self._answering = 0
        self._finished_at: deque[float] = deque(maxlen=20)

    @property
    def seconds_left(self) -> float | None:
        times = self._finished_at
        return (
            (times[-1] - times[0]) / (len(times) - 1) * len(self.waiting) if self.running and len(times) > 1 else None
        )

    def start(self, task: Task) -> None:
        """The same question of the same folder goes on from where it stopped."""

        def sheet() -> Sheet:
            check_task(task)
            return Sheet(self._folder / task.file_name, task)

        self._open(sheet, resume=True)

    def reopen_last(self) -> None:
        def sheet() -> Sheet | None:
            last = max(self._folder.glob("*.sqlite"), key=lambda path: path.stat().st_mtime, default=None)
            return Sheet(last) if last else None

        self._open(sheet, resume=False)

    def discard(self) -> None:
        self.pause()
        if sheet := self.sheet:
            self._lanes.disk.run(sheet.close)
            self._lanes.disk.run(sheet.path.unlink)
        self._on_opened(None, [], resume=False)

    def pause(self) -> None:
        self.running = False
        self._lanes.files.drop(self._reading)
        self._lanes.engine.drop(self._answering)
        self.changed.emit()

    def resume(self) -> None:
        if not self.running:
            self.running = True
            self._finished_at.clear()
            self._next()

    def store(self, row: Row, thumbnail: bytes | None = None) -> None:
        if sheet := self.sheet:
            self._lanes.disk.run(
                lambda: sheet.store(row, thumbnail),
                lambda _: self.answered.emit(row) if self.sheet is sheet else None,
                self._fail,
            )

    def _open(self, opener: Callable[[], Sheet | None], *, resume: bool) -> None:
        def read() -> tuple[Sheet | None, list[Row]]:
            if (sheet := opener()) and resume:
                sheet.scan()
            return sheet, sheet.rows() if sheet else []

        self.pause()
        self._reading = self._lanes.files.run(read, lambda found: self._on_opened(*found, resume=resume), self._fail)

    def _on_opened(self, sheet: Sheet | None, rows: list[Row], *, resume: bool) -> None:
        self.sheet, self.waiting = sheet, deque(row.file for row in rows if row.status == "waiting")
        self.opened.emit(rows)
        self.resume() if resume else self.changed.emit()

    def _next(self) -> None:
        self._finished_at.append(time.monotonic())
        self.running = self.running and bool(self.waiting)
        self.changed.emit()
        if self.running and self.sheet:
            task, file = self.sheet.task, self.waiting[0]

            def read() -> tuple[list[Media] | Row, bytes | None]:
                found = read_file(task, file)
                return found, None if isinstance(found, Row) else jpeg_of(found[0], _THUMBNAIL_EDGE)

            self._reading = self._lanes.files.run(read, lambda found: self._answer(task, file, *found), self._fail)

    def _answer(self, task: Task, file: str, media: list[Media] | Row, thumbnail: bytes | None) -> None:
        def done(row: Row) -> None:
            self.store(row, thumbnail)
            self.waiting.popleft()
            self._next()

        if isinstance(media, Row):
            done(media)
            return
        load, options = (
            self._keeper.loader(task.model),
            self._preferences.now.options(detail=task.guide.detail(task.detail)),
        )
        question = Message("user", *media, task.prompt)

        def work(cancel: threading.Event) -> Generator[None, None, Row]:
            return (yield from answer_file(load().context(), file, question, task.guide.build(), options, cancel))

        self._answering = self._lanes.engine.stream(work, done=done, failed=self._fail, priority=Priority.BULK)

    def _fail(self, error: Exception) -> None:
        self.pause()
        self.failed.emit(error)
