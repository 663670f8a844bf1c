"""The table of a folder's answers, whose first column stays in view as the others scroll."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QTableView

from beholder.ui.review.table import ValueTable
from beholder.ui.review.values import Index, ValueModel
from beholder.ui.translation import tr

_ROW_HEIGHT = 38


class FrozenColumnTable(ValueTable):
    """A second view of that column lies over it."""

    def __init__(self, name: str, values: ValueModel) -> None:
        super().__init__(name, values)
        self.frozen = frozen = QTableView(self, showGrid=False, wordWrap=False)
        frozen.setAccessibleName(tr("Files"))
        frozen.setModel(values)
        frozen.setSelectionModel(self.selectionModel())
        frozen.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        frozen.pressed.connect(lambda: self.setFocus())
        frozen.setAutoScroll(False)
        frozen.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        frozen.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for view, other in ((self, frozen), (frozen, self)):
            view.setIconSize(QSize(30, 30))
            view.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
            view.verticalHeader().hide()
            view.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
            view.verticalScrollBar().valueChanged.connect(other.verticalScrollBar().setValue)
            header = view.horizontalHeader()
            header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
            header.setHighlightSections(False)
            header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
            header.setSortIndicatorShown(True)
            header.sortIndicatorChanged.connect(
                lambda at, order, other=other: other.horizontalHeader().setSortIndicator(at, order)
            )
            header.sectionResized.connect(
                lambda at, _, width, other=other: other.setColumnWidth(at, width) if not at else None
            )
        self.horizontalHeader().setResizeContentsPrecision(50)
        self.setSortingEnabled(True)

    def updateGeometries(self) -> None:
        super().updateGeometries()
        if frozen := self.findChild(QTableView):
            frozen.setGeometry(0, 0, self.columnWidth(0), self.viewport().geometry().bottom() + 1)
            frozen.setVisible(self.columnWidth(0) < self.width() / 2)

    def scrollTo(self, index: Index, hint: QTableView.ScrollHint = QTableView.ScrollHint.EnsureVisible) -> None:
        super().scrollTo(index, hint)
        if index.column() > 0 and self.frozen.isVisible():
            covered = max(0, self.columnWidth(0) - self.visualRect(index).left())
            self.horizontalScrollBar().setValue(self.horizontalScrollBar().value() - covered)
