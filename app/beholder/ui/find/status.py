"""What the Find page says about the index: its folders, and how far indexing has got."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMenu, QPlainTextEdit, QWidget

from beholder.export.text import counted, describe_indexing
from beholder.ui.controllers.indexing import IndexController
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import (
    Button,
    ElidedLabel,
    column,
    confirm,
    progress_bar,
    row,
    set_tooltip,
    with_accessible_name,
)
from beholder.ui.widgets.desktop import displayable

_MAX_LISTED = 1000


class FoldersButton(Button):
    """A menu that adds and removes folders, and lists the files that were skipped."""

    def __init__(self, index: IndexController, files: TaskQueue, tell: Callable[[str], object]) -> None:
        super().__init__(tr("Folders"))
        self._index = index
        self._files = files
        self._tell = tell
        self._menu = QMenu(self)
        self.setProperty("dropdown", True)
        self.setMenu(self._menu)
        self._menu.aboutToShow.connect(self._fill_menu)

    def pick(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Choose a folder to search"), str(Path.home())):
            self._index.add_folder(Path(folder))

    def _fill_menu(self) -> None:
        self._menu.clear()
        self._menu.addAction(tr("Add a Folder…"), self.pick)
        self._menu.addSeparator()
        for folder in self._index.folders:
            self._menu.addAction(
                tr("Remove {folder}…", folder=displayable(folder)).replace("&", "&&"), partial(self._remove, folder)
            )
        self._menu.addSeparator()
        if self._index.census.skipped:
            self._menu.addAction(tr("Show Skipped Files"), self._show_skipped)
        if self._index.problem:
            detail = tr("Your pictures are not touched. They are looked at afresh.")
            again = partial(confirm, self, tr("Delete the index?"), detail, tr("Delete"), self._index.start_again)
            self._menu.addAction(tr("Start Again…"), again)

    def _remove(self, folder: Path) -> None:
        name = displayable(folder.name or folder)
        confirm(
            self,
            tr("Stop searching {name}?", name=name),
            tr("Its thumbnails, words and all else that Find has kept are erased. Your files are not touched."),
            tr("Remove"),
            lambda: self._index.remove_folder(
                folder, lambda: self._tell(tr("Erased what Find had kept of {name}.", name=name))
            ),
        )

    def _show_skipped(self) -> None:
        def show(problems: list[tuple[Path, str]]) -> None:
            text = with_accessible_name(QPlainTextEdit(readOnly=True), tr("Skipped files"))
            text.setPlainText(displayable("\n\n".join(f"{path}\n{why}" for path, why in problems[:_MAX_LISTED])))
            dialog = QDialog(self)
            dialog.setWindowTitle(tr("Skipped files"))
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.setLayout(column(text, row(None, Button(tr("Close"), dialog.close)), margins=(16, 16, 16, 16)))
            dialog.resize(640, 420)
            dialog.open()

        if store := self._index.store:
            self._files.run(store.problems, show)


class IndexStatus(QWidget):
    """One line, with a progress bar and Pause while there is work to do."""

    def __init__(self, index: IndexController) -> None:
        super().__init__()
        self._index = index
        self.line = ElidedLabel("muted")
        self._bar = progress_bar(tr("Files indexed"))
        self._bar.setFixedWidth(120)
        self._pause = Button(tr("Pause"), lambda: index.set_paused(not (index.paused or index.problem)))
        self.setLayout(row(self.line, self._bar, self._pause, spacing=12))
        self.setMinimumHeight(self._pause.sizeHint().height())
        index.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        index = self._index
        census = index.census
        progress = index.progress
        parts = [
            tr("Paused") if index.paused else "",
            tr("Listing files…") if index.scanning and not census.indexed else counted(census.indexed, "file"),
            census.skipped and tr("{skipped:,} skipped", skipped=census.skipped),
            census.in_cloud and tr("{in_cloud:,} only in the cloud", in_cloud=census.in_cloud),
            census.away and tr("{away:,} not connected", away=census.away),
        ]
        summary = " · ".join(str(part) for part in parts if part) if index.folders else ""
        if progress:
            summary = describe_indexing(progress.stage, progress.done, progress.total)
        self.line.setText(tr("Erasing…") if index.erasing else index.problem or summary)
        set_tooltip(self.line, index.problem)
        self._bar.setValue(1000 * progress.done // progress.total if progress else 0)
        self._bar.setVisible(progress is not None)
        stopped = bool(index.store and (index.paused or index.problem))
        self._pause.set_text(tr("Resume") if stopped else tr("Pause"))
        self._pause.setVisible(stopped or progress is not None)
