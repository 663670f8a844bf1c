"""A conversation is a list of messages."""

from dataclasses import dataclass
from typing import Literal, get_args

from beholder_engine.errors import InputError
from beholder_engine.media.items import Clip, Media, Picture

Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True, init=False)
class Message:
    """Text, pictures and clips in the order the model is to see them: `Message("user", photo, "What is this?")`."""

    role: Role
    parts: tuple[str | Media, ...]

    def __init__(self, role: Role, *parts: str | Media) -> None:
        if role not in get_args(Role):
            raise InputError(f"A message's role is one of {', '.join(get_args(Role))}, not {role!r}.")
        joined: list[str | Media] = []
        for part in parts:
            if not isinstance(part, str | Picture | Clip):
                raise InputError(f"A message holds text, pictures and clips, not {type(part).__name__}.")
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
        return [part for part in self.parts if not isinstance(part, str)]
