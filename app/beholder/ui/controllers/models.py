"""Model state for the window."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from beholder.export.errors import describe_error
from beholder.export.models import DEVICES, describe_failed_install
from beholder.export.text import describe_flaw, readable_size
from beholder.services.model_host import ModelHost
from beholder.ui.controllers.installs import InstallController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.recommendation import RecommendationController
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.translation import tr
from beholder_engine import DamagedModel, InputError, InstallProgress, ModelError, ModelInfo, NetworkError

if TYPE_CHECKING:
    from beholder_engine import Embedder, Model

NO_MODEL = tr("Install a model first.")
_LOADING_SETTINGS = {"context_length", "backend", "variant", "threads", "cache_gb"}


class ModelController(QObject):
    """The window's view of the model library: lists, loads, switches and removes models."""

    changed = Signal()
    progressed = Signal()
    message = Signal(str)
    better_found = Signal(object)  # a model more capable than the active one; sent once, ever
    helpers_wanted = Signal(object)  # those for documents that are missing
    removing = Signal(str)  # a model's id
    _embedder_used = Signal()
    _used = Signal(str, bool)  # the backend in words, and whether it is a fallback
    _building = Signal(object)

    def __init__(self, tasks: TaskManager, preferences: Preferences, pinned: str | None = None) -> None:
        """A `pinned` model is the active one, whatever the user chose."""
        super().__init__()
        self._tasks = tasks
        self._preferences = preferences
        self._pinned = pinned
        self.library = preferences.current.library()
        self.host = ModelHost()
        self.listed = False
        self.models: list[ModelInfo] = []
        self.helpers: list[ModelInfo] = []
        self.active: ModelInfo | None = None
        self.loading: str | None = None
        self.installs = InstallController(tasks)
        self.recommendation = RecommendationController(tasks, preferences)
        self.problems: dict[str, str] = {}
        self.damaged: set[str] = set()
        self.sizes: dict[str, int] = {}
        self.running_on = ""  # the loaded model's backend, and why
        self.fell_back = False
        self.load_progress: InstallProgress | None = None  # while a load has graphs to build
        self._load_job = 0
        self._added: dict[str, ModelInfo] = {}  # looked up by name, and not yet installed
        self.idle_timer = QTimer(self, singleShot=True)
        self.idle_timer.timeout.connect(self._unload_if_idle)
        self.installs.progressed.connect(self.progressed)
        self.installs.succeeded.connect(self._on_installed)
        self.installs.failed.connect(self._on_install_failed)
        self.recommendation.changed.connect(self._on_recommendation)
        self.installs.ended.connect(self.refresh)
        self._used.connect(self._on_use, Qt.ConnectionType.QueuedConnection)
        self._building.connect(self._on_building, Qt.ConnectionType.QueuedConnection)
        self._embedder_used.connect(self._on_embedder_use, Qt.ConnectionType.QueuedConnection)
        preferences.changed.connect(self._on_settings)

    @property
    def loaded(self) -> Model | None:
        """The active model, if it is in memory."""
        model = self.host.model
        return model if model and self.active and model.id == self.active.id else None

    def loader(self, model_id: str | None = None) -> Callable[[], Model]:
        """A function for the engine's thread, which gives this model, or the one that is active now."""
        if not (wanted := model_id or (self.active and self.active.id)):
            raise InputError(NO_MODEL)
        return lambda: self.load_now(wanted)

    def load_now(self, model_id: str, cancel: threading.Event | None = None) -> Model:
        """For the engine's thread."""
        options = self._preferences.current.load_options()
        model = self.host.get(self.library, model_id, options, progress=self._building.emit, cancel=cancel)
        running_on = tr("Runs on {value}", value=DEVICES[model.backend]) + f" ({model.device})" * bool(model.device)
        if model.variant:
            running_on += tr(" ({value}) · Not yet tested on a real Mac", value=self.library.variants()[model.variant])
        self._used.emit(model.backend_note or running_on, bool(model.backend_note))
        return model

    def embedder(self) -> Embedder:
        """For any thread but the window's."""
        self._embedder_used.emit()
        return self.library.load_embedder(None, self._preferences.current.load_options("onnx"))

    def formula_reader(self) -> Any:
        """For the engine's thread. None if it is not installed, or is damaged."""
        try:
            return self.library.formula_reader(self._preferences.current.load_options("onnx"))
        except ModelError as error:
            self.message.emit(describe_error(error))
            return None

    def offer_document_helpers(self) -> None:
        """Once, ever."""

        def offer(helpers: list[ModelInfo]) -> None:
            if (
                missing := [each for each in helpers if not each.installed]
            ) and not self._preferences.current.told_of_document_helpers:
                self._preferences.change(told_of_document_helpers=True)
                self.helpers_wanted.emit(missing)

        if self.active and not self._preferences.current.told_of_document_helpers:
            self._tasks.disk.run(lambda: self.library.document_helpers(self.active), offer)

    def unavailable_reason(self, capability: str) -> str:
        """Why the active model cannot do something, or nothing if it can."""
        if not self.active:
            return NO_MODEL
        lack = {
            "pictures": tr("cannot see pictures"),
            "video": tr("cannot watch video"),
            "guided": tr("cannot follow guides"),
            "thinking": tr("cannot think first"),
        }
        able = getattr(self.active.capabilities, capability)
        return (
            "" if able else tr("{name} {value}. Choose another model.", name=self.active.name, value=lack[capability])
        )

    def refresh(self) -> None:
        library = self.library

        def read() -> tuple[list[ModelInfo], ModelInfo | None, dict[str, int]]:
            models = library.models() + library.helpers()
            active = library.find(self._pinned) if self._pinned else library.active()
            return models, active, {each.id: library.disk_bytes(each.id) for each in models}

        self._tasks.disk.run(read, lambda found: self._on_listed(*found))

    def add(self, name: str, failed: Callable[[Exception], object], done: Callable[[], object]) -> None:
        """Look a model up, so that its size and licence are seen before it is installed."""

        def found(info: ModelInfo) -> None:
            self._added[info.id] = info
            self.refresh()
            done()

        self._tasks.network.run(lambda: self.library.find(name), found, failed)

    def install(self, info: ModelInfo) -> None:
        """In the precision that `info` has. For a model that is installed, that is how its precision is changed."""
        self.problems.pop(info.id, None)
        options = self._preferences.current.load_options("onnx" if info.helper else None, precision=info.precision)
        self.installs.start(self.library, info, options, verify=info.freed)
        self.changed.emit()

    def free_download(self, info: ModelInfo) -> None:
        def free() -> int:
            self.host.unload(info.id)  # it has the download open
            return self.library.free_download(info.id)

        def freed(count: int) -> None:
            self.message.emit(tr("{name} now takes {size} less.", name=info.name, size=readable_size(count)))
            self.refresh()

        self._tasks.engine.run(free, freed, lambda error: self._fail(info, error))

    def use(self, info: ModelInfo) -> None:
        """It becomes the active model only once it has loaded."""
        self._load(info, then=lambda: self.library.use(info.id))

    def retry_backend(self, info: ModelInfo) -> None:
        """Give the accelerator that the model fell back from another chance."""
        options = self._preferences.current.load_options()

        def probe(cancel: threading.Event) -> None:
            self.host.unload(info.id)
            self.library.retry_backend(info.id, options, progress=self._building.emit, cancel=cancel)

        self._load(info, before=probe)

    def cancel_load(self) -> None:
        self._tasks.engine.cancel(self._load_job)

    def remove(self, info: ModelInfo) -> None:
        library = self.library
        self._added.pop(info.id, None)
        self.removing.emit(info.id)

        def delete() -> int:
            self.host.unload(info.id)
            return library.remove(info.id) if library.disk_bytes(info.id) else 0

        def deleted(freed: int) -> None:
            self.message.emit(tr("Deleted {name}, which freed {size}.", name=info.name, size=readable_size(freed)))
            self.refresh()

        self.installs.cancel(info.id, lambda: self._tasks.engine.run(delete, deleted, lambda e: self._fail(info, e)))

    def forget(self, conversation: str) -> None:
        """Delete what is cached for a conversation, in memory and on disk."""
        self._tasks.engine.run(lambda: self.forget_now(conversation))

    def forget_now(self, conversation: str) -> None:
        if self.host.model:
            self.host.model.forget(conversation)
        self.library.forget(conversation)

    def _load(
        self,
        info: ModelInfo,
        *,
        before: Callable[[threading.Event], object] | None = None,
        then: Callable[[], object] | None = None,
    ) -> None:
        def work(cancel: threading.Event) -> Generator[None, None, None]:
            yield
            if before:
                before(cancel)
            self.load_now(info.id, cancel)
            if then:
                then()

        def ended() -> None:
            self.loading = None if self.loading == info.id else self.loading
            self.load_progress = None
            self.refresh()

        self.loading = info.id
        self.problems.pop(info.id, None)
        self._load_job = self._tasks.engine.stream(work, failed=lambda error: self._fail(info, error), ended=ended)
        self.changed.emit()

    def _fail(self, info: ModelInfo, error: Exception) -> None:
        if isinstance(error, DamagedModel):
            self.damaged.add(info.id)
        self.problems[info.id] = describe_error(error)
        self.message.emit(self.problems[info.id])
        self.changed.emit()

    def _on_installed(self, info: ModelInfo) -> None:
        self.damaged.discard(info.id)
        if info.flaw:
            self.message.emit(describe_flaw(info))
            self.recommendation.pass_over(self.library, info, describe_flaw(info))
        else:
            self.recommendation.note_install(info)

    def _on_install_failed(self, info: ModelInfo, error: Exception) -> None:
        self._fail(info, error)
        if not (info.helper or info.installed or isinstance(error, NetworkError)):
            self.recommendation.pass_over(self.library, info, describe_failed_install(info, self.problems[info.id]))

    def _on_recommendation(self) -> None:
        """Someone who has been offered the best model on the first screen has been told."""
        found = self.recommendation.current
        if found and not self._pinned and not self._preferences.current.told_of_best_model:
            is_better = self.active and found.best and not found.best.installed and found.improves_on(self.active)
            if is_better:
                self.better_found.emit(found.best)
            if is_better or not self.active:
                self._preferences.change(told_of_best_model=True)
        self.changed.emit()

    def _on_listed(self, models: list[ModelInfo], active: ModelInfo | None, sizes: dict[str, int]) -> None:
        before = self.active
        self.active = active
        self.sizes = sizes
        self.listed = True
        self.models = list((self._added | {info.id: info for info in models if not info.helper}).values())
        self.helpers = [info for info in models if info.helper]
        if active and before and active.id == before.id and active.precision != before.precision:
            self._tasks.engine.run(lambda: self.host.unload(active.id))
        if active and active != before:
            self._load(active)
        self.recommendation.refresh(self.library)
        self.changed.emit()

    def _on_building(self, progress: InstallProgress) -> None:
        self.load_progress = progress
        self.progressed.emit()

    def _on_use(self, running_on: str, fell_back: bool) -> None:
        self.fell_back = fell_back
        self._restart_idle_timer()
        if running_on != self.running_on:
            self.running_on = running_on
            self.progressed.emit()

    def _on_embedder_use(self) -> None:
        """A running timer is left to run, or hours of indexing would keep the chat model in memory."""
        if not self.idle_timer.isActive():
            self._restart_idle_timer()

    def _on_settings(self, names: set[str]) -> None:
        if "models_folder" in names:
            self.library = self._preferences.current.library()
            self.refresh()
        if names & (_LOADING_SETTINGS | {"models_folder"}):
            self._tasks.engine.run(self._unload_all)
        if (
            names & {"backend", "variant"} and self.active
        ):  # at once, so that one that cannot run here is refused at once
            self._load(self.active)
        self._restart_idle_timer()

    def _restart_idle_timer(self) -> None:
        minutes = self._preferences.current.unload_minutes
        self.idle_timer.start(minutes * 60_000) if minutes > 0 else self.idle_timer.stop()

    def _unload_if_idle(self) -> None:
        self._restart_idle_timer() if self._tasks.engine.busy else self._tasks.engine.run(self._unload_all)

    def _unload_all(self) -> None:
        self.host.unload()
        self.library.unload_helpers()
