"""Qwen3-VL: a picture at its own size, into a Qwen3 decoder that knows each token's row and column.

Some of the tower's inner layers give features too ("deep stack"), which are added after the decoder's first layers.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np

from beholder_engine.context.parts import Floats, Pixels, Thinking, TowerInputs
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import Builder, Linear
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.layers import activation, layer_norm, mlp
from beholder_engine.families.native_size import NativeSize
from beholder_engine.families.qwen3 import Qwen3
from beholder_engine.families.rotary import grid_rotary
from beholder_engine.families.weights import Part

T = TypeVar("T")

# Published configs leave out whatever equals transformers' default.
VISION_DEFAULTS: dict[str, Any] = {
    "depth": 27,
    "hidden_size": 1152,
    "hidden_act": "gelu_pytorch_tanh",
    "intermediate_size": 4304,
    "num_heads": 16,
    "patch_size": 16,
    "spatial_merge_size": 2,
    "temporal_patch_size": 2,
    "out_hidden_size": 3584,
    "num_position_embeddings": 2304,
    "deepstack_visual_indexes": (8, 16, 24),
}
_EPSILON = 1e-6


def describe(checkpoint: Checkpoint) -> Architecture:
    decoder = Decoder(Part(checkpoint, "model.language_model"), checkpoint.config["text_config"])
    tower = Tower(checkpoint, VISION_DEFAULTS | checkpoint.config["vision_config"])
    decoder.width = tower.width
    return Architecture("qwen3_vl", checkpoint, decoder, tower, tower.processor, Thinking())


class Decoder(Qwen3):
    defaults: ClassVar[dict[str, Any]] = Qwen3.defaults | {
        "model_type": "qwen3_vl_text",
        "max_position_embeddings": 128000,
        "rope_theta": 500000.0,
        "mrope_section": (24, 20, 20),
    }


class Tower:
    def __init__(self, checkpoint: Checkpoint, config: Mapping[str, Any]) -> None:
        self._part, self._config, self._hidden = Part(checkpoint, "model.visual"), config, config["hidden_size"]
        self.processor = NativeSize(checkpoint, config, on_a_grid=True, fences_clips=False)
        self._rotary = grid_rotary(config, 1e4, self._hidden // config["num_heads"])
        self.merge, self.rows = self.processor.patches.merge**2, self.processor.rows
        self.width: int = config["out_hidden_size"] * (1 + len(config["deepstack_visual_indexes"]))
        self.inputs: Mapping[str, int] = {
            "patches": self.processor.patch_values,
            "positions": self._hidden,
            **dict.fromkeys(("cos", "sin"), len(self._rotary.frequencies)),
        }

    def prepare(self, pixels: Pixels) -> TowerInputs:
        patches, table = self.processor.patches, self._positions()
        grid, side = patches.grid(pixels), int(len(table) ** 0.5)
        # Bilinear, with the corners of the table on the corners of the picture.
        down, across = ((1 - np.abs(np.arange(side) - np.linspace(0, side - 1, n)[:, None])).clip(0) for n in grid)
        positions = patches.stretched(table, down.astype(np.float32), across.astype(np.float32))
        cos, sin = self._rotary.turn(patches.places(*grid))
        return {"patches": self.processor.values(pixels), "positions": positions, "cos": cos, "sin": sin}

    def build(self, net: Builder[T], inputs: Mapping[str, T]) -> T:
        self._positions()
        part, hidden = self._part / "patch_embed.proj", self._hidden
        embed = Linear(self.processor.reordered(part.weight(*self.processor.kernel_shape(hidden))), part.bias(hidden))
        x = net.add(net.linear(inputs["patches"], embed, exact=True), inputs["positions"])
        merged, deep = hidden * self.merge, list[T]()
        for index in range(self._config["depth"]):
            x = self._block(net, x, self._part / "blocks" / index, (inputs["cos"], inputs["sin"]))
            if index in self._config["deepstack_visual_indexes"]:
                merger = self._part / "deepstack_merger_list" / len(deep)
                y = layer_norm(net, net.regroup(x, merged), merger / "norm", merged, _EPSILON)
                deep.append(self._project(net, y, merger, merged))
        x = net.regroup(layer_norm(net, x, self._part / "merger.norm", hidden, _EPSILON), merged)
        return net.join([self._project(net, x, self._part / "merger", merged), *deep])

    def _block(self, net: Builder[T], x: T, part: Part, turn: tuple[T, T]) -> T:
        hidden, inner = self._hidden, self._config["intermediate_size"]
        y = layer_norm(net, x, part / "norm1", hidden, _EPSILON)
        q, k, v = net.split(net.linear(y, (part / "attn.qkv").linear(3 * hidden, hidden, bias=True)), [hidden] * 3)
        y = net.attention(q, k, v, self._config["num_heads"], turn)
        x = net.add(x, net.linear(y, (part / "attn.proj").linear(hidden, hidden, bias=True)))
        up = (part / "mlp.linear_fc1").linear(inner, hidden, bias=True)
        down = (part / "mlp.linear_fc2").linear(hidden, inner, bias=True)
        y = layer_norm(net, x, part / "norm2", hidden, _EPSILON)
        return net.add(x, mlp(net, y, up, down, activation(self._config, "hidden_act")))

    def _project(self, net: Builder[T], x: T, part: Part, merged: int) -> T:
        up = (part / "linear_fc1").linear(merged, merged, bias=True)
        return mlp(net, x, up, (part / "linear_fc2").linear(self._config["out_hidden_size"], merged, bias=True), "gelu")

    def _positions(self) -> Floats:
        return (self._part / "pos_embed").weight(self._config["num_position_embeddings"], self._hidden)
