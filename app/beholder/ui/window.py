"""The main window: puts the parts together, and takes what is dropped on it."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QApplication, QLabel, QMainWindow, QStackedWidget

from beholder.history.records import Summary
from beholder.settings import Settings
from beholder.ui.batch.page import BatchPage
from beholder.ui.batch.run import BatchRun
from beholder.ui.chat.answerer import Answerer
from beholder.ui.chat.archive import Archive
from beholder.ui.chat.chat import Chat
from beholder.ui.chat.intake import holds_pictures
from beholder.ui.chat.page import ChatPage
from beholder.ui.chat.sidebar import Sidebar
from beholder.ui.controls import Button, ElidedLabel, column, explain, frame, row
from beholder.ui.lanes import Lanes
from beholder.ui.menus import build_menus
from beholder.ui.models.keeper import ModelKeeper
from beholder.ui.models.manager import ModelManager
from beholder.ui.models.picker import ModelPicker
from beholder.ui.notice import Notice
from beholder.ui.settings.api_switch import ApiSwitch
from beholder.ui.settings.panel import SettingsPanel
from beholder.ui.settings.preferences import Preferences
from beholder.ui.smoothness import give_way, load_for_chat, load_for_installs
from beholder.ui.theme import apply_theme
from beholder_engine.errors import InputError
from beholder_engine.folders import data_folder


class MainWindow(QMainWindow):
    def __init__(self, settings: Settings, *, save_settings: bool = True, model: str | None = None) -> None:
        apply_theme(settings.appearance)
        super().__init__()
        self.setWindowTitle("Beholder")
        self.setAcceptDrops(True)
        self.notice = Notice()
        self.lanes = lanes = Lanes(self.notice.report)
        self.preferences = preferences = Preferences(settings, lanes.disk, saved=save_settings)
        self.keeper = keeper = ModelKeeper(lanes, preferences, model)
        self.api = ApiSwitch(lanes, keeper, preferences)
        self.archive = archive = Archive(data_folder(), lanes.disk)
        self.chat = Chat(archive, Answerer(lanes.engine, keeper, archive, preferences), keeper, preferences, lanes.disk)
        self.page = ChatPage(self.chat, archive, keeper, preferences, lanes, self.show_settings)
        folder = Button("Ask about a folder", self.show_batch, "quiet", "folder")
        panel = Button("Models and settings", self.show_settings, "quiet", "settings")
        self.sidebar = Sidebar(archive, self.chat, self.new_conversation, [folder, panel])
        self.batch: BatchPage | None = None  # these two are built when first wanted
        self.settings: SettingsPanel | None = None
        self._closed = False
        self._lay_out()
        self.commands = build_menus(self)
        self._connect()
        self.resize(1120, 780)
        self.restoreGeometry(QByteArray.fromBase64(settings.geometry.encode()))
        self.show_chat()
        lanes.engine.run(give_way)
        archive.start()
        self.chat.resume()
        keeper.refresh()
        lanes.files.run(load_for_chat)

    def open_files(self, files: list[str]) -> None:
        """Files from outside, by "Open with" or another launch, start a conversation of their own."""
        if files:
            if self.chat.conversation.entries or self.chat.draft.is_empty:
                self.new_conversation()
            self.page.intake.add_files(files)
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.raise_()
        self.activateWindow()

    def new_conversation(self) -> None:
        self.chat.new()
        self.show_chat()

    def show_chat(self) -> None:
        self._pages.setCurrentWidget(self.page)
        self.page.composer.edit.setFocus()

    def show_batch(self, folder: Path | None = None) -> None:
        if not self.batch:
            run = BatchRun(self.lanes, self.keeper, self.preferences)
            run.failed.connect(self.notice.report)
            self.batch = BatchPage(run, self.keeper, self.preferences, self.lanes, self.notice.tell)
            self._pages.addWidget(self.batch)
            run.reopen_last()
        self._pages.setCurrentWidget(self.batch)
        if folder:
            self.batch.set_folder(folder)

    def show_settings(self) -> None:
        self.settings = self.settings or SettingsPanel(
            self, self.preferences, ModelManager(self.keeper, self.lanes.files)
        )
        self.settings.show()
        self.lanes.installs.run(load_for_installs)
        self.settings.activateWindow()

    def paste(self) -> None:
        data = QGuiApplication.clipboard().mimeData()
        if data and holds_pictures(data):
            self.show_chat()
            self.page.intake.add_data(data)
        else:
            getattr(QApplication.focusWidget(), "paste", self.page.composer.edit.paste)()

    def export(self, suffix: str) -> None:
        self.page.export(suffix, lambda path: self.notice.tell(f"Saved {path.name}."))

    def copy_diagnostics(self) -> None:
        from beholder.diagnostics import diagnostics

        def copy(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            self.notice.tell("Diagnostics are on the clipboard.")

        self.lanes.disk.run(
            lambda: diagnostics(self.preferences.now, self.keeper.active.id if self.keeper.active else "none"), copy
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if holds_pictures(event.mimeData()) or event.mimeData().hasUrls():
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
        if holds_pictures(event.mimeData()):
            self.show_chat()
            self.page.intake.add_data(event.mimeData())
        else:
            self.notice.report(
                InputError("That is a link, and Beholder fetches nothing. Copy or save the picture itself.")
            )

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._closed:
            self._closed = True
            self.hide()
            if self.settings:
                self.settings.close()
            self.preferences.change(geometry=bytes(self.saveGeometry().toBase64().data()).decode())
            self.chat.save()
            self.chat.answerer.save()
            self.lanes.close()
            self.api.close()
            self.archive.close(self.keeper.forget_now)
        super().closeEvent(event)

    def _lay_out(self) -> None:
        self._title, self._pages = ElidedLabel("heading"), QStackedWidget()
        self._pages.addWidget(self.page)
        self.picker = ModelPicker(self.keeper, self.show_settings)
        header = frame(row(self._title, self.picker, margins=(22, 8, 12, 8)), "header")
        main = column(header, row(self.notice, margins=(24, 6, 24, 0)), self._pages, spacing=0)
        main.setStretch(2, 1)
        self.setCentralWidget(frame(row(self.sidebar, main, spacing=0)))
        self._veil = QLabel("Drop pictures or a folder", self, alignment=Qt.AlignmentFlag.AlignCenter)
        self._veil.setObjectName("dropping")
        self._veil.hide()
        self.setMinimumSize(820, 560)

    def _connect(self) -> None:
        self.chat.refused.connect(self.notice.report)
        self.chat.sent.connect(self.notice.dismiss)
        self.page.intake.refused.connect(self.notice.report)
        self.page.intake.folder_given.connect(self.show_batch)
        self.page.welcome.offered.connect(lambda: self.lanes.installs.run(load_for_installs))
        self.keeper.told.connect(self.notice.tell)
        self.archive.erased.connect(self.keeper.forget)
        self.sidebar.opened.connect(lambda: self._pages.setCurrentWidget(self.page))
        self.sidebar.deleting.connect(self._delete)
        self.preferences.changed.connect(self._restyle)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)
        for signal in (self.chat.changed, self.archive.listed, self._pages.currentChanged, self.keeper.changed):
            signal.connect(self._show)

    def _restyle(self) -> None:
        apply_theme(self.preferences.now.appearance)

    def _show(self) -> None:
        conversation, in_chat = self.chat.conversation, self._pages.currentWidget() is self.page
        self._title.setText(conversation.title if in_chat else "Ask about a folder")
        explain(self._title, conversation.system_prompt and f"System prompt: {conversation.system_prompt}")
        for name in ("Export as Markdown…", "Export as HTML…", "Regenerate"):
            self.commands[name].setEnabled(bool(conversation.entries))
        for name in ("Add Pictures…", "Capture the Screen"):
            self.commands[name].setEnabled(not self.keeper.why_not("pictures"))

    def _delete(self, summary: Summary) -> None:
        def undo() -> None:
            self.archive.set_deleted(summary.id, False)
            self.chat.open(summary.id)

        self.chat.delete(summary.id)
        self.notice.tell(f"Deleted “{summary.title}”.", ("Undo", undo))
