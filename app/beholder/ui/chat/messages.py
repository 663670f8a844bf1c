"""One question, or one answer, in the transcript."""

import html
import json
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCursor, QGuiApplication
from PySide6.QtWidgets import QGridLayout, QToolTip, QWidget

from beholder.export.tables import value_as_csv, value_as_rows
from beholder.export.text import describe_dropped, describe_not_found
from beholder.services.history.records import StoredMessage
from beholder.services.review.stored import corrected_value, record_of
from beholder.ui.chat.provenance import SOURCE_SCHEME, citations_of, marks_of, passages_of
from beholder.ui.chat.thought import ThoughtView
from beholder.ui.chat.thumbnails import ThumbnailLoader
from beholder.ui.controllers.chat import ChatController
from beholder.ui.guides.bar import KINDS
from beholder.ui.guides.results import VALUE_SCHEME, ProbabilityBars, decision_html, fields_html
from beholder.ui.translation import tr
from beholder.ui.widgets.clipboard import copy_rows
from beholder.ui.widgets.controls import Button, IconButton, clear, column, frame, label, row, set_tooltip
from beholder.ui.widgets.flow import flow
from beholder.ui.widgets.rich_text import RichTextView
from beholder.ui.widgets.theme import is_dark

_REPAINT_MS = 60
_RESTYLED_WHILE_STREAMING = 4000  # characters; past this, text is appended plain and styled once at the end
_BUBBLE_WIDTH = 560
_ENDINGS = {
    "cancelled": tr("Stopped"),
    "length": tr("Cut short"),
    "context_full": tr("Cut short: the context is full"),
    "repetition": tr("Ended: it began to repeat itself"),
}


class MessageView(QWidget):
    """What a question and an answer share: stepping through versions, and Copy."""

    def __init__(self, entry: StoredMessage, chat: ChatController) -> None:
        super().__init__()
        self.entry = entry
        self._chat = chat
        self._place = label(role="small")
        back = IconButton("previous", tr("Previous version"), lambda: chat.step(entry, -1))
        on = IconButton("next", tr("Next version"), lambda: chat.step(entry, 1))
        self._versions = frame(row(back, self._place, on, spacing=0))
        self._copy = IconButton("copy", tr("Copy"), lambda: _copy(entry.text))

    def refresh(self) -> None:
        versions = self._chat.conversation.versions(self.entry)
        self._place.setText(f"{versions.index(self.entry) + 1} / {len(versions)}")
        self._versions.setVisible(len(versions) > 1)


class QuestionView(MessageView):
    """A user's message: its thumbnails and its text."""

    def __init__(self, entry: StoredMessage, chat: ChatController, previews: ThumbnailLoader) -> None:
        super().__init__(entry, chat)
        pictures = QGridLayout()
        pictures.setSpacing(6)
        for index, each in enumerate(entry.attachments):
            size = QSize(*each.size).scaled(150, 110, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(48, 48))
            pictures.addWidget(
                previews.thumbnail(each, size if len(entry.attachments) == 1 and not each.is_text else QSize(64, 64)),
                *divmod(index, 4),
            )
        self.text = RichTextView(tr("Your message"))
        self.text.setPlainText(entry.text)
        self.text.ensurePolished()
        lines = entry.text[:2000].splitlines() or [""]
        width = min(_BUBBLE_WIDTH, max(map(self.text.fontMetrics().horizontalAdvance, lines)) + 36)
        bubble = frame(column(self.text, margins=(15, 10, 15, 10)), "bubble")
        bubble.setMaximumWidth(width)
        if not entry.text:
            bubble.hide()
        said = row(None, bubble, spacing=0)
        said.setStretch(1, 1000)
        guide = label("" if entry.guide.kind == "free" else entry.guide.name or KINDS[entry.guide.kind][0], "small")
        edit = IconButton("edit", tr("Edit"), lambda: chat.edit(entry))
        self.setLayout(
            column(row(None, pictures), said, row(None, guide, self._versions, self._copy, edit, spacing=2), spacing=4)
        )


