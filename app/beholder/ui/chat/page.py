"""The conversation side of the window."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QInputDialog, QStackedWidget, QWidget

from beholder.history.records import Attachment
from beholder.ui.chat.archive import Archive
from beholder.ui.chat.chat import Chat
from beholder.ui.chat.composer import Composer
from beholder.ui.chat.intake import Intake
from beholder.ui.chat.thumbnails import Previews, Strip
from beholder.ui.chat.transcript import Transcript
from beholder.ui.chat.viewer import Viewer
from beholder.ui.chat.welcome import Welcome
from beholder.ui.controls import centred, column
from beholder.ui.guides.bar import GuideBar
from beholder.ui.lanes import Lanes
from beholder.ui.models.keeper import ModelKeeper
from beholder.ui.settings.preferences import Preferences
from beholder_engine.files import write_atomically


class ChatPage(QWidget):
    def __init__(
        self,
        chat: Chat,
        archive: Archive,
        keeper: ModelKeeper,
        preferences: Preferences,
        lanes: Lanes,
        manage: Callable[[], object],
    ) -> None:
        super().__init__()
        self._chat, self._attachments, self._lanes = chat, archive.attachments, lanes
        previews = Previews(archive.attachments, lanes.previews, self.view)
        self.intake = Intake(self, chat, archive.attachments, lanes.files)
        self.welcome, self.transcript = Welcome(keeper, self.intake.pick, manage), Transcript(chat, previews)
        self.composer = Composer(chat, self.intake, keeper, preferences, Strip(previews), GuideBar(keeper, lanes.disk))
        stack = QStackedWidget()
        stack.addWidget(self.welcome)
        stack.addWidget(self.transcript)
        layout = column(stack, centred(self.composer, margins=(24, 0, 24, 18)), spacing=0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        chat.changed.connect(lambda: stack.setCurrentIndex(bool(chat.conversation.entries)))

    def view(self, attachment: Attachment) -> None:
        def chosen(region: Attachment) -> None:
            """A region of a picture that is not yet sent takes its place."""
            attached = self._chat.draft.attachments
            swapped = tuple(region if each == attachment else each for each in attached)
            self._chat.change_draft(attachments=swapped if attachment in attached else (*attached, region))
            self.composer.edit.setFocus()

        viewer = Viewer(self.window(), attachment, self._attachments, self._lanes.previews)
        viewer.region_chosen.connect(chosen)
        viewer.open()

    def edit_system_prompt(self) -> None:
        question, now = (
            "Instructions that the model reads before this conversation:",
            self._chat.conversation.system_prompt,
        )
        text, given = QInputDialog.getMultiLineText(self, "System prompt", question, now)
        if given:
            self._chat.set_system_prompt(text)

    def export(self, suffix: str, done: Callable[[Path], object]) -> None:
        conversation = replace(self._chat.conversation, entries=dict(self._chat.conversation.entries))
        name = "".join(each for each in conversation.title if each.isalnum() or each in " -_").strip() or "Conversation"

        def write() -> Path:
            from beholder.history.export import as_html, as_markdown

            text = (as_html if suffix == "html" else as_markdown)(conversation, self._attachments)
            write_atomically(Path(file), text.encode(errors="replace"))
            return Path(file)

        if file := QFileDialog.getSaveFileName(self, "Export", str(Path.home() / f"{name}.{suffix}"), f"*.{suffix}")[0]:
            self._lanes.files.run(write, done)
