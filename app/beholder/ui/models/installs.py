"""The installs that are running or waiting, and how far each has got."""

import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass

from PySide6.QtCore import QObject, Qt, Signal

from beholder.ui.lanes import Lanes
from beholder_engine.models.catalogue import ModelInfo
from beholder_engine.models.library import Library
from beholder_engine.models.load_options import LoadOptions
from beholder_engine.models.progress import InstallProgress


@dataclass
class Install:
    job: int
    progress: InstallProgress | None = None


class Installs(QObject):
    progressed = Signal()
    succeeded = Signal(object)  # the model, as installed
    failed = Signal(object, object)  # the model, and the error
    ended = Signal()
    _progress = Signal(str, object)

    def __init__(self, lanes: Lanes) -> None:
        super().__init__()
        self._lanes = lanes
        self.running: dict[str, Install] = {}
        self._progress.connect(self._on_progress, Qt.ConnectionType.QueuedConnection)

    def start(self, library: Library, info: ModelInfo, options: LoadOptions) -> None:
        def work(cancel: threading.Event) -> Generator[None, None, ModelInfo]:
            yield
            return library.install(info.id, options, progress=lambda p: self._progress.emit(info.id, p), cancel=cancel)

        def ended() -> None:
            # In line with the new listing, so that a card never shows its old state in between.
            self._lanes.disk.run(lambda: None, lambda _: self.running.pop(info.id, None))
            self.ended.emit()

        if info.id not in self.running:
            self.running[info.id] = Install(
                self._lanes.installs.stream(
                    work, done=self.succeeded.emit, failed=lambda error: self.failed.emit(info, error), ended=ended
                )
            )

    def cancel(self, model_id: str, then: Callable[[], object] = lambda: None) -> None:
        """`then` is called once the install has let go of its files."""
        if install := self.running.get(model_id):
            self._lanes.installs.cancel(install.job)
        if install and install.progress:
            self._lanes.installs.run(lambda: None, lambda _: then())
        else:
            then()

    def _on_progress(self, model_id: str, progress: InstallProgress) -> None:
        if install := self.running.get(model_id):
            install.progress = progress
            self.progressed.emit()
