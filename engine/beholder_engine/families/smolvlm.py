"""SmolVLM and SmolVLM2 (Idefics3): square tiles through a SigLIP tower, into a Llama decoder."""

import math
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from beholder_engine.context.options import Detail
from beholder_engine.context.parts import Layout, Pixels, TowerInputs
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import Builder, Linear
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.layers import activation
from beholder_engine.families.llama import Llama
from beholder_engine.families.pixels import Patches, frame_times, picture_settings, tiled
from beholder_engine.families.siglip import siglip_layers
from beholder_engine.families.weights import Part
from beholder_engine.media.items import Clip, Media

T = TypeVar("T")

# Published configs leave out whatever equals transformers' default.
_VISION_DEFAULTS: dict[str, Any] = {
    "hidden_size": 1152,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 16,
    "image_size": 224,
    "patch_size": 32,
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
}
_PICTURE_DEFAULTS = {"do_image_splitting": True, "resample": 1, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
_FENCE, _WHOLE = "<fake_token_around_image>", "<global-img>"
_AUTO_TILES, _AUTO_ZOOM = 4, 1.75
_MEASURED_WIDTHS = (576, 960)  # of the 256M and 500M decoders


def describe(checkpoint: Checkpoint) -> Architecture:
    text, settings = checkpoint.config["text_config"], picture_settings(checkpoint, _PICTURE_DEFAULTS)
    measured = text.get("hidden_size") in _MEASURED_WIDTHS
    decoder = Llama(Part(checkpoint, "model.text_model"), text, hardy_mlp=measured)
    tower = Tower(Part(checkpoint, "model", hardy=measured), settings, decoder.width)
    return Architecture("smolvlm", checkpoint, decoder, tower, Tiler(settings, tower))


class Tower:
    def __init__(self, part: Part, settings: Mapping[str, Any], width: int) -> None:
        self._part, self.width, checkpoint = part, width, part.checkpoint
        self._config = config = _VISION_DEFAULTS | checkpoint.config["vision_config"]
        activation(config, "hidden_act")
        self._patches = Patches(settings, config["patch_size"], checkpoint.config.get("scale_factor", 2))
        self.tile: int = config["image_size"]
        self._side = self.tile // self._patches.edge
        self.merge = self._patches.merge**2
        self.rows = (self._side**2 // self.merge, self._side**2 // self.merge)
        self.inputs: Mapping[str, int] = {"patches": 3 * self._patches.edge**2}

    def prepare(self, pixels: Pixels) -> TowerInputs:
        return {"patches": self._patches.values(pixels)}

    def build(self, net: Builder[T], inputs: Mapping[str, T]) -> T:
        part, hidden, side = self._part / "vision_model", self._config["hidden_size"], self._side
        # A convolution whose stride is its size is a linear layer over unfolded patches.
        embedding, edge = part / "embeddings.patch_embedding", self._patches.edge
        kernel = embedding.weight(hidden, 3, edge, edge).transpose(0, 2, 3, 1).reshape(hidden, -1)
        x = net.linear(inputs["patches"], Linear(kernel, embedding.bias(hidden)), exact=True)
        positions = (part / "embeddings.position_embedding").weight(side**2, hidden)
        x = net.add(x, net.constant(positions[self._patches.places(side, side) @ (side, 1)]))
        merged = hidden * self.merge
        x = net.regroup(siglip_layers(net, x, part, self._config), merged)
        return net.linear(x, (self._part / "connector.modality_projection.proj").linear(self.width, merged))


class Tiler:
    """Stretches a picture over a grid of tiles, and adds one tile of the whole."""

    placeholder = slot = "<image>"
    takes_clips = True

    def __init__(self, settings: Mapping[str, Any], tower: Tower) -> None:
        self._tower = tower
        self._full_edge: int = settings["size"]["longest_edge"] if settings["do_image_splitting"] else tower.tile
        self._resample = Image.Resampling(settings["resample"])

    def layout(self, media: Media, detail: Detail) -> Layout:
        tile, rows = self._tower.tile, self._tower.rows[0]
        whole = f"{_FENCE}{_WHOLE}{self.placeholder}{_FENCE}"
        if isinstance(media, Clip):
            times = frame_times(media, detail)
            text = f"You are provided the following series of {_in_words(len(times))} frames "
            text += f"from a {timedelta(seconds=int(media.seconds))} [H:MM:SS] video.\n"
            text += "".join(f"\nFrame from {int(time // 60):02}:{int(time % 60):02}:{whole}" for time in times)
            return Layout(f"{text}\n\n", (rows,) * len(times), (tile, tile))
        across, down = (math.ceil(length / tile) for length in self._fitted(media.size, detail))
        if across == down == 1:
            return Layout(whole, (rows,), (tile, tile))
        grid = "".join(
            "".join(f"{_FENCE}<row_{y + 1}_col_{x + 1}>{self.placeholder}" for x in range(across)) + "\n"
            for y in range(down)
        )
        return Layout(f"{grid}\n{whole}", (rows,) * (across * down + 1), (across * tile, down * tile))

    def cut(self, media: Media, detail: Detail) -> list[Pixels]:
        tile = self._tower.tile
        if isinstance(media, Clip):
            frames = media.frames(frame_times(media, detail))
            return [np.asarray(self._stretched(frame, "low", (tile, tile))) for frame in frames]
        image = self._stretched(media.image(), detail, self.layout(media, detail).size)
        tiles = tiled(np.asarray(image), tile)
        return tiles if len(tiles) == 1 else [*tiles, np.asarray(image.resize((tile, tile), self._resample))]

    def _stretched(self, image: Image.Image, detail: Detail, size: tuple[int, int]) -> Image.Image:
        # Two resizes, as the reference does: one gives other pixel values.
        return image.resize(self._fitted(image.size, detail), self._resample).resize(size, self._resample)

    def _fitted(self, size: tuple[int, int], detail: Detail) -> tuple[int, int]:
        tile = self._tower.tile
        if detail != "auto":
            return _scaled(
                size, min(self._full_edge, {"low": tile, "medium": 2 * tile, "full": self._full_edge}[detail])
            )
        # The finest grid of a few tiles that does not blow the picture up much: that would add time and no detail.
        for edge in range(self._full_edge, tile, -tile):
            width, height = _scaled(size, edge)
            if math.ceil(width / tile) * math.ceil(height / tile) <= _AUTO_TILES and edge <= _AUTO_ZOOM * max(size):
                return width, height
        return _scaled(size, tile)


def _scaled(size: tuple[int, int], edge: int) -> tuple[int, int]:
    """The size with this longest edge, and the other edge even."""
    ratio = size[0] / size[1]
    short = int(edge / ratio if ratio >= 1 else edge * ratio)
    short = max(1, short + short % 2)
    return (edge, short) if ratio >= 1 else (short, edge)


def _in_words(count: int) -> str:
    small = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
    words = [*small.split(), "seventeen", "eighteen", "nineteen"]
    if count < len(words):
        return words[count]
    tens = ("twenty", "thirty", "forty", "fifty", "sixty")[count // 10 - 2]
    return f"{tens}-{words[count % 10]}" if count % 10 else tens
