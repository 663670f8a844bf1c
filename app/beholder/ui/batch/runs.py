"""The list of earlier runs."""

from pathlib import Path

from PySide6.QtCore import QDateTime, QLocale, Qt, Signal
from PySide6.QtWidgets import QDialog, QListWidget, QWidget

from beholder.export.text import counted
from beholder.services.batch.runs import SavedRun
from beholder.ui.controllers.batch import BatchController
from beholder.ui.guides.bar import KINDS
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, column, confirm, label, row, with_accessible_name


class RunsDialog(QDialog):
    """Opens one saved run, or deletes some."""

    chosen = Signal(object)

    def __init__(self, parent: QWidget, controller: BatchController, runs: list[SavedRun]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Earlier runs"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._controller = controller
        self._runs = runs
        self.list = with_accessible_name(QListWidget(), tr("Earlier runs"))
        self.list.setObjectName("choices")
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._empty = label(tr("Each question that you ask of a folder is kept here, with its answers."), "muted")
        self._open = Button(tr("Open"), self._choose, "primary")
        self._delete = Button(tr("Delete…"), self._ask_to_delete)
        footer = row(self._delete, None, Button(tr("Close"), self.reject), self._open)
        self.setLayout(column(self._empty, self.list, footer, margins=(16, 14, 16, 14)))
        self.resize(600, 440)
        self.list.itemSelectionChanged.connect(self._refresh)
        self.list.itemActivated.connect(self._open.click)
        self._fill()

    def _selected(self) -> list[SavedRun]:
        return [self._runs[index.row()] for index in self.list.selectedIndexes()]

    def _fill(self) -> None:
        self.list.clear()
        self.list.addItems([_described(run) for run in self._runs])
        self.list.setCurrentRow(0)
        self._empty.setVisible(not self._runs)
        self._refresh()

    def _refresh(self) -> None:
        selected = self._selected()
        self._open.setEnabled(len(selected) == 1 and selected[0].job is not None)
        self._delete.setEnabled(bool(selected))

    def _choose(self) -> None:
        self.chosen.emit(self._selected()[0])
        self.accept()

    def _ask_to_delete(self) -> None:
        doomed = self._selected()

        def delete() -> None:
            self._controller.delete(doomed)
            self._runs = [run for run in self._runs if run not in doomed]
            self._fill()

        detail = tr("The answers and your corrections of them go. The files are not touched.")
        confirm(self, tr("Delete {runs}?", runs=counted(len(doomed), "run")), detail, tr("Delete"), delete)


def _described(run: SavedRun) -> str:
    when = QLocale.system().toString(QDateTime.fromSecsSinceEpoch(int(run.changed)), QLocale.FormatType.ShortFormat)
    if not (job := run.job):
        return tr("A run that cannot be opened\n{when}", when=when)
    asked = [Path(job.folder).name or job.folder, job.guide.name or KINDS[job.guide.kind][0], job.prompt[:120]]
    return tr(
        "{names}\n{done:,} of {files} · {when}",
        names=" · ".join(filter(None, asked)),
        done=run.done,
        files=counted(run.total, "file"),
        when=when,
    )
