"""Generates answers for the window."""

import threading
import time
from collections.abc import Callable, Generator
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QTimer, Signal

from beholder.core.worker import Priority
from beholder.export.errors import describe_error
from beholder.export.text import counted
from beholder.services.history.records import Conversation, Draft, StoredMessage
from beholder.services.requests import Request, Turn, build_request
from beholder.ui.controllers.history import HistoryService
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.review import locale_date_order
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.translation import tr
from beholder_engine import Event, InputError, Piece, Progress, Thought

if TYPE_CHECKING:
    from beholder_engine import View

SAVE_MS = 500


@dataclass
class Reply:
    """An answer that is being generated."""

    conversation: Conversation
    entry: StoredMessage
    written_before: str = ""  # where an answer is being continued
    job: int = 0
    progress: Progress | None = None
    progress_at: float = 0.0

    @property
    def status(self) -> str:
        """What is happening, until the answer's first word."""
        if self.entry.facts.get("thought"):
            return tr("Thinking…")
        if not (progress := self.progress):
            return tr("Starting…")
        verb = {"text": tr("Reading the text"), "looking": tr("Looking"), "reading": tr("Reading")}[progress.stage]
        if progress.total == 1:  # some models take a whole picture in one step, whose share cannot be known
            return f"{verb}… {time.monotonic() - self.progress_at:.0f} s"
        return f"{verb}… {progress.done / progress.total:.0%}"


