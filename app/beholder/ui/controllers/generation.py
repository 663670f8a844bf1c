"""Generates answers for the window."""

import threading
import time
from collections.abc import Callable, Generator
from dataclasses import asdict, dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from beholder.core.requests import Request, Turn, build_request
from beholder.core.worker import Priority
from beholder.formatting.errors import describe_error
from beholder.formatting.text import counted
from beholder.history.records import Conversation, Draft, StoredMessage
from beholder.ui.controllers.history import HistoryService
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskQueue
from beholder_engine import Event, InputError, Piece, Progress, Thought

SAVE_MS = 500


@dataclass
class Reply:
    """An answer that is being generated."""

    conversation: Conversation
    entry: StoredMessage
    job: int = 0
    progress: Progress | None = None
    progress_at: float = 0.0

    @property
    def status(self) -> str:
        """What is happening, until the answer's first word."""
        if self.entry.facts.get("thought"):
            return "Thinking…"
        if not (progress := self.progress):
            return "Starting…"
        verb = "Looking" if progress.stage == "looking" else "Reading"
        if progress.total == 1:  # some models take a whole picture in one step, whose share cannot be known
            return f"{verb}… {time.monotonic() - self.progress_at:.0f} s"
        return f"{verb}… {progress.done / progress.total:.0%}"


class GenerationController(QObject):
    """Runs one request at a time on the engine's thread, and prefills the draft's pictures in between."""

    busy_changed = Signal()
    entry_updated = Signal(object)  # the entry
    view_changed = Signal(str)  # what the model sees of the draft's pictures

    def __init__(
        self, engine: TaskQueue, models: ModelController, history: HistoryService, preferences: Preferences
    ) -> None:
        super().__init__()
        self._engine = engine
        self._models = models
        self._history = history
        self._preferences = preferences
        self.reply: Reply | None = None
        self._preparing = 0
        self._saver = QTimer(self, interval=SAVE_MS)
        self._saver.timeout.connect(self._on_tick)

    @property
    def thinks(self) -> bool:
        return self._preferences.current.thinking and not self._models.unavailable_reason("thinking")

    def answer(self, conversation: Conversation, question: StoredMessage) -> None:
        load = self._models.loader()
        request = self._request(conversation.system_prompt, conversation.path(question.id))
        facts = {"model": self._models.active.name if self._models.active else ""}
        conversation.add(entry := StoredMessage("assistant", question.id, guide=question.guide, facts=facts))

        def work(cancel: threading.Event) -> Generator[object, None, None]:
            self._engine.cancel(preparing)  # only now, between two tiles: the one that was half done is wanted
            yield from request().run(load().context(conversation.id), cancel)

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
            self._history.save(self.reply.conversation, self.reply.entry)

    def prepare(self, conversation: Conversation, earlier: list[StoredMessage], draft: Draft) -> None:
        """Start on the draft's pictures while its words are typed. A later call, or an answer, takes over."""
        self.view_changed.emit("")
        if self.reply:
            return
        self._engine.drop(self._preparing)
        if not draft.attachments or self._models.unavailable_reason("pictures"):
            return
        load = self._models.loader()
        question = StoredMessage("user", None, "", draft.attachments, draft.guide)
        request = self._request(conversation.system_prompt, [*earlier, question], draft=True)

        def work(cancel: threading.Event) -> Generator[str | None, None, None]:
            model = load()
            built = request()
            views = [model.view(each) for each in built.messages[-1].media]
            size = "{}×{} · ".format(*views[0].size) if len(views) == 1 else ""
            tiles = sum(view.tiles for view in views)
            tokens = sum(view.tokens for view in views)
            yield f"{size}{counted(tiles, 'tile')} · {counted(tokens, 'token')}"
            try:
                yield from (None for _ in built.prefill(model.context(conversation.id), cancel))
            except InputError:  # sending gives the whole reason
                yield f"{counted(tokens, 'token')}: too much to send"

        self._preparing = self._engine.stream(work, update=self._show_view, priority=Priority.AHEAD)

    def _on_tick(self) -> None:
        self.save()
        if self.reply and not self.reply.entry.text:
            self.entry_updated.emit(self.reply.entry)

    def _show_view(self, view: str) -> None:
        if not self.reply:
            self.view_changed.emit(view)

    def _request(self, system_prompt: str, path: list[StoredMessage], *, draft: bool = False) -> Callable[[], Request]:
        """A function for the engine's thread, with the settings as they are now."""
        options = self._preferences.current.options(thinking=self.thinks)
        latest = next((each for each in reversed(path) if each.attachments), None)
        turns = []
        for message in (each for each in path if each.role == "user" or each.text):
            media = [self._history.attachments.media(each) for each in message.attachments]
            if message is latest and (draft or options.detail != "auto"):  # the Detail box is about these
                media = [each.with_detail(options.detail) for each in media]
            turns.append(Turn(message.role, [*media, message.text], message.guide))
        return partial(build_request, turns, options, system_prompt=system_prompt, draft=draft)

    def _on_event(self, event: Event) -> None:
        assert self.reply is not None
        entry = self.reply.entry
        if isinstance(event, Progress):
            self.reply.progress = event
            self.reply.progress_at = time.monotonic()
        elif isinstance(event, Thought):
            entry.facts = entry.facts | {"thought": entry.facts.get("thought", "") + event.text}
        elif isinstance(event, Piece):
            entry.text += event.text
        else:
            facts = asdict(event)
            entry.text = facts.pop("text")
            entry.facts = entry.facts | facts
        self.entry_updated.emit(entry)

    def _on_failure(self, error: Exception) -> None:
        assert self.reply is not None
        self.reply.entry.facts = self.reply.entry.facts | {"error": describe_error(error)}

    def _on_end(self) -> None:
        self._saver.stop()
        self.save()
        self.reply = None
        self.busy_changed.emit()
