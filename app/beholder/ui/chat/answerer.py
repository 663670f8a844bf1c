"""Has the engine answer a conversation, or get ready to."""

import threading
from collections.abc import Generator
from dataclasses import asdict, dataclass

from PySide6.QtCore import QObject, QTimer, Signal

from beholder.history.records import Conversation, Draft, Entry
from beholder.ui.chat.archive import Archive
from beholder.ui.lanes import Lane
from beholder.ui.models.keeper import ModelKeeper
from beholder.ui.notice import describe_error
from beholder.ui.settings.preferences import Preferences
from beholder.wording import counted
from beholder_engine.context.events import Event, Piece, Progress, Thought
from beholder_engine.context.messages import Message
from beholder_engine.errors import InputError
from beholder_engine.worker import Priority

SAVE_MS = 500


@dataclass
class Reply:
    conversation: Conversation
    entry: Entry
    job: int = 0
    status: str = "Starting…"


class Answerer(QObject):
    busy_changed = Signal()
    grew = Signal(object)  # the entry
    view_changed = Signal(str)  # what the model sees of the draft's pictures

    def __init__(self, engine: Lane, keeper: ModelKeeper, archive: Archive, preferences: Preferences) -> None:
        super().__init__()
        self._engine, self._keeper, self._archive, self._preferences = engine, keeper, archive, preferences
        self.reply: Reply | None = None
        self._preparing = 0
        self._saver = QTimer(self, interval=SAVE_MS)
        self._saver.timeout.connect(self.save)

    @property
    def thinks(self) -> bool:
        return self._preferences.now.thinking and not self._keeper.why_not("thinking")

    def answer(self, conversation: Conversation, question: Entry) -> None:
        load, settings = self._keeper.loader(), self._preferences.now
        options = settings.options(detail=question.guide.detail(settings.detail), thinking=self.thinks)
        system, entries = conversation.system_prompt, conversation.path(question.id)
        facts = {"model": self._keeper.active.name if self._keeper.active else ""}
        conversation.add(entry := Entry("assistant", question.id, guide=question.guide, facts=facts))

        def work(cancel: threading.Event) -> Generator[object, None, None]:
            self._engine.cancel(preparing)  # only now, between two tiles: the one that was half done is wanted
            context, messages = load().context(conversation.id), self._messages(system, entries)
            yield from context.ask(messages, options, guide=question.guide.build(), cancel=cancel)

        preparing = self._preparing
        self.reply = Reply(conversation, entry)
        self.reply.job = self._engine.stream(work, update=self._on_event, failed=self._on_failure, ended=self._on_end)
        self._saver.start()
        self.busy_changed.emit()

    def stop(self) -> None:
        if self.reply:
            self._engine.cancel(self.reply.job)
            self._engine.drop(self._preparing)

    def save(self) -> None:
        if self.reply:
            self._archive.save(self.reply.conversation, self.reply.entry)

    def prepare(self, conversation: Conversation, history: list[Entry], draft: Draft) -> None:
        """Start on the draft's pictures while its words are typed. A later call, or an answer, takes over."""
        self.view_changed.emit("")
        if self.reply:
            return
        self._engine.drop(self._preparing)
        if not draft.attachments or self._keeper.why_not("pictures"):
            return
        load, detail = self._keeper.loader(), draft.guide.detail(self._preferences.now.detail)
        entries = [*history, Entry("user", None, "", draft.attachments, draft.guide)]
        thinks = self.thinks

        def work(cancel: threading.Event) -> Generator[str | None, None, None]:
            model, messages = load(), self._messages(conversation.system_prompt, entries)
            views = [model.view(each, detail) for each in messages[-1].media]
            size = "{}×{} · ".format(*views[0].size) if len(views) == 1 else ""
            tiles, tokens = sum(view.tiles for view in views), sum(view.tokens for view in views)
            yield f"{size}{counted(tiles, 'tile')} · {counted(tokens, 'token')}"
            try:
                steps = model.context(conversation.id).prepare(messages, detail, thinking=thinks, cancel=cancel)
                yield from (None for _ in steps)
            except InputError:  # sending gives the whole reason
                yield f"{counted(tokens, 'token')}: too much to send"

        self._preparing = self._engine.stream(work, update=self._show_view, priority=Priority.AHEAD)

    def _show_view(self, view: str) -> None:
        if not self.reply:
            self.view_changed.emit(view)

    def _messages(self, system_prompt: str, entries: list[Entry]) -> list[Message]:
        system, media = (
            [Message("system", system_prompt)] if system_prompt.strip() else [],
            self._archive.attachments.media,
        )
        return system + [
            Message(each.role, *each.guide.framed([*map(media, each.attachments)]), each.text)
            for each in entries
            if each.role == "user" or each.text
        ]

    def _on_event(self, event: Event) -> None:
        assert self.reply is not None
        entry = self.reply.entry
        if isinstance(event, Progress):
            verb = "Looking" if event.stage == "looking" else "Reading"
            self.reply.status = f"{verb}… {event.done / event.total:.0%}"
        elif isinstance(event, Thought):
            entry.facts = entry.facts | {"thought": entry.facts.get("thought", "") + event.text}
            self.reply.status = "Thinking…"
        elif isinstance(event, Piece):
            entry.text += event.text
            self.reply.status = ""
        else:
            facts = asdict(event)
            entry.text = facts.pop("text")
            entry.facts = entry.facts | facts
        self.grew.emit(entry)

    def _on_failure(self, error: Exception) -> None:
        assert self.reply is not None
        self.reply.entry.facts = self.reply.entry.facts | {"error": describe_error(error)}

    def _on_end(self) -> None:
        self._saver.stop()
        self.save()
        self.reply = None
        self.busy_changed.emit()
