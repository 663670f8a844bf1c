"""Runs the decoder graph, with its attention caches updated in place."""

import math
from pathlib import Path

import numpy as np
import onnxruntime as ort

from beholder_engine.backends.onnx.session import FLOAT, INT32, INT64, open_session
from beholder_engine.context.parts import Floats, Places
from beholder_engine.families.architecture import DecoderNetwork, rotaries

_GROWTH = 256  # the cache is sized to the conversation, in steps of at least this many positions


class OnnxDecoder:
    def __init__(self, path: Path, network: DecoderNetwork, threads: int) -> None:
        self._network = network
        inputs: dict[str, tuple[str, list[int | None]]] = {
            "rows": (FLOAT, [1, None, network.width]),
            "last_position": (INT32, [1]),
            "length": (INT32, [1]),
            "wanted": (INT64, [1]),
        }
        outputs: dict[str, tuple[str, list[int | None]]] = {"logits": (FLOAT, [1, None, network.vocabulary])}
        for index, shape in enumerate(each for each in network.attentions for _ in "kv"):
            inputs[f"past_{index}"] = outputs[f"present_{index}"] = FLOAT, [1, shape.kv_heads, None, shape.head_size]
        for index, rotary in enumerate(rotaries(network)):
            inputs[f"cos_{index}"] = inputs[f"sin_{index}"] = FLOAT, [None, len(rotary.frequencies)]
        for index, carrier in enumerate(network.carriers):
            inputs[f"before_{index}"] = outputs[f"after_{index}"] = FLOAT, [*carrier.carried]
        self._session = open_session(path, threads, inputs, outputs)

    def new_state(self) -> "OnnxState":
        return OnnxState(self._session, self._network)


class OnnxState:
    """A cache's past and present are one buffer, so nothing is copied and a rewind is only a smaller length.

    What is carried goes from one buffer to another, so that a call that fails leaves it whole. Each of the two
    directions has a binding of its own.
    """

    def __init__(self, session: ort.InferenceSession, network: DecoderNetwork) -> None:
        self._session, self._network, self._rotaries = session, network, rotaries(network)
        self._bindings = [session.io_binding(), session.io_binding()]
        self._caches = {
            2 * layer + half: np.zeros((1, shape.kv_heads, 0, shape.head_size), np.float32)
            for layer, shape in enumerate(network.attentions)
            if shape.shares is None
            for half in (0, 1)
        }
        self._turns: list[Floats] = []  # for each kind of rotation, a cosine and a sine for every position
        sizes = [math.prod(each.carried) for each in network.carriers]
        self._carried = [np.zeros(sum(sizes), np.float32) for _ in self._bindings]
        for binding, before, after in zip(self._bindings, self._carried, self._carried[::-1], strict=True):
            for index, carrier in enumerate(network.carriers):
                start = sum(sizes[:index])
                binding.bind_input(f"before_{index}", "cpu", 0, np.float32, carrier.carried, before[start:].ctypes.data)
                binding.bind_output(f"after_{index}", "cpu", 0, np.float32, carrier.carried, after[start:].ctypes.data)
        self.length = self._capacity = 0

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self._caches.values(), *self._turns, *self._carried))

    def run(self, rows: Floats, places: Places, logits: int) -> Floats:
        length, binding = self.length + len(rows), self._bindings[0]
        self._reserve(length)
        for rotary, turn in zip(self._rotaries, self._turns, strict=True):
            turn[0, self.length : length], turn[1, self.length : length] = rotary.turn(places)
        inputs = {
            "rows": np.ascontiguousarray(rows[None]),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array([length], np.int32),
            "wanted": np.array([logits], np.int64),
        }
        for name, value in inputs.items():
            binding.bind_cpu_input(name, value)
        found = np.empty((1, logits, self._network.vocabulary), np.float32)
        binding.bind_output("logits", "cpu", 0, np.float32, found.shape, found.ctypes.data)
        self._session.run_with_iobinding(binding)
        self._bindings.reverse()
        self._carried.reverse()
        self.length = length
        return found.reshape(found.shape[1:])

    def truncate(self, length: int) -> None:
        self.length = min(self.length, length)

    def read(self, start: int, end: int) -> Floats:
        held = [cache[0, :, start:end].swapaxes(0, 1).reshape(end - start, -1) for cache in self._caches.values()]
        return np.concatenate(held, axis=1)

    def write(self, positions: Floats) -> None:
        end, column = self.length + len(positions), 0
        self._reserve(end)
        for cache in self._caches.values():
            _, heads, _, size = cache.shape
            held = positions[:, column : (column := column + heads * size)]
            cache[0, :, self.length : end] = held.reshape(-1, heads, size).swapaxes(0, 1)
        self.length = end

    def snapshot(self) -> Floats:
        return self._carried[0].copy()

    def resume(self, snapshot: Floats | None) -> None:
        self._carried[0][:] = 0 if snapshot is None else snapshot

    def _reserve(self, length: int) -> None:
        if length <= self._capacity:
            return
        capacity = min(length + max(_GROWTH, length // 4), self._network.max_positions)
        for index, old in self._caches.items():  # one at a time, so that growing never needs twice the memory
            self._caches[index] = new = np.zeros((*old.shape[:2], capacity, old.shape[3]), np.float32)
            new[:, :, : self.length] = old[:, :, : self.length]
        # Only the rows of a call are read from these, so earlier ones need not be kept.
        self._turns = [np.zeros((2, capacity, len(rotary.frequencies)), np.float32) for rotary in self._rotaries]
        for binding in self._bindings:
            for layer, shape in enumerate(self._network.attentions):
                for half in (0, 1):
                    cache = self._caches[2 * (layer if shape.shares is None else shape.shares) + half]
                    binding.bind_input(f"past_{2 * layer + half}", "cpu", 0, np.float32, cache.shape, cache.ctypes.data)
                    binding.bind_output(
                        f"present_{2 * layer + half}", "cpu", 0, np.float32, cache.shape, cache.ctypes.data
                    )
            for index, turn in enumerate(self._turns):
                for name, table in zip(("cos", "sin"), turn, strict=True):
                    binding.bind_input(f"{name}_{index}", "cpu", 0, np.float32, table.shape, table.ctypes.data)
        self._capacity = capacity
