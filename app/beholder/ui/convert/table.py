"""A converted table, which can be corrected, copied and saved."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QFont, QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QMenu, QTableWidget, QTableWidgetItem, QWidget

from beholder.export.converted.cells import Rows, printed_rows
from beholder.ui.translation import tr
from beholder.ui.widgets.clipboard import copy_rows
from beholder.ui.widgets.controls import Button, ElidedLabel, column, row, with_accessible_name

_MAX_COLUMN_WIDTH = 260


class CellGrid(QTableWidget):
    """The cells, as tall as they need. The header is its first row, so that it can be corrected too."""

    edited = Signal()

    def __init__(self, rows: Rows) -> None:
        super().__init__()
        self.horizontalHeader().hide()
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_menu)
        self._history = [[list(each) for each in rows]]
        self._fill()
        self.itemChanged.connect(lambda: self._change(self._shown_rows()))

    @property
    def rows(self) -> list[list[str]]:
        return [list(each) for each in self._history[-1]]

    def copy(self) -> None:
        """The selected cells, or else all."""
        chosen = self.selectedIndexes()
        rows = printed_rows(self.rows)
        ys = sorted({each.row() for each in chosen}) or range(self.rowCount())
        xs = sorted({each.column() for each in chosen}) or range(self.columnCount())
        copy_rows([rows[y][x] for x in xs] for y in ys)

    def undo(self) -> None:
        if len(self._history) > 1:
            self._history.pop()
            self._fill()
            self.edited.emit()

    def insert_row(self, at: int) -> None:
        self._change([*self.rows[:at], [""] * self.columnCount(), *self.rows[at:]], refill=True)

    def insert_column(self, at: int) -> None:
        self._change([[*each[:at], "", *each[at:]] for each in self.rows], refill=True)

    def delete_row(self, at: int) -> None:
        self._change(self.rows[:at] + self.rows[at + 1 :], refill=True)

    def delete_column(self, at: int) -> None:
        self._change([each[:at] + each[at + 1 :] for each in self.rows], refill=True)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            rows = self.rows
            for each in self.selectedIndexes():
                rows[each.row()][each.column()] = ""
            self._change(rows, refill=True)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_height()

    def _shown_rows(self) -> list[list[str]]:
        model = self.model()
        return [[model.index(y, x).data() for x in range(self.columnCount())] for y in range(self.rowCount())]

    def _change(self, rows: list[list[str]], *, refill: bool = False) -> None:
        if rows and rows[0] and rows != self._history[-1]:  # the last row or column stays
            self._history.append(rows)
            self._fill() if refill else self._fit()
            self.edited.emit()

    def _fill(self) -> None:
        rows = self._history[-1]
        bold = QFont(self.font())
        bold.setBold(True)
        self.blockSignals(True)
        self.setRowCount(len(rows))
        self.setColumnCount(len(rows[0]))
        for y, texts in enumerate(rows):
            for x, text in enumerate(texts):
                self.setItem(y, x, item := QTableWidgetItem(text))
                item.setFont(self.font() if y else bold)
        self.blockSignals(False)
        self._fit()

    def _fit(self) -> None:
        for x in range(self.columnCount()):
            self.setColumnWidth(x, min(_MAX_COLUMN_WIDTH, max(48, self.sizeHintForColumn(x) + 8)))
        self.resizeRowsToContents()
        self._fit_height()

    def _fit_height(self) -> None:
        self.setFixedHeight(self.verticalHeader().length() + self.horizontalScrollBar().sizeHint().height() + 2)

    def _show_menu(self, point: QPoint) -> None:
        if not (index := self.indexAt(point)).isValid():
            return
        y, x = index.row(), index.column()
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        commands: Sequence[tuple[str, Callable[[], None]]] = (
            (tr("Copy"), self.copy),
            (tr("Insert Row Above"), partial(self.insert_row, y)),
            (tr("Insert Row Below"), partial(self.insert_row, y + 1)),
            (tr("Insert Column Left"), partial(self.insert_column, x)),
            (tr("Insert Column Right"), partial(self.insert_column, x + 1)),
            (tr("Delete Row"), partial(self.delete_row, y)),
            (tr("Delete Column"), partial(self.delete_column, x)),
            (tr("Undo"), self.undo),
        )
        for text, command in commands:
            menu.addAction(text).triggered.connect(lambda _=False, command=command: command())
        menu.popup(self.viewport().mapToGlobal(point))


class TableEditor(QWidget):
    """A `CellGrid` over its buttons."""

    def __init__(self, rows: Rows, *, save: Callable[[Rows], object], tell: Callable[[str], object]) -> None:
        super().__init__()
        self.grid = with_accessible_name(CellGrid(rows), tr("Table"))
        self._tell = tell
        hint = ElidedLabel("small")
        hint.setText(tr("Double-click a cell to correct it."))
        buttons = (
            Button(tr("Copy table"), self._copy, "action"),
            Button(tr("Save table…"), lambda: save(self.grid.rows), "action"),
        )
        self.setLayout(column(self.grid, row(*buttons, hint, spacing=6), spacing=0, margins=(0, 0, 0, 10)))

    def _copy(self) -> None:
        copy_rows(printed_rows(self.grid.rows))
        self._tell(tr("Copied the table. Paste it into a spreadsheet."))
