"""Works through a folder behind everything else, one file at a time."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator

from PySide6.QtCore import QObject, Signal

from beholder.batch.answering import answer_file, check_job, read_file
from beholder.batch.store import BatchJob, BatchStore, Row
from beholder.core.requests import Request
from beholder.core.worker import Priority
from beholder.formatting.previews import first_picture, jpeg_of
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.tasks import TaskManager
from beholder_engine import data_folder

_THUMBNAIL_EDGE = 128


class BatchController(QObject):
    """The open folder run: starts, pauses and resumes it, and saves its rows."""

    opened = Signal(list)  # every row
    answered = Signal(object)  # one row
    changed = Signal()
    failed = Signal(object)

    def __init__(self, tasks: TaskManager, models: ModelController) -> None:
        super().__init__()
        self._tasks = tasks
        self._models = models
        self._folder = data_folder() / "batches"
        self.store: BatchStore | None = None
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

    def start(self, job: BatchJob) -> None:
        """The same question of the same folder goes on from where it stopped."""

        def store() -> BatchStore:
            check_job(job)
            return BatchStore(self._folder / job.file_name, job)

        self._open(store, resume=True)

    def reopen_last(self) -> None:
        def store() -> BatchStore | None:
            last = max(self._folder.glob("*.sqlite"), key=lambda path: path.stat().st_mtime, default=None)
            return BatchStore(last) if last else None

        self._open(store, resume=False)

    def discard(self) -> None:
        self.pause()
        if store := self.store:
            self._tasks.disk.run(store.close)
            self._tasks.disk.run(store.path.unlink)
        self._on_opened(None, [], resume=False)

    def pause(self) -> None:
        self.running = False
        self._tasks.files.drop(self._reading)
        self._tasks.engine.drop(self._answering)
        self.changed.emit()

    def resume(self) -> None:
        if not self.running:
            self.running = True
            self._finished_at.clear()
            self._next()

    def save_row(self, row: Row, thumbnail: bytes | None = None) -> None:
        if store := self.store:
            self._tasks.disk.run(
                lambda: store.save_row(row, thumbnail),
                lambda _: self.answered.emit(row) if self.store is store else None,
                self._fail,
            )

    def _open(self, opener: Callable[[], BatchStore | None], *, resume: bool) -> None:
        def read() -> tuple[BatchStore | None, list[Row]]:
            if (store := opener()) and resume:
                store.scan()
            return store, store.rows() if store else []

        self.pause()
        self._reading = self._tasks.files.run(read, lambda found: self._on_opened(*found, resume=resume), self._fail)

    def _on_opened(self, store: BatchStore | None, rows: list[Row], *, resume: bool) -> None:
        self.store = store
        self.waiting = deque(row.file for row in rows if row.status == "waiting")
        self.opened.emit(rows)
        self.resume() if resume else self.changed.emit()

    def _next(self) -> None:
        self._finished_at.append(time.monotonic())
        self.running = self.running and bool(self.waiting)
        self.changed.emit()
        if self.running and self.store:
            job = self.store.job
            file = self.waiting[0]

            def read() -> tuple[Request | Row, bytes | None]:
                found = read_file(job, file)
                return found, None if isinstance(found, Row) else jpeg_of(
                    first_picture(found.messages[-1]), _THUMBNAIL_EDGE
                )

            self._reading = self._tasks.files.run(read, lambda found: self._answer(job, file, *found), self._fail)

    def _answer(self, job: BatchJob, file: str, request: Request | Row, thumbnail: bytes | None) -> None:
        def done(row: Row) -> None:
            self.save_row(row, thumbnail)
            self.waiting.popleft()
            self._next()

        if isinstance(request, Row):
            done(request)
            return
        load = self._models.loader(job.model)

        def work(cancel: threading.Event) -> Generator[None, None, Row]:
            return (yield from answer_file(load().context(), file, request, cancel))

        self._answering = self._tasks.engine.stream(work, done=done, failed=self._fail, priority=Priority.BULK)

    def _fail(self, error: Exception) -> None:
        self.pause()
        self.failed.emit(error)
