"""Works through a folder behind everything else, one file at a time."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from functools import lru_cache, partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from beholder.core.worker import Priority
from beholder.export.previews import first_picture, jpeg_of
from beholder.services.batch.answering import FileRequest, answer_file, check_job, read_file
from beholder.services.batch.job import BatchJob
from beholder.services.batch.results import BatchResults, Row
from beholder.services.batch.runs import SavedRun, delete_runs, runs_of, saved_runs, share_corrections
from beholder.services.batch.store import BatchStore
from beholder.services.review.columns import DateOrder
from beholder.services.review.record import Correction, Record
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.review import ReviewController, locale_date_order
from beholder.ui.controllers.tasks import TaskManager
from beholder_engine import data_folder

_THUMBNAIL_SHORT_EDGE = 96
_MAX_THUMBNAIL_EDGE = 480


class BatchController(QObject):
    """The open folder run: starts, pauses and resumes it, and saves its rows and corrections."""

    opened = Signal()
    answered = Signal(object)  # one row
    changed = Signal()
    failed = Signal(object)

    def __init__(self, tasks: TaskManager, models: ModelController) -> None:
        super().__init__()
        self._tasks = tasks
        self._models = models
        self._folder = data_folder() / "batches"
        self.store: BatchStore | None = None
        self.sheet = BatchResults({})
        self.review = ReviewController(tasks.disk, self._record, self._save_correction)
        self.waiting: deque[str] = deque()
        self.running = False
        self._reading = self._answering = 0
        self._read = lru_cache(1)(_read)  # holds the file that was read ahead
        self._finished_at: deque[float] = deque(maxlen=20)

    @property
    def reading(self) -> str | None:
        """The file that is being read now."""
        return self.waiting[0] if self.running and self.waiting else None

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

    def reopen(self, path: Path) -> None:
        self._open(lambda: BatchStore(path), resume=False)

    def reopen_last(self, pictures: str | None = None) -> None:
        """The latest run of that folder, or of any. If there is none, the table is emptied."""

        def store() -> BatchStore | None:
            runs = runs_of(pictures, self._folder) if pictures else saved_runs(self._folder)
            return next((BatchStore(run.path) for run in runs if run.job), None)

        self._open(store, resume=False)

    def list_runs(self, then: Callable[[list[SavedRun]], object]) -> int:
        return self._tasks.disk.run(lambda: saved_runs(self._folder), then)

    def delete(self, runs: Sequence[SavedRun]) -> None:
        if self.store and any(run.path == self.store.path for run in runs):
            self.pause()
            self._on_opened(None, BatchResults({}), resume=False)
        self._tasks.disk.run(lambda: delete_runs(run.path for run in runs))

    def pause(self) -> None:
        self.running = False
        self._tasks.files.drop(self._reading)
        self._tasks.engine.drop(self._answering)
        self._tasks.files.run(self._read.cache_clear)  # the file may change before the run goes on
        self.changed.emit()

    def resume(self) -> None:
        if not self.running:
            self.running = True
            self._finished_at.clear()
            self._next()

    def _record(self, file: str) -> Record | None:
        row = self.sheet.rows.get(file)
        return self.sheet.record(file) if row and row.status == "done" else None

    def _save_correction(self, file: str, name: str, correction: Correction | None) -> None:
        if store := self.store:
            row = self.sheet.rows[file]
            self.sheet.correct(file, name, correction)
            self._tasks.disk.run(lambda: store.save_correction(row, name, correction), failed=self._fail)

    def _open(self, opener: Callable[[], BatchStore | None], *, resume: bool) -> None:
        def read() -> tuple[BatchStore | None, BatchResults]:
            saved.wait()
            if not (store := opener()):
                return None, BatchResults({})
            if resume:
                store.scan()
            share_corrections(store)
            sheet = store.sheet()
            sheet.tally()  # here, since the first count goes through every row
            return store, sheet

        self.pause()
        saved = threading.Event()  # the rows and corrections that are on their way to the disk
        self._tasks.disk.run(saved.set)
        self._reading = self._tasks.files.run(read, lambda found: self._on_opened(*found, resume=resume), self._fail)

    def _on_opened(self, store: BatchStore | None, sheet: BatchResults, *, resume: bool) -> None:
        if self.store:
            self._tasks.disk.run(self.store.close)
        self.store = store
        self.sheet = sheet
        self.waiting = deque(row.file for row in sheet.rows.values() if row.status == "waiting")
        self.review.reset()
        self.opened.emit()
        self.resume() if resume else self.changed.emit()

    def _next(self) -> None:
        self._finished_at.append(time.monotonic())
        self.running = self.running and bool(self.waiting)
        self.changed.emit()
        if self.running and (store := self.store):
            file = self.waiting[0]
            read = partial(self._read, store, locale_date_order())
            files = self._tasks.files
            self._reading = files.run(partial(read, file), lambda found: self._answer(store, file, *found), self._fail)
            if len(self.waiting) > 1:  # while this one is answered. If that fails, it is read again in its turn.
                files.run(partial(read, self.waiting[1]), failed=lambda error: None)
        else:
            self._read.cache_clear()

    def _answer(self, store: BatchStore, file: str, request: FileRequest | Row, thumbnail: bytes | None) -> None:
        def done(row: Row) -> None:
            def saved(_: None) -> None:
                if self.store is store:
                    self.sheet.put(row)
                    self.answered.emit(row)

            self._tasks.disk.run(lambda: store.save_row(row, thumbnail), saved, self._fail)
            self.waiting.popleft()
            self._next()

        if isinstance(request, Row):
            done(request)
            return
        load = self._models.loader(store.job.model)

        def work(cancel: threading.Event) -> Generator[None, None, Row]:
            return (yield from answer_file(load().context(), file, request, cancel))

        self._answering = self._tasks.engine.stream(work, done=done, failed=self._fail, priority=Priority.BULK)

    def _fail(self, error: Exception) -> None:
        self.pause()
        self.failed.emit(error)


def _read(store: BatchStore, date_order: DateOrder | None, file: str) -> tuple[FileRequest | Row, bytes | None]:
    found = read_file(store.job, file, date_order)
    return found, None if isinstance(found, Row) else _thumbnail(found)


def _thumbnail(asked: FileRequest) -> bytes | None:
    """It is shown cut to a square, so its shorter edge decides how sharp it is."""
    if not (media := first_picture(asked.request.messages[-1])):
        return None
    return jpeg_of(media, min(_MAX_THUMBNAIL_EDGE, _THUMBNAIL_SHORT_EDGE * max(media.size) // min(media.size)))
