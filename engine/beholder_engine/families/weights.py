"""A checkpoint's tensors, by the part of the network that they belong to."""

from collections.abc import Sequence
from dataclasses import dataclass

from beholder_engine.context.parts import Floats
from beholder_engine.families.builder import Linear
from beholder_engine.families.checkpoint import Checkpoint


@dataclass(frozen=True)
class Part:
    """`Part(checkpoint, "model") / "layers" / 3` holds the tensors whose names start with "model.layers.3"."""

    checkpoint: Checkpoint
    name: str
    hardy: bool = False  # for every linear layer in it

    def __truediv__(self, child: str | int) -> "Part":
        return Part(self.checkpoint, f"{self.name}.{child}", self.hardy)

    def either(self, published: str, resaved: str) -> "Part":
        """For a child that transformers renames as it loads, and a fine-tune may so have under another name."""
        return self / (resaved if self.checkpoint.has((self / resaved).name) else published)

    def tensor(self, *shape: int) -> Floats:
        return self.checkpoint.tensor(self.name, *shape)

    def weight(self, *shape: int) -> Floats:
        return (self / "weight").tensor(*shape)

    def bias(self, width: int) -> Floats:
        return (self / "bias").tensor(width)

    def linear(self, outputs: int, inputs: int, *, bias: bool = False) -> Linear:
        return Linear(self.weight(outputs, inputs), self.bias(outputs) if bias else None, self.hardy)

    def look_up(self, rows: Sequence[int]) -> Floats:
        return self.checkpoint.look_up((self / "weight").name, rows)

    def skip(self) -> None:
        self.checkpoint.skip(self.name)
