"""The recommended model, kept up to date for the window."""

from PySide6.QtCore import QObject, Signal

from beholder.export.errors import describe_error
from beholder.export.models import describe_next_best
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.translation import tr
from beholder_engine import Library, ModelInfo, Recommendation


class RecommendationController(QObject):
    """Finds the best model for this computer, and the next best when that one fails. It installs nothing."""

    changed = Signal()
    next_best_found = Signal(str, object)  # what happened, and the model to offer

    def __init__(self, tasks: TaskManager, preferences: Preferences) -> None:
        super().__init__()
        self._tasks = tasks
        self._preferences = preferences
        self.current: Recommendation | None = None
        self.problem = ""  # why there is none
        self.setback = ""  # why it is not the one that it was
        self._passed_over: frozenset[str] = frozenset()
        self._is_waiting = False  # for the probe or the hub

    def offers(self) -> dict[str, str]:
        """The ids of the models to offer, the best first, each with its reason."""
        offers: dict[str, str] = {}
        if found := self.current:
            best = tr("Best available") if found.passed_over else tr("Best for this computer")
            for info, reason in ((found.best, best), (found.smallest, tr("Smallest download"))):
                if info:
                    offers.setdefault(info.id, reason)
        return offers

    def refresh(self, library: Library) -> None:
        """The first runs the probe, and so takes its turn on the engine's thread, where nothing competes with it."""
        options, without = self._preferences.current.load_options("auto"), self._passed_over

        def found(recommendation: Recommendation) -> None:
            self._is_waiting &= self.current is not None
            if not self._is_waiting:
                self.current = recommendation
                self.changed.emit()

        def failed(error: Exception) -> None:
            self._is_waiting = False
            self.problem = describe_error(error)
            self.changed.emit()

        if not (self._is_waiting or self.problem):
            self._is_waiting = self.current is None
            queue = self._tasks.disk if self.current else self._tasks.engine
            queue.run(lambda: library.recommend(options, without=without), found, failed)

    def pass_over(self, library: Library, info: ModelInfo, reason: str) -> None:
        """It failed to install, or failed its check. Only after a download is the hub asked what else it has."""
        options, without = self._preferences.current.load_options("auto"), self._passed_over | {info.id}

        def look() -> tuple[Recommendation, ModelInfo | None]:
            return library.recommend(options, without=without, ask_hub=bool(info.repository)), library.active()

        def found(recommendation: Recommendation, active: ModelInfo | None) -> None:
            self._is_waiting = False
            if best := recommendation.best:  # otherwise the offer stands, and can be tried again
                self.current = recommendation
                self._passed_over = recommendation.passed_over
                self.setback = f"{reason} {describe_next_best(best)}"
                self.changed.emit()
                if not best.installed and (not active or recommendation.improves_on(active)):
                    self.next_best_found.emit(self.setback, best)

        def failed(_error: Exception) -> None:  # the hub is out of reach, and the card has the first failure
            self._is_waiting = False
            self.refresh(library)

        self._is_waiting = True
        self._tasks.network.run(look, lambda result: found(*result), failed)

    def note_install(self, info: ModelInfo) -> None:
        """It went well."""
        self._passed_over -= {info.id}
        self.setback = ""
