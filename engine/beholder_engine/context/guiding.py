"""How a guide plugs into a context."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from typing import Protocol

from beholder_engine.context.events import Answer, Event, Progress
from beholder_engine.context.messages import Message
from beholder_engine.context.parts import Floats
from beholder_engine.context.vocabulary import Vocabulary

Events = Generator[Event, None, None]


class Steering(Protocol):
    """Holds one answer to a grammar."""

    opening: str  # the space that the model writes before its answer, which is no part of it

    @property
    def finished(self) -> bool: ...

    def forced(self, left: int) -> list[int]:
        """Take the tokens that must come next, with `left` to spend."""

    def restrict(self, logits: Floats) -> None:
        """Rule out, in place, the tokens that cannot come next."""

    def take(self, token: int, logits: Floats, left: int) -> list[int]:
        """Take the sampled token, or in its place what will end the answer within `left` tokens."""


class Means(Protocol):
    """What a context lends a guide for one answer."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def answers_bring_a_space(self) -> bool: ...

    def write(self, messages: Sequence[Message], steering: Steering | None) -> Events:
        """Generate an answer."""

    def weigh(self, conversations: Sequence[Sequence[Message]], found: list[Floats]) -> Iterator[Progress | Answer]:
        """Add to `found` the logits that would open the answer to each conversation. The answer has no text."""


class Guide(ABC):
    """The shape that an answer must have. Not for subclassing outside Beholder."""

    @abstractmethod
    def _answer(self, means: Means, messages: Sequence[Message]) -> Iterator[Event]:
        """Refuse at once, or return the events."""


def reworded(messages: Sequence[Message], text: str) -> list[Message]:
    """The conversation with other words in its last message."""
    return [*messages[:-1], Message("user", *messages[-1].media, text)]
