"""What a family's image processor and a backend's decoder and vision encoder must provide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from beholder_engine.media.detail import Detail
from beholder_engine.media.items import Media

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]
PositionIds = NDArray[np.int64]  # one row of coordinates for each token or patch
VisionInputs = dict[str, Floats | NDArray[np.int32]]


@dataclass(frozen=True)
class ImageLayout:
    """How a picture appears in the prompt. A tile is one input of the vision tower."""

    text: str  # the picture's prompt text, with one placeholder token for each tile
    tile_tokens: tuple[int, ...]  # the image tokens of each tile
    size: tuple[int, int]  # the pixels that the model sees
    grid_width: int = 0  # for M-RoPE: the image tokens across a tile


@dataclass(frozen=True)
class ThoughtSampling:
    """How a thought is sampled, under the names of generation_config.json. The defaults are Qwen's."""

    temperature: float = 0.6
    top_k: int = 20
    top_p: float = 0.95
    min_p: float = 0.0


@dataclass(frozen=True)
class ThinkTags:
    """The special tokens around a reasoning block, the text that follows each, and how the block is sampled."""

    start_tag: str = "<think>"
    end_tag: str = "</think>"
    after_start: str = "\n"
    after_end: str = "\n\n"
    # Where an answer and a thought both open with `start_tag`: the text before it that makes it the one, or the other.
    recipients: tuple[str, str] | None = None
    sampling: ThoughtSampling = ThoughtSampling()


class ImageProcessor(Protocol):
    """Resizes and tiles pictures as a family's reference processor does."""

    placeholder: str  # the image token
    template_marker: str  # what the chat template writes for a picture, which `ImageLayout.text` replaces
    takes_clips: bool

    def layout(self, media: Media, detail: Detail) -> ImageLayout:
        """From the size alone: nothing is decoded."""

    def preprocess(self, media: Media, detail: Detail) -> list[Pixels]:
        """The pixels of each tile."""


class DecoderState(Protocol):
    """One sequence's KV cache and recurrent state. `length` moves only when a call has succeeded."""

    @property
    def length(self) -> int: ...

    @property
    def nbytes(self) -> int: ...

    def forward(self, embeds: Floats, position_ids: PositionIds, logits_to_keep: int) -> Floats:
        """Append input embeddings, and return the logits of the last `logits_to_keep` of them."""

    def truncate(self, length: int) -> None:
        """Trims the KV cache only; call `restore` for the recurrent state."""

    def export_kv(self, start: int, end: int) -> Floats:
        """The KV cache with one row for each position: layer by layer, the keys and then the values."""

    def append_kv(self, kv: Floats) -> None:
        """Append rows that `export_kv` gave."""

    def snapshot(self) -> Floats:
        """A copy of the recurrent state."""

    def restore(self, snapshot: Floats | None) -> None:
        """Set the recurrent state. None is the state before the first token."""


@runtime_checkable
class BranchingState(DecoderState, Protocol):
    """A state with tree attention. That is of no use to a decoder with recurrent state."""

    def forward_branches(self, branches: Sequence[Floats], position_ids: PositionIds) -> Floats:
        """The logits after each of several continuations, none of which is kept. `position_ids` are the longest's."""


class Decoder(Protocol):
    """A language model on a backend."""

    def embed(self, tokens: Sequence[int]) -> Floats:
        """Input embeddings, one row for each token."""

    def new_state(self) -> DecoderState: ...


class VisionEncoder(Protocol):
    """A vision tower and its projector on a backend."""

    def encode(self, pixels: Pixels, cancelled: Callable[[], bool]) -> Floats | None:
        """One tile's embeddings for the decoder. That can take minutes, so once `cancelled` it may give None."""
