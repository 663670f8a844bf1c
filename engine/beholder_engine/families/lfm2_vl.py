"""LFM2-VL: a picture in its own proportions, or in tiles, through a SigLIP 2 tower, into an LFM2 decoder."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from beholder_engine.context.options import Detail
from beholder_engine.context.parts import Floats, Layout, Pixels, TowerInputs
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import Builder
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.layers import activation, layer_norm, mlp
from beholder_engine.families.lfm import lfm2
from beholder_engine.families.pixels import Patches, Size, fitted, picture_settings, resized, tiled
from beholder_engine.families.siglip import siglip_layers
from beholder_engine.families.weights import Part
from beholder_engine.media.items import Media, Picture

T = TypeVar("T")

# Published configs leave out whatever equals transformers' default.
_DEFAULTS: dict[str, Any] = {
    "projector_hidden_act": "gelu",
    "projector_hidden_size": 2560,
    "projector_bias": True,
    "projector_use_layernorm": True,
    "downsample_factor": 2,
}
_VISION_DEFAULTS: dict[str, Any] = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "patch_size": 16,
    "num_patches": 256,
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
}
_PICTURE_DEFAULTS: dict[str, Any] = {
    "do_image_splitting": True,
    "min_tiles": 2,
    "max_tiles": 10,
    "use_thumbnail": True,
    "min_image_tokens": 64,
    "max_image_tokens": 256,
    "tile_size": 512,
    "max_pixels_tolerance": 2.0,
    "resample": 2,
    "image_mean": [0.5] * 3,
    "image_std": [0.5] * 3,
}
_MOST_TILES: dict[Detail, int] = {"low": 1, "auto": 1, "medium": 4, "full": 100}


def describe(checkpoint: Checkpoint) -> Architecture:
    decoder = lfm2(Part(checkpoint, "model.language_model"), checkpoint.config["text_config"])
    settings = picture_settings(checkpoint, _PICTURE_DEFAULTS)
    tower = Tower(checkpoint, settings, decoder.width)
    return Architecture("lfm2_vl", checkpoint, decoder, tower, Splitter(settings, tower.step))


class Tower:
    def __init__(self, checkpoint: Checkpoint, settings: Mapping[str, Any], width: int) -> None:
        self._part, self.width = Part(checkpoint, "model"), width
        self._whole, self._config = _DEFAULTS | checkpoint.config, _VISION_DEFAULTS | checkpoint.config["vision_config"]
        self._hidden: int = self._config["hidden_size"]
        edge, merge = self._config["patch_size"], self._whole["downsample_factor"]
        self._patches, self.step = Patches(settings, edge, merge), edge * merge
        self.inputs: Mapping[str, int] = {"patches": 3 * edge**2, "positions": self._hidden}
        self.merge, self.rows = (
            merge**2,
            (1, 2 * max(settings["max_image_tokens"], (settings["tile_size"] // self.step) ** 2)),
        )

    def prepare(self, pixels: Pixels) -> TowerInputs:
        table = self._positions()
        down, across = (_triangles(int(len(table) ** 0.5), count) for count in self._patches.grid(pixels))
        return {"patches": self._patches.values(pixels), "positions": self._patches.stretched(table, down, across)}

    def build(self, net: Builder[T], inputs: Mapping[str, T]) -> T:
        tower, projector, whole = self._tower(), self._part / "multi_modal_projector", self._whole
        self._positions()
        (tower / "head").skip()  # pools a whole picture into one vector, for classifying
        embed = (tower / "embeddings.patch_embedding").linear(self._hidden, self.inputs["patches"], bias=True)
        x = net.add(net.linear(inputs["patches"], embed, exact=True), inputs["positions"])
        merged, inner = self._hidden * self.merge, whole["projector_hidden_size"]
        x = net.regroup(siglip_layers(net, x, tower, self._config), merged)
        if whole["projector_use_layernorm"]:
            x = layer_norm(net, x, projector / "layer_norm", merged, 1e-5)
        up = (projector / "linear_1").linear(inner, merged, bias=whole["projector_bias"])
        down = (projector / "linear_2").linear(self.width, inner, bias=whole["projector_bias"])
        return mlp(net, x, up, down, activation(whole, "projector_hidden_act"))

    def _tower(self) -> Part:
        return self._part.either("vision_tower", "vision_tower.vision_model")

    def _positions(self) -> Floats:
        return (self._tower() / "embeddings.position_embedding").weight(self._config["num_patches"], self._hidden)


def _triangles(side: int, count: int) -> Floats:
    """The weights of an antialiased bilinear resize from `side` values to `count`."""
    centres = (np.arange(count) + 0.5) * side / count - 0.5
    weights = (1 - np.abs(np.arange(side) - centres[:, None]) / max(1, side / count)).clip(min=0)
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


class Splitter:
    """A small picture goes whole. A large one is stretched over a grid of tiles, and followed by a thumbnail."""

    placeholder = slot = "<image>"
    takes_clips = False

    def __init__(self, settings: Mapping[str, Any], step: int) -> None:
        self._settings, self._step, self._tile = settings, step, settings["tile_size"]

    def layout(self, media: Media, detail: Detail) -> Layout:
        (across, down), whole = self._grid(media.size, detail), self._whole(media.size, detail)
        text, rows, size = self.placeholder, [whole[0] * whole[1] // self._step**2], whole
        if across * down > 1:
            thumbnail = self._settings["use_thumbnail"]
            marks = [f"<|img_row_{y + 1}_col_{x + 1}|>" for y in range(down) for x in range(across)]
            text = "".join(mark + self.placeholder for mark in marks + ["<|img_thumbnail|>"] * thumbnail)
            rows = [(self._tile // self._step) ** 2] * len(marks) + rows * thumbnail
            size = (across * self._tile, down * self._tile)
        return Layout(f"<|image_start|>{text}<|image_end|>", tuple(rows), size)

    def cut(self, media: Media, detail: Detail) -> list[Pixels]:
        assert isinstance(media, Picture)
        image, layout = media.image(), self.layout(media, detail)
        whole = resized(image, self._whole(media.size, detail), self._settings)
        if len(layout.rows) == 1:
            return [whole]
        return [*tiled(resized(image, layout.size, self._settings), self._tile), whole][: len(layout.rows)]

    def _whole(self, size: Size, detail: Detail) -> Size:
        fewest, most = (self._settings[f"{bound}_image_tokens"] * self._step**2 for bound in ("min", "max"))
        return fitted(size, self._step, fewest, max(fewest, most // 2) if detail == "low" else most)

    def _grid(self, size: Size, detail: Detail) -> Size:
        """Of the grids nearest to the picture's proportions, the largest that it half fills."""
        settings, step = self._settings, self._step
        width, height = (max(step // 2, round(edge / step) * step) for edge in size)
        large = width * height > settings["max_image_tokens"] * step**2 * settings["max_pixels_tolerance"]
        most = min(settings["max_tiles"], _MOST_TILES[detail]) if large and settings["do_image_splitting"] else 0
        counts = range(settings["min_tiles"], most + 1)
        grids = [(across, n // across) for n in counts for across in range(1, n + 1) if n % across == 0]
        errors = [abs(size[0] / size[1] - across / down) for across, down in grids]
        nearest = [grid for grid, error in zip(grids, errors, strict=True) if error == min(errors)] or [(1, 1)]
        filled = [(x, y) for x, y in nearest if size[0] * size[1] > 0.5 * x * y * self._tile**2]
        return (nearest[:1] + filled)[-1]
