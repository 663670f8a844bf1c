"""Serial task queues, whose results arrive on the window's thread."""

import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from beholder.core.worker import Done, Failed, JobEvent, Priority, Update, Work, Worker

T = TypeVar("T")


@dataclass(frozen=True)
class _Handlers:
    """The callbacks of one job."""

    update: Callable[[Any], object] | None
    done: Callable[[Any], object] | None
    failed: Callable[[Exception], object]
    ended: Callable[[], object] | None


class TaskQueue(QObject):
    """Jobs run one at a time, in order. A failure that a job does not handle goes to `report`."""

    _event = Signal(object)

    def __init__(self, name: str, report: Callable[[Exception], object]) -> None:
        super().__init__()
        self.worker = Worker(name)
        self._report = report
        self._handlers: dict[int, _Handlers] = {}
        self._event.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._handlers)

    def run(
        self,
        work: Callable[[], T],
        done: Callable[[T], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
    ) -> int:
        def steps(cancel: threading.Event) -> Generator[object, None, T]:
            yield from ()
            return work()

        return self.stream(steps, done=done, failed=failed)

    def stream(
        self,
        work: Work,
        *,
        update: Callable[[Any], object] | None = None,
        done: Callable[[Any], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
        ended: Callable[[], object] | None = None,
        priority: Priority = Priority.REQUEST,
    ) -> int:
        """`ended` is called last, however the job ended."""
        job = self.worker.submit(work, self._event.emit, priority)
        self._handlers[job] = _Handlers(update, done, failed or self._report, ended)
        return job

    def after_queued(self, then: Callable[[], object]) -> None:
        """Call `then` on the window's thread, once the jobs that are queued now have ended."""
        self.run(lambda: None, lambda _: then())

    def cancel(self, job: int | None) -> None:
        self.worker.cancel(job)

    def drop(self, job: int | None) -> None:
        """Cancel a job whose result nobody wants any more, even if it is already on its way."""
        self.cancel(job)
        self._handlers.pop(job or 0, None)

    def close(self, *, finish: bool = False) -> None:
        """With `finish`, what is queued runs first."""
        if finish:
            reached = threading.Event()
            self.run(reached.set)
            reached.wait(10)
        self._handlers.clear()
        self.worker.close(5)

    def _deliver(self, event: JobEvent) -> None:
        if not (handlers := self._handlers.get(event.job)):
            return
        if isinstance(event, Update):
            if handlers.update and event.value is not None:
                handlers.update(event.value)
            return
        del self._handlers[event.job]
        if isinstance(event, Done) and handlers.done:
            handlers.done(event.result)
        elif isinstance(event, Failed):
            handlers.failed(event.error)
        if handlers.ended:
            handlers.ended()


class TaskManager:
    """The window's task queues, each on a thread of its own."""

    def __init__(self, report: Callable[[Exception], object]) -> None:
        self.engine = TaskQueue("engine", report)
        self.disk = TaskQueue("disk", report)  # the database and settings: short jobs whose order matters
        self.files = TaskQueue("files", report)  # copying, decoding and exporting
        self.previews = TaskQueue("previews", report)
        self.thumbnails = TaskQueue("thumbnails", report)  # which must not hold up the page in view
        self.text = TaskQueue("text", report)  # OCR, which can take minutes
        self.installs = TaskQueue("installs", report)
        self.network = TaskQueue("network", report)  # look-ups, which can wait on a timeout
        self.index = TaskQueue("index", report)  # keeping Find's index
        self.search = TaskQueue("search", report)

    def close(self) -> None:
        self.disk.close(finish=True)
        for queue in (self.index, self.search):
            queue.close()
        for queue in (self.installs, self.engine, self.files, self.previews, self.thumbnails, self.text, self.network):
            queue.close()
