"""A conversation is a list of messages."""

from dataclasses import dataclass
from typing import Literal, get_args

from beholder_engine.errors import InputError
from beholder_engine.media.document import Document
from beholder_engine.media.items import Clip, Media, Picture

Role = Literal["system", "user", "assistant"]
Part = str | Media | Document


@dataclass(frozen=True, init=False)
class Message:
    """Text, pictures, clips and documents, in order: `Message("user", photo, "What is this?")`."""

    role: Role
    parts: tuple[Part, ...]

    def __init__(self, role: Role, *parts: Part) -> None:
        if role not in get_args(Role):
            raise InputError(f"A message's role is one of {', '.join(get_args(Role))}, not {role!r}.")
        joined: list[Part] = []
        for part in parts:
            if not isinstance(part, str | Picture | Clip | Document):
                raise InputError(f"A message holds text, pictures, clips and documents, not {type(part).__name__}.")
            if isinstance(part, str) and joined and isinstance(joined[-1], str):
                joined[-1] += part
            else:
                joined.append(part)
        object.__setattr__(self, "role", role)
        object.__setattr__(self, "parts", tuple(joined))

    @property
    def text(self) -> str:
        return "".join(part for part in self.parts if isinstance(part, str))

    @property
    def media(self) -> list[Media]:
        return [part for part in self.parts if isinstance(part, Picture | Clip)]

    @property
    def documents(self) -> list[Document]:
        return [part for part in self.parts if isinstance(part, Document)]

    def without_documents(self) -> "Message":
        return Message(self.role, *(part for part in self.parts if not isinstance(part, Document)))

    def with_whole_documents(self) -> "Message":
        """Each document as all of its text, or as a picture of every page."""
        return Message(self.role, *(each for part in self.parts for each in _whole(part)))


def _whole(part: Part) -> list[Part]:
    if not isinstance(part, Document):
        return [part]
    return [*map(part.picture, part.pages)] if part.picture else [f"{part.text}\n\n"]
