"""What can be made of a run's answers: tables, captions, and files sorted or renamed."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from beholder.export.tables import is_table
from beholder.export.text import counted
from beholder.services.batch import filing
from beholder.services.batch.export import captions, columns, write_captions, write_table
from beholder.ui.batch.filing import FilingDialog
from beholder.ui.batch.sidecars import offer_sidecars
from beholder.ui.controllers.batch import BatchController
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import confirm
from beholder.ui.widgets.notifications import NotificationBar
from beholder_engine import InputError


class OutputsMenu(QMenu):
    """The Export menu. Each action works on the answers as they stand, with their corrections."""

    def __init__(self, page: QWidget, run: BatchController, files: TaskQueue, notice: NotificationBar) -> None:
        super().__init__(page)
        self._page = page
        self._run = run
        self._files = files
        self._notice = notice
        self.addAction(tr("Excel workbook…"), lambda: self.export_table("xlsx"))
        self.addAction("CSV…", lambda: self.export_table("csv"))
        self.addAction("JSON Lines…", lambda: self.export_table("jsonl"))
        self.addAction(tr("A caption beside each picture"), self.export_captions)
        self.addAction(tr("XMP sidecars, for photo managers…"), lambda: offer_sidecars(page, run, files, notice.tell))
        self.addSeparator()
        self.addAction(tr("Sort or rename the files…"), self.offer_filing)
        self.addAction(tr("Undo the last sorting or renaming"), self.undo_filing)

    def export_table(self, suffix: str) -> None:
        if not (store := self._run.store):
            return

        def write(file: str) -> None:
            sheet = self._run.sheet.copy()
            self._files.run(
                lambda: write_table(Path(file), sheet, evidence=True),
                lambda _: self._notice.tell_saved(Path(file)),
            )

        saving = QFileDialog.AcceptMode.AcceptSave
        suggested = f"{store.job.folder}.{suffix}"
        dialog = QFileDialog(
            self._page, tr("Export"), suggested, f"*.{suffix}", defaultSuffix=suffix, acceptMode=saving
        )
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(write)
        dialog.open()

    def export_captions(self) -> None:
        if not (store := self._run.store):
            return
        texts = captions(store.job, self._run.sheet)

        def write() -> None:
            self._files.run(
                lambda: write_captions(texts),
                lambda _: self._notice.tell(tr("Wrote {captions}.", captions=counted(len(texts), "caption"))),
            )

        def ask(existing: list[Path]) -> None:
            if existing:
                question = tr("Replace {text_files}?", text_files=counted(len(existing), "text file"))
                confirm(self._page, question, tr("{name} exists already.", name=existing[0].name), tr("Replace"), write)
            else:
                write()

        self._files.run(lambda: [path for path in texts if path.exists()], ask)

    def offer_filing(self) -> None:
        if not (store := self._run.store):
            return
        sheet = self._run.sheet
        records = {row.file: sheet.record(row.name) for row in sheet.done if row.bill <= 1}
        fields = [name for name in columns(sheet) if not any(is_table(r.values.get(name)) for r in records.values())]

        def carry_out(moves: list[filing.Move], copy: bool) -> None:
            verb = tr("Copied") if copy else tr("Moved")
            self._file(lambda: filing.carry_out(store, moves, copy=copy), verb, (tr("Undo"), self.undo_filing))

        dialog = FilingDialog(self._page, Path(store.job.folder), records, fields, self._files)
        dialog.agreed.connect(carry_out)
        dialog.open()

    def undo_filing(self) -> None:
        if store := self._run.store:
            self._file(lambda: filing.undo(store), tr("Took back"), None)

    def _file(
        self, work: Callable[[], filing.Outcome], verb: str, action: tuple[str, Callable[[], object]] | None
    ) -> None:
        store = self._run.store

        def done(outcome: filing.Outcome) -> None:
            said = f"{verb} {counted(outcome.count, 'file')}."
            if outcome.problems:
                self._notice.report(
                    InputError(
                        tr(
                            "{said} {problems:,} not: {value}",
                            said=said,
                            problems=len(outcome.problems),
                            value=outcome.problems[0],
                        )
                    )
                )
            else:
                self._notice.tell(said if outcome.count else tr("There is nothing to take back."), action)
            if store and store is self._run.store:
                self._run.reopen(store.path)

        self._run.pause()
        self._files.run(work, done)
