"""A folder's rows as a table that can be sorted and corrected."""

import html
import json
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPixmap, QPixmapCache

from beholder.batch.export import columns
from beholder.batch.store import Row
from beholder.formatting.tables import format_value
from beholder.ui.controllers.batch import BatchController
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.guides.results import DOUBTFUL
from beholder.ui.widgets.theme import colour

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_ROOT = QModelIndex()


class BatchTableModel(QAbstractTableModel):
    """The columns are the file, each field, the confidence and a note."""

    def __init__(self, run: BatchController, previews: TaskQueue) -> None:
        super().__init__()
        self._run = run
        self._previews = previews
        self.rows: list[Row] = []
        self.fields: list[str] = []
        self._places: dict[str, int] = {}
        self._loading: set[str] = set()
        run.opened.connect(self._reset)
        run.answered.connect(self._update)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.fields) + 3

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        titled = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return ["File", *self.fields, "Confidence", "Note"][section] if titled else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row = self.rows[index.row()]
        field = self._field(index.column())
        value = self._value(row, index.column())
        is_confidence = index.column() == len(self.fields) + 1
        if role == Role.DisplayRole:
            return f"{value:.0%}" if is_confidence and value is not None else format_value(value)
        if role == Role.EditRole:
            return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if role == Role.ToolTipRole and value and not is_confidence:
            return f"<qt>{html.escape(format_value(value))}</qt>"
        if role == Role.DecorationRole and index.column() == 0 and row.status == "done":
            return self._thumbnail(row.file)
        if role == Role.ForegroundRole:
            sure = value if is_confidence else row.confidence.get(field or "")
            return QColor(
                colour("muted" if row.status != "done" else "doubt" if sure is not None and sure < DOUBTFUL else "text")
            )
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        editable = self._field(index.column()) is not None and self.rows[index.row()].status == "done"
        return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if editable else Qt.ItemFlag.NoItemFlags)

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        row = self.rows[index.row()]
        field = self._field(index.column())
        if field is None or value == self.data(index, Role.EditRole):
            return False
        try:  # a number stays a number
            typed = value if isinstance(row.cells.get(field, ""), str) else json.loads(value)
        except ValueError:
            typed = value
        self._run.save_row(replace(row, cells=row.cells | {field: typed}, confidence=row.confidence | {field: 1.0}))
        return True

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        def key(row: Row) -> tuple[float, str]:
            value = self._value(row, column)
            return (value, "") if isinstance(value, int | float) else (0, format_value(value).casefold())

        if column >= 0:
            filled = [row for row in self.rows if self._value(row, column) is not None]
            blank = [row for row in self.rows if self._value(row, column) is None]
            self._reset(sorted(filled, key=key, reverse=order == Qt.SortOrder.DescendingOrder) + blank)

    def _field(self, column: int) -> str | None:
        return self.fields[column - 1] if 0 < column <= len(self.fields) else None

    def _value(self, row: Row, column: int) -> Any:
        return [row.file, *map(row.cells.get, self.fields), row.least_confidence, row.note or None][column]

    def _reset(self, rows: list[Row]) -> None:
        self.beginResetModel()
        self.rows = rows
        self._places = {row.file: place for place, row in enumerate(rows)}
        self.fields = columns(self._run.store.job, rows) if self._run.store else []
        self.endResetModel()

    def _update(self, row: Row) -> None:
        self.rows[self._places[row.file]] = row
        QPixmapCache.remove(self._cache_key(row.file))
        if row.cells.keys() <= set(self.fields):
            self._repaint(row.file)
        else:
            self._reset(self.rows)

    def _repaint(self, file: str) -> None:
        if (place := self._places.get(file)) is not None:
            self.dataChanged.emit(self.index(place, 0), self.index(place, self.columnCount() - 1))

    def _cache_key(self, file: str) -> str:
        return f"{self._run.store and self._run.store.path.name} {file}"

    def _thumbnail(self, file: str) -> QIcon | None:
        """Only those in view are read, and Qt's cache holds a bounded number."""
        key = self._cache_key(file)
        pixmap = QPixmap()
        store = self._run.store
        if QPixmapCache.find(key, pixmap):
            return QIcon(pixmap)
        if store and key not in self._loading:
            self._loading.add(key)
            read = partial(store.thumbnail, file)
            self._previews.run(lambda: _squared(read()), partial(self._on_thumbnail, key, file), lambda _: None)
        return None

    def _on_thumbnail(self, key: str, file: str, image: QImage) -> None:
        if QPixmapCache.insert(key, QPixmap.fromImage(image)):
            self._loading.discard(key)
            self._repaint(file)


def _squared(data: bytes) -> QImage:
    image = QImage.fromData(data).scaled(
        96, 96, Qt.AspectRatioMode.KeepAspectRatioByExpanding, Qt.TransformationMode.SmoothTransformation
    )
    return image.copy((image.width() - 96) // 2, (image.height() - 96) // 2, 96, 96)
