"""The vocabulary that architectures are written in. Each backend lowers it to its own operators."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from beholder_engine.context.parts import Floats

T = TypeVar("T")


@dataclass(frozen=True)
class Linear:
    weight: Floats  # (outputs, inputs)
    bias: Floats | None = None

    @staticmethod
    def stacked(*layers: "Linear") -> "Linear":
        """One layer whose output is the given layers' outputs side by side."""
        biases = [layer.bias for layer in layers if layer.bias is not None]
        return Linear(np.concatenate([layer.weight for layer in layers]), np.concatenate(biases) if biases else None)


@dataclass(frozen=True)
class Attention:
    """Causal attention with rotary positions."""

    heads: int
    kv_heads: int
    head_size: int
    rope_theta: float
    max_positions: int

    def angles(self) -> Floats:
        """(positions, head_size / 2), in single precision as the models were trained."""
        exponents = np.arange(0, self.head_size, 2, dtype=np.float32) / np.float32(self.head_size)
        frequencies = (1 / np.float32(self.rope_theta) ** exponents).astype(np.float32)
        return np.outer(np.arange(self.max_positions, dtype=np.float32), frequencies)


class Builder(Protocol[T]):
    """Every value is a matrix with one row for each position or patch."""

    def add(self, x: T, y: T) -> T: ...

    def constant(self, rows: Floats) -> T: ...

    def linear(self, x: T, layer: Linear, *, exact: bool = False) -> T:
        """`exact` marks a layer too sensitive to quantise."""

    def rms_norm(self, x: T, scale: Floats, epsilon: float) -> T: ...

    def layer_norm(self, x: T, scale: Floats, bias: Floats, epsilon: float) -> T: ...

    def gelu_mlp(self, x: T, up: Linear, down: Linear) -> T:
        """down(gelu(up(x))), with the tanh approximation."""

    def gated_mlp(self, x: T, gate: Linear, up: Linear, down: Linear) -> T:
        """down(silu(gate(x)) * up(x))"""

    def attention(self, x: T, query: Linear, key: Linear, value: Linear, heads: int) -> T:
        """Every row attends to every row."""

    def cached_attention(self, x: T, query: Linear, key: Linear, value: Linear, shape: Attention) -> T:
        """Each row attends to the rows before it, which this layer's cache holds."""

    def merge_patches(self, x: T, side: int, factor: int) -> T:
        """Join each `factor` by `factor` square of a `side` by `side` grid into one row."""

    def wanted_rows(self, x: T) -> T:
        """The last rows, as many as the call wants logits for."""
