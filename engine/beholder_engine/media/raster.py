"""Still pictures, multi-page TIFF and animations, through Pillow."""

import bisect
import hashlib
import io
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pi_heif
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from beholder_engine.errors import InputError
from beholder_engine.media.colour import to_srgb
from beholder_engine.media.items import Clip, Media, Picture, digest_of
from beholder_engine.media.limits import MAX_PIXELS, check_size, large_images_allowed

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "TIFF", "BMP")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
_DEFAULT_FRAME_MS = 100  # what browsers show a frame for when its file says 0


def picture_from_image(image: Image.Image, name: str = "picture") -> Picture:
    """A picture from a Pillow image, which is copied, turned upright and brought to sRGB."""
    check_size(name, image.size)
    if not image.width or not image.height:
        raise InputError(f"{name} has no pixels.")
    with large_images_allowed():
        upright = to_srgb(ImageOps.exif_transpose(image))
    digest = digest_of(upright.size, hashlib.sha256(upright.tobytes()).hexdigest())
    return Picture(name, upright.size, digest, lambda: upright)


class Raster:
    """A `MediaFile` that Pillow decodes."""

    def __init__(self, data: bytes, name: str, min_edge: int | None = None) -> None:
        self._data = data
        self._min_edge = min_edge
        self._name = name
        self._digest = hashlib.sha256(data).hexdigest()
        with self._opened() as image:
            frames = getattr(image, "n_frames", 1)
            # The other pictures in an MPO or HEIC are depth maps, previews and bursts: viewers show the primary one.
            self.pages: int = frames if image.format == "TIFF" else 1
            self._animated = frames > 1 and image.format in _ANIMATED

    def page(self, index: int, name: str) -> Media:
        if self._animated:
            return self._clip()
        image = self._decode(index)  # now, so that a damaged file is refused as it is opened
        digest = digest_of(self._digest, index, image.size) if self._min_edge else digest_of(self._digest, index)
        if self.pages > 1:  # many pages are not held in memory
            return Picture(name, image.size, digest, lambda: self._decode(index), file=self._name, page=index + 1)
        return Picture(name, image.size, digest, lambda: image)

    def _decode(self, index: int) -> Image.Image:
        with self._opened() as image:
            if self.pages > 1:
                image.seek(index)
                check_size(self._name, image.size)
            if self._min_edge:  # JPEG can be decoded at a half, a quarter or an eighth of its size
                image.draft(None, (self._min_edge, self._min_edge))
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return to_srgb(image)

    def _clip(self) -> Clip:
        with self._opened() as image:
            lengths = []
            for frame in ImageSequence.Iterator(image):
                frame.load()  # WebP and AVIF give a frame's duration only once it is decoded
                lengths.append((frame.info.get("duration") or _DEFAULT_FRAME_MS) / 1000)
            size = ImageOps.exif_transpose(image).size
        ends = list(itertools.accumulate(lengths))

        def frames(times: Sequence[float]) -> Iterator[Image.Image]:
            with self._opened() as image:
                for time in times:
                    image.seek(min(bisect.bisect_right(ends, time), len(ends) - 1))
                    yield to_srgb(ImageOps.exif_transpose(image))

        return Clip(self._name, size, ends[-1], self._digest, frames)

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        try:
            with large_images_allowed():
                image = _open(self._data)
                check_size(self._name, image.size)
                yield image
        except Image.DecompressionBombError as error:
            raise InputError(f"{self._name} is over the limit of {MAX_PIXELS // 10**6} megapixels.") from error
        except UnidentifiedImageError as error:
            raise InputError(
                f"{self._name} is damaged: it starts like a picture, but its header is not one."
            ) from error
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, IndexError) as error:
            raise InputError(f"{self._name} is damaged or incomplete ({error}).") from error


def _open(data: bytes) -> Image.Image:
    """HEIF's plug-in is called directly: registering it would change Pillow for the whole process."""
    try:
        return Image.open(io.BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        if not pi_heif.is_supported(data):
            raise
        image: Image.Image = pi_heif.HeifImageFile(io.BytesIO(data))
        return image
