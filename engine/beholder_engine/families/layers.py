"""Layers that several families have, written in the builder's vocabulary."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

import numpy as np

from beholder_engine.context.parts import Floats
from beholder_engine.families.builder import Activation, Builder, Linear
from beholder_engine.families.settings import require
from beholder_engine.families.weights import Part

T = TypeVar("T")
_HEAD_VALUES = 1 << 26  # a larger head is built in pieces, which bounds the memory that an install and a load take


def activation(config: Mapping[str, Any], setting: str) -> Activation:
    kind: Activation = require(setting, config[setting], *get_args(Activation))
    return kind


def together(net: Builder[T], x: T, *layers: Linear) -> list[T]:
    """Several layers on one input, as one product."""
    return net.split(net.linear(x, Linear.stacked(*layers)), [len(layer.weight) for layer in layers])


def scaled(net: Builder[T], x: T, factor: float) -> T:
    return net.multiply(x, net.constant(np.full((1, 1), factor, np.float32)))


def mlp(net: Builder[T], x: T, up: Linear, down: Linear, kind: Activation) -> T:
    return net.linear(net.activate(net.linear(x, up), kind), down)


def gated_mlp(net: Builder[T], x: T, gate: Linear, up: Linear, down: Linear, kind: Activation = "silu") -> T:
    gates, values = together(net, x, gate, up)
    return net.linear(net.multiply(net.activate(gates, kind), values), down)


def layer_norm(net: Builder[T], x: T, part: Part, width: int, epsilon: float) -> T:
    return net.layer_norm(x, part.weight(width), part.bias(width), epsilon)


def head_norm(net: Builder[T], x: T, heads: int, scale: Floats, epsilon: float) -> T:
    """An RMS norm of each head by itself."""
    return net.regroup(net.rms_norm(net.regroup(x, len(scale)), scale, epsilon), heads * len(scale))


def repeated_heads(layer: Linear, size: int, times: int) -> Linear:
    """A layer that gives each head of `size` outputs several times in a row."""
    return layer.picked(np.arange(len(layer.weight)).reshape(-1, size).repeat(times, 0))


def logits(net: Builder[T], x: T, embedding: Part, shape: tuple[int, int], *, tied: bool) -> T:
    """The head, which with `tied` is the token table of `shape` itself."""
    checkpoint = embedding.checkpoint
    name = f"{embedding.name}.weight"
    checkpoint.expect(name, *shape)
    if tied:
        checkpoint.skip("lm_head")
    step = _HEAD_VALUES // shape[1]
    pieces = (
        checkpoint.tensor(name if tied else "lm_head.weight", *shape, rows=range(shape[0])[start : start + step])
        for start in range(0, shape[0], step)
    )
    return net.join([net.linear(x, Linear(piece)) for piece in pieces])
