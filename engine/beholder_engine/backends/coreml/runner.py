"""The decoder and the vision tower, as the child process runs them."""

import itertools
import math
import weakref

import numpy as np

from beholder_engine.backends.coreml.layout import MOST_ROWS, state_shape
from beholder_engine.backends.coreml.process import Child
from beholder_engine.context.parts import Floats
from beholder_engine.families.architecture import DecoderNetwork

_numbers = itertools.count()


class CoreMLEncoder:
    def __init__(self, child: Child) -> None:
        self._child = child

    def encode(self, patches: Floats) -> Floats:
        return np.asarray(self._child.call("predict", "vision", {"patches": patches[None]}, "rows", None))


class CoreMLDecoder:
    def __init__(self, child: Child, network: DecoderNetwork) -> None:
        self.child, self.vocabulary, self.shape = child, network.vocabulary, state_shape(network)
        angles = network.attention.angles()[: self.shape[3]]
        self.cos, self.sin = np.cos(angles), np.sin(angles)

    def new_state(self) -> "CoreMLState":
        return CoreMLState(self)


class CoreMLState:
    """Core ML reads and writes a state only whole, so reads are served from one copy and writes are gathered."""

    def __init__(self, decoder: CoreMLDecoder) -> None:
        self._decoder, self._child, self._number = decoder, decoder.child, next(_numbers)
        self._unsent: list[Floats] = []
        self._copy: Floats | None = None
        self.length = 0
        self.nbytes = 2 * 2 * math.prod(decoder.shape)
        weakref.finalize(self, self._child.released.append, self._number)

    def run(self, rows: Floats, logits: int) -> Floats:
        self._send()
        self._copy = None
        start, first_wanted = self.length, self.length + len(rows) - logits
        found = [np.empty((0, self._decoder.vocabulary), np.float32)]
        for at in range(0, len(rows), MOST_ROWS):
            some = rows[at : at + MOST_ROWS]
            positions = np.arange(start + at, end := start + at + len(some))
            wanted = min(len(some), max(0, end - first_wanted))
            inputs = {
                "rows": some[None],
                "cos": self._decoder.cos[None, None, positions],
                "sin": self._decoder.sin[None, None, positions],
                "mask": np.where(np.arange(end) <= positions[:, None], np.float32(0), np.float32(-np.inf))[None, None],
                "wanted": np.zeros((1, max(1, wanted)), np.float32),  # Core ML has no empty tensors
            }
            found.append(self._child.call("predict", "decoder", inputs, "logits", self._number)[:wanted])
        self.length += len(rows)
        return np.concatenate(found)

    def truncate(self, length: int) -> None:
        self._send()
        self.length = min(self.length, length)

    def read(self, start: int, end: int) -> Floats:
        self._send()
        if self._copy is None:
            self._copy = self._child.call("read", self._number, self.length)
        return np.asarray(self._copy[start:end], np.float32).reshape(end - start, -1)

    def write(self, positions: Floats) -> None:
        self._unsent.append(positions)
        self._copy = None
        self.length += len(positions)

    def _send(self) -> None:
        if self._unsent:
            layers, _, heads, _, size = self._decoder.shape
            positions = np.concatenate(self._unsent).reshape(-1, layers, 2, heads, size)
            self._child.call("write", self._number, self.length - len(positions), positions)
            self._unsent = []
