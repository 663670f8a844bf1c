"""The stored conversations, as the window reaches them: every call returns at once."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from PySide6.QtCore import QObject, QTimer, Signal

from beholder.core.database import StorageError
from beholder.services.conversions import forget_attached
from beholder.services.history.attachments import Attachments
from beholder.services.history.records import Attachment, Conversation, StoredMessage
from beholder.services.history.store import History
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder_engine import Library

UNDO_MS = 12_000


class HistoryService(QObject):
    """An asynchronous wrapper of `History`."""

    listed = Signal(list)
    erased = Signal(str)

    def __init__(self, folder: Path, disk: TaskQueue) -> None:
        super().__init__()
        self.attachments = Attachments(folder / "attachments")
        self._path = folder / "conversations.sqlite"
        self._disk = disk
        self._store = History(None)
        self._is_lasting = False
        self._open: WeakValueDictionary[str, Conversation] = WeakValueDictionary()
        self._deleted: set[str] = set()
        self._search = ""
        self._listing = 0

    def start(self) -> None:
        self._disk.run(self._connect)
        self.refresh()
        self.purge()
        self._disk.run(self._sweep)

    def close(self, forget: Callable[[str], object]) -> None:
        """Call this once the disk queue has stopped."""
        for key in self._erase(None) if self._deleted else ():
            forget(key)
        if self._is_lasting:
            with suppress(StorageError):  # nothing is lost by it, and it is tried again at the next quit
                self._store.forget_unsent(self.attachments.remove)
                self.attachments.sweep(self._store.files(), is_quitting=True)
        self._store.close()

    def refresh(self, search: str | None = None) -> None:
        self._search = words = self._search if search is None else search
        self._disk.drop(self._listing)
        self._listing = self._disk.run(lambda: self._store.summaries(words), self.listed.emit)

    def after_listing(self, then: Callable[[], object]) -> None:
        self._disk.after_queued(then)

    def load(self, key: str | None, then: Callable[[Conversation], object]) -> int:
        """With no key, the most recent. One that is still in use, being answered say, is given as the same object."""

        def read() -> Conversation | None:
            wanted = key or next((each.id for each in self._store.summaries()), "")
            return self._store.load(wanted)

        return self._disk.run(read, lambda found: then(self._open.setdefault(found.id, found)) if found else None)

    def save(
        self,
        conversation: Conversation,
        *entries: StoredMessage,
        done: Callable[[None], object] | None = None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        if conversation.id not in self._deleted:
            self._open.setdefault(conversation.id, conversation)
            copy = replace(conversation, entries={})
            copies = [replace(each) for each in entries]
            self._disk.run(lambda: self._store.save(copy, *copies), done, failed)

    def save_printed(self, attachment: Attachment, text: str) -> None:
        self._disk.run(lambda: self._store.save_printed(attachment, text), failed=lambda _: None)  # it is read again

    def find_unread(self, attachments: list[Attachment], then: Callable[[list[Attachment]], object]) -> None:
        if attachments:
            self._disk.run(lambda: self._store.unread(attachments), then)

    def keep_open(self, conversation: Conversation) -> None:
        self._open[conversation.id] = conversation

    def rename(self, key: str, title: str) -> None:
        def retitle(_: None = None) -> None:
            if conversation := self._open.get(key):
                conversation.title = title

        retitle()
        self._disk.run(lambda: self._store.rename(key, title), retitle)  # again, in case it was just being loaded
        self.refresh()

    def set_deleted(self, key: str, deleted: bool) -> None:
        (self._deleted.add if deleted else self._deleted.discard)(key)
        self._disk.run(lambda: self._store.set_deleted(key, deleted))
        self.refresh()
        if deleted:
            QTimer.singleShot(UNDO_MS, self, lambda: self.purge(key))

    def purge(self, key: str | None = None) -> None:
        def announce(keys: list[str]) -> None:
            for each in keys:
                self.erased.emit(each)

        self._disk.run(lambda: self._erase(key), announce)

    def _connect(self) -> None:
        try:
            self._store = History(self._path)
            self._is_lasting = True
        except StorageError as error:
            raise StorageError(tr("{error} You can still ask, but nothing will be saved.", error=error)) from error

    def _erase(self, key: str | None) -> list[str]:
        def erase(keys: list[str], files: list[str]) -> None:
            for each in keys:
                Library().forget(each)
            if self._is_lasting:  # otherwise the unreadable database may be using them too
                forget_attached(files)
                self.attachments.remove(files)

        return self._store.purge(key, erase)

    def _sweep(self) -> None:
        self.attachments.sweep(self._store.files() if self._is_lasting else None)
