"""A run's table, with its filter, beside the picture of the selected row."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QSplitter

import beholder_engine
from beholder.services.batch.results import Row
from beholder.ui.batch.table import BatchTableModel
from beholder.ui.controllers.batch import BatchController
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.review.panel import ReviewPanel
from beholder.ui.review.picture import Loader, ReviewPicture, Shown
from beholder.ui.review.table import ValueTable
from beholder.ui.widgets.controls import Button, column, frame, line_edit, row, set_tooltip
from beholder_engine import Document, InputError

_ROW_HEIGHT = 38
_MAX_COLUMN_WIDTH = 190
_MARK_WIDTH = 22


class BatchResults(QSplitter):
    """The picture appears once there is an answer to show on it."""

    def __init__(self, run: BatchController, tasks: TaskManager, cache_bytes: Callable[[], int]) -> None:
        super().__init__(childrenCollapsible=False)
        self._run = run
        self.answers = BatchTableModel(run, tasks.previews)
        self.table = table = ValueTable("Answers", self.answers)
        table.setIconSize(QSize(30, 30))
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        table.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        table.horizontalHeader().setResizeContentsPrecision(50)
        table.setSortingEnabled(True)
        self.filter = line_edit("Filter the files", "Filter")
        self.filter.setClearButtonEnabled(True)
        self.only_doubtful = Button("Only to check", role="chip")
        self.only_doubtful.setCheckable(True)
        set_tooltip(self.only_doubtful, "Show only the files that have a value to check.")
        self.panel = ReviewPanel(table, ReviewPicture(tasks, cache_bytes), lambda: self.answers.files, self._source)
        self._tools = frame(row(self.filter, self.only_doubtful))
        self.addWidget(frame(column(self._tools, table, spacing=2)))
        self.addWidget(self.panel)
        self.setSizes([3000, 2200])
        self._is_sized = False
        self.filter.textChanged.connect(self._apply_filter)
        self.only_doubtful.toggled.connect(self._apply_filter)
        self.answers.modelReset.connect(self._on_reset)
        run.opened.connect(self._size_columns)
        run.answered.connect(self._on_answered)
        self._on_reset()

    def _apply_filter(self) -> None:
        self.answers.set_filter(self.filter.text(), self.only_doubtful.isChecked())

    def _on_reset(self) -> None:
        files = self.answers.files
        has_answers = any(each.status == "done" for each in self._run.sheet.rows.values())
        self._tools.setVisible(bool(self._run.sheet.rows))
        self.panel.setVisible(has_answers)
        is_kept = self.answers.index_of(self.panel.key, "").isValid()
        key = self.panel.key if is_kept else next(iter(files), "") * has_answers
        self.panel.select(key, self.panel.pointer if is_kept else "")

    def _on_answered(self, answered: Row) -> None:
        if not self._is_sized:
            self._size_columns()
        if self.panel.isHidden():
            self._on_reset()
        elif answered.file == self.panel.key:
            self.panel.refresh()

    def _size_columns(self) -> None:
        """By the first answers. After that the widths are the user's."""
        self._is_sized = len(self._run.sheet.done) >= 3
        is_single = len(self.answers.fields) == 1
        for index in range(self.answers.columnCount() - 1):
            wanted = max(
                self.table.sizeHintForColumn(index) + _MARK_WIDTH * bool(index),
                self.table.horizontalHeader().sectionSizeHint(index),
            )
            self.table.setColumnWidth(index, min(wanted, _MAX_COLUMN_WIDTH * (2 if is_single and index else 1)))

    def _source(self, file: str, digest: str) -> tuple[object, Loader]:
        store = self._run.store
        found = self._run.sheet.rows[file]
        path = Path(store.job.folder if store else "", found.file)
        return (path, found.digest), partial(_load, path, found)


def _load(path: Path, answered: Row, number: int) -> Shown:
    parts = beholder_engine.read_file(path)
    if answered.evidence is not None and parts[0].digest != answered.digest:
        raise InputError(f"{path.name} has changed since it was read. Press Start to read it again.")
    if not isinstance(part := parts[min(number, len(parts)) - 1], Document):
        return Shown(part, len(parts))
    if not part.picture:
        raise InputError(f"{path.name} is not a picture.")
    return Shown(part.picture(number), len(part.pages))
