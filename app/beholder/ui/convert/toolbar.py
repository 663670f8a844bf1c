"""The bar over a conversion: which file is on show, how far the work is, and the ways to take it away."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QComboBox, QMenu, QWidget

from beholder.export.text import counted
from beholder.ui.controllers.convert import ConvertController
from beholder.ui.controllers.convertibles import Convertible
from beholder.ui.convert.saving import SAVED_AS, Saver
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, ElidedLabel, column, progress_bar, row, with_accessible_name


class ConvertToolbar(QWidget):
    """Follows a `ConvertController`. `chooser` holds its files."""

    def __init__(self, run: ConvertController, saver: Saver, *, copy: Callable[[], object], opener: Button) -> None:
        super().__init__()
        self._run = run
        self._saver = saver
        self.chooser = with_accessible_name(QComboBox(minimumContentsLength=6), tr("File"))
        self.chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.status = ElidedLabel("small")
        self._bar = progress_bar(tr("Converting"))
        self._pause = Button(tr("Stop"), lambda: run.stop() if run.is_running else run.resume())
        self._copy = Button(tr("Copy Markdown"), copy)
        self._save = Button(tr("Save as"), role="primary")
        self.save_menu = QMenu(self)
        self._save.setMenu(self.save_menu)
        self._save.setProperty("dropdown", True)
        buttons = row(opener, self.chooser, self._pause, self._copy, self._save)
        buttons.setStretch(1, 1)
        self._bar.setFixedWidth(160)
        self.setLayout(column(buttons, row(self.status, self._bar), spacing=6))
        run.restarted.connect(self._list_files)
        for signal in (run.changed, self.chooser.currentIndexChanged):
            signal.connect(self._refresh)

    @property
    def file(self) -> Convertible | None:
        at = self.chooser.currentIndex()
        return self._run.files[at] if 0 <= at < len(self._run.files) else None

    def _list_files(self) -> None:
        self.chooser.clear()
        self.chooser.addItems([each.name for each in self._run.files])
        self.save_menu.clear()
        for suffix, name in SAVED_AS.items():
            self.save_menu.addAction(f"{name}…", partial(self.save_shown, suffix))
        if len(self._run.files) > 1:
            self.save_menu.addSeparator()
            for suffix, name in SAVED_AS.items():
                self.save_menu.addAction(tr("All files: {name}…", name=name), partial(self._saver.save_all, suffix))

    def save_shown(self, suffix: str) -> None:
        if self.file and self.file.pages:
            self._saver.save_file(self.file, suffix)

    def _refresh(self) -> None:
        run = self._run
        files = run.files
        has_pages = bool(self.file and self.file.pages)
        done = sum(1 if each.is_done else len(each.pages) / max(1, len(each.numbers)) for each in files)
        self._bar.setValue(round(1000 * done / max(1, len(files))))
        self._bar.setVisible(run.is_running)
        self._pause.set_text(tr("Stop") if run.is_running else tr("Resume"))
        self._pause.setVisible(run.is_running or not all(each.is_done for each in files))
        self._copy.setEnabled(has_pages)
        self._save.setEnabled(any(each.pages for each in files))
        for action in self.save_menu.actions()[: len(SAVED_AS)]:
            action.setEnabled(has_pages)
        self.status.setText(self._status())

    def _status(self) -> str:
        run = self._run
        if not run.is_running:
            pages = counted(sum(len(each.pages) for each in run.files), "page")
            skipped = sum(bool(each.problem) for each in run.files)
            verb = tr("Converted") if all(each.is_done for each in run.files) else tr("Stopped after")
            return f"{verb} {pages}" + tr(", skipped {files}", files=counted(skipped, "file")) * bool(skipped)
        if not (file := run.working_on):
            return tr("Starting…")
        parts = [tr("file {number} of {files}", number=run.files.index(file) + 1, files=len(run.files))] * (
            len(run.files) > 1
        )
        parts += [
            tr("page {min} of {numbers}", min=min(len(file.pages) + 1, len(file.numbers)), numbers=len(file.numbers))
        ] * (len(file.numbers) > 1)
        parts += (
            [tr("formula {number} of {total}", number=run.formulas.done + 1, total=run.formulas.total)]
            if run.formulas
            else []
        )
        return tr("Converting {names}", names=", ".join(parts)).strip() + "…"
