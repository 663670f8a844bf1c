"""The decoder and the vision tower, as the child process runs them."""

import itertools
import math
import weakref
from collections.abc import Callable

import numpy as np

from beholder_engine.backends.coreml.layout import MOST_ROWS, OUTPUT, Layout
from beholder_engine.backends.coreml.process import Child
from beholder_engine.context.parts import Floats, Places, TowerInputs
from beholder_engine.families.architecture import DecoderNetwork

_numbers = itertools.count()


class CoreMLEncoder:
    def __init__(self, child: Child) -> None:
        self._child = child

    def encode(self, inputs: TowerInputs, cancelled: Callable[[], bool]) -> Floats:
        batch = {name: value[None] for name, value in inputs.items()}
        return np.asarray(self._child.call("predict", "vision", batch, OUTPUT, None))


class CoreMLDecoder:
    def __init__(self, child: Child, network: DecoderNetwork) -> None:
        self.child, self.vocabulary, self.layout = child, network.vocabulary, Layout(network)

    def new_state(self) -> "CoreMLState":
        return CoreMLState(self)


class CoreMLState:
    """Core ML reads and writes a state only whole, so reads are served from one copy and writes are gathered."""

    def __init__(self, decoder: CoreMLDecoder) -> None:
        self._decoder, self._child, self._number = decoder, decoder.child, next(_numbers)
        self._unsent: list[Floats] = []
        self._copy: Floats | None = None
        self.length = 0
        self._layout = decoder.layout
        self.nbytes = 2 * sum(map(math.prod, (self._layout.caches | self._layout.carried).values()))
        weakref.finalize(self, self._child.released.append, self._number)

    def run(self, rows: Floats, places: Places, logits: int) -> Floats:
        self._send()
        self._copy = None
        start, first_wanted = self.length, self.length + len(rows) - logits
        found = [np.empty((0, self._decoder.vocabulary), np.float32)]
        for at in range(0, len(rows), MOST_ROWS):
            some = rows[at : at + MOST_ROWS]
            end = start + at + len(some)
            wanted = min(len(some), max(0, end - first_wanted))
            # Core ML has no empty tensors
            inputs = {"rows": some[None], "wanted": np.zeros((1, max(1, wanted)), np.float32)}
            back = np.arange(start + at, end)[:, None] - np.arange(end)
            for window in self._layout.windows:
                seen = (back >= 0) & (back < (window or end))
                inputs[f"mask_{window}"] = np.where(seen, np.float32(0), np.float32(-np.inf))[None, None]
            for index, rotary in enumerate(self._layout.rotaries):
                cos, sin = rotary.turn(places[at : at + MOST_ROWS])
                inputs[f"cos_{index}"], inputs[f"sin_{index}"] = cos[None], sin[None]
            found.append(self._child.call("predict", "decoder", inputs, OUTPUT, self._number)[:wanted])
        self.length += len(rows)
        return np.concatenate(found)

    def truncate(self, length: int) -> None:
        self._send()
        self.length = min(self.length, length)

    def read(self, start: int, end: int) -> Floats:
        self._send()
        if self._copy is None:
            self._copy = self._child.call("read", self._number, self._layout.saved, self.length)
        return np.asarray(self._copy[start:end], np.float32)

    def write(self, positions: Floats) -> None:
        self._unsent.append(positions)
        self._copy = None
        self.length += len(positions)

    def snapshot(self) -> Floats:
        names = list(self._layout.carried)
        return np.asarray(self._child.call("snapshot", self._number, names) if names else (), np.float32)

    def resume(self, snapshot: Floats | None) -> None:
        carried, start = {}, 0
        for name, shape in self._layout.carried.items():
            end = start + math.prod(shape)
            carried[name] = np.zeros(shape, np.float32) if snapshot is None else snapshot[start:end].reshape(shape)
            start = end
        self._child.call("resume", self._number, carried)

    def _send(self) -> None:
        if self._unsent:
            positions = np.concatenate(self._unsent)
            self._child.call("write", self._number, self._layout.saved, self.length - len(positions), positions)
            self._unsent = []
