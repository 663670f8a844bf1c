"""The Find side of the window: a search box, the grid, and what can be done with a selection."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QGuiApplication, QHideEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

import beholder_engine
from beholder.export.text import counted
from beholder.services.search.hits import Hit
from beholder.ui.controllers.find import FindController, Query
from beholder.ui.controllers.indexing import IndexController
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.find.grid import HitGrid
from beholder.ui.find.placeholder import Placeholder
from beholder.ui.find.status import FoldersButton, IndexStatus
from beholder.ui.find.thumbnails import ThumbnailCache
from beholder.ui.translation import tr
from beholder.ui.viewer.contents import Place, Viewed
from beholder.ui.viewer.viewer import Viewer
from beholder.ui.widgets.controls import Button, column, frame, line_edit, row
from beholder.ui.widgets.desktop import displayable, open_file, require_file, show_in_file_manager
from beholder.ui.widgets.flow import flow
from beholder.ui.widgets.mime import picture_reader
from beholder.ui.widgets.notifications import NotificationBar
from beholder.ui.widgets.panes import Panes
from beholder.ui.widgets.promised_files import virtual_files
from beholder_engine import InputError

MAX_CHOSEN = 20  # files to open or attach at once
_MAX_TYPED = 1000


class FindPage(QWidget):
    """Searches as the user types, or for a picture that is dropped on it."""

    attach_wanted = Signal(list)  # of hits
    question_wanted = Signal(list)

    def __init__(
        self,
        index: IndexController,
        models: ModelController,
        tasks: TaskManager,
        notice: NotificationBar,
        viewer: Viewer,
    ) -> None:
        super().__init__()
        self.index = index
        self.controller = find = FindController(tasks, models, index)
        self._files = tasks.files
        self._notice = notice
        self._shown: Hit | None = None
        self.box = line_edit(tr("Describe a picture"), tr("Describe a picture, or drop one here"))
        self.box.setMaxLength(_MAX_TYPED)
        self.box.setClearButtonEnabled(True)
        self.box.setAcceptDrops(False)
        self._like = Button("", lambda: self._search(Query()), "chip", "close")
        self.folders = FoldersButton(index, tasks.files, notice.tell)
        self.grid = HitGrid(ThumbnailCache(index, tasks.previews))
        self.placeholder = Placeholder(find, index, models, self.folders.pick)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.placeholder)
        self._stack.addWidget(self.grid)
        self.status = IndexStatus(index)
        commands: dict[str, Callable[[], object]] = {
            tr("Open"): lambda: self._hand_over(open_file),
            tr("Show in folder"): lambda: self._hand_over(show_in_file_manager),
            tr("Find similar"): self._find_similar,
            tr("Attach"): lambda: self._with_selection(self.attach_wanted.emit),
            tr("Ask"): lambda: self._with_selection(self.question_wanted.emit),
        }
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        for name, command in commands.items():
            self.grid.addAction(name, command)
        self._commands = frame(flow(*(Button(name, command) for name, command in commands.items())))
        self._footer = QStackedWidget()
        self._footer.addWidget(self.status)
        self._footer.addWidget(self._commands)
        top = row(self.box, self._like, self.folders)
        self.viewer = viewer
        viewer.hide()
        self._panes = Panes(self._stack, viewer, 0.55)
        layout = column(top, self._panes, self._footer, spacing=8, margins=(14, 6, 14, 8))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.box.textChanged.connect(lambda text: self._search(Query(text.strip())))
        self.box.returnPressed.connect(self._enter_grid)
        down = QShortcut(QKeySequence("Down"), self.box, context=Qt.ShortcutContext.WidgetShortcut)
        down.activated.connect(self._enter_grid)
        self.grid.activated.connect(commands[tr("Open")])
        self.grid.selectionModel().selectionChanged.connect(self._refresh)
        find.found.connect(self._on_found)
        index.changed.connect(self._refresh)
        QGuiApplication.instance().applicationStateChanged.connect(self._on_application_state)  # type: ignore[union-attr]
        self._refresh()

    def take(self, data: QMimeData) -> None:
        """A dropped folder is added, and a dropped picture is searched for."""

        def sorted_out(folders: list[Path]) -> None:
            for folder in folders:
                self.index.add_folder(folder)
            if not folders:
                self._search_like(paths[0].absolute, paths[0].name)

        if paths := [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]:
            self._files.run(lambda: [path for path in paths if path.is_dir()], sorted_out)
        elif files := virtual_files(data):
            name, content = files[0]
            self._search_like(lambda: content, name)
        else:
            self._search_like(picture_reader(data), tr("the pasted picture"))

    def showEvent(self, event: QShowEvent) -> None:
        self.controller.set_watched(True)
        self.index.rescan()

    def hideEvent(self, event: QHideEvent) -> None:
        self.controller.set_watched(False)

    def _on_application_state(self, state: Qt.ApplicationState) -> None:
        if state == Qt.ApplicationState.ApplicationActive and self.isVisible():  # back from the file manager, perhaps
            self.index.rescan()

    def _search(self, query: Query) -> None:
        self.controller.search(query)
        self._refresh()

    def _search_like(self, like: Hit | Callable[[], Path | bytes], name: str) -> None:
        self.box.clear()
        self._search(Query(like=like, name=displayable(name)))

    def _find_similar(self) -> None:
        for hit in self.grid.selection[:1]:
            self._search_like(hit, hit.name)

    def _with_selection(self, use: Callable[[list[Hit]], object]) -> None:
        if len(hits := self.grid.selection) > MAX_CHOSEN:
            self._notice.report(
                InputError(
                    tr(
                        "{pictures} are selected. Choose up to {max_chosen}.",
                        pictures=counted(len(hits), "picture"),
                        max_chosen=MAX_CHOSEN,
                    )
                )
            )
        elif hits:
            use(hits)

    def _hand_over(self, to: Callable[[Path], bool]) -> None:
        def give(path: Path) -> None:
            if not to(path):
                self._notice.report(
                    InputError(tr("This computer has no program that opens {name}.", name=displayable(path.name)))
                )

        def missing(error: Exception) -> None:
            self._notice.report(error)
            self.index.rescan()

        def check(hits: list[Hit]) -> None:
            for path in dict.fromkeys(hit.path for hit in hits):
                self._files.run(lambda path=path: require_file(path), give, missing)  # type: ignore[misc]

        self._with_selection(check)

    def _on_found(self, is_new: bool) -> None:
        self.grid.show_hits(self.controller.hits, is_new=is_new)
        self._stack.setCurrentWidget(self.grid if self.controller.hits else self.placeholder)
        self._refresh()

    def _enter_grid(self) -> None:
        if self.grid.isVisible() and self.controller.hits:
            self.grid.setFocus()
            self.grid.setCurrentIndex(self.grid.model().index(0, 0))

    def _refresh(self) -> None:
        query = self.controller.query
        self._like.set_text(
            tr(
                "Like {elidedtext}",
                elidedtext=self.fontMetrics().elidedText(query.name, Qt.TextElideMode.ElideMiddle, 200),
            )
        )
        self._like.setVisible(query.like is not None)
        hit = next(iter(self.grid.selection), None)
        if self.viewer.isHidden() == bool(hit):
            self.viewer.setVisible(bool(hit))
            self._panes.share_out()
        if hit != self._shown:
            self._shown = hit
            if hit:
                self.viewer.show_file(
                    Viewed(hit.file, partial(beholder_engine.read_file, hit.path)), Place(hit.page or 1)
                )
            else:
                self.viewer.show_file(None)
        self._footer.setCurrentWidget(self._commands if self.grid.selectionModel().hasSelection() else self.status)
