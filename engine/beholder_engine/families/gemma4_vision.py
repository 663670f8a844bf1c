"""Gemma 4's pictures: resized to fill a budget of tokens, through its own tower, and pooled three by three."""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from beholder_engine.context.options import Detail
from beholder_engine.context.parts import Floats, Layout, Pixels, Places, TowerInputs
from beholder_engine.families.builder import Builder
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.layers import activation, head_norm, scaled
from beholder_engine.families.pixels import Patches, Size, frame_times, picture_settings, resized
from beholder_engine.families.rotary import grid_rotary
from beholder_engine.families.settings import require
from beholder_engine.families.weights import Part
from beholder_engine.media.items import Clip, Media

T = TypeVar("T")

# Published configs leave out whatever equals transformers' default.
_DEFAULTS: dict[str, Any] = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 16,
    "num_attention_heads": 12,
    "num_key_value_heads": 12,
    "head_dim": 64,
    "hidden_activation": "gelu_pytorch_tanh",
    "rms_norm_eps": 1e-6,
    "pooling_kernel_size": 3,
    "patch_size": 16,
    "position_embedding_size": 10240,
    "use_clipped_linears": False,
    "standardize": False,
}
_TOKENS: dict[Detail, int] = {"low": 70, "auto": 280, "medium": 560, "full": 1120}  # budgets it was trained on
_FRAME_TOKENS = 70


