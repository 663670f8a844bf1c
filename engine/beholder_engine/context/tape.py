"""A sequence of keys and the decoder state that goes with it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from beholder_engine.context.events import Progress
from beholder_engine.context.features import Features, Tile
from beholder_engine.context.parts import Decoder, Floats
from beholder_engine.context.places import places
from beholder_engine.context.prompt import Prompt
from beholder_engine.context.reuse import shared_length
from beholder_engine.context.rewinding import Snapshots, Truncation
from beholder_engine.context.sampling import log_softmax
from beholder_engine.context.saved_states import SavedStates

_SLICE = 128  # positions in one call: bounds the runtime's scratch memory, and the wait for a cancel


@dataclass(frozen=True)
class Machinery:
    decoder: Decoder
    embed: Callable[[Sequence[int]], Floats]
    width: int  # of the decoder's input rows
    carries: bool  # whether it has convolution or recurrent state
    features: Features | None
    saved: SavedStates


class Tape:
    """`state` always holds a prefix of `keys`. Keys may run ahead, so stopping anywhere leaves the two in agreement."""

    def __init__(self, machinery: Machinery) -> None:
        self._machinery = machinery
        self.state = machinery.decoder.new_state()
        self.keys: list[int] = []
        self.tiles_encoded = 0
        self._rewinder = Snapshots(machinery.saved) if machinery.carries else Truncation(machinery.saved)
        self._tiles: dict[int, Tile] = {}  # those that may yet be prefilled, by first position
        self._grids: dict[int, tuple[int, int]] = {}
        self._entries: list[bytes] = []
        self._logits: Floats | None = None  # of the last key

    @property
    def nbytes(self) -> int:
        return self.state.nbytes + self._rewinder.nbytes

    def load(self, prompt: Prompt) -> None:
        self.truncate(shared_length(self.keys, prompt.keys))
        self.extend(prompt.keys[len(self.keys) :])
        self._tiles = dict(prompt.tiles)
        self._grids = {at: (tile.rows // tile.across, tile.across) for at, tile in prompt.tiles.items() if tile.across}
        features = self._machinery.features
        self._entries = [entry for tile in prompt.tiles.values() if features for entry in features.entries(tile)]
        self._rewinder.restore(self.state, prompt)
        self._drop_prefilled_tiles()

    def extend(self, keys: list[int]) -> None:
        if keys:
            self.keys += keys
            self._logits = None

    def truncate(self, length: int) -> None:
        if length < len(self.keys):
            self._rewinder.rewind(self.state, length)
            del self.keys[length:]
            self._tiles = {start: tile for start, tile in self._tiles.items() if start < length}
            self._grids = {start: grid for start, grid in self._grids.items() if start < length}
            self._logits = None

    def step_back_for_logits(self) -> None:
        """State holds no logits, so a sequence that is wholly cached gives up its last position."""
        if self._logits is None and self.state.length == len(self.keys):
            self._rewinder.rewind(self.state, len(self.keys) - 1)

    def fill(self, *, logits: bool, cancelled: Callable[[], bool] = lambda: False) -> Iterator[Progress]:
        """Bring the state up to the keys, pausing after each tile and each slice."""
        steps = self._fill(logits, cancelled)
        while not cancelled() and (progress := next(steps, None)):
            yield progress

    def _fill(self, logits: bool, cancelled: Callable[[], bool]) -> Iterator[Progress]:
        if logits:
            self.step_back_for_logits()
        pictures: dict[bytes, Floats] = {}
        yield from self._look(pictures, cancelled)
        first, last = self.state.length, len(self.keys)
        while (start := self.state.length) < last and not cancelled():
            end = self._rewinder.next_stop(self.state, min(start + _SLICE, last))
            wanted = logits and end == last
            found = self._run(self._rows(start, end, pictures), int(wanted))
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
            self._rewinder.keep(self.state)
            for at in range(0, len(tokens) - 1, _SLICE):
                following = tokens[at + 1 : at + 1 + _SLICE]
                fed = tokens[at : at + len(following)]
                self.extend(fed)
                rows = log_softmax(self._run(self._rows(self.state.length, len(self.keys), {}), len(fed)))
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
        twin.state.resume(self.state.snapshot())
        twin.keys, twin._tiles, twin._logits = list(self.keys), dict(self._tiles), self._logits
        twin._grids, twin._rewinder = self._grids, self._rewinder.copy()
        return twin

    def save(self, owner: str) -> None:
        self._machinery.saved.save(self.state, self.keys, owner, self._entries)
        self._rewinder.save(self.state, self.keys, owner)

    def _run(self, rows: Floats, logits: int) -> Floats:
        start = self.state.length
        found = self.state.run(rows, places(start, start + len(rows), self._grids), logits)
        self._rewinder.passed(self.state)
        return found

    def _look(self, pictures: dict[bytes, Floats], cancelled: Callable[[], bool]) -> Iterator[Progress]:
        if not (features := self._machinery.features):
            return
        missing = []
        ahead = {tile.digest: tile for start, tile in self._tiles.items() if start + tile.rows > self.state.length}
        for digest, tile in ahead.items():
            if (rows := features.cached(tile)) is None:
                missing.append(tile)
            else:
                pictures[digest] = rows
        for done, tile in enumerate(missing):
            yield Progress("looking", done, len(missing))
            if (rows := features.encode(tile, cancelled)) is None:
                return
            pictures[tile.digest] = rows
            self.tiles_encoded += 1
        if missing:
            yield Progress("looking", len(missing), len(missing))

    def _rows(self, start: int, end: int, pictures: dict[bytes, Floats]) -> Floats:
        rows = np.zeros((end - start, self._machinery.width), np.float32)
        for _, run in groupby(range(start, end), key=lambda position: min(self.keys[position], 0)):
            first, last = (positions := list(run))[0], positions[-1] + 1
            if self.keys[first] >= 0:
                found = self._machinery.embed(self.keys[first:last])
            else:
                begins = max(each for each in self._tiles if each <= first)
                found = pictures[self._tiles[begins].digest][first - begins : last - begins]
            rows[first - start : last - start, : found.shape[1]] = found
        return rows

    def _drop_prefilled_tiles(self) -> None:
        # A tile refers to its picture, whose pixels should not stay in memory for a warm conversation's sake.
        # A decoder that carries state may have to go back to before any tile, and needs them all.
        if not self._machinery.carries:
            self._tiles = {at: tile for at, tile in self._tiles.items() if at + tile.rows > self.state.length}
