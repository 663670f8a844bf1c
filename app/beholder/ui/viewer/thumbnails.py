"""A document's pages in small, down the viewer's side."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QListView

from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder.ui.viewer.contents import image_of
from beholder.ui.widgets.controls import untinted_icon
from beholder_engine import Picture

_EDGE = 76
_MAX_KEPT = 60
_ROOT = QModelIndex()


class _Pages(QAbstractListModel):
    """A thumbnail is drawn when the view first asks for it. Those that have scrolled out of sight are not."""

    def __init__(self, queue: TaskQueue) -> None:
        super().__init__()
        self.pictures: Sequence[Picture] = ()
        self._queue = queue
        self._icons: dict[int, QIcon] = {}
        self._jobs: dict[int, int] = {}
        blank = QPixmap(_EDGE, _EDGE)
        blank.fill(Qt.GlobalColor.transparent)
        self._blank = QIcon(blank)

    def show_pages(self, pictures: Sequence[Picture]) -> None:
        self.beginResetModel()
        self.drop_jobs()
        self.pictures, self._icons = pictures, {}
        self.endResetModel()

    def drop_jobs(self) -> None:
        while self._jobs:
            self._queue.drop(self._jobs.popitem()[1])

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        return len(self.pictures)

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        at = index.row()
        if role != Qt.ItemDataRole.DecorationRole:
            return str(self.pictures[at].page) if role == Qt.ItemDataRole.DisplayRole else None
        if at not in self._icons and at not in self._jobs:
            draw = partial(image_of, self.pictures[at], 2 * _EDGE)
            self._jobs[at] = self._queue.run(draw, partial(self._on_drawn, at), lambda _: None)
        return self._icons.get(at, self._blank)

    def _on_drawn(self, at: int, image: QImage) -> None:
        del self._jobs[at]
        self._icons = dict(list(self._icons.items())[-_MAX_KEPT:]) | {at: untinted_icon(image)}
        self.dataChanged.emit(self.index(at), self.index(at))


class PageThumbnails(QListView):
    """A list of pages."""

    def __init__(self, queue: TaskQueue) -> None:
        super().__init__(uniformItemSizes=True)
        self.setIconSize(QSize(_EDGE, _EDGE))
        self.setObjectName("thumbnails")
        self.setAccessibleName(tr("Pages"))
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setFlow(QListView.Flow.TopToBottom)
        self.setWrapping(False)
        self.setMovement(QListView.Movement.Static)
        self.setGridSize(QSize(_EDGE + 8, _EDGE + 30))
        self.setFixedWidth(_EDGE + 20)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.pages = _Pages(queue)
        self.setModel(self.pages)
        self.verticalScrollBar().valueChanged.connect(self.pages.drop_jobs)
        self.verticalScrollBar().valueChanged.connect(lambda: self.viewport().update())
