"""Runs on an accelerator until it fails or gives numbers that are not numbers, then goes on with the processor."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from beholder_engine.backends.backend import Runtime
from beholder_engine.context.parts import Floats, Places, State, TowerInputs

T = TypeVar("T")


class Failover:
    def __init__(self, first: Runtime, load_backup: Callable[[], Runtime], on_failure: Callable[[str], None]) -> None:
        self.current, self._load_backup, self._on_failure = first, load_backup, on_failure
        self._failed = False
        self._lock = threading.Lock()

    def runtime(self) -> Runtime:
        return Runtime(self, self if self.current.encoder else None, self.current.longest_context)

    def new_state(self) -> State:
        return _FailoverState(self)

    def encode(self, inputs: TowerInputs, cancelled: Callable[[], bool]) -> Floats | None:
        def encode(runtime: Runtime) -> Floats | None:
            assert runtime.encoder is not None
            return runtime.encoder.encode(inputs, cancelled)

        return self.attempt(encode)

    def attempt(self, work: Callable[[Runtime], T]) -> T:
        with self._lock:
            if not self._failed:
                try:
                    result = work(self.current)
                    if not isinstance(result, np.ndarray) or np.isfinite(result).all():
                        return result
                    reason = "its numbers overflowed"
                except Exception as error:  # whatever a driver raises
                    reason = str(error)
                self.current, self._failed = self._load_backup(), True
                self._on_failure(reason)
            return work(self.current)


@dataclass(frozen=True)
class _Given:
    rows: Floats  # input rows, or without `places` saved positions
    places: Places | None = None

    def first(self, count: int) -> "_Given":
        return _Given(self.rows[:count], None if self.places is None else self.places[:count])


class _FailoverState:
    """Keeps what it was given, so that another runtime can be brought to the same place."""

    def __init__(self, failover: Failover) -> None:
        self._failover, self._runtime = failover, failover.current
        self._state = self._runtime.decoder.new_state()
        self._given: list[_Given] = []
        self._resumed: dict[int, Floats | None] = {}  # the snapshots taken up, by what was given last before
        self.length = 0

    @property
    def nbytes(self) -> int:
        return self._state.nbytes + sum(each.rows.nbytes for each in self._given)

    def run(self, rows: Floats, places: Places, logits: int) -> Floats:
        found = self._do(lambda state: state.run(rows, places, logits))
        self._record(_Given(rows, places))
        return found

    def write(self, positions: Floats) -> None:
        self._do(lambda state: state.write(positions))
        self._record(_Given(positions))

    def read(self, start: int, end: int) -> Floats:
        return self._do(lambda state: state.read(start, end))

    def truncate(self, length: int) -> None:
        while self.length > length:
            last = self._given.pop()
            self._resumed.pop(len(self._given), None)
            self.length -= len(last.rows)
            if self.length < length:
                self._record(last.first(length - self.length))
        self._do(lambda state: state.truncate(length))

    def snapshot(self) -> Floats:
        return self._do(lambda state: state.snapshot())

    def resume(self, snapshot: Floats | None) -> None:
        self._resumed[len(self._given) - 1] = snapshot
        self._do(lambda state: state.resume(snapshot))

    def _record(self, given: _Given) -> None:
        self._given.append(given)
        self.length += len(given.rows)

    def _do(self, work: Callable[[State], T]) -> T:
        def on(runtime: Runtime) -> T:
            if runtime is not self._runtime:
                state = runtime.decoder.new_state()
                self._replay(state)
                self._runtime, self._state = runtime, state
            return work(self._state)

        return self._failover.attempt(on)

    def _replay(self, state: State) -> None:
        for index, given in enumerate(self._given):
            if given.places is None:
                state.write(given.rows)
            else:
                state.run(given.rows, given.places, 0)
            if index in self._resumed:
                state.resume(self._resumed[index])
