"""Item models whose cells are the values of records."""

import html
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from beholder.export.tables import child_pointer, format_value, is_table, table_of
from beholder.export.text import counted
from beholder.services.review.columns import Schema, display, options_of, schema_at, types_of
from beholder.services.review.record import Record
from beholder.ui.controllers.review import ReviewController
from beholder.ui.translation import tr
from beholder.ui.widgets.theme import colour, icon

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROOT = QModelIndex()
OPTIONS_ROLE = Role.UserRole  # the values that a cell may take, where they are listed
VALUE_ROLE = Role.UserRole + 1  # what is copied


def is_compound(value: Any, column: Schema) -> bool:
    """Whether it has a table of its own, and so is not typed into one cell."""
    holds_rows = "array" in types_of(column) and not value and "properties" in column.get("items", {})
    return is_table(value) or isinstance(value, dict) or holds_rows


def describe_value(record: Record, pointer: str) -> str:
    """Why to check it, or what a person did, or how it is printed."""
    evidence = record.evidence.get(pointer, {})
    if doubts := record.doubts(pointer):
        return tr("Check this. {names}", names=" ".join(doubts))
    if record.is_corrected(pointer):
        was = Record(record.schema, record.answered, {}).value_at(pointer)
        is_shown = was not in (None, "") and not isinstance(was, list | dict)
        return (
            tr("Corrected by you. It was “{format_value}”.", format_value=format_value(was))
            if is_shown
            else tr("Corrected by you.")
        )
    if evidence.get("checked"):
        return tr("Accepted by you.")
    return tr("Printed as “{printed}”.", printed=evidence["printed"]) if evidence.get("printed") else ""


class ValueModel(QAbstractTableModel):
    """Shows, marks and edits values. A subclass says which value each cell is."""

    def __init__(self, review: ReviewController) -> None:
        super().__init__()
        self.review = review

    def place_at(self, index: Index) -> tuple[str, str] | None:
        """The record's key and the value's pointer."""
        raise NotImplementedError

    def index_of(self, key: str, pointer: str) -> QModelIndex:
        """The cell that is, or that holds, this value."""
        raise NotImplementedError

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if not (place := self.place_at(index)) or not (record := self.review.find(place[0])):
            return None
        pointer = place[1]
        value = record.value_at(pointer)
        column = schema_at(record.schema, pointer)
        if role in (Role.DisplayRole, Role.EditRole):
            return counted(len(value), "row") if is_table(value) else display(value, column)
        if role == VALUE_ROLE:
            return value
        if role == OPTIONS_ROLE:
            return options_of(column)
        if role == Role.ToolTipRole:
            lines = filter(None, [format_value(value)[:500] * (not is_table(value)), describe_value(record, pointer)])
            return f"<qt>{'<br>'.join(map(html.escape, lines))}</qt>"
        if role == Role.AccessibleDescriptionRole:
            return describe_value(record, pointer)
        if role == Role.TextAlignmentRole and types_of(column) & {"number", "integer"} and self.columnCount() > 1:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        mark = ("warning", "doubt") if record.doubts(pointer) else ("edit", "link") * record.is_corrected(pointer)
        if mark and role == Role.DecorationRole:
            return icon(mark[0], colour(mark[1]))
        return QColor(colour(mark[1])) if mark and role == Role.ForegroundRole else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        if (place := self.place_at(index)) and (record := self.review.find(place[0])):
            is_typed = not is_compound(record.value_at(place[1]), schema_at(record.schema, place[1]))
            return super().flags(index) | (Qt.ItemFlag.ItemIsEditable if is_typed else Qt.ItemFlag.NoItemFlags)
        return super().flags(index)

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if not (place := self.place_at(index)) or value == self.data(index, Role.EditRole):
            return False
        self.review.enter(*place, str(value))
        return True


class GridModel(ValueModel):
    """One compound value: a table as its rows, or an object as a list of its fields."""

    def __init__(self, review: ReviewController) -> None:
        super().__init__(review)
        self.key = ""
        self.pointer = ""
        self._shape: tuple[list[str], list[str], list[list[str]]] = ([], [], [])  # the headers, and the pointers
        review.changed.connect(lambda: self.show_value(self.key, self.pointer))

    def show_value(self, key: str, pointer: str) -> None:
        shape = _shape_of(record, pointer) if (record := self.review.find(key)) else ([], [], [])
        if (key, pointer, shape) == (self.key, self.pointer, self._shape):
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, self.columnCount() - 1))
            return
        self.beginResetModel()
        self.key = key
        self.pointer = pointer
        self._shape = shape
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self._shape[1])

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self._shape[0])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        names = self._shape[0] if orientation == Qt.Orientation.Horizontal else self._shape[1]
        return names[section] if role == Role.DisplayRole and section < len(names) else None

    def place_at(self, index: Index) -> tuple[str, str] | None:
        return (self.key, self._shape[2][index.row()][index.column()]) if index.isValid() else None

    def index_of(self, key: str, pointer: str) -> QModelIndex:
        cells = ((y, x, at) for y, row in enumerate(self._shape[2]) for x, at in enumerate(row))
        return next((self.index(y, x) for y, x, at in cells if f"{pointer}/".startswith(f"{at}/")), QModelIndex())


def _shape_of(record: Record, pointer: str) -> tuple[list[str], list[str], list[list[str]]]:
    value = record.value_at(pointer)
    if isinstance(value, dict):
        return [tr("Value")], list(value), [[child_pointer(pointer, name)] for name in value]
    found, rows = table_of(value if is_table(value) else [])
    names = list(dict.fromkeys([*schema_at(record.schema, f"{pointer}/0").get("properties", {}), *found]))
    steps = names or [str(number) for number in range(max(map(len, rows), default=0))]
    pointers = [[child_pointer(f"{pointer}/{number}", step) for step in steps] for number in range(len(rows))]
    return names or [str(int(step) + 1) for step in steps], [str(n + 1) for n in range(len(rows))], pointers
