"""The open conversation, and everything a person can do to it."""

import time
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from beholder.history.records import Attachment, Conversation, Draft, Entry, title_for
from beholder.ui.chat.answerer import SAVE_MS, Answerer
from beholder.ui.chat.archive import Archive
from beholder.ui.lanes import Lane
from beholder.ui.models.keeper import ModelKeeper
from beholder.ui.settings.preferences import Preferences
from beholder_engine.errors import InputError


class Chat(QObject):
    changed = Signal()  # another conversation, or other messages
    draft_changed = Signal()
    refused = Signal(object)
    sent = Signal()

    def __init__(
        self, archive: Archive, answerer: Answerer, keeper: ModelKeeper, preferences: Preferences, disk: Lane
    ) -> None:
        super().__init__()
        self.answerer, self._archive, self._keeper = answerer, archive, keeper
        self._preferences, self._disk = preferences, disk
        self.conversation = Conversation()
        self._sending, self._opening = False, 0
        self._prepared: object = None
        self._saver = QTimer(self, singleShot=True, interval=SAVE_MS)
        self._saver.timeout.connect(self.save)
        answerer.busy_changed.connect(self.changed)
        for signal in (self.changed, self.draft_changed, keeper.changed, preferences.changed):
            signal.connect(self._prepare)

    @property
    def draft(self) -> Draft:
        return self.conversation.draft

    @property
    def busy(self) -> bool:
        return self._sending or self.answerer.reply is not None

    def resume(self) -> None:
        """At launch, go back to the last conversation if something in it was left unsent."""
        self._opening = self._archive.load(None, lambda last: None if last.draft.is_empty else self._show(last))

    def new(self) -> None:
        self._show(Conversation(draft=Draft(guide=self.draft.guide)))

    def open(self, key: str) -> None:
        self._disk.drop(self._opening)
        if key != self.conversation.id:
            self._opening = self._archive.load(key, self._show)

    def delete(self, key: str) -> None:
        if (reply := self.answerer.reply) and reply.conversation.id == key:
            self.answerer.stop()
        if key == self.conversation.id:
            self.new()
        self._archive.set_deleted(key, True)

    def save(self) -> None:
        self._saver.stop()
        if self._sending:  # the message on its way to the disk would be hidden again by the old draft
            self._saver.start()
        elif self.conversation.entries or self.conversation.title or not self.draft.is_empty:
            is_new = not self.conversation.title
            self.conversation.title = self.conversation.title or "New conversation"
            self._archive.save(self.conversation)
            if is_new:
                self._archive.refresh()

    def change_draft(self, **changes: Any) -> None:
        self._set_draft(replace(self.draft, **changes))

    def attach(self, attachment: Attachment, conversation: Conversation) -> None:
        """A file can finish loading after its conversation has been left."""
        draft = replace(conversation.draft, attachments=(*conversation.draft.attachments, attachment))
        if conversation is self.conversation:
            self._set_draft(draft)
        else:
            conversation.draft, conversation.title = draft, conversation.title or "New conversation"
            self._archive.save(conversation)
            self._archive.refresh()

    def set_system_prompt(self, text: str) -> None:
        self.conversation.system_prompt = text
        self.save()
        self.changed.emit()

    def edit(self, entry: Entry) -> None:
        self._set_draft(Draft(entry.text, entry.attachments, entry.guide, entry.id, self.draft.set_aside or self.draft))

    def cancel_edit(self) -> None:
        if self.draft.set_aside:
            self._set_draft(self.draft.set_aside)

    def step(self, entry: Entry, by: int) -> None:
        versions = self.conversation.versions(entry)
        self.conversation.show(versions[(versions.index(entry) + by) % len(versions)])
        self.save()
        self.changed.emit()

    def regenerate(self, entry: Entry | None = None) -> None:
        entry = entry or self.conversation.entries.get(self.conversation.leaf or "")
        if entry and not self.busy:
            question = self.conversation.entries[entry.parent or ""] if entry.role == "assistant" else entry
            if self._can_answer(self.conversation.path(question.id)):
                self.answerer.answer(self.conversation, question)

    def send(self) -> None:
        """The draft is cleared only once the message is safely on disk."""
        conversation, draft, history = self.conversation, self.draft, self._history()
        entry = Entry("user", history[-1].id if history else None, draft.text.strip(), draft.attachments, draft.guide)
        if self.answerer.reply and not draft.is_empty:
            self.refused.emit(
                InputError("An answer is still being written. Wait for it or press Stop, then send this.")
            )
        if self.busy or draft.is_empty or not self._can_answer([*history, entry]):
            return
        after = replace(
            conversation, leaf=entry.id, draft=draft.set_aside or Draft(guide=draft.guide), updated=time.time()
        )
        if not conversation.entries:
            after.title = title_for(entry) if conversation.title in ("", "New conversation") else conversation.title
            after.system_prompt = conversation.system_prompt or self._preferences.now.system_prompt

        def saved(_: None) -> None:
            self._sending = False
            typed_since = conversation.draft.text.removeprefix(draft.text)
            attached_since = tuple(each for each in conversation.draft.attachments if each not in draft.attachments)
            conversation.title, conversation.system_prompt = after.title, after.system_prompt
            conversation.draft = replace(
                after.draft, text=after.draft.text + typed_since, attachments=after.draft.attachments + attached_since
            )
            conversation.add(entry)
            self._archive.keep_open(conversation)
            self._archive.refresh()
            self.answerer.answer(conversation, entry)
            self.draft_changed.emit()
            self.sent.emit()

        def failed(error: Exception) -> None:
            self._sending = False
            self.refused.emit(error)

        self._sending = True
        self._disk.run(draft.guide.build, lambda _: self._archive.save(after, entry, done=saved, failed=failed), failed)

    def _can_answer(self, entries: list[Entry]) -> bool:
        needs = ["video" if each.seconds is not None else "pictures" for entry in entries for each in entry.attachments]
        needs += ["guided"] if entries[-1].guide.kind != "free" else []
        reason = (
            next(filter(None, map(self._keeper.why_not, needs)), "")
            if self._keeper.active
            else "Install a model first."
        )
        if reason:
            self.refused.emit(InputError(reason))
        return not reason

    def _history(self) -> list[Entry]:
        """The messages that the draft follows."""
        return self.conversation.path(self.draft.editing)[:-1] if self.draft.editing else self.conversation.path()

    def _set_draft(self, draft: Draft) -> None:
        if draft != self.draft:
            self._disk.drop(self._opening)  # what is being typed is never replaced by a conversation that loads late
            self.conversation.draft, self.conversation.updated = draft, time.time()
            if not self._saver.isActive():
                self._saver.start()
            self.draft_changed.emit()

    def _show(self, conversation: Conversation) -> None:
        self._disk.drop(self._opening)
        left = self.conversation
        if self._saver.isActive():
            self.save()
        if left.title and not left.entries and left.draft.is_empty:
            self._archive.set_deleted(left.id, True)
        self.conversation = conversation
        self.changed.emit()
        self.draft_changed.emit()

    def _prepare(self) -> None:
        c, active = self.conversation, self._keeper.active
        facts = (
            c.id,
            c.leaf,
            c.system_prompt,
            self.draft.editing,
            self.draft.attachments,
            active,
            self.busy,
            self.answerer.thinks,
        )
        if (state := (*facts, self._preferences.now.detail, self.draft.guide.is_for_documents)) != self._prepared:
            self._prepared = state
            system = c.system_prompt or ("" if c.entries else self._preferences.now.system_prompt)
            self.answerer.prepare(replace(c, system_prompt=system), self._history(), self.draft)
