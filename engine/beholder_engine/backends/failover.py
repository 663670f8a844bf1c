"""Runs on an accelerator until it fails or gives numbers that are not numbers, then goes on with the processor."""

import threading
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from beholder_engine.backends.backend import Runtime
from beholder_engine.context.parts import Floats, State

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

    def encode(self, patches: Floats) -> Floats:
        def encode(runtime: Runtime) -> Floats:
            assert runtime.encoder is not None
            return runtime.encoder.encode(patches)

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


class _FailoverState:
    """Keeps what it was given, so that another runtime can be brought to the same place."""

    def __init__(self, failover: Failover) -> None:
        self._failover, self._runtime = failover, failover.current
        self._state = self._runtime.decoder.new_state()
        self._given: list[tuple[bool, Floats]] = []  # (whether these are embedding rows or saved positions, them)
        self.length = 0

    @property
    def nbytes(self) -> int:
        return self._state.nbytes + sum(array.nbytes for _, array in self._given)

    def run(self, rows: Floats, logits: int) -> Floats:
        found = self._do(lambda state: state.run(rows, logits))
        self._record(True, rows)
        return found

    def write(self, positions: Floats) -> None:
        self._do(lambda state: state.write(positions))
        self._record(False, positions)

    def read(self, start: int, end: int) -> Floats:
        return self._do(lambda state: state.read(start, end))

    def truncate(self, length: int) -> None:
        while self.length > length:
            are_rows, array = self._given.pop()
            self.length -= len(array)
            if self.length < length:
                self._record(are_rows, array[: length - self.length])
        self._do(lambda state: state.truncate(length))

    def _record(self, are_rows: bool, array: Floats) -> None:
        self._given.append((are_rows, array))
        self.length += len(array)

    def _do(self, work: Callable[[State], T]) -> T:
        def on(runtime: Runtime) -> T:
            if runtime is not self._runtime:
                state = runtime.decoder.new_state()
                for are_rows, array in self._given:
                    state.run(array, 0) if are_rows else state.write(array)
                self._runtime, self._state = runtime, state
            return work(self._state)

        return self._failover.attempt(on)
