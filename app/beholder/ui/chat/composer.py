"""The message box: pictures, words, guide, detail and Send."""

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QWidget

from beholder.ui.chat.attachment_sources import AttachmentSources, holds_pictures
from beholder.ui.chat.thumbnails import AttachmentStrip
from beholder.ui.controllers.attachments import AttachmentImporter
from beholder.ui.controllers.chat import ChatController
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.guides.bar import GuideBar
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, ElidedLabel, IconButton, column, frame, label, row, set_tooltip
from beholder.ui.widgets.setting_box import DETAIL_HINT, DETAIL_NAMES, choice_box

_MAX_LINES = 8


class MessageEdit(QPlainTextEdit):
    """A text box that grows with its text, sends on Enter and hands pasted pictures on."""

    submitted = Signal()
    pictures_given = Signal(object)

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        self.setObjectName("message")
        self.setAccessibleName(tr("Message"))
        self.setAcceptDrops(False)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
        else:
            self.submitted.emit()

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return holds_pictures(source) or super().canInsertFromMimeData(source)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if holds_pictures(source):
            self.pictures_given.emit(source)
        else:
            super().insertFromMimeData(source)

    def _fit(self) -> None:
        self.ensurePolished()
        lines = min(_MAX_LINES, max(1, round(self.document().size().height())))
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 14)


class Composer(QFrame):
    """Shows and edits the open conversation's draft."""

    def __init__(
        self,
        chat: ChatController,
        *,
        importer: AttachmentImporter,
        sources: AttachmentSources,
        models: ModelController,
        preferences: Preferences,
        strip: AttachmentStrip,
        actions: QWidget,
        guides: GuideBar,
    ) -> None:
        super().__init__()
        self.setObjectName("composer")
        self._chat = chat
        self._importer = importer
        self._models = models
        self._send_when_loaded = False
        self.strip = strip
        self.guides = guides
        self.edit = MessageEdit()
        self.attach = IconButton("picture", tr("Add pictures"), sources.pick)
        self.capture = IconButton("capture", tr("Capture the screen"), sources.capture)
        self.detail = choice_box(preferences, "detail", tr("Detail"), DETAIL_NAMES)
        self.detail.setProperty("role", "quiet")
        self.think = Button(tr("Think"), role="chip")
        self.think.setCheckable(True)
        self.think.setChecked(preferences.current.thinking)
        self.think.toggled.connect(lambda on: preferences.change(thinking=on))
        set_tooltip(
            self.think, tr("Let the model reason before it answers. This is slower, and better on hard questions.")
        )
        self.view = ElidedLabel("small")
        set_tooltip(
            self.view,
            tr(
                "The most that the model will see. It looks at a picture "
                "in square pieces, and more pieces take longer. "
                "For small things, raise the detail, or drag over a part of the picture."
            ),
        )
        self.send = IconButton(
            "send", tr("Send"), lambda: chat.generation.stop() if chat.generation.reply else self._submit(), "primary"
        )
        self.send.setFixedSize(32, 32)
        self._editing = frame(
            row(
                label(tr("Editing a message. Sending makes a new version."), "small"),
                None,
                Button(tr("Cancel"), chat.cancel_edit, "chip"),
            )
        )
        attached = row(strip, actions)
        attached.setStretch(1, 1)
        attached.setAlignment(actions, Qt.AlignmentFlag.AlignVCenter)
        tools = row(self.attach, self.capture, self.detail, self.think, self.view, self.send, spacing=4)
        self.setLayout(column(self._editing, attached, self.edit, guides, tools, spacing=3, margins=(10, 8, 8, 6)))

        self.edit.textChanged.connect(lambda: chat.change_draft(text=self.edit.toPlainText()))
        self.edit.submitted.connect(self._submit)
        self.edit.pictures_given.connect(sources.add_data)
        guides.source.returnPressed.connect(self._submit)
        guides.changed.connect(lambda: chat.change_draft(guide=guides.spec))
        strip.rearranged.connect(lambda attachments: chat.change_draft(attachments=attachments))
        chat.generation.view_changed.connect(self.view.setText)
        importer.refused.connect(self._hold_back)
        for signal in (chat.draft_changed, chat.changed, importer.changed, models.changed):
            signal.connect(self._refresh)
        self._refresh()

    def _submit(self) -> None:
        """Pictures that are still being opened belong to this message, so it waits for them."""
        self._send_when_loaded = self._importer.waiting > 0
        if not self._send_when_loaded:
            self._chat.send()

    def _hold_back(self) -> None:
        self._send_when_loaded = False  # a question about a picture that failed to open should not go without it

    def _refresh(self) -> None:
        chat = self._chat
        draft = self._chat.draft
        if self.edit.toPlainText() != draft.text:
            self.edit.setPlainText(draft.text)
            self.edit.moveCursor(QTextCursor.MoveOperation.End)
        if self.guides.spec != draft.guide:
            self.guides.set_spec(draft.guide)
        if draft.editing and self._editing.isHidden():
            self.edit.setFocus()
        self._editing.setVisible(draft.editing is not None)
        self.strip.show_attachments(draft.attachments, self._importer.waiting)
        blind = self._models.unavailable_reason("pictures")
        self.detail.setEnabled(not blind)
        set_tooltip(self.detail, blind or DETAIL_HINT)
        self.think.setVisible(not self._models.unavailable_reason("thinking"))
        hint = (
            tr("Ask about this")
            if draft.attachments
            else tr("Ask a follow-up")
            if chat.conversation.entries
            else tr("Ask anything")
        )
        self.edit.setPlaceholderText(f"{hint}…")
        self.edit.viewport().update()
        stopping = chat.generation.reply is not None
        self.send.set_icon(*(("stop", tr("Stop")) if stopping else ("send", tr("Send"))))
        self.send.setEnabled(stopping or (self._models.active is not None and not draft.is_empty))
        if not self._models.active:
            set_tooltip(self.send, blind)
        if self._send_when_loaded:
            self._submit()
