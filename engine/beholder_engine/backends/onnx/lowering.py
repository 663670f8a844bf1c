"""The builder's vocabulary as ONNX Runtime's fused operators."""

import numpy as np
import onnx_ir as ir

from beholder_engine.backends.onnx.graph import MICROSOFT, GraphWriter
from beholder_engine.backends.onnx.products import Product, float_product
from beholder_engine.context.parts import Floats
from beholder_engine.families.builder import Attention, Linear


def _ints(*values: int) -> np.typing.NDArray[np.int64]:
    return np.array(values, np.int64)


class Lowering:
    """Values have shape (1, rows, width)."""

    def __init__(self, graph: GraphWriter, product: Product) -> None:
        self._graph, self._product = graph, product
        self._caches = 0
        self._position: list[ir.Value] = []

    def add(self, x: ir.Value, y: ir.Value) -> ir.Value:
        return self._graph.node("Add", x, y)

    def constant(self, rows: Floats) -> ir.Value:
        return self._graph.weight(rows[None])

    def linear(self, x: ir.Value, layer: Linear, *, exact: bool = False) -> ir.Value:
        return (float_product if exact else self._product)(self._graph, x, layer)

    def rms_norm(self, x: ir.Value, scale: Floats, epsilon: float) -> ir.Value:
        return self._graph.node("SimplifiedLayerNormalization", x, scale, axis=-1, epsilon=float(epsilon))

    def layer_norm(self, x: ir.Value, scale: Floats, bias: Floats, epsilon: float) -> ir.Value:
        return self._graph.node("LayerNormalization", x, scale, bias, axis=-1, epsilon=float(epsilon))

    def gelu_mlp(self, x: ir.Value, up: Linear, down: Linear) -> ir.Value:
        return self.linear(self._graph.node("FastGelu", self.linear(x, up), domain=MICROSOFT), down)

    def gated_mlp(self, x: ir.Value, gate: Linear, up: Linear, down: Linear) -> ir.Value:
        both = self.linear(x, Linear.stacked(gate, up))
        gates, values = self._graph.nodes("Split", both, outputs=2, axis=-1, num_outputs=2)
        gates = self._graph.node("QuickGelu", gates, alpha=1.0, domain=MICROSOFT)  # with alpha 1 this is SiLU
        return self.linear(self._graph.node("Mul", gates, values), down)

    def attention(self, x: ir.Value, query: Linear, key: Linear, value: Linear, heads: int) -> ir.Value:
        packed = self.linear(x, Linear.stacked(query, key, value))
        parts = self._graph.nodes("Split", packed, outputs=3, axis=-1, num_outputs=3)
        return self._graph.node("MultiHeadAttention", *parts, num_heads=heads, domain=MICROSOFT)

    def cached_attention(self, x: ir.Value, query: Linear, key: Linear, value: Linear, shape: Attention) -> ir.Value:
        graph, layer = self._graph, self._caches
        self._caches += 1
        if not self._position:
            angles = shape.angles()
            self._position = [
                graph.input("last_position", [1], ir.DataType.INT32),
                graph.input("length", [1], ir.DataType.INT32),
                graph.weight(np.cos(angles)),
                graph.weight(np.sin(angles)),
            ]
        cache: list[int | str] = [1, shape.kv_heads, "capacity", shape.head_size]
        past = [graph.input(f"past_{2 * layer + half}", cache) for half in (0, 1)]
        packed = self.linear(x, Linear.stacked(query, key, value))
        y, *present = graph.nodes(
            "GroupQueryAttention",
            *(packed, None, None, *past, *self._position),
            outputs=3,
            num_heads=shape.heads,
            kv_num_heads=shape.kv_heads,
            do_rotary=1,
            domain=MICROSOFT,
        )
        for half, each in enumerate(present):
            graph.output(f"present_{2 * layer + half}", each, cache)
        return y

    def merge_patches(self, x: ir.Value, side: int, factor: int) -> ir.Value:
        merged = side // factor
        x = self._graph.node("Reshape", x, _ints(merged, factor, merged, -1))
        return self._graph.node("Reshape", self._graph.node("Transpose", x, perm=[0, 2, 1, 3]), _ints(1, merged**2, -1))

    def wanted_rows(self, x: ir.Value) -> ir.Value:
        first = self._graph.input("first_wanted", [1], ir.DataType.INT64)
        return self._graph.node("Slice", x, first, _ints(np.iinfo(np.int64).max), _ints(1))
