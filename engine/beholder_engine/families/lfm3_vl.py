"""LFM3-VL: a picture at its own size, through a tower of convolutions and attention, into an LFM3 decoder."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from beholder_engine.context.parts import Pixels, Thinking, TowerInputs
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import Builder, Linear
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.layers import activation, head_norm, layer_norm, mlp, repeated_heads, together
from beholder_engine.families.lfm import feed_forward, lfm3, short_convolution
from beholder_engine.families.native_size import NativeSize
from beholder_engine.families.rotary import grid_rotary
from beholder_engine.families.weights import Part

T = TypeVar("T")

# Published configs leave out whatever equals transformers' default.
_DEFAULTS: dict[str, Any] = {"projector_hidden_act": "gelu", "projector_hidden_size": 4096, "projector_bias": True}
_VISION_DEFAULTS: dict[str, Any] = {
    "hidden_size": 1024,
    "intermediate_size": 2560,
    "num_hidden_layers": 14,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "patch_size": 16,
    "spatial_merge_size": 2,
    "temporal_patch_size": 2,
    "conv_kernel_size": 3,
    "norm_eps": 1e-5,
}


def describe(checkpoint: Checkpoint) -> Architecture:
    decoder = lfm3(Part(checkpoint, "model.language_model"), checkpoint.config["text_config"])
    vision = _VISION_DEFAULTS | checkpoint.config["vision_config"]
    processor = NativeSize(checkpoint, vision, on_a_grid=False, fences_clips=True)
    tower = Tower(Part(checkpoint, "model"), vision, processor, decoder.width)
    return Architecture("lfm3_vl", checkpoint, decoder, tower, processor, Thinking(after_opener="", after_closer=""))


class Tower:
    def __init__(self, part: Part, config: Mapping[str, Any], processor: NativeSize, width: int) -> None:
        self._part, self._config, self._processor, self.width = part, config, processor, width
        self._hidden, self._taps = config["hidden_size"], config["conv_kernel_size"]
        self._head_size = self._hidden // config["num_attention_heads"]
        self._rotary = grid_rotary(config, 1e6, self._head_size)
        self.merge, self.rows = processor.patches.merge**2, processor.rows
        self.inputs: Mapping[str, int] = {
            "patches": processor.patch_values,
            **dict.fromkeys(("cos", "sin"), self._head_size // 2),
            **{f"neighbour_{tap}": 0 for tap in range(self._taps**2)},
        }

    def prepare(self, pixels: Pixels) -> TowerInputs:
        down, across = self._processor.patches.grid(pixels)
        places = self._processor.patches.places(down, across)
        (ys, xs), (cos, sin), reach = places.T, self._rotary.turn(places), self._taps // 2
        numbers = np.zeros((down + 2 * reach, across + 2 * reach), np.int32)
        numbers[ys + reach, xs + reach] = np.arange(1, len(places) + 1)
        neighbours = (numbers[ys + y, xs + x] for y, x in np.ndindex(self._taps, self._taps))
        inputs: TowerInputs = {"patches": self._processor.values(pixels), "cos": cos, "sin": sin}
        return inputs | {f"neighbour_{tap}": each for tap, each in enumerate(neighbours)}

    def build(self, net: Builder[T], inputs: Mapping[str, T]) -> T:
        def norm(x: T, part: Part) -> T:
            return net.rms_norm(x, part.weight(self._hidden), self._config["norm_eps"])

        tower, count = self._part / "vision_tower", self._config["num_hidden_layers"]
        kernel = tower.either("patchifier", "patch_embed").weight(self._hidden, self.inputs["patches"])
        x = net.linear(inputs["patches"], Linear(self._processor.reordered(kernel)), exact=True)
        x = norm(x, tower / "embedding_norm")
        usual = ["conv" if index < 2 or index % 2 else "full_attention" for index in range(count)]
        for index, kind in enumerate(self._config.get("layer_types") or usual):
            layer = tower / "layers" / index
            mix = self._convolve if kind == "conv" else self._attend
            x = net.add(x, mix(net, norm(x, layer / "operator_norm"), layer, inputs))
            x = net.add(x, feed_forward(net, norm(x, layer / "ffn_norm"), layer / "feed_forward", self._config))
        return self._project(net, x, self._part / "multi_modal_projector")

    def _convolve(self, net: Builder[T], x: T, layer: Part, inputs: Mapping[str, T]) -> T:
        kernel = (layer / "conv.spatial_conv").weight(self._hidden, 1, self._taps, self._taps)

        def over_the_grid(y: T) -> T:
            taps = enumerate(kernel.reshape(self._hidden, 1, -1).T)
            terms = (net.multiply(net.pick_rows(y, inputs[f"neighbour_{n}"]), net.constant(tap)) for n, tap in taps)
            return reduce(net.add, terms)

        return short_convolution(net, x, layer / "conv", self._hidden, over_the_grid)

    def _attend(self, net: Builder[T], x: T, layer: Part, inputs: Mapping[str, T]) -> T:
        part, hidden, size, epsilon = layer / "self_attn", self._hidden, self._head_size, self._config["norm_eps"]
        heads, kv_heads = self._config["num_attention_heads"], self._config["num_key_value_heads"]
        key, value = (
            repeated_heads((part / name).linear(kv_heads * size, hidden), size, heads // kv_heads)
            for name in ("k_proj", "v_proj")
        )
        q, k, v = together(net, x, (part / "q_proj").linear(hidden, hidden), key, value)
        q = head_norm(net, q, heads, part.either("q_layernorm", "q_norm").weight(size), epsilon)
        k = head_norm(net, k, heads, part.either("k_layernorm", "k_norm").weight(size), epsilon)
        y = net.attention(q, k, v, heads, (inputs["cos"], inputs["sin"]))
        return net.linear(y, (part / "out_proj").linear(hidden, hidden))

    def _project(self, net: Builder[T], x: T, part: Part) -> T:
        config, merged = _DEFAULTS | part.checkpoint.config, self._hidden * self.merge
        inner, bias = config["projector_hidden_size"], config["projector_bias"]
        x = net.regroup(layer_norm(net, x, part / "layer_norm", self._hidden, 1e-6), merged)
        up = (part / "linear_1").linear(inner, merged, bias=bias)
        down = (part / "linear_2").linear(self.width, inner, bias=bias)
        return mlp(net, x, up, down, activation(config, "projector_hidden_act"))
