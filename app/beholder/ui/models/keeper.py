"""Which models there are, and which is active."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from beholder.host import ModelHost
from beholder.ui.lanes import Lanes
from beholder.ui.models.installs import Installs
from beholder.ui.notice import describe_error
from beholder.ui.settings.preferences import Preferences
from beholder.wording import describe_flaw
from beholder_engine.backends.choice import BACKENDS
from beholder_engine.errors import InputError
from beholder_engine.files import readable_size
from beholder_engine.models.catalogue import ModelInfo

if TYPE_CHECKING:
    from beholder_engine.models.model import Model

_LOADING_SETTINGS = {"context_length", "backend", "threads", "cache_gb"}


class ModelKeeper(QObject):
    changed = Signal()
    progressed = Signal()
    told = Signal(str)
    _used = Signal(str)

    def __init__(self, lanes: Lanes, preferences: Preferences, pinned: str | None = None) -> None:
        """A `pinned` model is the active one, whatever the user chose."""
        super().__init__()
        self._lanes, self._preferences, self._pinned = lanes, preferences, pinned
        self.library, self._host = preferences.now.library(), ModelHost()
        self.listed = False
        self.models: list[ModelInfo] = []
        self.active: ModelInfo | None = None
        self.loading: str | None = None
        self.installs = Installs(lanes)
        self.problems: dict[str, str] = {}
        self.sizes: dict[str, int] = {}
        self.running_on = ""  # the loaded model's backend, and why
        self._added: dict[str, ModelInfo] = {}  # looked up by name, and not yet installed
        self._idle = QTimer(self, singleShot=True)
        self._idle.timeout.connect(self._unload_if_idle)
        self.installs.progressed.connect(self.progressed)
        self.installs.succeeded.connect(lambda info: self.told.emit(describe_flaw(info)) if info.flaw else None)
        self.installs.failed.connect(self._fail)
        self.installs.ended.connect(self.refresh)
        self._used.connect(self._on_use, Qt.ConnectionType.QueuedConnection)
        preferences.changed.connect(self._on_settings)

    def loader(self, model_id: str | None = None) -> Callable[[], Model]:
        """A function for the engine's thread, which gives this model, or the one that is active now."""
        if not (wanted := model_id or (self.active and self.active.id)):
            raise InputError("Install a model first.")
        return lambda: self.load_now(wanted)

    def load_now(self, model_id: str) -> Model:
        """For the engine's thread."""
        model = self._host.get(self.library, model_id, self._preferences.now.load_options())
        self._used.emit(model.backend_note or f"Runs on {BACKENDS[model.backend]}")
        return model

    def why_not(self, capability: str) -> str:
        """Why the active model cannot do something, or nothing if it can."""
        if not self.active:
            return "Install a model first."
        lack = {
            "pictures": "cannot see pictures",
            "video": "cannot watch video",
            "guided": "cannot follow guides",
            "thinking": "cannot think first",
        }
        able = getattr(self.active.capabilities, capability)
        return "" if able else f"{self.active.name} {lack[capability]}. Choose another model."

    def refresh(self) -> None:
        library = self.library

        def read() -> tuple[list[ModelInfo], ModelInfo | None, dict[str, int]]:
            models = library.models()
            active = library.find(self._pinned) if self._pinned else library.active()
            return models, active, {each.id: library.disk_bytes(each.id) for each in models}

        self._lanes.disk.run(read, lambda found: self._on_listed(*found))

    def add(self, name: str, failed: Callable[[Exception], object], done: Callable[[], object]) -> None:
        """Look a model up, so that its size and licence are seen before it is installed."""

        def found(info: ModelInfo) -> None:
            self._added[info.id] = info
            self.refresh()
            done()

        self._lanes.files.run(lambda: self.library.find(name), found, failed)

    def install(self, info: ModelInfo) -> None:
        self.problems.pop(info.id, None)
        self.installs.start(self.library, info, self._preferences.now.load_options())
        self.changed.emit()

    def use(self, info: ModelInfo) -> None:
        """It becomes the active model only once it has loaded."""
        self._load(info, lambda: self.library.use(info.id))

    def remove(self, info: ModelInfo) -> None:
        library = self.library
        self._added.pop(info.id, None)

        def delete() -> int:
            self._host.unload(info.id)
            return library.remove(info.id) if library.disk_bytes(info.id) else 0

        def deleted(freed: int) -> None:
            self.told.emit(f"Deleted {info.name}, which freed {readable_size(freed)}.")
            self.refresh()

        self.installs.cancel(info.id, lambda: self._lanes.engine.run(delete, deleted, lambda e: self._fail(info, e)))

    def forget(self, conversation: str) -> None:
        """Delete what is cached for a conversation, in memory and on disk."""
        self._lanes.engine.run(lambda: self.forget_now(conversation))

    def forget_now(self, conversation: str) -> None:
        if self._host.model:
            self._host.model.forget(conversation)
        self.library.forget(conversation)

    def _load(self, info: ModelInfo, then: Callable[[], object] | None = None) -> None:
        load = self.loader(info.id)

        def work(cancel: threading.Event) -> Generator[None, None, None]:
            yield
            load()
            if then:
                then()

        def ended() -> None:
            self.loading = None if self.loading == info.id else self.loading
            self.refresh()

        self.loading = info.id
        self.problems.pop(info.id, None)
        self._lanes.engine.stream(work, failed=lambda error: self._fail(info, error), ended=ended)
        self.changed.emit()

    def _fail(self, info: ModelInfo, error: Exception) -> None:
        self.problems[info.id] = describe_error(error)
        self.told.emit(self.problems[info.id])
        self.changed.emit()

    def _on_listed(self, models: list[ModelInfo], active: ModelInfo | None, sizes: dict[str, int]) -> None:
        before, self.active, self.sizes, self.listed = self.active, active, sizes, True
        self.models = list((self._added | {info.id: info for info in models}).values())
        if active and active != before:
            self._load(active)
        self.changed.emit()

    def _on_use(self, running_on: str) -> None:
        self._restart_idle_timer()
        if running_on != self.running_on:
            self.running_on = running_on
            self.progressed.emit()

    def _on_settings(self, names: set[str]) -> None:
        if "models_folder" in names:
            self.library = self._preferences.now.library()
            self.refresh()
        if names & (_LOADING_SETTINGS | {"models_folder"}):
            self._lanes.engine.run(self._host.unload)
        if "backend" in names and self.active:  # at once, so that one that cannot run here is refused at once
            self._load(self.active)
        self._restart_idle_timer()

    def _restart_idle_timer(self) -> None:
        minutes = self._preferences.now.unload_minutes
        self._idle.start(minutes * 60_000) if minutes > 0 else self._idle.stop()

    def _unload_if_idle(self) -> None:
        self._restart_idle_timer() if self._lanes.engine.busy else self._lanes.engine.run(self._host.unload)
