"""Pictures and clips, named by their content."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from beholder_engine.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

Box = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(frozen=True)
class Picture:
    """Made by `read_media` or `picture_from_image`. `image()` gives upright 8-bit sRGB; do not draw on it."""

    name: str
    size: tuple[int, int]
    digest: str  # equal digests mean equal pixels
    image: Callable[[], Image] = field(compare=False, repr=False)

    def crop(self, box: Box) -> Picture:
        """A region (left, top, right, bottom), cut at full resolution."""
        left, top, right, bottom = box
        if not (0 <= left < right <= self.size[0] and 0 <= top < bottom <= self.size[1]):
            raise InputError(f"The region {box} is not inside {self.name}, which is {self.size[0]}x{self.size[1]}.")
        size = (right - left, bottom - top)
        return Picture(self.name, size, digest_of(self.digest, box), lambda: self.image().crop(box))


@dataclass(frozen=True)
class Clip:
    """A video or an animation. `frames(times)` gives the frame on show at each of the ascending times."""

    name: str
    size: tuple[int, int]
    seconds: float
    digest: str
    frames: Callable[[Sequence[float]], Iterable[Image]] = field(compare=False, repr=False)


Media = Picture | Clip


def digest_of(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()
