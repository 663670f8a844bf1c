"""The installs that are running or waiting, and how far each has got."""

import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal

from beholder.ui.controllers.tasks import TaskManager
from beholder_engine import InstallProgress, Library, LoadOptions, ModelInfo


@dataclass
class Install:
    """One running or waiting install."""

    job: int
    progress: InstallProgress | None = None
    is_cancelled: bool = False


class InstallController(QObject):
    """Runs installs in the background, one at a time."""

    progressed = Signal()
    succeeded = Signal(object)  # the model, as installed
    failed = Signal(object, object)  # the model, and the error
    ended = Signal()
    _progress = Signal(str, object)

    def __init__(self, tasks: TaskManager) -> None:
        super().__init__()
        self._tasks = tasks
        self.running: dict[str, Install] = {}
        self._progress.connect(self._on_progress, Qt.ConnectionType.QueuedConnection)

    def start(self, library: Library, info: ModelInfo, options: LoadOptions, *, verify: bool = False) -> None:
        """A precision that the options name becomes the model's own, once it is built."""

        def work(cancel: threading.Event) -> Generator[None, None, ModelInfo]:
            yield
            progress = partial(self._progress.emit, info.id)
            installed = library.install(info.id, options, progress=progress, cancel=cancel, verify=verify)
            if options.precision != "auto":
                library.set_precision(info.id, options.precision)
            return installed

        def ended() -> None:
            # In line with the new listing, so that a card never shows its old state in between.
            self._tasks.disk.after_queued(lambda: self.running.pop(info.id, None))
            self.ended.emit()

        if info.id not in self.running:
            self.running[info.id] = Install(
                self._tasks.installs.stream(
                    work, done=self.succeeded.emit, failed=lambda error: self.failed.emit(info, error), ended=ended
                )
            )

    def cancel(self, model_id: str, then: Callable[[], object] = lambda: None) -> None:
        """`then` is called once the install has let go of its files."""
        if install := self.running.get(model_id):
            self._tasks.installs.cancel(install.job)
            install.is_cancelled = True
            self.progressed.emit()
        if install and install.progress:
            self._tasks.installs.after_queued(then)
        else:
            then()

    def _on_progress(self, model_id: str, progress: InstallProgress) -> None:
        if install := self.running.get(model_id):
            install.progress = progress
            self.progressed.emit()
