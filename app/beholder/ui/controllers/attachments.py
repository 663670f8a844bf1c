"""Imports files and pasted pictures as attachments, in the order they were given."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from beholder.history.attachments import Attachments
from beholder.history.records import Conversation
from beholder.ui.controllers.chat import ChatController
from beholder.ui.controllers.tasks import TaskQueue
from beholder_engine import page_count

Source = Path | bytes


@dataclass(frozen=True)
class _PendingImport:
    """One file on its way into a conversation's draft."""

    read: Callable[[], Source]  # called in the background
    name: str
    conversation: Conversation


class AttachmentImporter(QObject):
    """A queue of imports. A document with several pages holds it up until `choose_pages` is called."""

    changed = Signal()
    folder_given = Signal(object)
    pages_wanted = Signal(str, int)  # the document's name and its page count
    refused = Signal(object)

    def __init__(self, chat: ChatController, attachments: Attachments, files: TaskQueue) -> None:
        super().__init__()
        self._chat = chat
        self._attachments = attachments
        self._files = files
        self._pending: deque[_PendingImport] = deque()
        self._source: Source = b""  # of the first pending import, once it is read

    @property
    def waiting(self) -> int:
        return len(self._pending)

    def add_files(self, paths: Iterable[str | Path]) -> None:
        for path in map(Path, paths):
            self.add(path.absolute, path.name)

    def add(self, read: Callable[[], Source], name: str) -> None:
        self._pending.append(_PendingImport(read, name, self._chat.conversation))
        self.changed.emit()
        if len(self._pending) == 1:
            self._begin()

    def choose_pages(self, pages: list[int] | None) -> None:
        """Go on with these pages of the first pending import, or with all of them."""
        pending = self._pending[0]
        source = self._source

        def work(cancel: threading.Event) -> Generator[object, None, None]:
            yield from self._attachments.add(source, pending.name, pages)

        self._files.stream(
            work,
            update=lambda each: self._chat.attach(each, pending.conversation),
            failed=self.refused.emit,
            ended=self.skip,
        )

    def skip(self) -> None:
        """Go on to the next import."""
        self._pending.popleft()
        self._source = b""
        self.changed.emit()
        if self._pending:
            self._begin()

    def _begin(self) -> None:
        pending = self._pending[0]

        def count_pages() -> tuple[Source, int]:
            source = pending.read()
            is_folder = isinstance(source, Path) and source.is_dir()
            return source, 0 if is_folder else page_count(source, name=pending.name)

        def failed(error: Exception) -> None:
            self.refused.emit(error)
            self.skip()

        self._files.run(count_pages, lambda found: self._on_counted(*found), failed)

    def _on_counted(self, source: Source, pages: int) -> None:
        self._source = source
        if pages == 0:
            self.folder_given.emit(source)
            self.skip()
        elif pages == 1:
            self.choose_pages(None)
        else:
            self.pages_wanted.emit(self._pending[0].name, pages)