class GenerationController(QObject):
    """Runs one request at a time on the engine's thread, and prefills for the draft in between."""

    busy_changed = Signal()
    entry_updated = Signal(object)  # the entry
    view_changed = Signal(str)  # what the model sees of the draft's pictures

    def __init__(
        self, tasks: TaskManager, models: ModelController, history: HistoryService, preferences: Preferences
    ) -> None:
        super().__init__()
        self._engine = tasks.engine
        self._disk = tasks.disk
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

    def check(
        self,
        system_prompt: str,
        path: list[StoredMessage],
        done: Callable[[], object],
        failed: Callable[[Exception], object],
    ) -> None:
        """Find out whether the engine would refuse a message, before it is posted."""
        request = self._request(system_prompt, path)
        load = self._models.loader()
        loaded = self._models.loaded
        # With the model at hand this computes nothing, so it need not wait for a tile on the engine's thread.
        queue = self._disk if loaded else self._engine
        queue.run(lambda: request().check(loaded or load()), lambda _: done(), failed)

    def answer(self, conversation: Conversation, question: StoredMessage, *, closer: bool = False) -> None:
        facts: dict[str, Any] = {"model": self._models.active.name if self._models.active else ""}
        if closer:
            facts["closer"] = True
        conversation.add(entry := StoredMessage("assistant", question.id, guide=question.guide, facts=facts))
        self.write(conversation, entry)

    def write(self, conversation: Conversation, entry: StoredMessage) -> None:
        """Generate an answer's text, or the rest of it."""
        load = self._models.loader()
        request = self._request(conversation.system_prompt, conversation.path(entry.parent), answer=entry)

        def work(cancel: threading.Event) -> Generator[object, None, None]:
            self._engine.cancel(preparing)  # only now, between two tiles: the one that was half done is wanted
            yield from request().run(load().context(conversation.id), cancel)

        preparing = self._preparing
        self.reply = Reply(conversation, entry, written_before=entry.text)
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
        """Start on the history and the draft's pictures while its words are typed. An answer takes over.

        The history may be cached only in part: Qwen's template writes an earlier answer otherwise than a new one.
        """
        self.view_changed.emit("")
        if self.reply:
            return
        self._engine.drop(self._preparing)
        if draft.attachments:
            if self._models.unavailable_reason("pictures") or any(each.pages for each in draft.attachments):
                return
        elif not (draft.text and earlier and self._models.active):
            return
        load = self._models.loader()
        question = StoredMessage("user", None, "", draft.attachments, draft.guide)
        request = self._request(conversation.system_prompt, [*earlier, question], draft=True)

        def work(cancel: threading.Event) -> Generator[str | None, None, None]:
            model = load()
            built = request()
            media = built.messages[-1].media
            try:
                steps = built.prefill(model.context(conversation.id), cancel)
                # Auto goes by the print, so what the model will see is known only once that is read.
                yield from (None for _ in takewhile(lambda step: step.stage == "text", steps))
                if media and not cancel.is_set():
                    yield _describe_views([model.view(each, read_text=built.options.read_text) for each in media])
                yield from (None for _ in steps)
            except InputError:  # sending gives the whole reason
                tokens = sum(model.view(each, read_text=False).tokens for each in media)
                yield tr("{tokens}: too much to send", tokens=counted(tokens, "token")) if media else None

        self._preparing = self._engine.stream(work, update=self._show_view, priority=Priority.AHEAD)

    def _on_tick(self) -> None:
        self.save()
        if self.reply and not self.reply.entry.text:
            self.entry_updated.emit(self.reply.entry)

    def _show_view(self, view: str) -> None:
        if not self.reply:
            self.view_changed.emit(view)

    def _request(
        self, system_prompt: str, path: list[StoredMessage], *, draft: bool = False, answer: StoredMessage | None = None
    ) -> Callable[[], Request]:
        """A function for the engine's thread, with the settings as they are now."""
        answer_prefix = answer.text if answer else ""
        options = self._preferences.current.options(
            thinking=self.thinks and not answer_prefix,
            answer_prefix=answer_prefix,
            stop_on_repetition=not (answer and answer.facts.get("finish_reason") == "repetition"),
            date_order=locale_date_order(),
        )
        messages = [replace(each) for each in path]
        latest = next((each for each in reversed(messages) if each.attachments), None)
        if latest and ((draft and latest is messages[-1]) or options.detail != "auto"):  # the Detail box is about these
            latest.attachments = tuple(replace(each, detail=options.detail) for each in latest.attachments)
        _look_closer([*messages, answer] if answer else messages)

        def build() -> Request:
            part = self._history.attachments.part
            shown = (each for each in messages if each.is_shown_to_model)
            turns = [Turn(each.role, [*map(part, each.attachments), each.text], each.guide) for each in shown]
            return build_request(turns, options, system_prompt=system_prompt, draft=draft)

        return build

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
            entry.text = self.reply.written_before + facts.pop("text")
            if before := len(self.reply.written_before):
                facts = _continued(entry.facts, facts, before)
            entry.facts = entry.facts | facts
            entry.facts.pop("error", None)  # of an earlier try to continue it
        self.entry_updated.emit(entry)

    def _on_failure(self, error: Exception) -> None:
        assert self.reply is not None
        self.reply.entry.facts = self.reply.entry.facts | {"error": describe_error(error)}

    def _on_end(self) -> None:
        self._saver.stop()
        self.save()
        self.reply = None
        self.busy_changed.emit()


def _look_closer(messages: list[StoredMessage]) -> None:
    """From an answer that looked closer on, the pictures that it was about are at full detail."""
    latest = None
    for message in messages:
        latest = message if message.attachments else latest
        if latest and message.looked_closer:
            latest.attachments = tuple(
                replace(each, detail="full") if each.is_picture else each for each in latest.attachments
            )


def _describe_views(views: "list[View]") -> str:
    size = "{}×{} · ".format(*views[0].size) if len(views) == 1 else ""
    return tr("{size}seen in {pieces}", size=size, pieces=counted(sum(view.tiles for view in views), "piece"))


def _continued(earlier: dict[str, Any], later: dict[str, Any], offset: int) -> dict[str, Any]:
    """The facts of a continued answer, whose new part starts at `offset`."""
    moved = [
        each | {"answer_span": each["answer_span"] and [at + offset for at in each["answer_span"]]}
        for each in later["sources"]
    ]
    return later | {
        "completion_tokens": earlier.get("completion_tokens", 0) + later["completion_tokens"],
        "thought": earlier.get("thought", ""),
        "sources": [*earlier.get("sources", ()), *moved],
        "not_found": [*earlier.get("not_found", ()), *later["not_found"]],
    }
