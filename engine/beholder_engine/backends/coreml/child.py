"""The process that makes Core ML's native calls. They hold the GIL, and can crash."""

import importlib
import logging
import shutil
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from beholder_engine.context.parts import Floats

_STATES = ("keys", "values")


class Native:
    def __init__(self) -> None:
        self._models: dict[str, Any] = {}
        self._states: dict[int, Any] = {}
        self._buffers: dict[tuple[str, int], Floats] = {}
        self._views: dict[tuple[str, tuple[int, ...]], Floats] = {}

    def load(self, name: str, package: str) -> None:
        logging.getLogger("coremltools").setLevel(logging.ERROR)
        import coremltools as ct

        importlib.import_module("coremltools.libcoremlpython")  # coremltools itself only logs that this failed
        compiled = Path(package).with_suffix(".mlmodelc")  # always this path: the system's cache is keyed by it
        if not compiled.exists():
            partial = compiled.with_stem("partial")
            shutil.rmtree(partial, ignore_errors=True)
            ct.utils.compile_model(package, str(partial))
            partial.rename(compiled)
        # A stateful model with ranged inputs cannot use the Neural Engine, and trying it slows loading.
        self._models[name] = ct.models.CompiledMLModel(str(compiled), compute_units=ct.ComputeUnit.CPU_AND_GPU)

    def predict(self, name: str, inputs: dict[str, Floats], output: str, state: int | None) -> Floats:
        lasting = {key: self._lasting(key, value) for key, value in inputs.items()}
        found = self._models[name].predict(lasting, state=None if state is None else self._state(state))
        return np.array(found[output][0], np.float32)

    def read(self, state: int, end: int) -> Floats:
        """(positions, layers, keys or values, kv heads, head size)"""
        halves = [self._state(state).read_state(name)[:, 0, :, :end].astype(np.float16) for name in _STATES]
        return np.stack(halves, 1).transpose(3, 0, 1, 2, 4)

    def write(self, state: int, start: int, positions: Floats) -> None:
        for half, name in enumerate(_STATES):
            whole = np.array(self._state(state).read_state(name), np.float32, order="C")
            whole[:, 0, :, start : start + len(positions)] = positions[:, :, half].transpose(1, 2, 0, 3)
            self._state(state).write_state(name, whole)

    def _state(self, state: int) -> Any:
        if state not in self._states:
            self._states[state] = self._models["decoder"].make_state()
        return self._states[state]

    def release(self, states: list[int]) -> None:
        for state in states:
            self._states.pop(state, None)

    def _lasting(self, name: str, value: Floats) -> Floats:
        """Core ML lets go of an input on a queue of its own, and crashes if that frees it. So none is ever freed."""
        if (name, value.shape) not in self._views:
            key = (name, value.size.bit_length())
            buffer = self._buffers.setdefault(key, np.empty(1 << key[1], np.float32))
            self._views[name, value.shape] = buffer[: value.size].reshape(value.shape)
        view = self._views[name, value.shape]
        view[...] = value
        return view


def main() -> None:
    native = Native()
    with Connection(int(sys.argv[-1])) as parent:
        while True:
            try:
                released, method, arguments = parent.recv()
            except (EOFError, OSError):
                return
            native.release(released)
            try:
                parent.send((True, getattr(native, method)(*arguments)))
            except Exception as error:  # coremltools raises plain Exception
                parent.send((False, f"{type(error).__name__}: {error}"))


if __name__ == "__main__":
    main()
