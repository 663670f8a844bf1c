"""The folder side of the window: one question, a table of answers, and export."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFileDialog, QMenu, QTableView, QWidget

from beholder.batch.export import captions, write_captions, write_table
from beholder.batch.sheet import Task
from beholder.ui.batch.run import BatchRun
from beholder.ui.batch.table import Answers
from beholder.ui.controls import (
    Button,
    ElidedLabel,
    column,
    confirm,
    explain,
    frame,
    line_edit,
    named,
    progress_bar,
    row,
)
from beholder.ui.guides.bar import GuideBar
from beholder.ui.lanes import Lanes
from beholder.ui.models.keeper import ModelKeeper
from beholder.ui.settings.panel import DETAIL_NAMES, choice_box
from beholder.ui.settings.preferences import Preferences
from beholder.wording import counted, readable_time


class BatchPage(QWidget):
    def __init__(
        self, run: BatchRun, keeper: ModelKeeper, preferences: Preferences, lanes: Lanes, tell: Callable[[str], object]
    ) -> None:
        super().__init__()
        self.run, self._keeper, self._preferences, self._files, self._tell = run, keeper, preferences, lanes.files, tell
        self._folder, self._where = "", ElidedLabel("muted")
        self.prompt = line_edit("Question for every file", "What to ask about each file")
        self.guides = GuideBar(keeper, lanes.disk)
        self.go = Button("Start", self._go, "primary")
        detail = choice_box(preferences, "detail", "Detail", DETAIL_NAMES)
        choosing = row(Button("Choose folder…", self.pick, glyph="folder"), self._where)
        form = frame(column(choosing, row(self.prompt, detail, self.go), self.guides, margins=(14, 14, 14, 12)), "card")
        self.answers = Answers(run, lanes.previews)
        self.table = named(QTableView(showGrid=False, sortingEnabled=True), "Answers")
        self.table.setIconSize(QSize(44, 44))
        self.table.setTabKeyNavigation(False)
        self.table.setModel(self.answers)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(54)
        header = self.table.horizontalHeader()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setStretchLastSection(True)
        self._bar, self.status = progress_bar("Files answered"), ElidedLabel("muted")
        self._export, menu = Button("Export"), QMenu(self)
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
            keeper.changed,
            preferences.changed,
            self.guides.changed,
            self.prompt.textChanged,
        ):
            signal.connect(self._show)
        self._show()

    def pick(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder of pictures", self._folder):
            self.set_folder(Path(folder))

    def set_folder(self, folder: Path) -> None:
        self._folder = str(folder.absolute())
        self.prompt.setFocus()
        self._show()

    def export_table(self, suffix: str) -> None:
        if sheet := self.run.sheet:
            rows, suggested = list(self.answers.rows), f"{sheet.task.folder}.{suffix}"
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
                    lambda: write_table(Path(file), sheet.task, rows), lambda _: self._tell(f"Saved {Path(file).name}.")
                )
            )
            dialog.open()

    def export_captions(self) -> None:
        if not (sheet := self.run.sheet):
            return
        texts = captions(sheet.task, self.answers.rows)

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

    def _task(self) -> Task:
        active = self._keeper.active
        return Task(
            self._folder,
            self.prompt.text().strip(),
            self.guides.spec,
            self._preferences.now.detail,
            active.id if active else "",
        )

    def _go(self) -> None:
        self.run.pause() if self.run.running else self.run.start(self._task())

    def _on_opened(self) -> None:
        if (sheet := self.run.sheet) and not self._folder:
            self._folder = sheet.task.folder
            self.prompt.setText(sheet.task.prompt)
            self.guides.set_spec(sheet.task.guide)

    def _size_columns(self) -> None:
        fields = len(self.answers.fields)
        for index, width in enumerate([200, *[max(120, 380 // max(1, fields))] * fields, 110]):
            self.table.setColumnWidth(index, width)

    def _show(self) -> None:
        run, total = self.run, len(self.answers.rows)
        self._where.setText(Path(self._folder).name or self._folder or "Or drop a folder on this window.")
        explain(self._where, self._folder)
        resumable = run.waiting and run.sheet and run.sheet.task == self._task()
        self.go.set_text("Pause" if run.running else "Resume" if resumable else "Start")
        reason = self._keeper.why_not("pictures") or ("" if self._folder else "Choose a folder first.")
        self.go.setEnabled(run.running or not reason)
        explain(self.go, reason)
        self._bar.setValue(1000 * (total - len(run.waiting)) // max(1, total))
        self._bar.setVisible(bool(run.waiting))
        skipped, left = sum(each.status == "skipped" for each in self.answers.rows), run.seconds_left
        parts = [f"{total - len(run.waiting):,} of {counted(total, 'file')}", skipped and f"{skipped:,} skipped"]
        parts.append(
            f"{readable_time(left)} left" if left else "" if run.running else "Double-click an answer to correct it"
        )
        self.status.setText(
            " · ".join(str(part) for part in parts if part) if total else "Each file's answer will be a row here."
        )
        self._export.setEnabled(total > len(run.waiting))
        self._clear.setEnabled(total > 0)
