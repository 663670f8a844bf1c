"""The message box: pictures, words, guide, detail and Send."""

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from beholder.ui.chat.chat import Chat
from beholder.ui.chat.intake import Intake, holds_pictures
from beholder.ui.chat.thumbnails import Strip
from beholder.ui.controls import Button, ElidedLabel, IconButton, column, explain, frame, label, row
from beholder.ui.guides.bar import GuideBar
from beholder.ui.models.keeper import ModelKeeper
from beholder.ui.settings.panel import DETAIL_NAMES, choice_box
from beholder.ui.settings.preferences import Preferences

_MOST_LINES = 8


class MessageEdit(QPlainTextEdit):
    submitted = Signal()
    pictures_given = Signal(object)

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        self.setObjectName("message")
        self.setAccessibleName("Message")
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
        lines = min(_MOST_LINES, max(1, round(self.document().size().height())))
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 14)


class Composer(QFrame):
    def __init__(
        self, chat: Chat, intake: Intake, keeper: ModelKeeper, preferences: Preferences, strip: Strip, guides: GuideBar
    ) -> None:
        super().__init__()
        self.setObjectName("composer")
        self._chat, self._intake, self._keeper = chat, intake, keeper
        self._send_when_loaded = False
        self.strip, self.guides, self.edit = strip, guides, MessageEdit()
        self.attach = IconButton("picture", "Add pictures", intake.pick)
        self.capture = IconButton("capture", "Capture the screen", intake.capture)
        self.detail = choice_box(preferences, "detail", "Detail", DETAIL_NAMES)
        self.detail.setProperty("role", "quiet")
        self.think = Button("Think", role="chip")
        self.think.setCheckable(True)
        self.think.setChecked(preferences.now.thinking)
        self.think.toggled.connect(lambda on: preferences.change(thinking=on))
        explain(self.think, "Let the model reason before it answers. This is slower, and better on hard questions.")
        self.view = ElidedLabel("small")
        explain(
            self.view, "What the model sees. For small print, raise the detail, or click the picture and drag a region."
        )
        self.send = IconButton(
            "send", "Send", lambda: chat.answerer.stop() if chat.answerer.reply else self._submit(), "primary"
        )
        self.send.setFixedSize(32, 32)
        self._editing = frame(
            row(
                label("Editing a message. Sending makes a new version.", "small"),
                None,
                Button("Cancel", chat.cancel_edit, "chip"),
            )
        )
        tools = row(self.attach, self.capture, self.detail, self.think, self.view, self.send, spacing=4)
        self.setLayout(column(self._editing, strip, self.edit, guides, tools, spacing=4, margins=(12, 10, 10, 8)))

        self.edit.textChanged.connect(lambda: chat.change_draft(text=self.edit.toPlainText()))
        self.edit.submitted.connect(self._submit)
        self.edit.pictures_given.connect(intake.add_data)
        guides.source.returnPressed.connect(self._submit)
        guides.changed.connect(lambda: chat.change_draft(guide=guides.spec))
        strip.rearranged.connect(lambda attachments: chat.change_draft(attachments=attachments))
        chat.answerer.view_changed.connect(self.view.setText)
        intake.refused.connect(self._hold_back)
        for signal in (chat.draft_changed, chat.changed, intake.changed, keeper.changed):
            signal.connect(self._show)
        self._show()

    def _submit(self) -> None:
        """Pictures that are still being opened belong to this message, so it waits for them."""
        self._send_when_loaded = self._intake.waiting > 0
        if not self._send_when_loaded:
            self._chat.send()

    def _hold_back(self) -> None:
        self._send_when_loaded = False  # a question about a picture that failed to open should not go without it

    def _show(self) -> None:
        chat, draft = self._chat, self._chat.draft
        if self.edit.toPlainText() != draft.text:
            self.edit.setPlainText(draft.text)
            self.edit.moveCursor(QTextCursor.MoveOperation.End)
        if self.guides.spec != draft.guide:
            self.guides.set_spec(draft.guide)
        if draft.editing and self._editing.isHidden():
            self.edit.setFocus()
        self._editing.setVisible(draft.editing is not None)
        self.strip.show_attachments(draft.attachments, self._intake.waiting)
        blind = self._keeper.why_not("pictures")
        for control in (self.attach, self.capture, self.detail):
            control.setEnabled(not blind)
            explain(control, blind or control.accessibleName())
        self.think.setVisible(not self._keeper.why_not("thinking"))
        hint = (
            "Ask about this"
            if draft.attachments
            else "Ask a follow-up"
            if chat.conversation.entries
            else "Ask anything"
        )
        self.edit.setPlaceholderText(f"{hint}…")
        self.edit.viewport().update()
        stopping = chat.answerer.reply is not None
        self.send.become(*(("stop", "Stop") if stopping else ("send", "Send")))
        self.send.setEnabled(stopping or (self._keeper.active is not None and not draft.is_empty))
        if not self._keeper.active:
            explain(self.send, blind)
        if self._send_when_loaded:
            self._submit()
