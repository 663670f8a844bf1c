"""A linear layer in single precision, or in 8-bit integers in one of two ways."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import onnx_ir as ir

from beholder_engine.backends.blocks import block_levels, row_groups
from beholder_engine.backends.onnx.graph import MICROSOFT, GraphWriter
from beholder_engine.context.parts import Floats
from beholder_engine.families.builder import Linear

Product = Callable[[GraphWriter, ir.Value, Linear], ir.Value]

_MIXED_CHANNELS = 64


def float_product(graph: GraphWriter, x: ir.Value, layer: Linear) -> ir.Value:
    return _biased(graph, graph.node("MatMul", x, layer.weight.T), layer)


def int8_product(graph: GraphWriter, x: ir.Value, layer: Linear, block: int = 32) -> ir.Value:
    return rotated_product(graph, x, layer) if layer.hardy else block_product(graph, x, layer, block)


def block_product(graph: GraphWriter, x: ir.Value, layer: Linear, block: int = 32) -> ir.Value:
    """A scale for every `block` weights and as many activations. The more exact way."""
    outputs, inputs = layer.weight.shape
    levels, scales = block_levels(layer.weight, block, np.float32)
    unsigned = levels.view(np.uint8) ^ 128
    shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": block, "accuracy_level": 4}  # 4: int8 arithmetic
    return graph.node("MatMulNBits", x, unsigned, scales, None, None, layer.bias, domain=MICROSOFT, **shape)


def rotated_product(graph: GraphWriter, x: ir.Value, layer: Linear) -> ir.Value:
    """One scale for all activations, and one for each output. Over many rows this is up to three times as fast.

    On its own it is too coarse: a few channels are far larger than the rest, and use up the whole range. So the input
    is first multiplied by an orthogonal matrix, which spreads each outlier over 64 channels, and the weights by the
    same matrix, which undoes it.
    """
    inputs = layer.weight.shape[1]
    rows_are_alike = (source := x.producer()) is not None and source.op_type.endswith("LayerNormalization")
    mix = _hadamard(math.gcd(inputs, _MIXED_CHANNELS))
    x = graph.node("MatMul", graph.node("Reshape", x, np.array([-1, len(mix)], np.int64)), mix)
    x = graph.node("Reshape", x, np.array([1, -1, inputs], np.int64))
    levels, scales = rotated_levels(layer.weight, mix)
    if rows_are_alike:
        return graph.node("DynamicQuantizeMatMul", x, levels, scales, None, layer.bias, domain=MICROSOFT)
    # Rows share their scale, so each is brought to the same size first, and back after.
    x, shrunk = graph.nodes("SimplifiedLayerNormalization", x, np.ones(inputs, np.float32), outputs=2, epsilon=1e-12)
    y = graph.node("DynamicQuantizeMatMul", x, levels, scales, domain=MICROSOFT)
    return _biased(graph, graph.node("Div", y, shrunk), layer)


def rotated_levels(weight: Floats, mix: Floats) -> tuple[np.typing.NDArray[np.int8], Floats]:
    """Levels (inputs, outputs) and a scale for each output.

    Without VNNI, x86 adds two neighbouring products in 16 bits and saturates. Activations reach 255, so the levels of
    each such pair are kept to a sum within 128, and every processor gives the same, exact result.
    """
    outputs, inputs = weight.shape
    levels, scales = np.empty((inputs, outputs), np.int8), np.empty(outputs, np.float32)
    for some in row_groups(weight):
        rows = (weight[some].reshape(-1, len(mix)) @ mix).reshape(-1, inputs)
        pairs = rows[:, : inputs - 1 : 2] + rows[:, 1::2]
        scale = np.maximum(np.abs(rows).max(1), np.abs(pairs).max(1, initial=1e-20)) / 127
        levels[:, some], scales[some] = np.rint(rows / scale[:, None]).T, scale
    return levels, scales


@cache
def _hadamard(size: int) -> Floats:
    """With fixed, irregular signs, so that an input whose channels are all alike is spread too."""
    index = np.arange(size)
    signs = np.where((index * index * index + 5 * index) % 67 % 2, -1, 1)
    matrix: Floats = ((-1.0) ** np.bitwise_count(index[:, None] & index) * signs[:, None] / size**0.5).astype(
        np.float32
    )
    return matrix


def _biased(graph: GraphWriter, y: ir.Value, layer: Linear) -> ir.Value:
    return y if layer.bias is None else graph.node("Add", y, layer.bias)
