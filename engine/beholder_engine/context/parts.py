"""What a family and a backend hand to the context."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from beholder_engine.context.options import Detail
from beholder_engine.media.items import Media

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Layout:
    text: str  # what stands for the picture in the prompt, with one placeholder for each tile
    rows: tuple[int, ...]  # the positions that each tile takes
    size: tuple[int, int]  # the pixels that the model sees


class Processor(Protocol):
    placeholder: str
    settings: str  # everything, besides the picture and the detail, that decides the tower's input

    def layout(self, media: Media, detail: Detail) -> Layout:
        """From the size alone: nothing is decoded."""

    def cut(self, media: Media, detail: Detail) -> list[Pixels]: ...

    def patches(self, pixels: Pixels) -> Floats: ...


class State(Protocol):
    """A decoder's memory of one sequence. `length` moves only when a call has succeeded."""

    @property
    def length(self) -> int: ...

    @property
    def nbytes(self) -> int: ...

    def run(self, rows: Floats, logits: int) -> Floats:
        """Append embedding rows, and return the logits of the last `logits` of them."""

    def truncate(self, length: int) -> None: ...

    def read(self, start: int, end: int) -> Floats:
        """(positions, values), in a form that `write` appends."""

    def write(self, positions: Floats) -> None: ...


class Decoder(Protocol):
    def new_state(self) -> State: ...


class Encoder(Protocol):
    def encode(self, patches: Floats) -> Floats:
        """From one tile's patches to its embedding rows."""
