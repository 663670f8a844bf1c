"""One thread that runs numbered jobs, so that whoever asks never waits."""

import heapq
import itertools
import logging
import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from enum import IntEnum

from beholder_engine import Cancelled

_log = logging.getLogger(__name__)

Work = Callable[[threading.Event], Generator[object, None, object]]


class Priority(IntEnum):
    """Lower runs first."""

    REQUEST = 0
    AHEAD = 1  # work that a request may soon need
    BULK = 2
    IDLE = 3  # only once there is nothing else


@dataclass(frozen=True)
class Update:
    """A job yielded a value."""

    job: int
    value: object


@dataclass(frozen=True)
class Done:
    """A job returned."""

    job: int
    result: object


@dataclass(frozen=True)
class Failed:
    """A job raised."""

    job: int
    error: Exception


@dataclass(frozen=True)
class Stopped:
    """A job was cancelled."""

    job: int


JobEvent = Update | Done | Failed | Stopped


@dataclass(order=True)
class _Job:
    """A generator in the queue, ordered by priority and then by age."""

    priority: Priority
    number: int
    steps: Generator[object, None, object] = field(compare=False)
    listener: Callable[[JobEvent], None] = field(compare=False)
    cancel: threading.Event = field(compare=False)
    started: bool = field(default=False, compare=False)


class Worker:
    """A job is a generator that is given a cancel flag. At each `yield`, a more urgent job may go ahead of it.

    Its listener is called on the worker's thread: an `Update` for each value, then one of `Done`, `Failed`, `Stopped`.
    """

    def __init__(self, name: str = "engine") -> None:
        self._queue: list[_Job] = []
        self._cancels: dict[int, threading.Event] = {}
        self._numbers = itertools.count(1)
        self._changed = threading.Condition()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def submit(self, work: Work, listener: Callable[[JobEvent], None], priority: Priority = Priority.REQUEST) -> int:
        """Once the worker is closing, the listener hears `Stopped` at once, on this thread."""
        with self._changed:
            number = next(self._numbers)
            cancel = threading.Event()
            if not self._closing:
                self._cancels[number] = cancel
                heapq.heappush(self._queue, _Job(priority, number, work(cancel), listener, cancel))
                self._changed.notify()
                return number
        listener(Stopped(number))
        return number

    def cancel(self, job: int | None) -> None:
        with self._changed:
            if job in self._cancels:
                self._cancels[job].set()

    def close(self, timeout: float | None = None) -> None:
        """Cancel every job, and wait for them to end."""
        with self._changed:
            self._closing = True
            for cancel in self._cancels.values():
                cancel.set()
            self._changed.notify()
        self._thread.join(timeout)

    def _run(self) -> None:
        while self._run_one_step():
            pass

    def _run_one_step(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            if not self._queue:
                return False
            job = heapq.heappop(self._queue)
        event = _step(job)
        with self._changed:
            if isinstance(event, Update):
                heapq.heappush(self._queue, job)
            else:
                del self._cancels[job.number]
        try:
            job.listener(event)
        except Exception:
            _log.exception("A listener failed on job %d", job.number)
        return True


def _step(job: _Job) -> JobEvent:
    if job.cancel.is_set() and not job.started:
        return Stopped(job.number)
    job.started = True
    try:
        return Update(job.number, next(job.steps))
    except StopIteration as end:
        return Done(job.number, end.value)
    except Cancelled:
        return Stopped(job.number)
    except Exception as error:
        return Failed(job.number, error)
