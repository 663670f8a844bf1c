"""The folder side of the window: one question, a table of answers, and export."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFileDialog, QMenu, QTableView, QWidget

from beholder.batch.export import captions, write_captions, write_table
from beholder.batch.store import BatchJob, sampling_of
from beholder.formatting.text import counted, readable_time
from beholder.ui.batch.table import BatchTableModel
from beholder.ui.controllers.batch import BatchController
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.guides.bar import GuideBar
from beholder.ui.widgets.controls import (
    Button,
    ElidedLabel,
    column,
    confirm,
    frame,
    line_edit,
    progress_bar,
    row,
    set_tooltip,
    with_accessible_name,
)
from beholder.ui.widgets.setting_box import DETAIL_NAMES, choice_box


class BatchPage(QWidget):
    """The form and the table of a folder run."""

    def __init__(
        self,
        run: BatchController,
        models: ModelController,
        preferences: Preferences,
        tasks: TaskManager,
        tell: Callable[[str], object],
    ) -> None:
        super().__init__()
        self.run = run
        self._models = models
        self._preferences = preferences
        self._files = tasks.files
        self._tell = tell
        self._folder = ""
        self._where = ElidedLabel("muted")
        self.prompt = line_edit("Question for every file", "What to ask about each file")
        self.guides = GuideBar(models, tasks.disk)
        self.go = Button("Start", self._go, "primary")
        detail = choice_box(preferences, "detail", "Detail", DETAIL_NAMES)
        choosing = row(Button("Choose folder…", self.pick, glyph="folder"), self._where)
        form = frame(column(choosing, row(self.prompt, detail, self.go), self.guides, margins=(14, 14, 14, 12)), "card")
        self.answers = BatchTableModel(run, tasks.previews)
        self.table = with_accessible_name(QTableView(showGrid=False, sortingEnabled=True), "Answers")
        self.table.setIconSize(QSize(44, 44))
        self.table.setTabKeyNavigation(False)
        self.table.setModel(self.answers)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(54)
        header = self.table.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setStretchLastSection(True)
        self._bar = progress_bar("Files answered")
        self.status = ElidedLabel("muted")
        self._export = Button("Export")
        menu = QMenu(self)
        menu.addAction("CSV, for spreadsheets…", lambda: self.export_table("csv"))
        menu.addAction("JSON Lines…", lambda: self.export_table("jsonl"))
        menu.addAction("A caption beside each picture", self.export_captions)
        self._export.setProperty("dropdown", True)
        self._export.setMenu(menu)
        self._clear = Button(
            "Clear", lambda: confirm(self, "Clear these answers?", "The files are not touched.", "Clear", run.discard)
        )
        footer = row(self.status, self._clear, self._export)
        self.setLayout(column(form, self.table, self._bar, footer, spacing=12, margins=(24, 16, 24, 16)))
        self.prompt.returnPressed.connect(self.go.click)
        run.opened.connect(self._on_opened)
        self.answers.modelReset.connect(self._size_columns)
        for signal in (
            run.changed,
            run.answered,
            models.changed,
            preferences.changed,
            self.guides.changed,
            self.prompt.textChanged,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def pick(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder of pictures", self._folder):
            self.set_folder(Path(folder))

    def set_folder(self, folder: Path) -> None:
        self._folder = str(folder.absolute())
        self.prompt.setFocus()
        self._refresh()

    def export_table(self, suffix: str) -> None:
        if store := self.run.store:
            rows = list(self.answers.rows)
            suggested = f"{store.job.folder}.{suffix}"
            dialog = QFileDialog(
                self,
                "Export",
                suggested,
                f"*.{suffix}",
                defaultSuffix=suffix,
                acceptMode=QFileDialog.AcceptMode.AcceptSave,
            )
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.fileSelected.connect(
                lambda file: self._files.run(
                    lambda: write_table(Path(file), store.job, rows), lambda _: self._tell(f"Saved {Path(file).name}.")
                )
            )
            dialog.open()

    def export_captions(self) -> None:
        if not (store := self.run.store):
            return
        texts = captions(store.job, self.answers.rows)

        def write() -> None:
            self._files.run(
                lambda: write_captions(texts),
                lambda _: self._tell(f"Wrote {counted(len(texts), 'caption')}."),
            )

        def ask(existing: list[Path]) -> None:
            if existing:
                confirm(
                    self,
                    f"Replace {counted(len(existing), 'text file')}?",
                    f"{existing[0].name} exists already.",
                    "Replace",
                    write,
                )
            else:
                write()

        self._files.run(lambda: [path for path in texts if path.exists()], ask)

    def _job(self) -> BatchJob:
        active = self._models.active
        return BatchJob(
            self._folder,
            self.prompt.text().strip(),
            self.guides.spec,
            self._preferences.current.detail,
            active.id if active else "",
            sampling_of(self._preferences.current.options()),
        )

    def _go(self) -> None:
        if self.run.running:
            self.run.pause()
        else:
            self.run.start(self._resumable() or self._job())

    def _resumable(self) -> BatchJob | None:
        """The open run, if it is unfinished and the form still describes it. It keeps the sampling it began with."""
        store = self.run.store
        return store.job if store and self.run.waiting and store.job == self._job() else None

    def _on_opened(self) -> None:
        if (store := self.run.store) and not self._folder:
            self._folder = store.job.folder
            self.prompt.setText(store.job.prompt)
            self.guides.set_spec(store.job.guide)

    def _size_columns(self) -> None:
        fields = len(self.answers.fields)
        for index, width in enumerate([200, *[max(120, 380 // max(1, fields))] * fields, 110]):
            self.table.setColumnWidth(index, width)

    def _refresh(self) -> None:
        run = self.run
        total = len(self.answers.rows)
        self._where.setText(Path(self._folder).name or self._folder or "Or drop a folder on this window.")
        set_tooltip(self._where, self._folder)
        self.go.set_text("Pause" if run.running else "Resume" if self._resumable() else "Start")
        reason = self._models.unavailable_reason("pictures") or ("" if self._folder else "Choose a folder first.")
        self.go.setEnabled(run.running or not reason)
        set_tooltip(self.go, reason)
        self._bar.setValue(1000 * (total - len(run.waiting)) // max(1, total))
        self._bar.setVisible(bool(run.waiting))
        skipped = sum(each.status == "skipped" for each in self.answers.rows)
        left = run.seconds_left
        parts = [f"{total - len(run.waiting):,} of {counted(total, 'file')}", skipped and f"{skipped:,} skipped"]
        parts.append(
            f"{readable_time(left)} left" if left else "" if run.running else "Double-click an answer to correct it"
        )
        self.status.setText(
            " · ".join(str(part) for part in parts if part) if total else "Each file's answer will be a row here."
        )
        self._export.setEnabled(total > len(run.waiting))
        self._clear.setEnabled(total > 0)
