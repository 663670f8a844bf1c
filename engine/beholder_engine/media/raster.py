"""Still pictures, their pages, and animations."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial

from PIL import Image

from beholder_engine.media.colour import to_srgb
from beholder_engine.media.decoders import formats
from beholder_engine.media.held import HeldImage
from beholder_engine.media.isolation.isolated import Isolated
from beholder_engine.media.items import Clip, Media, Picture, digest_of
from beholder_engine.media.limits import check_size, large_images_allowed
from beholder_engine.media.shape import orientation_of, upright


def picture_from_image(image: Image.Image, name: str = "picture") -> Picture:
    """A picture from a Pillow image, which is copied, turned upright and brought to sRGB."""
    check_size(name, image.size)
    with large_images_allowed():
        image.load()  # first, since Pillow turns a TIFF itself as it loads
        shown = upright(to_srgb(image), orientation_of(image))
        shown = image.copy() if shown is image else shown
    shown.info = {}
    digest = digest_of(shown.size, hashlib.sha256(shown.tobytes()).hexdigest())
    return Picture(name, shown.size, digest, lambda: shown)


class Raster:
    """A `MediaFile` that one of `decoders/` reads, in a child process."""

    def __init__(self, kind: str, data: bytes, name: str, min_edge: int | None = None) -> None:
        self._name = name
        self._min_edge = min_edge
        self._digest = hashlib.sha256(data).hexdigest()
        self._decoder = Isolated(partial(formats.open_decoder, kind, data, name), name, len(data))
        self.pages, self._seconds = self._decoder.call(formats.extent)

    def page(self, index: int, name: str) -> Media:
        if self._seconds is not None:
            return Clip(self._name, next(self._frames([0.0])).size, self._seconds, self._digest, self._frames)
        image = HeldImage(partial(self._decoder.call, formats.page, index, self._min_edge))
        size = image().size  # now, so that a damaged file is refused as it is opened
        digest = digest_of(self._digest, index, size) if self._min_edge else digest_of(self._digest, index)
        return Picture(name, size, digest, image, file=self._name if self.pages > 1 else "", page=index + 1)

    def _frames(self, times: Sequence[float]) -> Iterator[Image.Image]:
        return (self._decoder.call(formats.frame, time) for time in times)
