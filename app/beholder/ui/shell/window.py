"""The main window: puts the parts together, and takes what is dropped on it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QMimeData, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QApplication, QLabel, QMainWindow, QStackedWidget, QWidget

from beholder.core.guides import GuideSpec
from beholder.core.settings import Settings
from beholder.export.models import describe_better
from beholder.export.text import readable_size
from beholder.services.history.records import Attachment, Summary
from beholder.ui.batch.page import BatchPage
from beholder.ui.chat.attachment_sources import holds_pictures
from beholder.ui.chat.page import ChatPage
from beholder.ui.chat.sidebar import Sidebar
from beholder.ui.controllers.api_server import ApiServerController
from beholder.ui.controllers.batch import BatchController
from beholder.ui.controllers.chat import ChatController
from beholder.ui.controllers.convertibles import from_attachments
from beholder.ui.controllers.generation import GenerationController
from beholder.ui.controllers.history import HistoryService
from beholder.ui.controllers.models import NO_MODEL, ModelController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.models.page import ModelsPage, offer_install
from beholder.ui.models.picker import ModelPicker
from beholder.ui.settings.panel import SettingsPanel
from beholder.ui.shell import hotkey
from beholder.ui.shell.anywhere import Anywhere
from beholder.ui.shell.find_host import FindHost
from beholder.ui.shell.menus import build_menus
from beholder.ui.shell.responsiveness import lower_thread_priority, preload_for_chat, preload_for_installs
from beholder.ui.translation import tr
from beholder.ui.viewer.viewer import Viewer
from beholder.ui.widgets.controls import (
    Button,
    ElidedLabel,
    IconButton,
    column,
    frame,
    keep_on_screen,
    row,
    set_tooltip,
)
from beholder.ui.widgets.notifications import NotificationBar
from beholder.ui.widgets.promised_files import FilePromises
from beholder.ui.widgets.tab_order import follow_layout
from beholder.ui.widgets.theme import apply_theme
from beholder_engine import InputError, ModelInfo, data_folder

if TYPE_CHECKING:
    from beholder.ui.convert.page import ConvertPage
    from beholder.ui.shell.help import HelpWindow

_MIN_WIDTH_FOR_SIDEBAR = 960


class MainWindow(QMainWindow):
    """Creates the controllers and the pages, and connects them."""

    def __init__(self, settings: Settings, *, save_settings: bool = True, model: str | None = None) -> None:
        apply_theme(settings.appearance)
        super().__init__()
        self.setWindowTitle("Beholder")
        self.setAcceptDrops(True)
        self.notice = NotificationBar(self)
        self._promises = FilePromises(self)
        self._promises.arrived.connect(self._take_pictures)
        self._promises.failed.connect(self.notice.report)
        self.tasks = tasks = TaskManager(self.notice.report)
        self.preferences = preferences = Preferences(settings, tasks.disk, saved=save_settings)
        self.models = models = ModelController(tasks, preferences, model)
        self.api = ApiServerController(tasks, models, preferences)
        self.history = history = HistoryService(data_folder(), tasks.disk)
        self.chat = ChatController(
            history, GenerationController(tasks, models, history, preferences), models, preferences, tasks.disk
        )
        self.page = ChatPage(
            self.chat,
            history=history,
            models=models,
            preferences=preferences,
            tasks=tasks,
            manage=self.show_settings,
            tell=self.notice.tell,
        )
        self._folder_button = folder = Button(tr("Ask about a folder"), self.show_batch, "quiet", "folder")
        self._find_button = find = Button(tr("Find"), self.show_find, "quiet", "search")
        self._convert_button = Button(tr("Convert to text"), self.show_convert, "quiet", "document")
        panel = Button(tr("Models and settings"), self.show_settings, "quiet", "settings")
        self.sidebar = Sidebar(
            history, self.chat, tasks.thumbnails, self.new_conversation, [find, folder, self._convert_button, panel]
        )
        self.batch: BatchPage | None = None  # the other pages are built when first wanted
        self.settings: SettingsPanel | None = None
        self.finder = FindHost(self, tasks=tasks, models=models, notice=self.notice)
        self.convert: ConvertPage | None = None
        self.help: HelpWindow | None = None
        self._closed = self._is_narrow = False
        self.anywhere = Anywhere(
            self,
            preferences,
            capture=self.capture_and_ask,
            open_window=lambda: self.open_files([]),
            report=self.notice.report,
        )
        self._lay_out()
        self.commands = build_menus(self.menuBar(), self._command_handlers())
        self._connect()
        self.resize(1240, 800)
        keep_on_screen(self)
        self.restoreGeometry(QByteArray.fromBase64(settings.geometry.encode()))
        self.show_chat()
        tasks.engine.run(lower_thread_priority)
        history.start()
        self.chat.resume()
        models.refresh()
        tasks.files.run(preload_for_chat)

    def open_files(self, files: list[str]) -> None:
        """Files from outside, by "Open with" or another launch, start a conversation of their own."""
        if files:
            if self.chat.conversation.entries or self.chat.draft.is_empty:
                self.new_conversation()
            self.page.importer.add_files(files)
        self.show()
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()

    def capture_and_ask(self) -> None:
        self.page.sources.capture(before=self.new_conversation)

    def new_conversation(self) -> None:
        self.chat.new()
        self.show_chat()

    def show_chat(self) -> None:
        self._show_page(self.page)
        self.page.composer.edit.setFocus()

    def show_batch(self, folder: Path | None = None) -> None:
        if not self.batch:
            run = BatchController(self.tasks, self.models)
            run.failed.connect(self.notice.report)
            self.batch = BatchPage(run, self.models, self.preferences, self.tasks, self.notice)
            run.reopen_last()
        self._show_page(self.batch)
        if folder:
            self.batch.set_folder(folder)

    def show_find(self) -> None:
        page = self.finder.build_page(self.preferences)
        self._show_page(page)
        page.box.setFocus()

    def show_convert(self) -> "ConvertPage":
        if not self.convert:
            from beholder.ui.controllers.convert import ConvertController  # not at launch
            from beholder.ui.convert.page import ConvertPage

            run = ConvertController(self.tasks, self.models)
            self.convert = ConvertPage(run, self.models, self.tasks, self.notice, Viewer(self.tasks, self.preferences))
        self._show_page(self.convert)
        return self.convert

    def convert_attachments(self, attached: Sequence[Attachment]) -> None:
        self.show_convert().run.start(from_attachments(attached, self.history.attachments))

    def show_settings(self) -> None:
        self.settings = self.settings or SettingsPanel(
            self, self.preferences, ModelsPage(self.models, self.tasks.network), hotkey.NAME
        )
        self.settings.show()
        self.tasks.installs.run(preload_for_installs)
        self.settings.activateWindow()

    def paste(self) -> None:
        data = QGuiApplication.clipboard().mimeData()
        if data and holds_pictures(data):
            self._take_pictures(data)
        else:
            getattr(QApplication.focusWidget(), "paste", self.page.composer.edit.paste)()

    def export(self) -> None:
        """The view that is showing, in the format that keeps the most of it."""
        shown = self._pages.currentWidget()
        if self.batch and shown is self.batch and self.batch.run.sheet.done:
            self.batch.outputs.export_table("xlsx")
        elif self.convert and shown is self.convert and self.convert.toolbar.file:
            self.convert.export()
        elif shown is self.page and self.chat.conversation.entries:
            self.page.export("html", self.notice.tell_saved)
        else:
            self.notice.tell(tr("There is nothing here to export."))

    def search_file(self) -> None:
        """With no file on show, the page's own search is meant."""
        shown = self._pages.currentWidget()
        if viewer := next((each for each in self.findChildren(Viewer) if each.isVisible()), None):
            viewer.search.open_bar()
        elif shown is self.finder.page:
            self.show_find()
        else:
            self._search_conversations()

    def toggle_sidebar(self) -> None:
        """In a narrow window it takes the place of the page."""
        self.sidebar.setVisible(self.sidebar.isHidden())
        self._pages.setVisible(not self._is_narrow or self.sidebar.isHidden())

    def copy_diagnostics(self) -> None:
        from beholder.export.diagnostics import diagnostics

        def copy(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self.notice.tell(tr("Diagnostics are on the clipboard."))

        self.tasks.disk.run(
            lambda: diagnostics(self.preferences.current, self.models.active.id if self.models.active else "none"), copy
        )

    def focusNextPrevChild(self, forward: bool) -> bool:
        follow_layout(self._content)
        return super().focusNextPrevChild(forward)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if (is_narrow := self.width() < _MIN_WIDTH_FOR_SIDEBAR) != self._is_narrow:
            self._is_narrow = is_narrow
            self.sidebar.setVisible(not is_narrow)
            self._pages.show()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if holds_pictures(event.mimeData()) or event.mimeData().hasUrls() or self._promises.are_offered():
            event.setDropAction(Qt.DropAction.CopyAction)  # never a move, which would delete the original
            event.accept()
            self._veil.setGeometry(self.rect().adjusted(12, 12 + self.menuBar().height(), -12, -12))
            self._veil.raise_()
            self._veil.show()

    def dragLeaveEvent(self, event: QEvent) -> None:
        self._veil.hide()

    def dropEvent(self, event: QDropEvent) -> None:
        self._veil.hide()
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths and self.convert and self._pages.currentWidget() is self.convert:
            self.convert.open_paths(paths)
        elif holds_pictures(event.mimeData()):
            self._take_pictures(event.mimeData())
        elif not self._promises.receive():
            self.notice.report(
                InputError(tr("That is a link, and Beholder fetches nothing. Copy or save the picture itself."))
            )

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closed:
            self._closed = True
            self.hide()
            for window in filter(None, (self.settings, self.help)):
                window.close()
            self.preferences.change(geometry=bytes(self.saveGeometry().toBase64().data()).decode())
            self.chat.save()
            self.chat.generation.save()
            self.anywhere.close()
            self.api.close()  # first, so that no request reaches a worker that has stopped
            self.tasks.close()
            self.finder.close()
            self.history.close(self.models.forget_now)
        super().closeEvent(event)

    def _search_conversations(self) -> None:
        if self.sidebar.isHidden():
            self.toggle_sidebar()
        self.sidebar.search.setFocus()

    def _show_page(self, page: QWidget) -> None:
        if self._pages.indexOf(page) < 0:
            self._pages.addWidget(page)
        self._pages.setCurrentWidget(page)
        if self._pages.isHidden():
            self.toggle_sidebar()

    def _pick_pictures(self) -> None:
        self.show_chat()
        self.page.sources.pick()

    def _take_pictures(self, data: QMimeData) -> None:
        if (page := self.finder.page) and self._pages.currentWidget() is page:
            page.take(data)
        else:
            self.show_chat()
            self.page.sources.add_data(data)

    def _attach_hits(self, files: list[str], to_ask: bool) -> None:
        """A question about them gets a conversation of its own, with a guide ready."""
        if to_ask:
            self.chat.new()
            if self.chat.draft.guide.kind == "free" and not self.models.unavailable_reason("guided"):
                self.chat.change_draft(guide=GuideSpec("yes_no"))
        self.show_chat()
        self.page.importer.add_files(files)

    def _command_handlers(self) -> dict[str, Callable[[], object]]:
        chat = self.chat
        return {
            "new": self.new_conversation,
            "add_pictures": self._pick_pictures,
            "capture": self.page.sources.capture,
            "folder": self.show_batch,
            "find": self.show_find,
            "convert_files": lambda: self.show_convert().pick_files(),
            "convert_folder": lambda: self.show_convert().pick_folder(),
            "export": self.export,
            "export_markdown": lambda: self.page.export("md", self.notice.tell_saved),
            "sidebar": self.toggle_sidebar,
            "pane": self.page.toggle_pane,
            "search_file": self.search_file,
            "settings": self.show_settings,
            "quit": self.close,
            "paste": self.paste,
            "search": self._search_conversations,
            "message_box": self.show_chat,
            "stop": lambda: chat.generation.stop() if chat.generation.reply else chat.cancel_edit(),
            "regenerate": chat.regenerate,
            "system_prompt": self.page.edit_system_prompt,
            "rename": self.sidebar.rename,
            "delete": self.sidebar.delete,
            "guide": self._show_help,
            "diagnostics": self.copy_diagnostics,
            "about": self._show_about,
        }

    def _show_help(self) -> None:
        from beholder.ui.shell.help import HelpWindow  # not at launch

        self.help = self.help or HelpWindow(self, self.tasks.disk)
        self.help.show()
        self.help.activateWindow()

    def _show_about(self) -> None:
        from beholder.ui.shell.about import About  # not at launch: it brings in importlib.metadata

        About(self, self.tasks.disk).open()

    def _lay_out(self) -> None:
        self._title = ElidedLabel("heading")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.page)
        self.picker = ModelPicker(self.models, self.show_settings)
        sidebar = IconButton("sidebar", tr("Show or hide the sidebar"), self.toggle_sidebar)
        self._fold = frame(row(self.page.fold))
        header = frame(row(sidebar, self._title, self._fold, self.picker, margins=(10, 3, 10, 3)), "header")
        main = column(header, self._pages, None, spacing=0)
        main.setStretch(1, 10_000)
        self._content = frame(row(self.sidebar, main, spacing=0))
        self.setCentralWidget(self._content)
        self._veil = QLabel(tr("Drop pictures or a folder"), self, alignment=Qt.AlignmentFlag.AlignCenter)
        self._veil.setObjectName("dropping")
        self._veil.hide()
        self.setMinimumSize(480, 320)

    def _connect(self) -> None:
        self.chat.refused.connect(self.notice.report)
        self.page.convert_wanted.connect(self.convert_attachments)
        self.chat.sent.connect(self.notice.dismiss)
        self.page.importer.refused.connect(self.notice.report)
        self.page.importer.folder_given.connect(self.show_batch)
        self.page.welcome.offered.connect(lambda: self.tasks.installs.run(preload_for_installs))
        self.models.changed.connect(lambda: self.notice.withdraw(NO_MODEL) if self.models.active else None)
        self.finder.chosen.connect(self._attach_hits)
        self.models.message.connect(self.notice.tell)
        self.page.text.document_read.connect(self.models.offer_document_helpers)
        self.models.helpers_wanted.connect(self._offer_helpers)
        self.models.better_found.connect(self._tell_of_better)
        self.models.recommendation.next_best_found.connect(self._offer_next_best)
        self.history.erased.connect(self.models.forget)
        self.sidebar.opened.connect(lambda: self._show_page(self.page))
        self.sidebar.deleting.connect(self._delete)
        self.preferences.changed.connect(self._restyle)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)
        for signal in (self.chat.changed, self.history.listed, self._pages.currentChanged, self.models.changed):
            signal.connect(self._refresh)

    def _offer_helpers(self, helpers: list[ModelInfo]) -> None:
        def install() -> None:
            for each in helpers:
                self.models.install(each)
            self.notice.tell(tr("The document helpers are being installed."), (tr("See Models"), self.show_settings))

        size = readable_size(sum(each.download_bytes for each in helpers))
        text = tr(
            "Answers about documents are much better with the document helpers, which search by meaning ({size}).",
            size=size,
        )
        self.notice.offer(text, (tr("Install"), install))

    def _tell_of_better(self, best: ModelInfo) -> None:
        if active := self.models.active:
            self.notice.offer(describe_better(best, active), (tr("See Models"), self.show_settings))

    def _offer_next_best(self, text: str, best: ModelInfo) -> None:
        if self.page.welcome.isVisible() and best.id in self.page.welcome.cards:  # which says the same
            self.notice.dismiss()
        else:
            offer_install(self.notice, self.models, text, best)

    def _restyle(self) -> None:
        apply_theme(self.preferences.current.appearance)

    def _refresh(self) -> None:
        conversation = self.chat.conversation
        others = {
            self.finder.page: self._find_button,
            self.batch: self._folder_button,
            self.convert: self._convert_button,
        }
        button = next((each for page, each in others.items() if page is self._pages.currentWidget()), None)
        self._title.setText(button.text().strip() if button else conversation.title)
        self.sidebar.mark_view(button)
        set_tooltip(
            self._title,
            conversation.system_prompt
            and tr("System prompt: {system_prompt}", system_prompt=conversation.system_prompt),
        )
        self._fold.setVisible(not button)
        for name in ("export_markdown", "regenerate"):
            self.commands[name].setEnabled(bool(conversation.entries) and not button)

    def _delete(self, summary: Summary) -> None:
        def undo() -> None:
            self.history.set_deleted(summary.id, False)
            self.chat.open(summary.id)

        self.chat.delete(summary.id)
        self.notice.tell(tr("Deleted “{title}”.", title=summary.title), (tr("Undo"), undo))
