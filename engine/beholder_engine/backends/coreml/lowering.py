"""The builder's vocabulary as MIL operations: half-precision activations, 8-bit weights."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from coremltools.converters.mil import Builder as mb

from beholder_engine.backends.blocks import block_levels
from beholder_engine.context.parts import Floats
from beholder_engine.families.builder import Attention, Linear

Var = Any  # coremltools has no type annotations


@dataclass(frozen=True)
class DecoderInputs:
    cos: Var  # (1, 1, rows, head size / 2)
    sin: Var
    mask: Var  # (1, 1, rows, length): its width says where the rows are written
    wanted: Var  # (1, rows of logits): only its width is read
    keys: Var  # states of (layers, 1, kv heads, context, head size)
    values: Var


def _half(values: Any) -> Any:
    return np.asarray(values, np.float16)[()]


def _extent(x: Var, axis: int) -> Var:
    return mb.slice_by_index(x=mb.shape(x=x), begin=[axis], end=[axis + 1])


def _indices(*parts: int | Var) -> Var:
    return mb.concat(values=[np.array([each], np.int32) if isinstance(each, int) else each for each in parts], axis=0)


class Lowering:
    """Values have shape (1, rows, width)."""

    def __init__(self, inputs: DecoderInputs | None = None) -> None:
        self._inputs, self._layer = inputs, 0
        if inputs:
            self._end = _extent(inputs.mask, 3)
            self._start = mb.sub(x=self._end, y=_extent(inputs.mask, 2))
            # Each is read once, and then follows its own updates: the converter merges repeated reads into the first.
            self._held = {state.name: mb.read_state(input=state) for state in (inputs.keys, inputs.values)}

    def add(self, x: Var, y: Var) -> Var:
        return mb.add(x=x, y=y)

    def constant(self, rows: Floats) -> Var:
        return mb.const(val=_half(rows[None]))

    def linear(self, x: Var, layer: Linear, *, exact: bool = False) -> Var:
        outputs, inputs = layer.weight.shape
        if exact:
            weight = _half(layer.weight)
        else:
            levels, scales = block_levels(layer.weight, math.gcd(inputs, 32), np.float16)
            weight = mb.constexpr_blockwise_shift_scale(data=levels.reshape(outputs, inputs), scale=scales)
        return mb.linear(x=x, weight=weight, bias=_half(np.zeros(outputs) if layer.bias is None else layer.bias))

    def rms_norm(self, x: Var, scale: Floats, epsilon: float) -> Var:
        # Activations reach the tens of thousands, and their squares would overflow. Dividing by the largest first,
        # and the epsilon by its square, gives the same result.
        floor = _half(math.sqrt(epsilon))
        peak = mb.maximum(x=mb.reduce_max(x=mb.abs(x=x), axes=[-1], keep_dims=True), y=floor)
        x, floor = mb.real_div(x=x, y=peak), mb.real_div(x=floor, y=peak)
        power = mb.add(x=mb.reduce_mean(x=mb.mul(x=x, y=x), axes=[-1], keep_dims=True), y=mb.mul(x=floor, y=floor))
        return mb.mul(x=mb.real_div(x=x, y=mb.sqrt(x=power)), y=_half(scale))

    def layer_norm(self, x: Var, scale: Floats, bias: Floats, epsilon: float) -> Var:
        centred = mb.sub(x=x, y=mb.reduce_mean(x=x, axes=[-1], keep_dims=True))
        return mb.add(x=self.rms_norm(centred, scale, epsilon), y=_half(bias))

    def gelu_mlp(self, x: Var, up: Linear, down: Linear) -> Var:
        return self.linear(mb.gelu(x=self.linear(x, up), mode="TANH_APPROXIMATION"), down)

    def gated_mlp(self, x: Var, gate: Linear, up: Linear, down: Linear) -> Var:
        return self.linear(mb.mul(x=mb.silu(x=self.linear(x, gate)), y=self.linear(x, up)), down)

    def attention(self, x: Var, query: Linear, key: Linear, value: Linear, heads: int) -> Var:
        q, k, v = (self._heads(x, layer, heads) for layer in (query, key, value))
        return self._joined(mb.scaled_dot_product_attention(query=q, key=k, value=v), len(query.weight))

    def cached_attention(self, x: Var, query: Linear, key: Linear, value: Linear, shape: Attention) -> Var:
        inputs = self._inputs
        assert inputs is not None
        k = self._remember(inputs.keys, self._rotated(self._heads(x, key, shape.kv_heads), inputs), shape)
        v = self._remember(inputs.values, self._heads(x, value, shape.kv_heads), shape)
        self._layer += 1
        # Attention wants equal head counts. The query heads that share a key head are stacked as rows of one head,
        # which costs a copy of the mask and not of the whole cache.
        q = mb.reshape(
            x=self._rotated(self._heads(x, query, shape.heads), inputs), shape=[1, shape.kv_heads, -1, shape.head_size]
        )
        mask = mb.tile(x=inputs.mask, reps=[1, 1, shape.heads // shape.kv_heads, 1])
        y = mb.scaled_dot_product_attention(query=q, key=k, value=v, attn_mask=mask)
        return self._joined(mb.reshape(x=y, shape=[1, shape.heads, -1, shape.head_size]), len(query.weight))

    def merge_patches(self, x: Var, side: int, factor: int) -> Var:
        merged = side // factor
        x = mb.transpose(x=mb.reshape(x=x, shape=[merged, factor, merged, -1]), perm=[0, 2, 1, 3])
        return mb.reshape(x=x, shape=[1, merged**2, -1])

    def wanted_rows(self, x: Var) -> Var:
        assert self._inputs is not None
        rows, width = _extent(self._inputs.mask, 2), int(x.shape[-1])
        first = mb.sub(x=rows, y=_extent(self._inputs.wanted, 1))
        return mb.reshape(
            x=mb.slice_by_index(x=x, begin=_indices(0, first, 0), end=_indices(1, rows, width)), shape=[1, -1, width]
        )

    def _heads(self, x: Var, layer: Linear, heads: int) -> Var:
        split = mb.reshape(x=self.linear(x, layer), shape=[1, -1, heads, len(layer.weight) // heads])
        return mb.transpose(x=split, perm=[0, 2, 1, 3])

    def _joined(self, x: Var, width: int) -> Var:
        return mb.reshape(x=mb.transpose(x=x, perm=[0, 2, 1, 3]), shape=[1, -1, width])

    def _rotated(self, x: Var, inputs: DecoderInputs) -> Var:
        a, b = mb.split(x=x, num_splits=2, axis=-1)
        first = mb.sub(x=mb.mul(x=a, y=inputs.cos), y=mb.mul(x=b, y=inputs.sin))
        second = mb.add(x=mb.mul(x=b, y=inputs.cos), y=mb.mul(x=a, y=inputs.sin))
        return mb.concat(values=[first, second], axis=-1)

    def _remember(self, state: Var, new: Var, shape: Attention) -> Var:
        """Write this layer's new rows, and give back all of its rows so far."""
        layer = self._layer
        end = _indices(layer + 1, 1, shape.kv_heads, self._end, shape.head_size)
        begin = _indices(layer, 0, 0, self._start, 0)
        updated = mb.slice_update(
            x=self._held[state.name], update=mb.expand_dims(x=new, axes=[0]), begin=begin, end=end
        )
        self._held[state.name] = mb.coreml_update_state(state=state, value=updated)
        held = mb.slice_by_index(x=self._held[state.name], begin=[layer, 0, 0, 0, 0], end=end)
        return mb.reshape(x=held, shape=[1, shape.kv_heads, -1, shape.head_size])
