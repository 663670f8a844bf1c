"""The folder side of the window: one question above the table of its answers."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from beholder.export.text import counted, readable_time
from beholder.services.batch.job import BatchJob, sampling_of
from beholder.services.batch.runs import SavedRun
from beholder.ui.batch.outputs import OutputsMenu
from beholder.ui.batch.results import BatchResults
from beholder.ui.batch.runs import RunsDialog
from beholder.ui.controllers.batch import BatchController
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.guides.bar import GuideBar
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import (
    Button,
    ElidedLabel,
    column,
    confirm,
    frame,
    invitation,
    line_edit,
    progress_bar,
    row,
    scrolling,
    set_tooltip,
)
from beholder.ui.widgets.notifications import NotificationBar
from beholder.ui.widgets.setting_box import DETAIL_HINT, DETAIL_NAMES, combo_box

_MIN_RESULTS_HEIGHT = 240


class BatchPage(QWidget):
    """The form of a folder run, its results and its progress."""

    def __init__(
        self,
        run: BatchController,
        models: ModelController,
        preferences: Preferences,
        tasks: TaskManager,
        notice: NotificationBar,
    ) -> None:
        super().__init__()
        self.run = run
        self._models = models
        self._preferences = preferences
        self._folder = ""
        self._fills_form = True  # from the next run that opens
        self._where = ElidedLabel("muted")
        self.prompt = line_edit(tr("Question for every file"), tr("What to ask about each file"))
        self.guides = GuideBar(models, tasks.disk)
        self.go = Button(tr("Start"), self._go, "primary")
        self.detail = combo_box(tr("Detail"), DETAIL_NAMES)  # this view's own: the setting is only where it starts
        self.detail.setCurrentIndex(self.detail.findData(preferences.current.detail))
        set_tooltip(self.detail, DETAIL_HINT)
        self._question = frame(column(row(self.prompt, self.detail), self.guides))
        self._reveal = Button(tr("Change the question"), lambda: self._show_question(True), "chip")
        earlier = Button(tr("Earlier runs"), lambda: run.list_runs(self._show_runs), "chip")
        choosing = row(
            Button(tr("Choose folder…"), self.pick, glyph="folder"), self._where, self._reveal, earlier, self.go
        )
        form = frame(column(choosing, self._question, margins=(12, 10, 12, 10)), "card")
        self.results = BatchResults(run, tasks, preferences)
        self._bar = progress_bar(tr("Files answered"))
        self.status = ElidedLabel("muted")
        self.outputs = OutputsMenu(self, run, tasks.files, notice)
        self._export = Button(tr("Export"))
        self._export.setProperty("dropdown", True)
        self._export.setMenu(self.outputs)
        self._clear = Button(tr("Clear"), lambda: run.list_runs(self._ask_to_clear))
        footer = row(self.status, self._clear, self._export)
        receipts = Button(tr("Read a folder of receipts…"), self._pick_receipts, "primary")
        self._invitation = invitation(
            tr("Ask one question about every file in a folder, and get the answers as a table."), receipts
        )
        self._room = invitation(tr("Type a question or choose the fields, and press Start."))
        layout = column(form, self.results, self._invitation, self._room, spacing=8, margins=(14, 4, 14, 0))
        for at in (1, 2, 3):
            layout.setStretch(at, 1)
        self.results.setMinimumHeight(_MIN_RESULTS_HEIGHT)  # in a short window the page scrolls
        self.setLayout(column(scrolling(layout), column(self._bar, footer, margins=(14, 0, 14, 8)), spacing=8))
        self.prompt.returnPressed.connect(self.go.click)
        run.opened.connect(self._on_opened)
        for signal in (run.changed, run.answered, run.review.changed, models.changed, preferences.changed):
            signal.connect(self._refresh)
        for signal in (self.guides.changed, self.prompt.textChanged, self.detail.currentIndexChanged):
            signal.connect(self._refresh)
        self._show_question(True)

    def pick(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Choose a folder of pictures"), self._folder):
            self.set_folder(Path(folder))

    def _pick_receipts(self) -> None:
        self.guides.toggles["fields"].click()
        self.pick()

    def set_folder(self, folder: Path) -> None:
        """The table shows that folder's latest run, or nothing."""
        self._folder = str(folder.absolute())
        self._fills_form = not self.prompt.text() and self.guides.spec.kind == "free"
        if not self.run.store or self.run.store.job.folder != self._folder:
            self.run.reopen_last(self._folder)
        self._show_question(True)

    def _show_question(self, shown: bool) -> None:
        """It is folded away while answers are checked, which need the room."""
        self._question.setVisible(shown)
        self._reveal.setVisible(not shown)
        (self.prompt if shown else self.results.table).setFocus()
        self._refresh()

    def _show_runs(self, runs: list[SavedRun]) -> None:
        def reopen(saved: SavedRun) -> None:
            self._folder = ""
            self._fills_form = True
            self.run.reopen(saved.path)

        dialog = RunsDialog(self, self.run, runs)
        dialog.chosen.connect(reopen)
        dialog.open()

    def _ask_to_clear(self, runs: list[SavedRun]) -> None:
        if store := self.run.store:
            own = [each for each in runs if each.job and each.job.folder == store.job.folder]
            earlier = (
                tr(", and those of its {other_runs}", other_runs=counted(len(own) - 1, "other run"))
                if len(own) > 1
                else ""
            )
            question = tr("Clear this folder's answers{earlier}?", earlier=earlier)
            detail = tr("Your corrections go with them. The files are not touched.")
            confirm(self, question, detail, tr("Clear"), lambda: self.run.delete(own))

    def _job(self) -> BatchJob:
        active = self._models.active
        return BatchJob(
            self._folder,
            self.prompt.text().strip(),
            self.guides.spec,
            self.detail.currentData(),
            active.id if active else "",
            sampling_of(self._preferences.current.options()),
        )

    def _go(self) -> None:
        self._fills_form = False
        if self.run.running:
            self.run.pause()
        else:
            self.run.start(self._resumable() or self._job())

    def _resumable(self) -> BatchJob | None:
        """The open run, if it is unfinished and the form still describes it. It keeps the sampling it began with."""
        store = self.run.store
        return store.job if store and self.run.waiting and store.job == self._job() else None

    def _on_opened(self) -> None:
        store = self.run.store
        if store and self._fills_form:
            self._folder = self._folder or store.job.folder
            self.prompt.setText(store.job.prompt)
            self.guides.set_spec(store.job.guide)
            self.detail.setCurrentIndex(self.detail.findData(store.job.detail))
        self._fills_form = False
        self._show_question(not store or store.job != self._job())

    def _refresh(self) -> None:
        run = self.run
        asked = [self.guides.spec.name, self.prompt.text().strip()] if self._question.isHidden() else []
        where = Path(self._folder).name or self._folder or tr("Or drop a folder on this window.")
        self._where.setText(" · ".join(filter(None, [where, *asked])))
        set_tooltip(self._where, self._folder)
        self.go.set_text(tr("Pause") if run.running else tr("Resume") if self._resumable() else tr("Start"))
        reason = self._models.unavailable_reason("pictures") or ("" if self._folder else tr("Choose a folder first."))
        self.go.setEnabled(run.running or not reason)
        set_tooltip(self.go, reason)
        total = run.sheet.file_count
        self._bar.setValue(1000 * (total - len(run.waiting)) // max(1, total))
        self._bar.setVisible(bool(run.waiting))
        self.status.setText(self._progress() if total else "")
        self.results.setVisible(total > 0)
        self._invitation.setVisible(not total and not self._folder)
        self._room.setVisible(not total and bool(self._folder))
        self._export.setEnabled(total > len(run.waiting))
        self._clear.setEnabled(total > 0)

    def _progress(self) -> str:
        run = self.run
        total = run.sheet.file_count
        skipped, doubtful = run.sheet.tally()
        left = run.seconds_left
        parts = [
            tr("{number:,} of {files}", number=total - len(run.waiting), files=counted(total, "file")),
            skipped and tr("{skipped:,} skipped", skipped=skipped),
            doubtful and tr("{values} to check", values=counted(doubtful, "value")),
            tr("{readable_time} left", readable_time=readable_time(left))
            if left
            else doubtful and tr("Space goes to the next, and Enter accepts it"),
        ]
        return " · ".join(str(part) for part in parts if part)
