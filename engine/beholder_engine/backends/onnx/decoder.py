"""Runs the decoder graph, with its attention caches updated in place."""

from pathlib import Path

import numpy as np
import onnxruntime as ort

from beholder_engine.backends.onnx.session import FLOAT, open_session
from beholder_engine.context.parts import Floats
from beholder_engine.families.architecture import DecoderNetwork

_GROWTH = 256  # the cache is sized to the conversation, in steps of at least this many positions


class OnnxDecoder:
    def __init__(self, path: Path, network: DecoderNetwork, threads: int) -> None:
        self._network = network
        cache = (FLOAT, [1, network.attention.kv_heads, None, network.attention.head_size])
        caches = range(2 * network.layers)
        inputs = {
            "rows": (FLOAT, [1, None, network.width]),
            "last_position": ("tensor(int32)", [1]),
            "length": ("tensor(int32)", [1]),
            "first_wanted": ("tensor(int64)", [1]),
            **{f"past_{index}": cache for index in caches},
        }
        outputs = {"logits": (FLOAT, [1, None, network.vocabulary]), **{f"present_{index}": cache for index in caches}}
        self._session = open_session(path, threads, inputs, outputs)  # type: ignore[arg-type]

    def new_state(self) -> "OnnxState":
        return OnnxState(self._session, self._network)


class OnnxState:
    """Past and present are one buffer, so nothing is copied between calls and a rewind is only a smaller length."""

    def __init__(self, session: ort.InferenceSession, network: DecoderNetwork) -> None:
        self._session, self._network = session, network
        self._binding = session.io_binding()
        shape = network.attention
        self._caches = [np.zeros((1, shape.kv_heads, 0, shape.head_size), np.float32)] * (2 * network.layers)
        self.length = 0

    @property
    def nbytes(self) -> int:
        return sum(cache.nbytes for cache in self._caches)

    def run(self, rows: Floats, logits: int) -> Floats:
        length = self.length + len(rows)
        self._reserve(length)
        inputs = {
            "rows": np.ascontiguousarray(rows[None]),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array([length], np.int32),
            "first_wanted": np.array([len(rows) - logits], np.int64),
        }
        for name, value in inputs.items():
            self._binding.bind_cpu_input(name, value)
        found = np.empty((1, logits, self._network.vocabulary), np.float32)
        self._binding.bind_output("logits", "cpu", 0, np.float32, found.shape, found.ctypes.data)
        self._session.run_with_iobinding(self._binding)
        self.length = length
        return found.reshape(found.shape[1:])

    def truncate(self, length: int) -> None:
        self.length = min(self.length, length)

    def read(self, start: int, end: int) -> Floats:
        held = np.concatenate([cache[0, :, start:end].swapaxes(0, 1) for cache in self._caches], axis=1)
        return held.reshape(end - start, -1)

    def write(self, positions: Floats) -> None:
        end = self.length + len(positions)
        self._reserve(end)
        held = positions.reshape(len(positions), len(self._caches), -1, self._network.attention.head_size)
        for index, cache in enumerate(self._caches):
            cache[0, :, self.length : end] = held[:, index].swapaxes(0, 1)
        self.length = end

    def _reserve(self, length: int) -> None:
        if length <= self._caches[-1].shape[2]:
            return
        capacity = min(length + max(_GROWTH, length // 4), self._network.attention.max_positions)
        for index, old in enumerate(self._caches):  # one at a time, so that growing never needs twice the memory
            new = np.zeros((*old.shape[:2], capacity, old.shape[3]), np.float32)
            new[:, :, : self.length] = old[:, :, : self.length]
            self._caches[index] = new
            self._binding.bind_input(f"past_{index}", "cpu", 0, np.float32, new.shape, new.ctypes.data)
            self._binding.bind_output(f"present_{index}", "cpu", 0, np.float32, new.shape, new.ctypes.data)
