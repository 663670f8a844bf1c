"""What a conversation is made of. Editing and regenerating add siblings, so the messages form a tree."""

from __future__ import annotations

import textwrap
import time
import uuid
from dataclasses import dataclass, field
from typing import Any, Literal

from beholder.core.digests import digest_of
from beholder.core.guides import GuideSpec
from beholder_engine import Box, Detail


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Attachment:
    """A stored file's picture, page, region, clip or whole document, as a message refers to it."""

    file: str  # the SHA-256 of the original
    name: str
    size: tuple[int, int]
    page: int = 1
    region: Box | None = None
    seconds: float | None = None  # for a clip
    detail: Detail | None = None  # set as it is sent
    pages: int | None = None  # for a whole document: how many it has. Its picture is then its first page.
    is_text: bool = False  # a document with no pages to show
    chosen: tuple[int, ...] | None = None  # the pages of a document that are asked about, if not all

    @property
    def key(self) -> str:
        return digest_of(self.file, "document") if self.pages else digest_of(self.file, self.page, self.region)

    @property
    def is_picture(self) -> bool:
        return not self.pages and self.seconds is None

    @staticmethod
    def from_json(record: dict[str, Any]) -> Attachment:
        values: dict[str, Any] = {key: tuple(each) if isinstance(each, list) else each for key, each in record.items()}
        return Attachment(**values)


@dataclass(frozen=True)
class Draft:
    """What is in the message box, not yet sent."""

    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    guide: GuideSpec = field(default_factory=GuideSpec)
    editing: str | None = None  # the message that this is a new version of
    set_aside: Draft | None = None  # what was being typed when the edit began

    @property
    def is_empty(self) -> bool:
        return not self.text.strip() and not self.attachments

    @property
    def files(self) -> set[str]:
        return {each.file for each in self.attachments} | (self.set_aside.files if self.set_aside else set())

    @staticmethod
    def from_json(record: dict[str, Any]) -> Draft:
        attachments = tuple(map(Attachment.from_json, record["attachments"]))
        set_aside = Draft.from_json(record["set_aside"]) if record["set_aside"] else None
        return Draft(record["text"], attachments, GuideSpec(**record["guide"]), record["editing"], set_aside)


@dataclass
class StoredMessage:
    """One message. Its fields are stored under these names."""

    role: Literal["user", "assistant"]
    parent: str | None
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    guide: GuideSpec = field(default_factory=GuideSpec)
    # For an answer: `model`, then the engine's `Answer` without its text, or `error`. With neither, it was interrupted.
    facts: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=new_id)

    @property
    def looked_closer(self) -> bool:
        return bool(self.facts.get("closer"))

    @property
    def is_shown_to_model(self) -> bool:
        """A model imitates its history. So that has no answer that was stopped or failed, and no notice."""
        if self.role == "user":
            return True
        facts = self.facts
        is_finished = facts.get("finish_reason") not in (None, "cancelled", "repetition") and "error" not in facts
        if result := facts.get("result"):
            return is_finished and result.get("valid") is not False
        is_its_own = facts.get("completion_tokens") or facts.get("verbatim") or facts.get("answered")
        return is_finished and bool(self.text and is_its_own)


@dataclass(frozen=True)
class Summary:
    """A conversation as the sidebar lists it."""

    id: str
    title: str
    updated: float
    excerpt: str = ""
    attachment: Attachment | None = None  # its first


@dataclass
class Conversation:
    """A tree of messages, the branch that is on show, and the draft."""

    id: str = field(default_factory=new_id)
    title: str = ""
    system_prompt: str = ""
    leaf: str | None = None  # the last message of the version on show
    draft: Draft = field(default_factory=Draft)
    updated: float = field(default_factory=time.time)
    entries: dict[str, StoredMessage] = field(default_factory=dict)  # oldest first

    def path(self, last: str | None = None) -> list[StoredMessage]:
        found = []
        at = last or self.leaf
        while at in self.entries:
            found.append(self.entries[at])
            at = found[-1].parent
        return found[::-1]

    def add(self, entry: StoredMessage) -> None:
        self.entries[entry.id] = entry
        self.leaf = entry.id
        self.updated = time.time()

    def versions(self, entry: StoredMessage) -> list[StoredMessage]:
        return [each for each in self.entries.values() if each.parent == entry.parent]

    def show(self, version: StoredMessage) -> None:
        """Follow the newest messages that came after this version."""
        newest = {each.parent: each.id for each in self.entries.values()}
        self.leaf = version.id
        while self.leaf in newest:
            self.leaf = newest[self.leaf]


UNTITLED = "New conversation"  # until its first message is sent


def title_for(entry: StoredMessage | Draft) -> str:
    words = " ".join(entry.text.split())
    short = textwrap.shorten(words, 48, placeholder="…")
    return (words[:47] + "…" if short == "…" else short) or entry.attachments[0].name
