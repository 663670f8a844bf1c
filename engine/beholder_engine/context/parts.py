"""What a family and a backend hand to the context."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from beholder_engine.context.options import Detail
from beholder_engine.media.items import Media

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Places = NDArray[np.int64]  # a row of coordinates for each position or patch
TowerInputs = dict[str, Floats | NDArray[np.int32]]


@dataclass(frozen=True)
class Layout:
    text: str  # what stands for the picture in the prompt, with one placeholder for each tile
    rows: tuple[int, ...]  # the positions that each tile takes
    size: tuple[int, int]  # the pixels that the model sees
    across: int = 0  # the tokens in a line of a tile, where the decoder is told each one's row and column


@dataclass(frozen=True)
class Thinking:
    """The tokens around a thought, and the text that follows each."""

    opener: str = "<think>"
    closer: str = "</think>"
    after_opener: str = "\n"
    after_closer: str = "\n\n"


class Processor(Protocol):
    placeholder: str  # the token that stands for a picture's rows
    slot: str  # what the chat template writes for a picture, which a layout's text replaces
    takes_clips: bool

    def layout(self, media: Media, detail: Detail) -> Layout:
        """From the size alone: nothing is decoded."""

    def cut(self, media: Media, detail: Detail) -> list[Pixels]: ...


class State(Protocol):
    """A decoder's memory of one sequence. `length` moves only when a call has succeeded.

    Attention caches hold something for each position. Convolution and recurrent layers carry one state along.
    """

    @property
    def length(self) -> int: ...

    @property
    def nbytes(self) -> int: ...

    def run(self, rows: Floats, places: Places, logits: int) -> Floats:
        """Append input rows, each at its (time, row, column), and return the logits of the last `logits` of them."""

    def truncate(self, length: int) -> None:
        """Cut the caches back. What is carried stays as it is, so it is wrong until `resume`."""

    def read(self, start: int, end: int) -> Floats:
        """The caches as (positions, values), for `write` to append: layer by layer, the keys and then the values."""

    def write(self, positions: Floats) -> None: ...

    def snapshot(self) -> Floats:
        """A copy of what is carried."""

    def resume(self, snapshot: Floats | None) -> None:
        """Carry this from here on. None is the state before the first position."""


class Decoder(Protocol):
    def new_state(self) -> State: ...


class Encoder(Protocol):
    def encode(self, inputs: TowerInputs, cancelled: Callable[[], bool]) -> Floats | None:
        """From one tile's inputs to its rows. A tile can take minutes, so once `cancelled` it may give up."""
