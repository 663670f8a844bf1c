"""Runs conversions, and keeps their pages."""

from __future__ import annotations

import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

import beholder_engine
from beholder.core.worker import Priority
from beholder.export.errors import describe_error
from beholder.services.conversions import Corrections, load_corrections, save_corrections
from beholder.ui.controllers.convertibles import Convertible
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.tasks import TaskManager
from beholder_engine import Cancelled, ModelInfo, Progress

if TYPE_CHECKING:
    from beholder_engine import ConvertedPage


@dataclass(frozen=True)
class _Opened:
    """What is known of a file before its first page."""

    numbers: tuple[int, ...]
    digest: str
    corrections: Corrections


_Step = tuple[Convertible, "_Opened | Progress | ConvertedPage | Exception"]


class ConvertController(QObject):
    """Converts its files one after another on the engine's thread, giving way to questions between steps."""

    restarted = Signal()  # with other files
    changed = Signal()
    page_done = Signal(object, int)

    def __init__(self, tasks: TaskManager, models: ModelController) -> None:
        super().__init__()
        self._tasks = tasks
        self._models = models
        self._job = 0
        self.files: list[Convertible] = []
        self.working_on: Convertible | None = None
        self.formulas: Progress | None = None  # while the helper reads a page's
        models.installs.succeeded.connect(self._on_installed)
        models.changed.connect(self.changed)

    @property
    def is_running(self) -> bool:
        return bool(self._job)

    @property
    def wanted_helper(self) -> ModelInfo | None:
        """The helper model, if a page has needed it and it is not installed."""
        is_needed = any(page.needs_helper for file in self.files for page in file.pages.values())
        missing = (each for each in self._models.helpers if is_needed and not each.installed)
        return next((each for each in missing if each.id == beholder_engine.Converter.HELPER_ID), None)

    def start(self, files: Sequence[Convertible]) -> None:
        self.files = list(files)
        self.restarted.emit()
        self.resume()

    def resume(self, again: Sequence[Convertible] = ()) -> None:
        """Converts the pages that are missing, and all those of the files in `again`."""
        self.stop()
        waiting = [
            (each, set() if each in again else set(each.pages))
            for each in self.files
            if each in again or not each.is_done
        ]
        self._job = self._tasks.engine.stream(
            lambda cancel: self._convert(waiting, cancel), update=self._on_step, ended=self.stop, priority=Priority.BULK
        )
        self.changed.emit()

    def stop(self) -> None:
        self._tasks.engine.drop(self._job)
        self._job = 0
        self.working_on = self.formulas = None
        self.changed.emit()

    def correct(self, file: Convertible, corrections: Corrections) -> None:
        file.corrections = corrections
        self._tasks.disk.run(lambda: save_corrections(file.digest, corrections, file.attachment))

    def _convert(
        self, waiting: Sequence[tuple[Convertible, set[int]]], cancel: threading.Event
    ) -> Generator[_Step, None, None]:
        def chat_model() -> Any:
            return self._models.load_now(active.id) if active and active.reads_handwriting else None

        active = self._models.active
        converter = beholder_engine.Converter(self._models.formula_reader, chat_model=chat_model, cancel=cancel)
        for file, done in waiting:
            if cancel.is_set():
                raise Cancelled
            try:
                document = file.open()
                events = converter.convert(replace(document, pages=tuple(n for n in document.pages if n not in done)))
                yield file, _Opened(document.pages, document.digest, load_corrections(document.digest))
                yield from ((file, event) for event in events)
            except Cancelled:
                raise
            except Exception as error:  # one file's trouble does not end a folder's run
                yield file, error

    def _on_step(self, step: _Step) -> None:
        file, event = step
        formulas = event if isinstance(event, Progress) and event.stage == "looking" else None
        if formulas and formulas == self.formulas:
            return
        self.working_on = file
        self.formulas = formulas
        if isinstance(event, _Opened):
            file.numbers = event.numbers
            file.corrections = file.corrections if file.digest else event.corrections
            file.digest = event.digest
        elif isinstance(event, Exception):
            file.problem = describe_error(event)
        elif not isinstance(event, Progress):
            file.pages[event.number] = event
            self.page_done.emit(file, event.number)
        self.changed.emit()

    def _on_installed(self, info: ModelInfo) -> None:
        again = [file for file in self.files if any(page.needs_helper for page in file.pages.values())]
        if again and info.id == beholder_engine.Converter.HELPER_ID:
            self.resume(again)