class AnswerView(MessageView):
    """A model's message, as it streams and once it has ended."""

    source_clicked = Signal(object, object)  # the message, and one of its sources
    review_wanted = Signal(object)  # the message

    def __init__(self, entry: StoredMessage, chat: ChatController) -> None:
        super().__init__(entry, chat)
        self.passages = label(role="muted", wrap=True)
        self.passages.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.passages.hide()
        self.text = RichTextView(tr("Answer"))
        self.remarks = label(role="small")
        self.facts = label(role="small", wrap=True)
        self.facts.hide()
        self.details = IconButton(
            "info", tr("Show or hide the details"), lambda: self.facts.setVisible(self.facts.isHidden())
        )
        self.warning = label(role="problem", wrap=True)
        self._status = label(role="muted")
        self.thought = ThoughtView()
        self._again = IconButton("again", tr("Regenerate"), lambda: chat.regenerate(entry))
        self.doubts = label(role="doubt", wrap=True)
        self.doubts.hide()
        self.citations = flow()
        self.more = Button(tr("Continue"), lambda: chat.continue_answer(entry), "action")
        self.closer = Button(tr("Look closer"), lambda: chat.regenerate(entry, closer=True), "action")
        set_tooltip(self.closer, tr("Ask again, with the picture in full detail. This takes longer."))
        self.text.link_clicked.connect(self._on_link)
        chat.corrected.connect(self._on_corrected)
        self._extras = column()
        self._copies = flow(spacing=2)
        tools = flow(
            self._versions, self._copy, self._again, self.details, self.more, self.closer, self.remarks, spacing=4
        )
        self._footer = frame(column(self._copies, tools, self.facts, spacing=2))
        self.setLayout(
            column(
                self.thought,
                self._status,
                self.text,
                self._extras,
                self.passages,
                self.doubts,
                self.warning,
                self.citations,
                self._footer,
                spacing=2,
            )
        )
        self._painted = 0
        self._finished = False
        self._timer = QTimer(self, singleShot=True, interval=_REPAINT_MS)
        self._timer.timeout.connect(self._paint_stream)

    def entry_updated(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def refresh(self) -> None:
        super().refresh()
        self._again.setEnabled(not self._chat.busy)
        can_go_on = (
            self.entry.facts.get("finish_reason") in ("length", "repetition") and self.entry.guide.kind == "free"
        )
        self.more.setVisible(can_go_on and self.entry.id == self._chat.conversation.leaf and not self._chat.busy)
        self.closer.setVisible(self._chat.can_look_closer(self.entry) and not self.entry.facts.get("looked_closer"))
        reply = self._chat.generation.reply
        if reply and reply.entry is self.entry:
            self._finished = False
            self._footer.hide()
            self.warning.hide()
            self._paint_stream()
        elif not self._finished:
            self._finish()

    def _paint_stream(self) -> None:
        reply = self._chat.generation.reply
        text = self.entry.text
        self._status.setText(reply.status if reply else "")
        self._status.setVisible(not text)
        self.thought.show_thought(self.entry.facts.get("thought", ""))
        self.text.setVisible(bool(text))
        if self._painted > _RESTYLED_WHILE_STREAMING or self.text.textCursor().hasSelection():
            self.text.append_text(text[self._painted :])
        else:
            self.text.show_html(lambda: self._html(text))
        self._painted = len(text)

    def _finish(self) -> None:
        self._finished = True
        clear(self._extras)
        clear(self._copies)
        self._timer.stop()
        self._status.hide()
        text = self.entry.text
        facts = self.entry.facts
        self.thought.show_thought(facts.get("thought", ""))
        result = facts.get("result") or {}
        if "probabilities" in result:
            self.text.show_html(lambda: decision_html(result))
            self._extras.addWidget(ProbabilityBars(result["probabilities"]))
        elif self._show_fields():
            self._copy.hide()
            for name, act in (
                (tr("Check"), lambda: self.review_wanted.emit(self.entry)),
                (tr("Copy table"), lambda: copy_rows(value_as_rows(corrected_value(self.entry.facts)))),
                (
                    tr("Copy JSON"),
                    lambda: _copy(json.dumps(corrected_value(self.entry.facts), indent=2, ensure_ascii=False)),
                ),
                (tr("Copy CSV"), lambda: _copy(value_as_csv(corrected_value(self.entry.facts)))),
            ):
                self._copies.addWidget(Button(name, act, "chip"))
        else:
            self.text.show_html(lambda: self._html(text), marks_of(self.entry))
        self._show_provenance()
        self.text.setVisible(bool(text))
        self.warning.setText(_warning(facts))
        self.warning.setVisible(bool(self.warning.text()))
        self.remarks.setText(_remarks(facts))
        self.facts.setText(_facts(facts))
        self._footer.show()

    def _show_fields(self) -> bool:
        if record := record_of(self.entry.guide, self.entry.facts):
            self.text.show_html(lambda: fields_html(record))
        return record is not None

    def _on_corrected(self, answer: StoredMessage) -> None:
        if answer is self.entry:
            self._show_fields()

    def _show_provenance(self) -> None:
        facts = self.entry.facts
        doubts = [describe_not_found(facts["not_found"])] if facts.get("not_found") else []
        self.doubts.setText("\n".join([*doubts, *facts.get("notes", ())]))
        self.doubts.setVisible(bool(self.doubts.text()))
        self.passages.setText("\n\n".join(passages_of(self.entry)))
        self.passages.setVisible(bool(self.passages.text()))
        clear(self.citations)
        for place, source in citations_of(self.entry).items():
            button = Button(_shortened(place), partial(self.source_clicked.emit, self.entry, source), "action")
            set_tooltip(button, tr("Show where this came from: {value}", value=source["text"][:200]))
            self.citations.addWidget(button)

    def _on_link(self, scheme: str, number: str) -> None:
        from beholder.export.markup import code_blocks

        if scheme == SOURCE_SCHEME:
            self.source_clicked.emit(self.entry, self.entry.facts["sources"][int(number)])
        elif scheme == VALUE_SCHEME:
            record = record_of(self.entry.guide, self.entry.facts)
            evidence = record and record.evidence.get(bytes.fromhex(number).decode(errors="surrogatepass"))
            if evidence and evidence.get("box") and not evidence.get("needs_review"):
                self.source_clicked.emit(self.entry, {"digest": ""} | evidence)
            else:
                self.review_wanted.emit(self.entry)
        else:
            _copy(code_blocks(self.entry.text)[int(number)])
            QToolTip.showText(QCursor.pos(), tr("Copied"), self)

    def _html(self, text: str) -> str:
        from beholder.export.markup import plain_html, to_html  # kept out of the launch

        if self.entry.facts.get("verbatim"):
            return f"<pre>{html.escape(text)}</pre>"
        return to_html(text, dark=is_dark(), copy_links=True) if self.entry.guide.kind == "free" else plain_html(text)


def _shortened(name: str) -> str:
    return name if len(name) <= 34 else f"{name[:16]}…{name[-16:]}"


def _copy(text: str) -> None:
    QGuiApplication.clipboard().setText(text)


def _warning(facts: dict[str, Any]) -> str:
    result = facts.get("result") or {}
    lines = [facts.get("error")]
    if result.get("valid") is False:
        lines.append(tr("This answer is not valid. {problem}", problem=result["problem"]))
    elif result.get("cut_short"):
        lines.append(tr("This answer ran out of room and was closed early. Its last values are only fillers."))
    lines.append(facts.get("dropped_turns") and describe_dropped(facts["dropped_turns"]))
    return "\n".join(filter(None, lines))


def _remarks(facts: dict[str, Any]) -> str:
    unfinished = "" if "error" in facts else tr("Stopped")
    ending = _ENDINGS.get(facts["finish_reason"]) if "finish_reason" in facts else unfinished
    return " · ".join(
        filter(None, [ending, (facts.get("closer") or facts.get("looked_closer")) and tr("Looked closer")])
    )


def _facts(facts: dict[str, Any]) -> str:
    parts = [facts["model"]]
    if facts.get("completion_tokens") or facts.get("result"):
        parts.append(tr("{first_token_s:.2f} s to first token", first_token_s=facts["first_token_s"]))
        parts.append(facts["tokens_per_s"] and tr("{tokens_per_s:.0f} tokens/s", tokens_per_s=facts["tokens_per_s"]))
        parts.append(tr("{prompt_tokens:,} tokens read", prompt_tokens=facts["prompt_tokens"]))
        parts.append(tr("{number}% reused", number=100 * facts["reused_tokens"] // max(1, facts["prompt_tokens"])))
    return " · ".join(filter(None, parts))
