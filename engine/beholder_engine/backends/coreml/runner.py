"""The decoder and the vision tower, as the child process runs them."""

import itertools
import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from beholder_engine.backends.coreml.client import CoreMLClient
from beholder_engine.backends.coreml.io_spec import MAX_ROWS, OUTPUT, IOSpec
from beholder_engine.nn.architecture import DecoderNetwork, VisionNetwork
from beholder_engine.types.protocols import Floats, Pixels, PositionIds

_numbers = itertools.count()


def position_inputs(spec: IOSpec, positions: PositionIds, position_ids: PositionIds, length: int) -> dict[str, Any]:
    """The masks over `length` cached positions, and the RoPE tables, for rows at these `positions`."""
    back = positions[:, None] - np.arange(length)
    inputs = {}
    for window in spec.windows:
        seen = (back >= 0) & (back < (window or length))
        inputs[f"mask_{window}"] = np.where(seen, np.float32(0), np.float32(-np.inf))[None, None]
    for index, rope in enumerate(spec.ropes):
        cos, sin = rope.cos_sin(position_ids)
        inputs[f"cos_{index}"] = cos[None]
        inputs[f"sin_{index}"] = sin[None]
    return inputs


class CoreMLEncoder:
    """A `VisionEncoder` on Core ML."""

    def __init__(self, client: CoreMLClient, network: VisionNetwork) -> None:
        self._prepare = network.prepare
        self._client = client

    def encode(self, pixels: Pixels, cancelled: Callable[[], bool]) -> Floats:
        batch = {name: value[None] for name, value in self._prepare(pixels).items()}
        return np.asarray(self._client.call("predict", "vision", batch, OUTPUT, None, slice(None)))


class CoreMLDecoder:
    """A `Decoder` on Core ML."""

    def __init__(self, client: CoreMLClient, network: DecoderNetwork, spec: IOSpec) -> None:
        self.client = client
        self.spec = spec
        self._network = network

    def embed(self, tokens: Sequence[int]) -> Floats:
        return self._network.embed(tokens)

    def new_state(self) -> "CoreMLState":
        return CoreMLState(self)


class CoreMLState:
    """A `DecoderState`. Core ML reads and writes state only whole, so reads share one copy and writes are gathered."""

    def __init__(self, decoder: CoreMLDecoder) -> None:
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
        found = np.concatenate(list(self._run(embeds, position_ids, logits_to_keep)))
        self.length += len(embeds)
        return found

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

    def _run(self, embeds: Floats, position_ids: PositionIds, logits_to_keep: int) -> Iterator[Floats]:
        """The wanted logits of each call."""
        for at in range(0, len(embeds), MAX_ROWS):
            rows = np.arange(at, min(at + MAX_ROWS, len(embeds)))
            wanted = int((rows >= len(embeds) - logits_to_keep).sum())
            inputs = position_inputs(self._spec, self.length + rows, position_ids[rows], self.length + at + len(rows))
            # Core ML has no empty tensors
            inputs |= {"embeds": embeds[rows][None], "wanted": np.zeros((1, max(1, wanted)), np.float32)}
            yield self._client.call("predict", "decoder", inputs, OUTPUT, self._number, slice(wanted))

    def _send(self) -> None:
        if self._unsent:
            kv = np.concatenate(self._unsent)
            self._client.call("write", self._number, self._spec.saved, self.length - len(kv), kv)
            self._unsent = []
