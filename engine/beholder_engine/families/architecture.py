"""What a family tells the rest of the engine about one checkpoint."""

from dataclasses import dataclass
from typing import Protocol, TypeVar

from beholder_engine.context.capabilities import Capabilities
from beholder_engine.context.parts import Processor
from beholder_engine.families.builder import Attention, Builder
from beholder_engine.families.checkpoint import Checkpoint

T = TypeVar("T")


class DecoderNetwork(Protocol):
    width: int
    layers: int
    vocabulary: int
    attention: Attention
    embedding: str  # the name of the token table in the checkpoint

    def build(self, net: Builder[T], rows: T) -> T:
        """From embedding rows to the logits of the wanted rows."""


class VisionNetwork(Protocol):
    patches: tuple[int, int]  # the input: patches in a tile, values in a patch
    rows: int  # the output

    def build(self, net: Builder[T], patches: T) -> T:
        """From one tile's patches to its embedding rows."""


@dataclass(frozen=True)
class Architecture:
    family: str
    checkpoint: Checkpoint
    decoder: DecoderNetwork
    vision: VisionNetwork | None = None
    processor: Processor | None = None

    @property
    def capabilities(self) -> Capabilities:
        """The one answer to "what can this model do?". Loading checks the graphs against the same parts."""
        sees = self.vision is not None and self.processor is not None
        return Capabilities(
            pictures=sees,
            video=sees,
            guided=self.checkpoint.tokenizer_spells_any_bytes,
            context_length=self.decoder.attention.max_positions,
        )
