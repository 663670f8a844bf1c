"""Sorting a run's files into folders, or renaming them: the plan is shown before anything is touched."""

from pathlib import Path

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFileDialog, QListView, QWidget

from beholder.export.errors import describe_error
from beholder.export.text import counted
from beholder.services.batch.filing import OWN_NAME, Move, plan
from beholder.services.review.record import Record
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import (
    Button,
    ElidedLabel,
    column,
    frame,
    label,
    line_edit,
    row,
    with_accessible_name,
)

_WAYS = {tr("Copy into folders"): "Copy", tr("Move into folders"): "Move", tr("Rename"): "Rename"}
_LABEL_FIELDS = ("choice", "category", "shop", "issuer", "company")


class FilingDialog(QDialog):
    """Makes a plan from a template, anew at every change, and hands it on once it is agreed to."""

    agreed = Signal(list, bool)  # the moves, and whether they are copies

    def __init__(
        self, parent: QWidget, folder: Path, records: dict[str, Record], fields: list[str], queue: TaskQueue
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Sort or rename the files"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._folder = folder
        self._records = records
        self._fields = fields
        self._queue = queue
        self._job = 0
        self._chosen: Path | None = None
        self.moves: list[Move] = []
        self.way = with_accessible_name(QComboBox(), tr("What to do"))
        self.way.addItems(list(_WAYS))
        self.template = line_edit(tr("New name"))
        self._where = ElidedLabel("muted")
        self._place = frame(row(Button(tr("Into…"), self._pick, glyph="folder"), self._where))
        names = " ".join(f"{{{name}}}" for name in (*fields, OWN_NAME))
        self._lines = QStringListModel(self)
        listing = with_accessible_name(QListView(uniformItemSizes=True), tr("The plan"))
        listing.setModel(self._lines)
        listing.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.summary = label(role="muted", wrap=True)
        self.with_doubtful = QCheckBox(tr("Include files whose name comes from a value that is still to be checked"))
        self.go = Button(tr("Copy"), self._agree, "primary")
        hint = label(tr("You can use {names}. A slash makes a folder.", names=names), "small", wrap=True)
        footer = row(self.summary, Button(tr("Cancel"), self.reject), self.go)
        footer.setStretch(0, 1)
        self.setLayout(
            column(
                row(self.way, self.template),
                hint,
                self._place,
                listing,
                self.with_doubtful,
                footer,
                margins=(18, 16, 18, 14),
            )
        )
        self.resize(760, 500)
        self.way.currentIndexChanged.connect(self._suggest)
        self.template.textChanged.connect(self._make_plan)
        self.with_doubtful.toggled.connect(self._make_plan)
        self.finished.connect(lambda: queue.drop(self._job))
        self._suggest()

    @property
    def _verb(self) -> str:
        return _WAYS[self.way.currentText()]

    def set_destination(self, folder: Path) -> None:
        self._chosen = folder
        self._make_plan()

    def _destination(self) -> Path | None:
        """Copies go beside the folder, where a new run does not take them for more files."""
        beside = self._folder.parent / tr("{name} sorted", name=self._folder.name)
        return None if self._verb == "Rename" else self._chosen or (beside if self._verb == "Copy" else self._folder)

    def _pick(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Put the folders in"), str(self._folder.parent)):
            self.set_destination(Path(folder))

    def _suggest(self) -> None:
        fields = self._fields or [OWN_NAME]
        label_field = next((name for name in _LABEL_FIELDS if name in fields), fields[0])
        named = [name for name in dict.fromkeys(("date", label_field, "total")) if name in fields]
        renamed = " ".join(f"{{{name}}}" for name in (named if len(named) > 1 else [label_field, OWN_NAME]))
        self.template.setText(renamed if self._verb == "Rename" else f"{{{label_field}}}/{{{OWN_NAME}}}")
        self._make_plan()

    def _make_plan(self) -> None:
        template = self.template.text()
        destination = self._destination()
        self._place.setVisible(destination is not None)
        self._where.setText(str(destination))
        self.go.set_text({"Copy": tr("Copy"), "Move": tr("Move"), "Rename": tr("Rename")}[self._verb])
        self.go.setEnabled(False)
        self._queue.drop(self._job)
        self._job = self._queue.run(
            lambda: plan(self._folder, self._records, template, destination),
            lambda moves: self._show(moves, destination or self._folder),
            lambda error: self._show([], self._folder, describe_error(error)),
        )

    def _show(self, moves: list[Move], base: Path, problem: str = "") -> None:
        doubtful = sum(move.is_doubtful for move in moves)
        self.with_doubtful.setVisible(bool(doubtful))
        self.moves = moves = [move for move in moves if self.with_doubtful.isChecked() or not move.is_doubtful]
        self._lines.setStringList(
            [
                f"{_within(move.source, self._folder)}  →  {_within(move.target, base)}"
                + tr("   (with {more_files})", more_files=counted(len(move.companions), "more file"))
                * bool(move.companions)
                + tr("   (check this first)") * move.is_doubtful
                for move in moves
            ]
        )
        stays = doubtful and not self.with_doubtful.isChecked()
        unchecked = tr(" {doubtful:,} left alone until checked.", doubtful=doubtful) if stays else ""
        self.summary.setText(
            problem
            or tr("{files}. Nothing is replaced.{unchecked}", files=counted(len(moves), "file"), unchecked=unchecked)
        )
        self.go.setEnabled(bool(moves))

    def _agree(self) -> None:
        self.agreed.emit(self.moves, self._verb == "Copy")
        self.accept()


def _within(path: Path, folder: Path) -> str:
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