class Tower:
    def __init__(self, checkpoint: Checkpoint, width: int) -> None:
        self._part, self.width = Part(checkpoint, "model.vision_tower"), width
        self._config = config = _DEFAULTS | checkpoint.config["vision_config"]
        require("standardize", config["standardize"], False)
        require("tower's num_key_value_heads", config["num_key_value_heads"], config["num_attention_heads"])
        self.settings = picture_settings(checkpoint, {"resample": 3, "do_normalize": False})
        self._hidden, self._rotary = config["hidden_size"], grid_rotary(config, 100.0, config["head_dim"])
        edge, merge = config["patch_size"], config["pooling_kernel_size"]
        self._patches, self.step = Patches(self.settings, edge, merge), edge * merge
        self.merge, self.rows = merge**2, (1, _TOKENS["full"])
        turn = dict.fromkeys(("cos", "sin"), config["head_dim"] // 2)
        self.inputs: Mapping[str, int] = {"patches": 3 * edge**2, "positions": self._hidden, **turn}

    def prepare(self, pixels: Pixels) -> TowerInputs:
        places, table = self._patches.places(*self._patches.grid(pixels))[:, ::-1], self._positions()  # x comes first
        cos, sin = self._rotary.turn(places)
        positions = table[0, places[:, 0]] + table[1, places[:, 1]]
        return {"patches": 2 * self._patches.values(pixels) - 1, "positions": positions, "cos": cos, "sin": sin}

    def build(self, net: Builder[T], inputs: Mapping[str, T]) -> T:
        def norm(x: T, part: Part) -> T:
            return net.rms_norm(x, part.weight(hidden), epsilon)

        self._positions()
        hidden, epsilon, pooled = self._hidden, self._config["rms_norm_eps"], self.merge
        embed = (self._part / "patch_embedder.input_proj").linear(hidden, self.inputs["patches"])
        x = net.add(net.linear(inputs["patches"], embed, exact=True), inputs["positions"])
        for index in range(self._config["num_hidden_layers"]):
            layer = self._part / "encoder.layers" / index
            y = self._attend(net, norm(x, layer / "input_layernorm"), layer / "self_attn", inputs)
            x = net.add(x, norm(y, layer / "post_attention_layernorm"))
            y = self._mlp(net, norm(x, layer / "pre_feedforward_layernorm"), layer / "mlp")
            x = net.add(x, norm(y, layer / "post_feedforward_layernorm"))
        x = reduce(net.add, net.split(net.regroup(scaled(net, x, 1 / pooled), pooled * hidden), [hidden] * pooled))
        # The reference first multiplies by the root of the width. That overflows fp16, and only epsilon feels it.
        x = net.rms_norm(x, np.ones(hidden, np.float32), epsilon / hidden)
        projection = Part(self._part.checkpoint, "model.embed_vision.embedding_projection")
        return net.linear(x, projection.linear(self.width, hidden))

    def _attend(self, net: Builder[T], x: T, part: Part, inputs: Mapping[str, T]) -> T:
        def project(name: str, scale: Floats, order: Places) -> T:
            y = self._clipped(net, x, part / name, (heads * size, self._hidden), order)
            return head_norm(net, y, heads, scale[order[:size]], self._config["rms_norm_eps"])

        heads, size = self._config["num_attention_heads"], self._config["head_dim"]
        # Each half of a head is a rotation of its own. Swapping the middle quarters makes them one.
        plain = np.arange(heads * size)
        swapped = plain.reshape(heads, 2, 2, -1).swapaxes(1, 2).ravel()
        # Gemma does not divide its scores by the root of the head size, as the builder's attention does.
        q = project("q_proj", (part / "q_norm").weight(size) * np.float32(size**0.5), swapped)
        k = project("k_proj", (part / "k_norm").weight(size), swapped)
        v = project("v_proj", np.ones(size, np.float32), plain)
        y = net.attention(q, k, v, heads, (inputs["cos"], inputs["sin"]))
        return self._clipped(net, y, part / "o_proj", (self._hidden, heads * size))

    def _mlp(self, net: Builder[T], x: T, part: Part) -> T:
        shape = self._config["intermediate_size"], self._hidden
        gates, values = (self._clipped(net, x, part / name, shape) for name in ("gate_proj", "up_proj"))
        y = net.multiply(net.activate(gates, activation(self._config, "hidden_activation")), values)
        return self._clipped(net, y, part / "down_proj", shape[::-1])

    def _clipped(self, net: Builder[T], x: T, part: Part, shape: tuple[int, int], order: Places | None = None) -> T:
        def clip(x: T, side: str) -> T:
            if not self._config["use_clipped_linears"]:
                return x
            return net.clip(x, (part / f"{side}_min").tensor().item(), (part / f"{side}_max").tensor().item())

        layer = (part / "linear").linear(*shape)
        return clip(net.linear(clip(x, "input"), layer if order is None else layer.picked(order)), "output")

    def _positions(self) -> Floats:
        table = self._part / "patch_embedder.position_embedding_table"
        return table.tensor(2, self._config["position_embedding_size"], self._hidden)


class Sizer:
    placeholder = slot = "<|image|>"
    takes_clips = True

    def __init__(self, tower: Tower) -> None:
        self._settings, self._step = tower.settings, tower.step

    def layout(self, media: Media, detail: Detail) -> Layout:
        size, texts = self._size(media, detail), [f"<|image>{self.placeholder}<image|>"]
        if isinstance(media, Clip):
            texts = [f"{int(time // 60):02}:{int(time % 60):02} {texts[0]}" for time in frame_times(media, detail)]
        return Layout(" ".join(texts), (size[0] * size[1] // self._step**2,) * len(texts), size)

    def cut(self, media: Media, detail: Detail) -> list[Pixels]:
        images = media.frames(frame_times(media, detail)) if isinstance(media, Clip) else [media.image()]
        return [resized(image, self._size(media, detail), self._settings) for image in images]

    def _size(self, media: Media, detail: Detail) -> Size:
        tokens, (width, height) = _FRAME_TOKENS if isinstance(media, Clip) else _TOKENS[detail], media.size
        zoom = math.sqrt(tokens * self._step**2 / (width * height))
        across, down = (min(max(1, math.floor(zoom * edge / self._step)), tokens) for edge in media.size)
        return across * self._step, down * self._step
