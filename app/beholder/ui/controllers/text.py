"""Reads the print on attachments, from the moment that they are dropped."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

import beholder_engine
from beholder.core.worker import Priority
from beholder.services.history.records import Attachment
from beholder.ui.controllers.chat import ChatController
from beholder.ui.controllers.history import HistoryService
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskQueue
from beholder_engine import Document, Picture

if TYPE_CHECKING:
    from beholder_engine import PrintReader

T = TypeVar("T")

_PAGE_CHARACTERS = 600


@dataclass(frozen=True)
class Printed:
    """What was read on one attachment."""

    text: str
    is_partly_unreadable: bool = False


class TextController(QObject):
    """Reads the draft's attachments first, and then those of the open conversation that history search lacks."""

    changed = Signal()
    document_read = Signal()  # one of the draft's, or a picture that is full of print
    _progress = Signal(str, int, int)

    def __init__(
        self, chat: ChatController, history: HistoryService, preferences: Preferences, queue: TaskQueue
    ) -> None:
        super().__init__()
        self._chat = chat
        self._history = history
        self._preferences = preferences
        self._queue = queue
        self._jobs: dict[str, int] = {}  # by attachment key
        self._conversation = ""
        self.found: dict[str, Printed] = {}  # for the open conversation, by attachment key
        self.progress: dict[str, tuple[int, int]] = {}  # of a document: pages read, and in all
        self._progress.connect(self._on_progress, Qt.ConnectionType.QueuedConnection)
        for signal in (chat.draft_changed, preferences.changed):
            signal.connect(self._follow)

    def is_reading(self, attachment: Attachment) -> bool:
        return attachment.key in self._jobs

    def transcribe(self, attachments: Sequence[Attachment], done: Callable[[Printed], object]) -> None:
        """All of their text, with every page of a document laid out."""

        def read(reader: PrintReader) -> Printed:
            texts = []
            pages = []
            for part in map(self._history.attachments.part, attachments):
                if isinstance(part, Picture):
                    pages.append(reader.read(part))
                    texts.append(pages[-1].transcript)
                elif isinstance(part, Document):
                    own = [reader.read(part.picture(number)) for number in part.pages] if part.picture else []
                    pages += own
                    texts += [part.text or "", *(page.transcript for page in own)]
            return Printed("\n\n".join(filter(None, texts)), any(page.is_partly_unreadable for page in pages))

        self._start(read, attachments[0], done=done)

    def _follow(self) -> None:
        conversation = self._chat.conversation
        sent = [each for message in conversation.entries.values() for each in message.attachments]
        drafted = conversation.draft.attachments if self._preferences.current.read_text else ()
        sent = sent if self._preferences.current.read_text else []
        wanted = {each.key for each in (*drafted, *sent)}
        for key in self._jobs.keys() - wanted:
            self._queue.drop(self._jobs.pop(key))
        if conversation.id != self._conversation:
            self._conversation = conversation.id
            self.found = {}
            self._history.find_unread(sent, self._read_for_search)
        for attachment in drafted:
            self._read(attachment, Priority.AHEAD)

    def _read_for_search(self, attachments: Sequence[Attachment]) -> None:
        for attachment in attachments:
            self._read(attachment, Priority.BULK)

    def _read(self, attachment: Attachment, priority: Priority) -> None:
        key = attachment.key
        if key in self._jobs or key in self.found or attachment.seconds is not None:
            return

        def read(reader: PrintReader) -> Printed:
            part = self._history.attachments.part(attachment)
            if isinstance(part, Document):
                return Printed(reader.index(part))
            assert isinstance(part, Picture)
            page = reader.read(part)
            return Printed(page.transcript, page.is_partly_unreadable)

        def done(printed: Printed) -> None:
            self.found[key] = printed
            self._history.save_printed(attachment, printed.text)
            if priority is Priority.AHEAD and (attachment.pages or len(printed.text) > _PAGE_CHARACTERS):
                self.document_read.emit()

        def ended() -> None:
            self._jobs.pop(key, None)
            self.progress.pop(key, None)
            self.found.setdefault(key, Printed(""))
            self.changed.emit()

        self._jobs[key] = self._start(read, attachment, done=done, ended=ended, priority=priority)
        self.changed.emit()

    def _start(
        self,
        read: Callable[[PrintReader], T],
        attachment: Attachment,
        *,
        done: Callable[[T], object],
        ended: Callable[[], object] | None = None,
        priority: Priority = Priority.REQUEST,
    ) -> int:
        conversation = self._chat.conversation.id
        cache_bytes = self._preferences.current.load_options().cache_bytes

        def report(count: int, total: int) -> None:
            if attachment.pages:
                self._progress.emit(attachment.key, count, total)

        def work(cancel: threading.Event) -> Generator[None, None, T]:
            yield
            return read(
                beholder_engine.PrintReader(conversation, cache_bytes=cache_bytes, progress=report, cancel=cancel)
            )

        return self._queue.stream(work, done=done, ended=ended, priority=priority)

    def _on_progress(self, key: str, done: int, total: int) -> None:
        if key in self._jobs:
            self.progress[key] = (done, total)
            self.changed.emit()
