"""How a decoder's state goes back to an earlier position, and comes back from disk."""

from collections.abc import Sequence
from copy import copy
from typing import Self

from beholder_engine.context.parts import Floats, State
from beholder_engine.context.prompt import Prompt
from beholder_engine.context.saved_states import SavedStates

SNAPSHOT_BYTES = 200_000_000  # for one context
_ALWAYS_KEPT = 2  # the latest, which serve regenerating and decisions


class Truncation:
    """With attention alone, a state can be cut at any position. Sliding windows keep every position for that sake."""

    def __init__(self, saved: SavedStates) -> None:
        self._saved = saved

    @property
    def nbytes(self) -> int:
        return 0

    def rewind(self, state: State, length: int) -> None:
        """To `length`, or as little before it as can be."""
        state.truncate(length)

    def restore(self, state: State, prompt: Prompt) -> None:
        """Extend `state`, which holds a prefix of the prompt, with as much as was saved."""
        self._saved.restore(state, prompt.keys)

    def next_stop(self, state: State, limit: int) -> int:
        """How far the next call may go."""
        return limit

    def passed(self, state: State) -> None:
        """A call has ended."""

    def keep(self, state: State) -> None:
        """This position is about to be wanted again."""

    def save(self, state: State, keys: Sequence[int], owner: str) -> None:
        """Write whatever `restore` needs besides the caches."""

    def copy(self) -> Self:
        return copy(self)


class Snapshots(Truncation):
    """Convolution and recurrent state goes back only to a snapshot. One is taken at each of a prompt's landmarks."""

    def __init__(self, saved: SavedStates) -> None:
        super().__init__(saved)
        self._held: dict[int, Floats] = {}  # by length. Replaced and never changed, so copies may share it.
        self._landmarks: frozenset[int] = frozenset()

    @property
    def nbytes(self) -> int:
        return sum(snapshot.nbytes for snapshot in self._held.values())

    def rewind(self, state: State, length: int) -> None:
        self._held = {at: snapshot for at, snapshot in self._held.items() if at <= length}
        self._landmarks = frozenset(at for at in self._landmarks if at <= length)
        if length < state.length:
            nearest = max(self._held, default=0)
            state.truncate(nearest)
            state.resume(self._held.get(nearest))

    def restore(self, state: State, prompt: Prompt) -> None:
        self._landmarks, had = prompt.landmarks, state.length
        self.passed(state)
        # An answer that ran out of tokens was saved one position short of its turn's end.
        for length in sorted({at - short for at in prompt.landmarks for short in (0, 1)}, reverse=True):
            if length <= had:
                break
            if (snapshot := self._saved.snapshot(prompt.keys[:length])) is None:
                continue
            self._saved.restore(state, prompt.keys[:length])
            if state.length >= length:
                state.truncate(length)
                state.resume(snapshot)
                self._hold(length, snapshot)
                return
        state.truncate(had)

    def next_stop(self, state: State, limit: int) -> int:
        return min([limit, *(at for at in self._landmarks if at > state.length)])

    def passed(self, state: State) -> None:
        if state.length in self._landmarks:
            self.keep(state)

    def keep(self, state: State) -> None:
        if state.length and state.length not in self._held:
            self._hold(state.length, state.snapshot())

    def save(self, state: State, keys: Sequence[int], owner: str) -> None:
        if state.length:
            self._saved.save_snapshots(self._held | {state.length: state.snapshot()}, keys, owner)

    def _hold(self, length: int, snapshot: Floats) -> None:
        """Over the budget, the snapshot that saves the least work leaves: the one closest to that before it."""
        self._held = self._held | {length: snapshot}
        while self.nbytes > SNAPSHOT_BYTES and len(self._held) > _ALWAYS_KEPT:
            lengths = sorted(self._held)[:-_ALWAYS_KEPT]
            _, least = min((at - before, at) for before, at in zip([0, *lengths], lengths, strict=False))
            del self._held[least]
