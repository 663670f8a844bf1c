"""From a conversation to the keys of a prompt that fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from beholder_engine.context.capabilities import Capabilities
from beholder_engine.context.features import Features, Tile
from beholder_engine.context.messages import Message
from beholder_engine.context.options import Detail, check_detail
from beholder_engine.context.parts import Processor
from beholder_engine.context.reuse import first_kept_turn, shared_length
from beholder_engine.context.template import Spellings, Template
from beholder_engine.errors import InputError
from beholder_engine.media.items import Clip

_SHORTEST_ANSWER = 16
_USUAL_ANSWER = 512


@dataclass(frozen=True)
class Prompt:
    keys: list[int]
    tiles: dict[int, Tile]  # by first position
    dropped_turns: int


@dataclass(frozen=True)
class Prompter:
    name: str
    capabilities: Capabilities
    limit: int
    template: Template
    processor: Processor | None
    features: Features | None

    def prompt(
        self, messages: Sequence[Message], detail: Detail, spellings: Spellings, *, draft: bool = False
    ) -> Prompt:
        """A `draft` prompt stops where the last message's text would begin, since that is still being typed."""
        self.check(messages, detail)
        kept, dropped = self._fit(messages, detail, spellings)
        tokens = self.template.tokens(kept, detail, spellings)
        if draft:
            one, other = (
                self.template.tokens([*kept[:-1], Message("user", *kept[-1].media, word)], detail, spellings)
                for word in ("a", "b")
            )
            tokens = one[: shared_length(one, other)]
        media = [each for message in kept for each in message.media]
        upcoming = (tile for each in media if self.features for tile in self.features.tiles(each, detail))
        keys: list[int] = []
        tiles = {}
        for token in tokens:
            if token == self.template.placeholder:
                tiles[len(keys)] = tile = next(upcoming)
                keys += [tile.key] * tile.rows
            else:
                keys.append(token)
        return Prompt(keys, tiles, dropped)

    def check(self, messages: Sequence[Message], detail: Detail) -> None:
        check_detail(detail)
        if not messages or messages[-1].role != "user":
            raise InputError("A conversation must end with the user's message.")
        for media in (each for message in messages for each in message.media):
            clip = isinstance(media, Clip)
            if not (self.capabilities.video if clip else self.capabilities.pictures):
                raise InputError(
                    f"{self.name} cannot see {'video' if clip else 'pictures'}, and this conversation has "
                    f"{media.name}. Choose a model that can."
                )

    def _fit(self, messages: Sequence[Message], detail: Detail, spellings: Spellings) -> tuple[list[Message], int]:
        def size(some: Sequence[Message]) -> int:
            media = [each for message in some for each in message.media]
            rows = [rows for each in media if self.processor for rows in self.processor.layout(each, detail).rows]
            return len(self.template.tokens(some, detail, spellings)) + sum(rows) - len(rows)

        room = self.limit - max(_SHORTEST_ANSWER, min(_USUAL_ANSWER, self.limit // 8))
        if size(messages) <= room:
            return list(messages), 0
        starts = [index for index, message in enumerate(messages) if message.role == "user"]
        system, last = list(messages[: starts[0]]), messages[-1]
        if (needed := size([*system, last])) + _SHORTEST_ANSWER > self.limit:
            fewer = "Lower the detail, send fewer pictures, shorten the text" if last.media else "Shorten it"
            raise InputError(
                f"This message takes {needed:,} tokens, and the context holds {self.limit:,} including the answer. "
                f"{fewer}, or use a longer context ({self.name} allows {self.capabilities.context_length:,})."
            )
        # Sizes are taken beside an empty question, so that the template's own opening counts once.
        blank = Message("user", "")
        opening, turns = size([*system, blank]), []
        for start, end in pairwise(starts):
            question = size([*system, messages[start]]) - opening
            turns.append((question, size([*system, *messages[start:end], blank]) - opening - question))
        first = first_kept_turn([*turns, (needed - opening, 0)], room - opening)
        return [*system, *messages[starts[first] :]], first
