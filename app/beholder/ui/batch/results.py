"""A run's table, with its filter, beside the picture of the selected row."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

import beholder_engine
from beholder.services.batch.results import Row
from beholder.ui.batch.frozen import FrozenColumnTable
from beholder.ui.batch.table import BatchTableModel
from beholder.ui.controllers.batch import BatchController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.review.panel import ReviewPanel
from beholder.ui.translation import tr
from beholder.ui.viewer.contents import Viewed
from beholder.ui.viewer.viewer import Viewer
from beholder.ui.widgets.controls import Button, column, frame, line_edit, row, set_tooltip
from beholder.ui.widgets.panes import Panes
from beholder_engine import Document, InputError, Media

_MAX_COLUMN_WIDTH = 190
_MARK_WIDTH = 22


class BatchResults(QWidget):
    """The picture appears once there is an answer to show on it."""

    def __init__(self, run: BatchController, tasks: TaskManager, preferences: Preferences) -> None:
        super().__init__()
        self._run = run
        self.answers = BatchTableModel(run, tasks.previews)
        self.table = table = FrozenColumnTable(tr("Answers"), self.answers)
        self.filter = line_edit(tr("Filter the files"), tr("Filter"))
        self.filter.setClearButtonEnabled(True)
        self.only_doubtful = Button(tr("Only to check"), role="chip")
        self.only_doubtful.setCheckable(True)
        set_tooltip(self.only_doubtful, tr("Show only the files that have a value to check."))
        self.panel = ReviewPanel(table, Viewer(tasks, preferences), lambda: self.answers.files, self._source)
        self._tools = frame(row(self.filter, self.only_doubtful))
        self._panes = Panes(frame(column(self._tools, table, spacing=2)), self.panel, 0.56)
        self.setLayout(column(self._panes))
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
        if self.panel.isHidden() == has_answers:
            self.panel.setVisible(has_answers)
            self._panes.share_out()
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

    def _source(self, name: str, digest: str) -> Viewed:
        store = self._run.store
        found = self._run.sheet.rows[name]
        path = Path(store.job.folder if store else "", found.file)
        return Viewed((path, found.digest), partial(_opened, path, found))


def _opened(path: Path, answered: Row) -> list[Media | Document]:
    parts = beholder_engine.read_file(path)
    if answered.digest and parts[0].digest != answered.digest and answered.evidence is not None:
        raise InputError(tr("{name} has changed since it was read. Press Start to read it again.", name=path.name))
    return parts
