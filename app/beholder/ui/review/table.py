"""A table of values that can be edited by type and copied into a spreadsheet."""

from PySide6.QtCore import QAbstractItemModel, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QComboBox, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from beholder.ui.review.values import OPTIONS_ROLE, VALUE_ROLE, Index, ValueModel
from beholder.ui.translation import tr
from beholder.ui.widgets.clipboard import copy_rows

_MARK_SIZE = QSize(16, 16)


class _TypedDelegate(QStyledItemDelegate):
    """A list of the options where a column has them, and a line of text otherwise."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        if index.data(OPTIONS_ROLE) is not None:  # a value's icon is a mark, and only a file's is a picture
            option.decorationSize = _MARK_SIZE

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        if not (options := index.data(OPTIONS_ROLE)):
            return super().createEditor(parent, option, index)
        box = QComboBox(parent)
        box.addItems(options)

        def chosen() -> None:
            self.commitData.emit(box)
            self.closeEditor.emit(box)

        box.activated.connect(chosen)
        return box

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        if isinstance(editor, QComboBox):
            model.setData(index, editor.currentText())
        else:
            super().setModelData(editor, model, index)


class ValueTable(QTableView):
    """Space asks for the next doubtful value, and Enter accepts this one. Any other key starts a correction."""

    next_wanted = Signal()
    accept_wanted = Signal()
    current_changed = Signal()

    def __init__(self, name: str, values: ValueModel) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self.setAccessibleName(name)
        self.values = values
        self.setModel(values)
        self.setItemDelegate(_TypedDelegate(self))
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setStretchLastSection(True)
        self.verticalHeader().setHighlightSections(False)
        self.verticalHeader().setDefaultSectionSize(34)
        self.selectionModel().currentChanged.connect(self.current_changed)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.addAction(tr("Copy"), self.copy)

    def copy(self) -> None:
        """With the headings, if everything is selected."""
        chosen = {(each.row(), each.column()): each for each in self.selectedIndexes()}
        rows = sorted({row for row, _ in chosen})
        columns = sorted({column for _, column in chosen})
        cells = [[chosen[y, x].data(VALUE_ROLE) if (y, x) in chosen else None for x in columns] for y in rows]
        is_whole = len(chosen) == self.values.rowCount() * self.values.columnCount() and len(columns) > 1
        headings = [self.values.headerData(x, Qt.Orientation.Horizontal) for x in columns]
        if chosen:
            copy_rows([headings, *cells] if is_whole else cells)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_editing = self.state() == QTableView.State.EditingState
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.key() == Qt.Key.Key_Space and not is_editing:
            self.next_wanted.emit()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not is_editing:
            self.accept_wanted.emit()
        else:
            super().keyPressEvent(event)
