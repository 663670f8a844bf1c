"""Hands requests to the engine's worker, a bounded number at a time."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import AsyncGenerator, Callable, Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from starlette.requests import Request

from beholder.core.worker import Failed, JobEvent, Priority, Update, Worker
from beholder_engine import BeholderError, Detail, InputError, ModelInfo

if TYPE_CHECKING:
    from beholder_engine import Model

_log = logging.getLogger(__name__)
MAX_JOBS = 8


class ApiError(Exception):
    """A refusal or a failure, with its HTTP status."""

    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code

    @staticmethod
    def of(error: Exception) -> ApiError:
        if isinstance(error, ApiError):
            return error
        if isinstance(error, BeholderError):
            return ApiError(400 if isinstance(error, InputError) else 500, str(error))
        _log.error("A request failed", exc_info=error)
        return ApiError(500, "Something unexpected went wrong. Beholder's log has the details.")


@dataclass
class InferenceService:
    """What the routes use to find the served model, and to run work on the engine's thread."""

    worker: Worker
    active: Callable[[], ModelInfo | None]
    load: Callable[[str], Model]  # called on the worker's thread
    detail: Detail = "auto"  # for pictures that ask for none
    jobs: int = 0

    def model(self, asked: str | None) -> ModelInfo:
        if not (info := self.active()):
            raise ApiError(503, "No model is installed and in use.", "model_not_installed")
        if asked not in (None, "default", info.id):
            raise ApiError(
                404, f"The model {asked!r} is not being served. Use 'default' or {info.id!r}.", "model_not_found"
            )
        return info

    async def run(
        self, request: Request, info: ModelInfo, work: Callable[[Model, threading.Event], Generator[object, None, None]]
    ) -> AsyncGenerator[object, None]:
        """What the work yields. Closing this, or the client leaving, cancels it."""
        if self.jobs >= MAX_JOBS:
            raise ApiError(429, f"{MAX_JOBS} requests are waiting already. Try again shortly.", "queue_full")
        loop = asyncio.get_running_loop()
        events = asyncio.Queue[JobEvent]()

        def steps(cancel: threading.Event) -> Generator[object, None, None]:
            yield from work(self.load(info.id), cancel)

        def deliver(event: JobEvent) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(events.put_nowait, event)

        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            self.worker.cancel(job)

        # Behind the person at the window, whose own questions go first.
        job = self.worker.submit(steps, deliver, Priority.AHEAD)
        watcher = asyncio.create_task(watch())
        self.jobs += 1
        try:
            while isinstance(event := await events.get(), Update):
                yield event.value
            if isinstance(event, Failed):
                raise ApiError.of(event.error)
        finally:
            self.jobs -= 1
            watcher.cancel()
            self.worker.cancel(job)
