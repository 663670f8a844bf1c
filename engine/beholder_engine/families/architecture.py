"""What a family tells the rest of the engine about one checkpoint."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from beholder_engine.context.capabilities import Capabilities
from beholder_engine.context.parts import Floats, Pixels, Processor, Thinking, TowerInputs
from beholder_engine.families.builder import Attention, Builder, Convolution, DeltaRule
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.families.rotary import Rotary

T = TypeVar("T")


class DecoderNetwork(Protocol):
    width: int  # of an input row. A token's or a picture's row may be narrower, and is then padded with zeros.
    vocabulary: int
    max_positions: int

    @property
    def attentions(self) -> Sequence[Attention]:
        """In the order that `build` uses them."""

    @property
    def carriers(self) -> Sequence[Convolution | DeltaRule]:
        """The layers whose state cannot be cut back to an earlier position, in the order that `build` uses them."""

    def embed(self, tokens: Sequence[int]) -> Floats: ...

    def build(self, net: Builder[T], rows: T) -> T:
        """From input rows to the logits of the wanted rows."""


def rotaries(network: DecoderNetwork) -> list[Rotary]:
    """Each kind of rotation once, in the order of first use. Graphs number their inputs by this."""
    return list(dict.fromkeys(shape.rotary for shape in network.attentions))


class VisionNetwork(Protocol):
    inputs: Mapping[str, int]  # the width of each. All have a row for each patch. Width 0 is one whole number.
    rows: tuple[int, int]  # the fewest and the most that a tile gives
    merge: int  # the patches that make one row
    width: int  # of an output row

    def prepare(self, pixels: Pixels) -> TowerInputs: ...

    def build(self, net: Builder[T], inputs: Mapping[str, T]) -> T:
        """From one tile's inputs to its rows for the decoder."""


@dataclass(frozen=True)
class Architecture:
    family: str
    checkpoint: Checkpoint
    decoder: DecoderNetwork
    vision: VisionNetwork | None = None
    processor: Processor | None = None
    thought_marks: Thinking | None = None  # how the family writes a thought, should this checkpoint have any

    @property
    def thinking(self) -> Thinking | None:
        """A checkpoint thinks if its chat template has a switch for that, or opens every answer with a thought."""
        if not (marks := self.thought_marks):
            return None
        pattern = f"enable_thinking|add_generation_prompt.*{re.escape(marks.opener)}"
        return marks if re.search(pattern, self.checkpoint.chat_template, re.DOTALL) else None

    @property
    def capabilities(self) -> Capabilities:
        """The one answer to "what can this model do?". Loading checks the graphs against the same parts."""
        processor = self.processor if self.vision else None
        return Capabilities(
            pictures=processor is not None,
            video=processor is not None and processor.takes_clips,
            guided=self.checkpoint.tokenizer_spells_any_bytes,
            context_length=self.decoder.max_positions,
            thinking=self.thinking is not None,
        )
