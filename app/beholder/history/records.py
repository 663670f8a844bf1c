"""What a conversation is made of. Editing and regenerating add siblings, so the messages form a tree."""

from __future__ import annotations

import textwrap
import time
import uuid
from dataclasses import dataclass, field
from typing import Any, Literal

from beholder.guides import GuideSpec
from beholder_engine.media.items import Box, digest_of


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Attachment:
    file: str  # the SHA-256 of the original
    name: str
    size: tuple[int, int]
    page: int = 1
    region: Box | None = None
    seconds: float | None = None  # for a clip

    @property
    def key(self) -> str:
        return digest_of(self.file, self.page, self.region)

    @staticmethod
    def from_json(record: dict[str, Any]) -> Attachment:
        values: dict[str, Any] = {key: tuple(each) if isinstance(each, list) else each for key, each in record.items()}
        return Attachment(**values)


@dataclass(frozen=True)
class Draft:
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
class Entry:
    """One message."""

    role: Literal["user", "assistant"]
    parent: str | None
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    guide: GuideSpec = field(default_factory=GuideSpec)
    # For an answer: `model`, then the engine's `Answer` without its text, or `error`. With neither, it was interrupted.
    facts: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Summary:
    id: str
    title: str
    updated: float
    excerpt: str = ""


@dataclass
class Conversation:
    id: str = field(default_factory=new_id)
    title: str = ""
    system_prompt: str = ""
    leaf: str | None = None  # the last message of the version on show
    draft: Draft = field(default_factory=Draft)
    updated: float = field(default_factory=time.time)
    entries: dict[str, Entry] = field(default_factory=dict)  # oldest first

    def path(self, last: str | None = None) -> list[Entry]:
        found, at = [], last or self.leaf
        while at in self.entries:
            found.append(self.entries[at])
            at = found[-1].parent
        return found[::-1]

    def add(self, entry: Entry) -> None:
        self.entries[entry.id] = entry
        self.leaf, self.updated = entry.id, time.time()

    def versions(self, entry: Entry) -> list[Entry]:
        return [each for each in self.entries.values() if each.parent == entry.parent]

    def show(self, version: Entry) -> None:
        """Follow the newest messages that came after this version."""
        newest = {each.parent: each.id for each in self.entries.values()}
        self.leaf = version.id
        while self.leaf in newest:
            self.leaf = newest[self.leaf]


def title_for(entry: Entry) -> str:
    words = " ".join(entry.text.split())
    short = textwrap.shorten(words, 48, placeholder="…")
    return (words[:47] + "…" if short == "…" else short) or entry.attachments[0].name
