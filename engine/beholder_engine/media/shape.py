"""From pixels as they are stored to the picture as it is meant: upright, and with square pixels."""

from contextlib import suppress

from PIL import Image

from beholder_engine.media.limits import check_size
from beholder_engine.media.tiff_tags import ORIENTATION, TiffTags

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_MIN_STRETCH = 1.05  # a fine fax, at 204x196 dpi, is not worth resampling
_MAX_STRETCH = 4.5  # past any scanner's or fax's, so the numbers are wrong


def orientation_of(image: Image.Image) -> int:
    """Pillow gives up on an EXIF block at its first bad tag, so it is asked only for the other places: XMP, say."""
    if isinstance(exif := image.info.get("exif"), bytes):
        tags = TiffTags(exif.removeprefix(b"Exif\0\0"))
        if found := tags.number(tags.directory(tags.first), ORIENTATION):
            return int(found)
    with suppress(Exception):  # whatever damaged metadata raises
        return int(image.getexif().get(ORIENTATION, 1))
    return 1


def upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def squared(image: Image.Image, density: tuple[float, float], name: str) -> Image.Image:
    """`density` is the pixels in any one length, across and down. The coarser way is stretched, so nothing is lost."""
    across, down = density
    if min(density) <= 0 or not _MIN_STRETCH < max(density) / min(density) < _MAX_STRETCH:
        return image
    size = (round(image.width * max(density) / across), round(image.height * max(density) / down))
    check_size(name, size)
    return image.resize(size)
