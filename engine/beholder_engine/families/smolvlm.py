"""SmolVLM and SmolVLM2 (Idefics3): square tiles through a SigLIP tower, into a Llama decoder."""

import math
from datetime import timedelta
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from beholder_engine.context.options import Detail
from beholder_engine.context.parts import Floats, Layout, Pixels
from beholder_engine.errors import InputError
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import Builder, Linear
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.llama import Llama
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
_FENCE, _WHOLE = "<fake_token_around_image>", "<global-img>"
_MOST_FRAMES: dict[Detail, int] = {"low": 4, "auto": 8, "medium": 16, "full": 64}
_FEWEST_FRAMES = 3
_AUTO_TILES, _AUTO_ZOOM = 4, 1.75


def describe(checkpoint: Checkpoint) -> Architecture:
    decoder = Llama(checkpoint, checkpoint.config["text_config"], "model.text_model")
    tower = Tower(checkpoint, decoder.width)
    return Architecture("smolvlm", checkpoint, decoder, tower, Tiler(checkpoint, tower))


class Tower:
    def __init__(self, checkpoint: Checkpoint, decoder_width: int) -> None:
        self._checkpoint, self._decoder_width = checkpoint, decoder_width
        self._config = config = _VISION_DEFAULTS | checkpoint.config["vision_config"]
        if config["hidden_act"] != "gelu_pytorch_tanh":
            raise InputError(f"This model's vision tower uses {config['hidden_act']!r}, which Beholder cannot run.")
        self._width: int = config["hidden_size"]
        self._merge: int = checkpoint.config.get("scale_factor", 2)
        self.tile: int = config["image_size"]
        self.patch: int = config["patch_size"]
        self.side = self.tile // self.patch
        self.rows = (self.side // self._merge) ** 2
        self.patches = (self.side**2, 3 * self.patch**2)

    def build(self, net: Builder[T], patches: T) -> T:
        tensor, width, name = self._checkpoint.tensor, self._width, "model.vision_model"
        # A convolution whose stride is its size is a linear layer over unfolded patches.
        kernel = tensor(f"{name}.embeddings.patch_embedding.weight", width, 3, self.patch, self.patch)
        embed = Linear(kernel.reshape(width, -1), tensor(f"{name}.embeddings.patch_embedding.bias", width))
        positions = tensor(f"{name}.embeddings.position_embedding.weight", self.side**2, width)
        x = net.add(net.linear(patches, embed, exact=True), net.constant(positions))
        for index in range(self._config["num_hidden_layers"]):
            x = self._layer(net, x, f"{name}.encoder.layers.{index}")
        x = net.merge_patches(self._norm(net, x, f"{name}.post_layernorm"), self.side, self._merge)
        projection = "model.connector.modality_projection.proj"
        return net.linear(x, self._checkpoint.linear(projection, self._decoder_width, width * self._merge**2))

    def _layer(self, net: Builder[T], x: T, name: str) -> T:
        read, width, inner = self._checkpoint.linear, self._width, self._config["intermediate_size"]
        q, k, v, out = (read(f"{name}.self_attn.{n}_proj", width, width, bias=True) for n in ("q", "k", "v", "out"))
        y = net.attention(self._norm(net, x, f"{name}.layer_norm1"), q, k, v, self._config["num_attention_heads"])
        x = net.add(x, net.linear(y, out))
        up, down = read(f"{name}.mlp.fc1", inner, width, bias=True), read(f"{name}.mlp.fc2", width, inner, bias=True)
        return net.add(x, net.gelu_mlp(self._norm(net, x, f"{name}.layer_norm2"), up, down))

    def _norm(self, net: Builder[T], x: T, name: str) -> T:
        scale, bias = (self._checkpoint.tensor(f"{name}.{part}", self._width) for part in ("weight", "bias"))
        return net.layer_norm(x, scale, bias, self._config["layer_norm_eps"])


class Tiler:
    """Stretches a picture over a grid of tiles, and adds one tile of the whole."""

    placeholder = "<image>"

    def __init__(self, checkpoint: Checkpoint, tower: Tower) -> None:
        config = checkpoint.settings("processor_config.json").get("image_processor")
        config = config or checkpoint.settings("preprocessor_config.json")
        self._tower = tower
        self._full_edge: int = config["size"]["longest_edge"] if config.get("do_image_splitting", True) else tower.tile
        self._resample = Image.Resampling(config.get("resample", Image.Resampling.LANCZOS))
        mean, std = (np.array(config.get(name, [0.5] * 3), np.float32) for name in ("image_mean", "image_std"))
        levels = (np.arange(256) * config.get("rescale_factor", 1 / 255)).astype(np.float32)
        self._levels = (levels - mean[:, None]) / std[:, None]  # (channel, byte) -> the tower's input value
        self.settings = repr((tower.tile, self._full_edge, int(self._resample), self._levels[:, ::255].tolist()))

    def layout(self, media: Media, detail: Detail) -> Layout:
        tile, rows = self._tower.tile, self._tower.rows
        whole = f"{_FENCE}{_WHOLE}{self.placeholder}{_FENCE}"
        if isinstance(media, Clip):
            times = _frame_times(media, detail)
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
            frames = media.frames(_frame_times(media, detail))
            return [np.asarray(self._stretched(frame, "low", (tile, tile))) for frame in frames]
        width, height = size = self.layout(media, detail).size
        image = self._stretched(media.image(), detail, size)
        pixels = np.asarray(image)
        tiles = [pixels[y : y + tile, x : x + tile] for y in range(0, height, tile) for x in range(0, width, tile)]
        return tiles if len(tiles) == 1 else [*tiles, np.asarray(image.resize((tile, tile), self._resample))]

    def patches(self, pixels: Pixels) -> Floats:
        side, patch = self._tower.side, self._tower.patch
        planes = np.stack(
            [self._levels[channel][pixels[: side * patch, : side * patch, channel]] for channel in range(3)]
        )
        return planes.reshape(3, side, patch, side, patch).transpose(1, 3, 0, 2, 4).reshape(self._tower.patches)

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


def _frame_times(clip: Clip, detail: Detail) -> list[float]:
    """A frame a second, up to a limit, each from the middle of its share: clips often open on black."""
    count = min(max(round(clip.seconds), _FEWEST_FRAMES), _MOST_FRAMES[detail])
    return [clip.seconds * (index + 0.5) / count for index in range(count)]


def _in_words(count: int) -> str:
    small = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
    words = [*small.split(), "seventeen", "eighteen", "nineteen"]
    if count < len(words):
        return words[count]
    tens = ("twenty", "thirty", "forty", "fifty", "sixty")[count // 10 - 2]
    return f"{tens}-{words[count % 10]}" if count % 10 else tens
