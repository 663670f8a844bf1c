import queue
import threading

import pytest

from beholder.core.worker import Done, Failed, Priority, Stopped, Update, Worker
from beholder_engine import Cancelled


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.close(10)


def test_a_request_goes_ahead_of_work_already_running(worker):
    events, submitted = queue.Queue(), threading.Event()

    def bulk(cancel):
        yield "first"
        submitted.wait(10)
        yield "second"

    def request(cancel):
        yield "urgent"

    slow = worker.submit(bulk, events.put, Priority.BULK)
    assert events.get(timeout=10) == Update(slow, "first")
    quick = worker.submit(request, events.put)
    submitted.set()
    assert [event for event in (events.get(timeout=10) for _ in range(4)) if isinstance(event, Done)] == [
        Done(quick, None),
        Done(slow, None),
    ]


def test_every_job_ends_exactly_once(worker):
    events, error, queued = queue.Queue(), ValueError(), threading.Event()

    def failing(cancel):
        queued.wait(10)
        raise error
        yield

    def waiting(cancel):
        yield "started"
        cancel.wait(10)
        raise Cancelled

    jobs = [worker.submit(each, events.put) for each in (failing, failing, waiting)]
    worker.cancel(jobs[1])
    queued.set()
    assert [events.get(timeout=10) for _ in range(3)] == [Failed(1, error), Stopped(2), Update(3, "started")]
    worker.close(10)
    assert events.get_nowait() == Stopped(3) and events.empty()


def test_a_job_submitted_after_closing_ends_as_stopped():
    worker, events = Worker(), []
    worker.close()
    job = worker.submit(lambda cancel: iter([1]), events.append)
    assert events == [Stopped(job)]
