"""The grid of hits."""

import html
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QItemSelectionModel,
    QMargins,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSize,
    Qt,
)
from PySide6.QtGui import QColor, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from beholder.services.search.hits import Hit
from beholder.ui.find.thumbnails import RADIUS, TILE, ThumbnailCache
from beholder.ui.translation import tr
from beholder.ui.widgets.desktop import displayable
from beholder.ui.widgets.theme import colour

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_CELL = QSize(TILE.width() + 14, TILE.height() + 38)
_CAPTION_HEIGHT = 24


class HitListModel(QAbstractListModel):
    """The item model of hits."""

    def __init__(self) -> None:
        super().__init__()
        self.hits: list[Hit] = []

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.hits)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        hit = self.hits[index.row()]
        if role == Role.DisplayRole:
            return displayable(hit.name) + (tr(", duplicate") if hit.duplicate else "")
        return f"<qt>{html.escape(displayable(hit.file))}</qt>" if role == Role.ToolTipRole else None


class HitDelegate(QStyledItemDelegate):
    """Paints a thumbnail with its name below."""

    def __init__(self, model: HitListModel, thumbnails: ThumbnailCache) -> None:
        super().__init__(model)
        self._model = model
        self._thumbnails = thumbnails
        self.cell = _CELL

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self.cell

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        hit = self._model.hits[index.row()]
        cell: QRect = option.rect
        tile = QRect(cell.left() + (cell.width() - TILE.width()) // 2, cell.top() + 5, TILE.width(), TILE.height())
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if pixmap := self._thumbnails.get(hit.entry, painter.device().devicePixelRatioF()):
            painter.drawPixmap(tile, pixmap)
        painter.setPen(QColor(colour("line")))
        painter.drawRoundedRect(tile, RADIUS, RADIUS)
        if selected or option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(QPen(QColor(colour("accent" if selected else "faint")), 3 if selected else 1))
            painter.drawRoundedRect(tile + QMargins(3, 3, 3, 3), RADIUS + 3, RADIUS + 3)
        font = painter.font()
        font.setPixelSize(12)
        painter.setFont(font)
        painter.setPen(QColor(colour("text" if selected else "muted")))
        name = painter.fontMetrics().elidedText(displayable(hit.name), Qt.TextElideMode.ElideMiddle, tile.width())
        caption = QRect(tile.left(), tile.bottom() + 4, tile.width(), _CAPTION_HEIGHT)
        painter.drawText(caption, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextSingleLine, name)
        if hit.duplicate:
            badge = QRect(
                tile.left() + 6, tile.top() + 6, painter.fontMetrics().horizontalAdvance(tr("Duplicate")) + 16, 20
            )
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colour("accent")))
            painter.drawRoundedRect(badge, 10, 10)
            painter.setPen(QColor("white"))
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, tr("Duplicate"))
        painter.restore()


class HitGrid(QListView):
    """Hits in rows that fill the width."""

    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__(uniformItemSizes=True)
        self.setObjectName("hits")
        self.setAccessibleName(tr("Results"))
        self._model = HitListModel()
        self._delegate = HitDelegate(self._model, thumbnails)
        self.setModel(self._model)
        self.setItemDelegate(self._delegate)
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(30)
        thumbnails.loaded.connect(self.viewport().update)

    @property
    def hits(self) -> list[Hit]:
        return self._model.hits

    @property
    def selection(self) -> list[Hit]:
        return [self.hits[row] for row in sorted(index.row() for index in self.selectedIndexes())]

    def show_hits(self, hits: list[Hit], *, is_new: bool) -> None:
        """When the same query finds more, the selection and the scroll position stay."""
        if hits == self.hits:
            return
        chosen = set() if is_new else {(hit.file, hit.page) for hit in self.selection}
        position = 0 if is_new else self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.hits = hits
        self._model.endResetModel()
        for row, hit in enumerate(hits if chosen else ()):
            if (hit.file, hit.page) in chosen:
                self.selectionModel().select(self._model.index(row), QItemSelectionModel.SelectionFlag.Select)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(position)

    def resizeEvent(self, event: QResizeEvent) -> None:
        width = self.viewport().width() - 2
        self._delegate.cell = QSize(width // max(1, width // _CELL.width()), _CELL.height())
        self.setGridSize(self._delegate.cell)
        super().resizeEvent(event)
