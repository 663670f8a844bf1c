"""A folder's rows as a table that can be sorted, filtered and corrected."""

import html
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPixmap, QPixmapCache

from beholder.export.tables import child_pointer, format_value
from beholder.services.batch.export import columns
from beholder.services.batch.results import Row
from beholder.services.review.record import field_of
from beholder.ui.controllers.batch import BatchController
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.review.values import ROOT, VALUE_ROLE, Index, Role, ValueModel
from beholder.ui.translation import tr
from beholder.ui.widgets.theme import colour, squared


class BatchTableModel(ValueModel):
    """The columns are the file, each field, and what there is to check or to know."""

    def __init__(self, run: BatchController, previews: TaskQueue) -> None:
        super().__init__(run.review)
        self._run = run
        self._previews = previews
        self.files: list[str] = []  # those on show, in order
        self.fields: list[str] = []
        self._places: dict[str, int] = {}
        self._loading: set[str] = set()
        self._order = (-1, Qt.SortOrder.AscendingOrder)
        self._words: list[str] = []
        self._only_doubtful = False
        run.opened.connect(self._reset)
        run.answered.connect(self._update)
        run.changed.connect(self._repaint)
        run.review.changed.connect(self._repaint)

    def set_filter(self, text: str, only_doubtful: bool) -> None:
        """A row that stops matching as it is corrected stays until the filter next changes."""
        self._words = text.casefold().split()
        self._only_doubtful = only_doubtful
        self._reset()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._order = (column, order)
        self._reset()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.files)

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.fields) + 2

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        titled = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return [tr("File"), *self.fields, tr("Check")][section] if titled else None

    def place_at(self, index: Index) -> tuple[str, str] | None:
        if not index.isValid():
            return None
        is_field = 0 < index.column() <= len(self.fields)
        return self.files[index.row()], child_pointer("", self.fields[index.column() - 1]) if is_field else ""

    def index_of(self, key: str, pointer: str) -> QModelIndex:
        column = self.fields.index(name) + 1 if pointer and (name := field_of(pointer)) in self.fields else 0
        return self.index(self._places.get(key, -1), column)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if 0 < index.column() <= len(self.fields):
            return super().data(index, role)
        row = self._run.sheet.rows[self.files[index.row()]]
        text = format_value(self._value(row, index.column()))
        if role in (Role.DisplayRole, VALUE_ROLE):
            return (
                tr("Reading {text}…", text=text)
                if role == Role.DisplayRole and text and row.file == self._run.reading
                else text
            )
        if role == Role.ToolTipRole and text:
            return f"<qt>{html.escape(text)}</qt>"
        if role == Role.DecorationRole and index.column() == 0 and row.status == "done":
            return self._thumbnail(row.file)
        if role == Role.BackgroundRole and row.file == self._run.reading:
            return QColor(colour("tint"))
        if role == Role.ForegroundRole:
            tone = "link" if row.file == self._run.reading else "muted" if row.status != "done" else ""
            return QColor(colour(tone or ("doubt" if self._run.sheet.record(row.name).doubtful else "text")))
        return None

    def _value(self, row: Row, column: int) -> Any:
        record = self._run.sheet.record(row.name)
        if column > len(self.fields):
            return f"{record.describe_doubts()} {row.note}".strip() or None
        return record.values.get(self.fields[column - 1]) if column else row.name

    def _matches(self, row: Row) -> bool:
        if self._only_doubtful and not self._run.sheet.record(row.name).doubtful:
            return False
        if not self._words:
            return True
        values = (self._value(row, column) for column in range(self.columnCount()))
        text = " ".join(f"{each:.2f}" if isinstance(each, float) else format_value(each) for each in values).casefold()
        return all(word in text for word in self._words)

    def _sorted(self, rows: list[Row]) -> list[Row]:
        column, order = self._order

        def key(row: Row) -> tuple[float, str]:
            value = self._value(row, column)
            return (value, "") if isinstance(value, int | float) else (0, format_value(value).casefold())

        if not 0 <= column < self.columnCount():
            return rows
        filled = [row for row in rows if self._value(row, column) is not None]
        blank = [row for row in rows if self._value(row, column) is None]
        return sorted(filled, key=key, reverse=order == Qt.SortOrder.DescendingOrder) + blank

    def _reset(self) -> None:
        self.beginResetModel()
        self.fields = columns(self._run.sheet)
        self.files = [row.name for row in self._sorted(list(filter(self._matches, self._run.sheet.in_order())))]
        self._places = {file: place for place, file in enumerate(self.files)}
        self.endResetModel()

    def _update(self, row: Row) -> None:
        QPixmapCache.remove(self._cache_key(row.file))
        if row.others or not row.cells.keys() <= set(self.fields):
            self._reset()
        elif row.file not in self._places and self._matches(row):
            self.beginInsertRows(ROOT, len(self.files), len(self.files))
            self._places[row.file] = len(self.files)
            self.files.append(row.file)
            self.endInsertRows()
        self._repaint()

    def _repaint(self) -> None:
        """One answer can settle the dates of other rows. The view draws only those that are in sight."""
        if self.files:
            self.dataChanged.emit(
                self.index(0, 0), self.index(len(self.files) - 1, self.columnCount() - 1), [Role.DisplayRole]
            )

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
            self._previews.run(lambda: squared(read()), partial(self._on_thumbnail, key), lambda _: None)
        return None

    def _on_thumbnail(self, key: str, image: QImage) -> None:
        if QPixmapCache.insert(key, QPixmap.fromImage(image)):
            self._loading.discard(key)
            self._repaint()
