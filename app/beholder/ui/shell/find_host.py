"""Makes Find's controller and page when they are first wanted, so that they cost the launch nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.shell.responsiveness import lower_thread_priority
from beholder.ui.viewer.viewer import Viewer
from beholder.ui.widgets.notifications import NotificationBar

if TYPE_CHECKING:
    from beholder.services.search.hits import Hit
    from beholder.ui.controllers.indexing import IndexController
    from beholder.ui.find.page import FindPage

RESUME_MS = 5000  # after the launch


class FindHost(QObject):
    """Holds the index's controller and the page. If there is an index, indexing resumes soon after the launch."""

    chosen = Signal(object, bool)  # the files, and whether they are for a question of their own

    def __init__(
        self, parent: QObject, *, tasks: TaskManager, models: ModelController, notice: NotificationBar
    ) -> None:
        super().__init__(parent)
        self._tasks = tasks
        self._models = models
        self._notice = notice
        self.index: IndexController | None = None
        self.page: FindPage | None = None
        QTimer.singleShot(RESUME_MS, self, self._resume)

    def build_page(self, preferences: Preferences) -> FindPage:
        from beholder.ui.find.page import FindPage

        if not self.page:
            self.page = FindPage(
                self._build_index(), self._models, self._tasks, self._notice, Viewer(self._tasks, preferences)
            )
            self.page.attach_wanted.connect(lambda hits: self.chosen.emit(_files_of(hits), False))
            self.page.question_wanted.connect(lambda hits: self.chosen.emit(_files_of(hits), True))
        return self.page

    def close(self) -> None:
        """Once the task queues have stopped."""
        if self.index and self.index.store:
            self.index.store.close()

    def _build_index(self) -> IndexController:
        from beholder.ui.controllers.indexing import IndexController

        if not self.index:
            self._tasks.index.run(lower_thread_priority)
            self.index = IndexController(self._tasks, self._models)
        return self.index

    def _resume(self) -> None:
        def has_index() -> bool:
            from beholder.services.search.store import index_path

            return index_path().exists()

        self._tasks.index.run(has_index, lambda found: self._build_index() if found else None, lambda _: None)


def _files_of(hits: list[Hit]) -> list[str]:
    return list(dict.fromkeys(hit.file for hit in hits))
