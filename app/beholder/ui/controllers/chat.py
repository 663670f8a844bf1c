"""The open conversation, and everything a person can do to it."""

import time
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from beholder.services.history.records import UNTITLED, Attachment, Conversation, Draft, StoredMessage, title_for
from beholder.services.review.record import Correction
from beholder.services.review.stored import corrected_text, with_correction
from beholder.ui.controllers.generation import SAVE_MS, GenerationController
from beholder.ui.controllers.history import HistoryService
from beholder.ui.controllers.models import NO_MODEL, ModelController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder_engine import InputError


class ChatController(QObject):
    """Owns the open conversation and its draft."""

    changed = Signal()  # another conversation, or other messages
    draft_changed = Signal()
    refused = Signal(object)
    sent = Signal()
    corrected = Signal(object)  # an answer

    def __init__(
        self,
        history: HistoryService,
        generation: GenerationController,
        models: ModelController,
        preferences: Preferences,
        disk: TaskQueue,
    ) -> None:
        super().__init__()
        self.generation = generation
        self._history = history
        self._models = models
        self._preferences = preferences
        self._disk = disk
        self.conversation = Conversation()
        self._sending = False
        self._opening = 0
        self._prepared: object = None
        self._saver = QTimer(self, singleShot=True, interval=SAVE_MS)
        self._saver.timeout.connect(self.save)
        generation.busy_changed.connect(self.changed)
        for signal in (self.changed, self.draft_changed, models.changed, preferences.changed):
            signal.connect(self._prepare)

    @property
    def draft(self) -> Draft:
        return self.conversation.draft

    @property
    def busy(self) -> bool:
        return self._sending or self.generation.reply is not None

    def resume(self) -> None:
        """At launch, go back to the last conversation if something in it was left unsent."""
        self._opening = self._history.load(None, lambda last: None if last.draft.is_empty else self._switch_to(last))

    def new(self) -> None:
        self._switch_to(Conversation())

    def open(self, key: str) -> None:
        self._disk.drop(self._opening)
        if key != self.conversation.id:
            self._opening = self._history.load(key, self._switch_to)

    def delete(self, key: str) -> None:
        if (reply := self.generation.reply) and reply.conversation.id == key:
            self.generation.stop()
        if key == self.conversation.id:
            self.new()
        self._history.set_deleted(key, True)

    def save(self) -> None:
        self._saver.stop()
        if self._sending:  # the message on its way to the disk would be hidden again by the old draft
            self._saver.start()
        elif self.conversation.entries or self.conversation.title or not self.draft.is_empty:
            self.conversation.title = self.conversation.title or UNTITLED
            self._history.save(self.conversation)
            if not self.conversation.entries:  # the sidebar goes by its draft
                self._history.refresh()

    def change_draft(self, **changes: Any) -> None:
        self._set_draft(replace(self.draft, **changes))

    def attach(self, attachment: Attachment, conversation: Conversation) -> None:
        """A file can finish loading after its conversation has been left."""
        draft = replace(conversation.draft, attachments=(*conversation.draft.attachments, attachment))
        if conversation is self.conversation:
            self._set_draft(draft)
        else:
            conversation.draft = draft
            conversation.title = conversation.title or UNTITLED
            self._history.save(conversation)
            self._history.refresh()

    def set_system_prompt(self, text: str) -> None:
        self.conversation.system_prompt = text
        self.save()
        self.changed.emit()

    def edit(self, entry: StoredMessage) -> None:
        self._set_draft(Draft(entry.text, entry.attachments, entry.guide, entry.id, self.draft.set_aside or self.draft))

    def cancel_edit(self) -> None:
        if self.draft.set_aside:
            self._set_draft(self.draft.set_aside)

    def step(self, entry: StoredMessage, by: int) -> None:
        versions = self.conversation.versions(entry)
        self.conversation.show(versions[(versions.index(entry) + by) % len(versions)])
        self.save()
        self.changed.emit()

    def regenerate(self, entry: StoredMessage | None = None, *, closer: bool = False) -> None:
        entry = entry or self.conversation.entries.get(self.conversation.leaf or "")
        if entry and not self.busy:
            question = self.conversation.entries[entry.parent or ""] if entry.role == "assistant" else entry
            if self._can_answer(self.conversation.path(question.id)):
                self.generation.answer(self.conversation, question, closer=closer or entry.looked_closer)

    def can_look_closer(self, answer: StoredMessage) -> bool:
        """Whether the last answer came from the model's look at pictures, at less than full detail."""
        is_finished = "finish_reason" in answer.facts and not answer.facts.get("verbatim")
        if self.busy or answer.id != self.conversation.leaf or not is_finished:
            return False
        path = self.conversation.path()
        since = path[max((index for index, each in enumerate(path) if each.attachments), default=0) :]
        usual = self._preferences.current.detail
        details = {each.detail if usual == "auto" else usual for each in since[0].attachments if each.is_picture}
        return bool(details - {"full"}) and not any(each.looked_closer or each.guide.is_for_documents for each in since)

    def continue_answer(self, entry: StoredMessage) -> None:
        if not self.busy and self._can_answer(self.conversation.path(entry.parent)):
            self.generation.write(self.conversation, entry)

    def correct(
        self, conversation: Conversation, answer: StoredMessage, name: str, correction: Correction | None
    ) -> None:
        """The corrected fields become the answer's text, so that exports and later questions have them."""
        answer.facts = with_correction(answer.facts, name, correction)
        answer.text = corrected_text(answer.facts)
        self._history.save(conversation, answer)
        self.corrected.emit(answer)

    def send(self) -> None:
        """The draft is cleared only once the message is safely on disk."""
        conversation = self.conversation
        draft = self.draft
        earlier = self._earlier_messages()
        attachments = tuple(replace(each, detail=self._preferences.current.detail) for each in draft.attachments)
        entry = StoredMessage("user", earlier[-1].id if earlier else None, draft.text.strip(), attachments, draft.guide)
        if self.generation.reply and not draft.is_empty:
            self.refused.emit(
                InputError(tr("An answer is still being written. Wait for it or press Stop, then send this."))
            )
        if self.busy or draft.is_empty or not self._can_answer([*earlier, entry]):
            return
        after = replace(
            conversation, leaf=entry.id, draft=draft.set_aside or Draft(guide=draft.guide), updated=time.time()
        )
        if not conversation.entries:
            after.title = title_for(entry) if conversation.title in ("", UNTITLED) else conversation.title
            after.system_prompt = conversation.system_prompt or self._preferences.current.system_prompt

        def saved(_: None) -> None:
            self._sending = False
            typed_since = conversation.draft.text.removeprefix(draft.text)
            attached_since = tuple(each for each in conversation.draft.attachments if each not in draft.attachments)
            conversation.title = after.title
            conversation.system_prompt = after.system_prompt
            conversation.draft = replace(
                after.draft, text=after.draft.text + typed_since, attachments=after.draft.attachments + attached_since
            )
            conversation.add(entry)
            self._history.keep_open(conversation)
            self._history.refresh()
            self.generation.answer(conversation, entry)
            self.draft_changed.emit()
            self.sent.emit()

        def failed(error: Exception) -> None:
            self._sending = False
            self.refused.emit(error)

        self._sending = True
        path = [*earlier, entry]
        self.generation.check(
            after.system_prompt, path, lambda: self._history.save(after, entry, done=saved, failed=failed), failed
        )

    def _can_answer(self, entries: list[StoredMessage]) -> bool:
        needs = [
            "video" if each.seconds is not None else "pictures"
            for entry in entries
            for each in entry.attachments
            if not each.pages
        ]
        needs += ["guided"] if entries[-1].guide.kind != "free" else []
        reason = (
            next(filter(None, map(self._models.unavailable_reason, needs)), "") if self._models.active else NO_MODEL
        )
        if reason:
            self.refused.emit(InputError(reason))
        return not reason

    def _earlier_messages(self) -> list[StoredMessage]:
        """The messages that the draft follows."""
        return self.conversation.path(self.draft.editing)[:-1] if self.draft.editing else self.conversation.path()

    def _set_draft(self, draft: Draft) -> None:
        if draft != self.draft:
            self._disk.drop(self._opening)  # what is being typed is never replaced by a conversation that loads late
            self.conversation.draft = draft
            self.conversation.updated = time.time()
            if not self._saver.isActive():
                self._saver.start()
            self.draft_changed.emit()

    def _switch_to(self, conversation: Conversation) -> None:
        self._disk.drop(self._opening)
        left = self.conversation
        if self._saver.isActive():
            self.save()
        if left.title and not left.entries and left.draft.is_empty:
            self._history.set_deleted(left.id, True)
        self.conversation = conversation
        self.changed.emit()
        self.draft_changed.emit()

    def _prepare(self) -> None:
        conversation = self.conversation
        active = self._models.active
        facts = (
            conversation.id,
            conversation.leaf,
            conversation.system_prompt,
            self.draft.editing,
            self.draft.attachments,
            bool(self.draft.text) and not self.draft.attachments,
            active,
            self.busy,
            self.generation.thinks,
            self._preferences.current.read_text,
        )
        if (state := (*facts, self._preferences.current.detail)) != self._prepared:
            self._prepared = state
            system = conversation.system_prompt or (
                "" if conversation.entries else self._preferences.current.system_prompt
            )
            self.generation.prepare(replace(conversation, system_prompt=system), self._earlier_messages(), self.draft)
