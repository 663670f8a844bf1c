"""The decoder and the vision tower, as the child process runs them."""

import itertools
import math
import weakref
from collections.abc import Callable, Sequence

import numpy as np

from beholder_engine.backends.coreml.client import CoreMLClient
from beholder_engine.backends.coreml.io_spec import MAX_ROWS, OUTPUT, IOSpec
from beholder_engine.nn.architecture import DecoderNetwork, VisionNetwork
from beholder_engine.types.protocols import Floats, Pixels, PositionIds

_numbers = itertools.count()


class CoreMLEncoder:
    """A `VisionEncoder` on Core ML."""

    def __init__(self, client: CoreMLClient, network: VisionNetwork) -> None:
        self._prepare = network.prepare
        self._client = client

    def encode(self, pixels: Pixels, cancelled: Callable[[], bool]) -> Floats:
        batch = {name: value[None] for name, value in self._prepare(pixels).items()}
        return np.asarray(self._client.call("predict", "vision", batch, OUTPUT, None))


class CoreMLDecoder:
    """A `Decoder` on Core ML."""

    def __init__(self, client: CoreMLClient, network: DecoderNetwork) -> None:
        self.client = client
        self.vocab_size = network.vocab_size
        self.spec = IOSpec(network)
        self._network = network

    def embed(self, tokens: Sequence[int]) -> Floats:
        return self._network.embed(tokens)

    def new_state(self) -> "CoreMLState":
        return CoreMLState(self)


class CoreMLState:
    """A `DecoderState`. Core ML reads and writes state only whole, so reads share one copy and writes are gathered."""

    def __init__(self, decoder: CoreMLDecoder) -> None:
        self._decoder = decoder
        self._client = decoder.client
        self._number = next(_numbers)
        self._unsent: list[Floats] = []
        self._copy: Floats | None = None
        self.length = 0
        self._spec = decoder.spec
        self.nbytes = 2 * sum(map(math.prod, (self._spec.caches | self._spec.recurrent).values()))
        weakref.finalize(self, self._client.released.append, self._number)

    def forward(self, embeds: Floats, position_ids: PositionIds, logits_to_keep: int) -> Floats:
        self._send()
        self._copy = None
        start = self.length
        first_wanted = self.length + len(embeds) - logits_to_keep
        found = [np.empty((0, self._decoder.vocab_size), np.float32)]
        for at in range(0, len(embeds), MAX_ROWS):
            some = embeds[at : at + MAX_ROWS]
            end = start + at + len(some)
            wanted = min(len(some), max(0, end - first_wanted))
            # Core ML has no empty tensors
            inputs = {"embeds": some[None], "wanted": np.zeros((1, max(1, wanted)), np.float32)}
            back = np.arange(start + at, end)[:, None] - np.arange(end)
            for window in self._spec.windows:
                seen = (back >= 0) & (back < (window or end))
                inputs[f"mask_{window}"] = np.where(seen, np.float32(0), np.float32(-np.inf))[None, None]
            for index, rope in enumerate(self._spec.ropes):
                cos, sin = rope.cos_sin(position_ids[at : at + MAX_ROWS])
                inputs[f"cos_{index}"] = cos[None]
                inputs[f"sin_{index}"] = sin[None]
            found.append(self._client.call("predict", "decoder", inputs, OUTPUT, self._number)[:wanted])
        self.length += len(embeds)
        return np.concatenate(found)

    def truncate(self, length: int) -> None:
        self._send()
        self.length = min(self.length, length)

    def export_kv(self, start: int, end: int) -> Floats:
        self._send()
        if self._copy is None:
            self._copy = self._client.call("read", self._number, self._spec.saved, self.length)
        return np.asarray(self._copy[start:end], np.float32)

    def append_kv(self, kv: Floats) -> None:
        self._unsent.append(kv)
        self._copy = None
        self.length += len(kv)

    def snapshot(self) -> Floats:
        names = list(self._spec.recurrent)
        return np.asarray(self._client.call("snapshot", self._number, names) if names else (), np.float32)

    def restore(self, snapshot: Floats | None) -> None:
        recurrent = {}
        start = 0
        for name, shape in self._spec.recurrent.items():
            end = start + math.prod(shape)
            recurrent[name] = np.zeros(shape, np.float32) if snapshot is None else snapshot[start:end].reshape(shape)
            start = end
        self._client.call("restore", self._number, recurrent)

    def _send(self) -> None:
        if self._unsent:
            kv = np.concatenate(self._unsent)
            self._client.call("write", self._number, self._spec.saved, self.length - len(kv), kv)
            self._unsent = []
