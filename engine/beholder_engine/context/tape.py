"""A sequence of keys and the decoder state that goes with it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from beholder_engine.context.events import Progress
from beholder_engine.context.features import Features, Tile
from beholder_engine.context.parts import Decoder, Floats
from beholder_engine.context.prompt import Prompt
from beholder_engine.context.reuse import shared_length
from beholder_engine.context.sampling import log_softmax
from beholder_engine.context.saved_states import SavedStates

_SLICE = 128  # positions in one call: bounds the runtime's scratch memory, and the wait for a cancel


@dataclass(frozen=True)
class Machinery:
    decoder: Decoder
    embed: Callable[[Iterable[int]], Floats]
    features: Features | None
    saved: SavedStates


class Tape:
    """`state` always holds a prefix of `keys`. Keys may run ahead, so stopping anywhere leaves the two in agreement."""

    def __init__(self, machinery: Machinery) -> None:
        self._machinery = machinery
        self.state = machinery.decoder.new_state()
        self.keys: list[int] = []
        self.tiles_encoded = 0
        self._tiles: dict[int, Tile] = {}  # those not yet prefilled, by first position
        self._entries: list[bytes] = []
        self._logits: Floats | None = None  # of the last key

    def load(self, prompt: Prompt) -> None:
        self.truncate(shared_length(self.keys, prompt.keys))
        self.extend(prompt.keys[len(self.keys) :])
        self._tiles = dict(prompt.tiles)
        features = self._machinery.features
        self._entries = [entry for tile in prompt.tiles.values() if features for entry in features.entries(tile)]
        self._machinery.saved.restore(self.state, self.keys)
        self._drop_prefilled_tiles()

    def extend(self, keys: list[int]) -> None:
        if keys:
            self.keys += keys
            self._logits = None

    def truncate(self, length: int) -> None:
        if length < len(self.keys):
            self.state.truncate(min(length, self.state.length))
            del self.keys[length:]
            self._tiles = {start: tile for start, tile in self._tiles.items() if start < length}
            self._logits = None

    def step_back_for_logits(self) -> None:
        """State holds no logits, so a sequence that is wholly cached gives up its last position."""
        if self._logits is None and self.state.length == len(self.keys):
            self.state.truncate(len(self.keys) - 1)

    def fill(self, *, logits: bool, cancelled: Callable[[], bool] = lambda: False) -> Iterator[Progress]:
        """Bring the state up to the keys, pausing after each tile and each slice."""
        steps = self._fill(logits)
        while not cancelled() and (progress := next(steps, None)):
            yield progress

    def _fill(self, logits: bool) -> Iterator[Progress]:
        if logits:
            self.step_back_for_logits()
        pictures: dict[bytes, Floats] = {}
        yield from self._look(pictures)
        first, last = self.state.length, len(self.keys)
        for start in range(first, last, _SLICE):
            end = min(start + _SLICE, last)
            wanted = logits and end == last
            found = self.state.run(self._rows(start, end, pictures), int(wanted))
            self._logits = found[0] if wanted else None
            self._drop_prefilled_tiles()
            if end < last:
                yield Progress("reading", end - first, last - first)

    def logits(self) -> Floats:
        for _ in self.fill(logits=True):
            pass
        assert self._logits is not None
        return self._logits

    def logprobs(self, tokens: list[int], start: int) -> list[float]:
        """Each token's log-probability, were they to stand from position `start`. The keys end as they began."""
        original, logits = list(self.keys), self._logits
        found: list[float] = []
        if logits is not None and start == len(original):
            found.append(float(log_softmax(logits)[tokens[0]]))
        else:  # the position before them joins the batch, to give the first one's
            start -= 1
            tokens = [original[start], *tokens]
        try:
            self.truncate(start)
            for _ in self.fill(logits=False):
                pass
            for at in range(0, len(tokens) - 1, _SLICE):
                following = tokens[at + 1 : at + 1 + _SLICE]
                fed = tokens[at : at + len(following)]
                self.extend(fed)
                rows = log_softmax(self.state.run(self._machinery.embed(fed), len(fed)))
                found += rows[np.arange(len(fed)), following].tolist()
            return found
        finally:
            self.truncate(shared_length(self.keys, original))
            self.extend(original[len(self.keys) :])
            self._logits = logits if self.state.length == len(original) else None

    def copy(self) -> "Tape":
        twin = Tape(self._machinery)
        for start in range(0, self.state.length, _SLICE):
            twin.state.write(self.state.read(start, min(start + _SLICE, self.state.length)))
        twin.keys, twin._tiles, twin._logits = list(self.keys), dict(self._tiles), self._logits
        return twin

    def save(self, owner: str) -> None:
        self._machinery.saved.save(self.state, self.keys, owner, self._entries)

    def _look(self, pictures: dict[bytes, Floats]) -> Iterator[Progress]:
        if not (features := self._machinery.features):
            return
        missing = []
        for digest, tile in {tile.digest: tile for tile in self._tiles.values()}.items():
            if (rows := features.cached(tile)) is None:
                missing.append(tile)
            else:
                pictures[digest] = rows
        for done, tile in enumerate(missing):
            yield Progress("looking", done, len(missing))
            pictures[tile.digest] = features.encode(tile)
            self.tiles_encoded += 1
        if missing:
            yield Progress("looking", len(missing), len(missing))

    def _rows(self, start: int, end: int, pictures: dict[bytes, Floats]) -> Floats:
        runs = []
        for _, run in groupby(range(start, end), key=lambda position: min(self.keys[position], 0)):
            first, last = (positions := list(run))[0], positions[-1] + 1
            if self.keys[first] >= 0:
                runs.append(self._machinery.embed(self.keys[first:last]))
            else:
                begins = max(each for each in self._tiles if each <= first)
                runs.append(pictures[self._tiles[begins].digest][first - begins : last - begins])
        return np.concatenate(runs)

    def _drop_prefilled_tiles(self) -> None:
        # A tile refers to its picture, whose pixels should not stay in memory for a warm conversation's sake.
        self._tiles = {start: tile for start, tile in self._tiles.items() if start + tile.rows > self.state.length}
