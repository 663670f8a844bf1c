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
from beholder_engine.context.template import Manner, Template
from beholder_engine.errors import InputError
from beholder_engine.media.items import Clip

_SHORTEST_ANSWER = 16
_USUAL_ANSWER = 512


@dataclass(frozen=True)
class Prompt:
    keys: list[int]
    tiles: dict[int, Tile]  # by first position
    dropped_turns: int
    landmarks: frozenset[int]  # where a later prompt is likely to part from this one: after a picture, at a turn's end


@dataclass(frozen=True)
class Prompter:
    name: str
    capabilities: Capabilities
    limit: int
    template: Template
    processor: Processor | None
    features: Features | None
    turn_ends: frozenset[int]  # the tokens that close a message

    def prompt(self, messages: Sequence[Message], manner: Manner, *, draft: bool = False) -> Prompt:
        """A `draft` prompt stops where the last message's text would begin, since that is still being typed."""
        self.check(messages, manner.detail)
        if manner.thinking and not self.capabilities.thinking:
            raise InputError(f"{self.name} cannot think before it answers. Turn thinking off, or choose another model.")
        kept, dropped = self._fit(messages, manner)
        tokens = self.template.tokens(kept, manner)
        if draft:
            one, other = (
                self.template.tokens([*kept[:-1], Message("user", *kept[-1].media, word)], manner)
                for word in ("a", "b")
            )
            tokens = one[: shared_length(one, other)]
        media = [each for message in kept for each in message.media]
        cuts = [self.features.tiles(each, manner.detail) for each in media if self.features]
        upcoming = ((tile, tile is cut[-1]) for cut in cuts for tile in cut)
        keys: list[int] = []
        tiles, landmarks = {}, set()
        for token in tokens:
            if token == self.template.placeholder:
                tile, is_last = next(upcoming)
                tiles[len(keys)] = tile
                keys += [tile.key] * tile.rows
                landmarks |= {len(keys)} if is_last else set()
            else:
                landmarks |= {len(keys)} if token in self.turn_ends else set()
                keys.append(token)
        return Prompt(keys, tiles, dropped, frozenset(landmarks))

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

    def _fit(self, messages: Sequence[Message], manner: Manner) -> tuple[list[Message], int]:
        def size(some: Sequence[Message]) -> int:
            media = [each for message in some for each in message.media]
            rows = [
                rows for each in media if self.processor for rows in self.processor.layout(each, manner.detail).rows
            ]
            return len(self.template.tokens(some, manner)) + sum(rows) - len(rows)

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
