"""What an embedding family tells the rest of the engine about one checkpoint."""

import math
from dataclasses import dataclass
from typing import Protocol, TypeVar

from PIL.Image import Image

from beholder_engine.nn.builder import Builder
from beholder_engine.nn.checkpoint import Checkpoint
from beholder_engine.types.capabilities import Capabilities
from beholder_engine.types.protocols import Floats

T = TypeVar("T")
Input = TypeVar("Input", contravariant=True)


class EmbeddingTower(Protocol[Input]):
    """One half of a dual encoder, written against the builder. Its input always has the same shape."""

    input_shape: tuple[int, int]  # rows, width
    output_width: int

    def prepare(self, given: Input) -> Floats: ...

    def build(self, net: Builder[T], x: T) -> T:
        """From the prepared input to one row: the embedding, not yet normalised."""


@dataclass(frozen=True)
class DualEncoder:
    """A picture tower and a text tower whose embeddings share one space."""

    checkpoint: Checkpoint
    pictures: EmbeddingTower[Image]
    text: EmbeddingTower[list[int]]
    picture_edge: int

    @property
    def capabilities(self) -> Capabilities:
        tokens = self.text.input_shape[0]
        return Capabilities(pictures=True, video=False, guided=False, context_length=tokens, embeddings=True)

    def calibration(self) -> tuple[float, float]:
        """The scale and bias that turn a cosine into the log odds that a text describes a picture."""
        scale, bias = (float(self.checkpoint.tensor(name, 1)[0]) for name in ("logit_scale", "logit_bias"))
        return math.exp(scale), bias
