"""The conversation side of the window."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QInputDialog, QSizePolicy, QStackedWidget, QWidget

from beholder.services.history.records import Attachment, StoredMessage
from beholder.ui.chat.attachment_sources import AttachmentSources
from beholder.ui.chat.composer import Composer
from beholder.ui.chat.pane import AttachmentPane, place_of
from beholder.ui.chat.provenance import attachment_with
from beholder.ui.chat.quick_actions import QuickActions
from beholder.ui.chat.thumbnails import AttachmentStrip, ThumbnailLoader
from beholder.ui.chat.transcript import TranscriptView
from beholder.ui.chat.welcome import Welcome
from beholder.ui.controllers.attachments import AttachmentImporter
from beholder.ui.controllers.chat import ChatController
from beholder.ui.controllers.history import HistoryService
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.controllers.text import TextController
from beholder.ui.guides.bar import GuideBar
from beholder.ui.translation import tr
from beholder.ui.viewer.contents import Place
from beholder.ui.viewer.viewer import Viewer
from beholder.ui.widgets.controls import IconButton, announce, centred, column, frame
from beholder.ui.widgets.panes import Panes
from beholder_engine import write_atomically

_MAX_ANNOUNCED = 2000


class ChatPage(QWidget):
    """The attachments, beside the transcript or the welcome screen and the composer."""

    convert_wanted = Signal(object)  # attachments

    def __init__(
        self,
        chat: ChatController,
        *,
        history: HistoryService,
        models: ModelController,
        preferences: Preferences,
        tasks: TaskManager,
        manage: Callable[[], object],
        tell: Callable[[str], object],
    ) -> None:
        super().__init__()
        self._chat = chat
        self._attachments = history.attachments
        self._tasks = tasks
        self._preferences = preferences
        self._is_folded = False
        self.text = TextController(chat, history, preferences, tasks.text)
        self.quick_actions = QuickActions(chat, self.text, models=models, disk=tasks.disk, tell=tell)
        self.quick_actions.convert_wanted.connect(self.convert_wanted)
        previews = ThumbnailLoader(history.attachments, tasks.thumbnails, self.view)
        self.importer = AttachmentImporter(chat, history.attachments, tasks.files)
        self.sources = AttachmentSources(self, self.importer)
        self.welcome = Welcome(models, self.sources.pick, manage)
        self.transcript = TranscriptView(chat, previews)
        self.composer = Composer(
            chat,
            importer=self.importer,
            sources=self.sources,
            models=models,
            preferences=preferences,
            strip=AttachmentStrip(previews),
            actions=self.quick_actions,
            guides=GuideBar(models, tasks.disk),
        )
        self.pane = AttachmentPane(chat, history.attachments, Viewer(tasks, preferences), previews)
        self.pane.region_chosen.connect(self._ask_about)
        self.pane.convert_wanted.connect(self.convert_wanted)
        self.pane.changed.connect(self._show_pane)
        self.fold = IconButton("picture", tr("Show or hide the picture"), self.toggle_pane)
        self.transcript.source_clicked.connect(self.show_source)
        self.transcript.review_wanted.connect(self.review)
        chat.generation.busy_changed.connect(self._on_answered)
        chat.draft_changed.connect(lambda: self.welcome.set_has_attachments(bool(chat.draft.attachments)))
        stack = QStackedWidget()
        stack.addWidget(self.welcome)
        stack.addWidget(self.transcript)
        stack.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        layout = column(stack, centred(self.composer, margins=(12, 0, 12, 12)), spacing=0)
        layout.setStretch(0, 1)
        self.panes = Panes(self.pane, frame(layout), 0.47)
        self.setLayout(column(self.panes))
        chat.changed.connect(lambda: stack.setCurrentIndex(bool(chat.conversation.entries)))
        self._show_pane()

    def toggle_pane(self) -> None:
        self._is_folded = not self._is_folded
        self._show_pane()

    def view(self, attachment: Attachment, place: Place | None = None) -> None:
        self._is_folded = False
        self.pane.show_attachment(attachment, place)
        self._show_pane()

    def show_source(self, answer: StoredMessage, source: dict[str, Any], *, is_asked: bool = True) -> None:
        """Marks are shown together, and on the whole picture."""
        attached = [each for message in self._chat.conversation.path(answer.id) for each in message.attachments]
        marks = [e for e in answer.facts.get("sources", ()) if e.get("is_mark") and e["digest"] == source["digest"]]
        place = place_of(marks if source in marks else [source], zooms=is_asked and source not in marks)
        show = self.view if is_asked else self.pane.show_attachment
        conversation = self._chat.conversation
        self._tasks.previews.run(
            lambda: attachment_with(source["digest"], attached, self._attachments),
            lambda found: show(found, place) if found and conversation is self._chat.conversation else None,
        )

    def review(self, answer: StoredMessage) -> None:
        from beholder.ui.chat.review import ReviewDialog  # not at launch

        ReviewDialog(
            self.window(),
            answer,
            chat=self._chat,
            attachments=self._attachments,
            tasks=self._tasks,
            preferences=self._preferences,
        ).show_first()

    def _show_pane(self) -> None:
        self.fold.setVisible(self.pane.shown is not None)
        if self.pane.isHidden() == (is_wanted := self.pane.shown is not None and not self._is_folded):
            self.pane.setVisible(is_wanted)
            self.panes.share_out()

    def _on_answered(self) -> None:
        """The answer is read out, and the place that it rests on is shown."""
        conversation = self._chat.conversation
        answer = conversation.entries.get(conversation.leaf or "")
        if answer and answer.role == "assistant" and not self._chat.generation.reply:
            announce(self.transcript, answer.facts.get("error") or answer.text[:_MAX_ANNOUNCED])
            if not (answer.facts.get("verbatim") or answer.guide.kind == "fields"):
                self.pane.show_attachment(self.pane.shown)  # without the last answer's highlight
                for source in answer.facts.get("sources", ())[:1]:
                    self.show_source(answer, source, is_asked=False)

    def _ask_about(self, whole: Attachment, region: Attachment) -> None:
        """A region of a picture that is not yet sent takes its place."""
        attached = self._chat.draft.attachments
        swapped = tuple(region if each.key == whole.key and not whole.pages else each for each in attached)
        self._chat.change_draft(attachments=swapped if region in swapped else (*attached, region))
        self.composer.edit.setFocus()

    def edit_system_prompt(self) -> None:
        question = tr("Instructions that the model reads before this conversation:")
        now = self._chat.conversation.system_prompt
        text, given = QInputDialog.getMultiLineText(self, tr("System prompt"), question, now)
        if given:
            self._chat.set_system_prompt(text)

    def export(self, suffix: str, done: Callable[[Path], object]) -> None:
        conversation = replace(self._chat.conversation, entries=dict(self._chat.conversation.entries))
        name = "".join(each for each in conversation.title if each.isalnum() or each in " -_").strip() or tr(
            "Conversation"
        )

        def write() -> Path:
            from beholder.services.history.export import as_html, as_markdown

            text = (as_html if suffix == "html" else as_markdown)(conversation, self._attachments)
            write_atomically(Path(file), text.encode(errors="replace"))
            return Path(file)

        if file := QFileDialog.getSaveFileName(
            self, tr("Export"), str(Path.home() / f"{name}.{suffix}"), f"*.{suffix}"
        )[0]:
            self._tasks.files.run(write, done)
