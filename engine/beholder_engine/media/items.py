"""Pictures and clips, named by their content."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from beholder_engine.base.errors import InputError
from beholder_engine.media.detail import Detail, check_detail
from beholder_engine.media.limits import large_images_allowed

if TYPE_CHECKING:
    from PIL.Image import Image

Box = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(frozen=True)
class Picture:
    """A still image or a page. `image()` gives upright 8-bit sRGB; do not draw on it."""

    name: str
    size: tuple[int, int]
    digest: str  # equal digests mean equal pixels
    image: Callable[[], Image] = field(compare=False, repr=False)
    detail: Detail | None = field(default=None, kw_only=True)  # None follows `Options.detail`
    region: Box | None = field(default=None, kw_only=True)  # for a crop: where it lies in the uncropped original
    original: Callable[[], Picture] | None = field(default=None, kw_only=True, compare=False, repr=False)  # that one
    file: str = field(default="", kw_only=True, compare=False)  # the name of its file, where that is not `name`
    page: int = field(default=1, kw_only=True, compare=False)
    number: int = field(default=0, kw_only=True, compare=False)  # that a prompt labels it with, among several
    pdf: object | None = field(default=None, kw_only=True, compare=False, repr=False)  # the `Pdf` with its text layer
    draw: Callable[[tuple[int, int]], Image] | None = field(default=None, kw_only=True, compare=False, repr=False)

    def with_detail(self, detail: Detail) -> Picture:
        check_detail(detail)
        return replace(self, detail=detail)

    def reduced(self, size: tuple[int, int]) -> Image:
        """At a smaller size, which a PDF's page is drawn at directly."""
        return self.draw(size) if self.draw else self.image().resize(size, reducing_gap=2)

    def crop(self, box: Box) -> Picture:
        """A region (left, top, right, bottom), cut at full resolution."""
        left, top, right, bottom = box
        if not (0 <= left < right <= self.size[0] and 0 <= top < bottom <= self.size[1]):
            raise InputError(f"The region {box} is not inside {self.name}, which is {self.size[0]}x{self.size[1]}.")

        def image() -> Image:
            with large_images_allowed():
                return self.image().crop(box)

        size = (right - left, bottom - top)
        return replace(
            self,
            size=size,
            digest=digest_of(self.digest, box),
            image=image,
            region=self.in_original(box),
            original=self.original or (lambda: self),
            pdf=None,
            draw=None,
        )

    def in_original(self, box: Box) -> Box:
        """Where a box of this picture lies in the uncropped original."""
        x, y = self.region[:2] if self.region else (0, 0)
        return box[0] + x, box[1] + y, box[2] + x, box[3] + y


@dataclass(frozen=True)
class Clip:
    """A video or an animation. `frames(times)` gives the frame on show at each of the ascending times."""

    name: str
    size: tuple[int, int]
    seconds: float
    digest: str
    frames: Callable[[Sequence[float]], Iterable[Image]] = field(compare=False, repr=False)
    detail: Detail | None = field(default=None, kw_only=True)  # None follows `Options.detail`

    def with_detail(self, detail: Detail) -> Clip:
        check_detail(detail)
        return replace(self, detail=detail)


Media = Picture | Clip


def digest_of(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()
