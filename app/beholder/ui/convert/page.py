"""The Convert page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtGui import QGuiApplication, QHideEvent
from PySide6.QtWidgets import QFileDialog, QMenu, QSpinBox, QStackedWidget

from beholder.export.converted.cells import Rows
from beholder.export.converted.files import markdown_of
from beholder.export.text import counted
from beholder.services.conversions import Corrections
from beholder.ui.controllers.convert import ConvertController
from beholder.ui.controllers.convertibles import Convertible, from_paths
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.convert.result import ResultView
from beholder.ui.convert.saving import Saver
from beholder.ui.convert.toolbar import ConvertToolbar
from beholder.ui.models.card import ModelCard
from beholder.ui.translation import tr
from beholder.ui.viewer.contents import Place, Viewed
from beholder.ui.viewer.viewer import Viewer
from beholder.ui.widgets.controls import Button, clear, column, confirm, frame, invitation, with_accessible_name
from beholder.ui.widgets.notifications import NotificationBar
from beholder.ui.widgets.panes import Panes
from beholder_engine import Block, Box

_INTRODUCTION = tr(
    "Turn pictures and PDFs into text that you can edit, with their headings, tables, figures and formulas."
)


class ConvertPage(QStackedWidget):
    """An invitation, or a file's pages beside what the one in view was converted to."""

    def __init__(
        self,
        run: ConvertController,
        models: ModelController,
        tasks: TaskManager,
        notice: NotificationBar,
        viewer: Viewer,
    ) -> None:
        super().__init__()
        self.run = run
        self.viewer = viewer
        self._models = models
        self._tasks = tasks
        self._tell = notice.tell
        self._saver = Saver(self, run, tasks, notice)
        self._shown: tuple[Convertible | None, int] = (None, 0)
        opener = Button(tr("Open"))
        opener.setProperty("dropdown", True)
        opener.setMenu(menu := QMenu(self))
        menu.addAction(tr("Files…"), self.pick_files)
        menu.addAction(tr("Folder…"), self.pick_folder)
        self.toolbar = ConvertToolbar(run, self._saver, copy=self._copy, opener=opener)
        self.section = with_accessible_name(QSpinBox(prefix=tr("Part "), minimum=1), tr("Part"))
        self.section.setKeyboardTracking(False)
        self.section.valueChanged.connect(self._turn_to)
        viewer.bar.addWidget(self.section)
        viewer.changed.connect(self._show_sections)
        self.result = ResultView(save_table=self._save_table, tell=notice.tell)
        self._offer = column()
        choices = (
            Button(tr("Choose files…"), self.pick_files, "primary"),
            Button(tr("Choose a folder…"), self.pick_folder),
        )
        self.addWidget(invitation(_INTRODUCTION, *choices))
        layout = column(self.toolbar, self._offer, Panes(viewer, self.result, 0.47), spacing=4, margins=(12, 2, 12, 10))
        layout.setStretch(2, 1)
        self.addWidget(frame(layout))
        run.restarted.connect(lambda: self.setCurrentIndex(1))
        run.page_done.connect(lambda file, number: self._show_result() if (file, number) == self._shown else None)
        for signal in (run.changed, self.toolbar.chooser.currentIndexChanged):
            signal.connect(self._refresh)
        viewer.page_changed.connect(self._turn_to)
        self.toolbar.save_menu.aboutToShow.connect(self.result.flush)
        self.result.corrected.connect(self._correct)
        self.result.entered.connect(self._highlight)
        self.result.margins_wanted.connect(self._put_back)
        self.result.undo_wanted.connect(self._ask_to_discard)

    def export(self) -> None:
        self.result.flush()
        self.toolbar.save_shown(".docx")

    def hideEvent(self, event: QHideEvent) -> None:
        self.result.flush()

    def open_paths(self, paths: Sequence[Path]) -> None:
        self._tasks.files.run(lambda: from_paths(paths), self.run.start)

    def pick_files(self) -> None:
        if files := QFileDialog.getOpenFileNames(self, tr("Convert files"), str(Path.home()))[0]:
            self.open_paths(list(map(Path, files)))

    def pick_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Convert a folder"), str(Path.home())):
            self.open_paths([Path(folder)])

    def _refresh(self) -> None:
        self._refresh_offer()
        if not (file := self.toolbar.file):
            return
        if file is not self._shown[0] or (file.numbers and not self._shown[1]):
            self.result.flush()
            self._shown = (file, next(iter(file.numbers), 0))
            self.viewer.show_file(Viewed(file, lambda: [file.open()]) if file.numbers else None)
            self._show_result()
        elif self._shown[1] not in file.pages:
            self._show_result()

    def _show_sections(self) -> None:
        """Slides, sheets and chapters have no pages to scroll through."""
        count = len(file.numbers) if (file := self._shown[0]) and self.viewer.contents.text is not None else 1
        self.section.setVisible(count > 1)
        self.section.setMaximum(max(1, count))

    def _turn_to(self, number: int) -> None:
        if (file := self._shown[0]) and number != self._shown[1] and number in file.numbers:
            self.result.flush()
            self._shown = (file, number)
            self._show_result()

    def _highlight(self, box: Box) -> None:
        if (file := self._shown[0]) and (pictures := self.viewer.contents.pictures):
            self.viewer.show_file(
                Viewed(file, list), Place(self._shown[1], [pictures[0].in_original(box)], zooms=False)
            )

    def _refresh_offer(self) -> None:
        helper = self.run.wanted_helper
        if not helper:
            clear(self._offer)
        elif not self._offer.count():
            self._offer.addWidget(ModelCard(self._models, helper, prominent=True))

    def _show_result(self) -> None:
        file, number = self._shown
        if file and number in file.pages:
            self.result.show_page(file.page(number), is_corrected=bool(file.corrections))
        elif file and file.problem:
            self.result.show_message(file.problem, "problem")
        else:
            self.result.show_message(
                tr("Converting…") if self.run.is_running else tr("This page has not been converted.")
            )

    def _correct(self, at: int, block: Block) -> None:
        file, number = self._shown
        if file:
            self.run.correct(file, file.corrections.with_block(file.pages[number], at, block))

    def _put_back(self) -> None:
        self.result.flush()
        file, number = self._shown
        if file:
            self.run.correct(file, replace(file.corrections, with_margins=[*file.corrections.with_margins, number]))
            self._show_result()

    def _ask_to_discard(self) -> None:
        def discard() -> None:
            if file := self._shown[0]:
                self.run.correct(file, Corrections())
                self._show_result()

        confirm(
            self,
            tr("Discard your corrections of this file?"),
            tr("It is then as it was converted."),
            tr("Discard"),
            discard,
        )

    def _copy(self) -> None:
        def copy(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self._tell(tr("Copied {pages} as Markdown.", pages=counted(len(pages), "page")))

        self.result.flush()
        pages = self.toolbar.file.converted() if self.toolbar.file else []
        self._tasks.files.run(lambda: markdown_of(pages), copy)

    def _save_table(self, rows: Rows) -> None:
        if file := self.toolbar.file:
            self._saver.save_table(file, rows)
