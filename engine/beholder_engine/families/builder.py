"""The vocabulary that architectures are written in. Each backend lowers it to its own operators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

import numpy as np

from beholder_engine.context.parts import Floats
from beholder_engine.families.rotary import Rotary

T = TypeVar("T")
Activation = Literal["silu", "gelu", "gelu_pytorch_tanh", "sigmoid", "tanh"]


@dataclass(frozen=True)
class Linear:
    weight: Floats  # (outputs, inputs)
    bias: Floats | None = None
    hardy: bool = False  # whether real weights have been measured to bear a coarser, faster 8-bit product

    @staticmethod
    def stacked(*layers: "Linear") -> "Linear":
        """One layer whose output is the given layers' outputs side by side."""
        biases = [np.zeros(len(each.weight), np.float32) if each.bias is None else each.bias for each in layers]
        bias = np.concatenate(biases) if any(layer.bias is not None for layer in layers) else None
        return Linear(np.concatenate([layer.weight for layer in layers]), bias, all(layer.hardy for layer in layers))

    def picked(self, outputs: np.typing.ArrayLike) -> "Linear":
        """A layer with these outputs, in this order."""
        order = np.ravel(outputs)
        return Linear(self.weight[order], None if self.bias is None else self.bias[order], self.hardy)


@dataclass(frozen=True)
class Attention:
    """One layer of causal attention with rotary positions."""

    heads: int
    kv_heads: int
    head_size: int
    rotary: Rotary
    window: int = 0  # how many positions a row sees, its own included; 0 is all of them
    shares: int | None = None  # the earlier attention layer whose cache this one reads, having none of its own


@dataclass(frozen=True)
class Convolution:
    """One causal convolution, each channel by itself. It carries its last few input rows."""

    width: int
    taps: int

    @property
    def carried(self) -> tuple[int, ...]:
        return 1, self.taps - 1, self.width


@dataclass(frozen=True)
class DeltaRule:
    """One gated delta-net recurrence. It carries a matrix for each value head."""

    key_heads: int
    value_heads: int
    key_size: int
    value_size: int

    @property
    def carried(self) -> tuple[int, ...]:
        return 1, self.value_heads, self.value_size, self.key_size


class Builder(Protocol[T]):
    """Every value is a matrix with one row for each position or patch."""

    def constant(self, rows: Floats) -> T:
        """A single row stands for as many as it is added to or multiplied by."""

    def add(self, x: T, y: T) -> T: ...

    def multiply(self, x: T, y: T) -> T: ...

    def activate(self, x: T, kind: Activation) -> T: ...

    def clip(self, x: T, least: float, most: float) -> T: ...

    def split(self, x: T, widths: Sequence[int]) -> list[T]: ...

    def join(self, parts: Sequence[T]) -> T:
        """Side by side."""

    def regroup(self, x: T, width: int) -> T:
        """The same values in the same order, in rows of another width."""

    def pick_rows(self, x: T, numbers: T) -> T:
        """The rows that an input of whole numbers names, counting from 1. The number 0 gives a row of zeros."""

    def wanted_rows(self, x: T, *, at_least: int = 0) -> T:
        """The last rows, as many as the call wants logits for."""

    def linear(self, x: T, layer: Linear, *, exact: bool = False) -> T:
        """`exact` marks a layer too sensitive to quantise."""

    def rms_norm(self, x: T, scale: Floats, epsilon: float) -> T: ...

    def layer_norm(self, x: T, scale: Floats, bias: Floats, epsilon: float) -> T: ...

    def attention(self, query: T, key: T, value: T, heads: int, turn: tuple[T, T] | None = None) -> T:
        """Every row attends to every row. `turn` holds the cosines and sines that rotate queries and keys."""

    def cached_attention(self, query: T, key: T, value: T, shape: Attention) -> T:
        """Each row attends to the rows before it. A layer that shares a cache is given its owner's keys and values."""

    def causal_convolution(self, x: T, kernel: Floats, shape: Convolution) -> T:
        """`kernel` is (width, taps), and its last tap falls on the row itself."""

    def delta_rule(self, packed: T, decay: T, rate: T, log_scale: Floats, decay_bias: Floats, shape: DeltaRule) -> T:
        """`packed` is queries, keys and values side by side. Queries and keys are brought to unit length.

        At each row the state shrinks by exp(-exp(log_scale) * softplus(decay + decay_bias)), and then moves by
        sigmoid(rate) towards giving that row's value for its key.
        """
