"""From whatever a decoder gives to opaque 8-bit sRGB."""

import io
import logging
from collections.abc import Callable

from PIL import Image, ImageCms

from beholder_engine.media.cicp import Cicp, cicp_of_profile
from beholder_engine.media.strips import strips_of

_log = logging.getLogger(__name__)
_DEEP_GREYS = ("I;16", "I;16L", "I;16B", "I;16N", "I", "F")
_LIGHT = 200
_DARK_BACKDROP = (32, 32, 32)

Convert = Callable[[Image.Image], Image.Image]


def to_srgb(image: Image.Image, cicp: Cicp | None = None) -> Image.Image:
    """`cicp` is the colour space that the file states by number, if it does."""
    transform = _transform(image, cicp)
    if image.mode == "RGB" and transform is None and not image.has_transparency_data:
        return image
    narrow = _narrowing(image)
    backdrop = _backdrop(image, narrow) if image.has_transparency_data else None
    result = Image.new("RGB", image.size, backdrop or "white")
    for box in strips_of(image.size):
        strip = narrow(image.crop(box))
        alpha = None
        if backdrop:
            strip = strip.convert("RGBA")
            alpha = strip.getchannel("A")
        result.paste(transform(strip) if transform else strip.convert("RGB"), box, alpha)
    return result


def _narrowing(image: Image.Image) -> Convert:
    """Pillow's own conversion clips deep greys to white, so they are scaled here."""
    if image.mode not in _DEEP_GREYS:
        return lambda strip: strip
    import numpy as np  # not for an ordinary photo: it would double the time that a decoder's process takes to start

    low = 0.0
    high = 65535.0
    if image.mode in ("I", "F"):  # these declare no range: take the smallest usual one that holds the values
        values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
        low = min(0.0, float(values.min()))
        high = float(values.max())
        high = next((top for top in (1.0, 255.0, 65535.0) if high <= top), high)
    clear = image.info.get("transparency")

    def narrow(strip: Image.Image) -> Image.Image:
        values = np.asarray(strip, np.float32)
        grey = Image.fromarray(np.rint(np.nan_to_num((values - low) * (255 / (high - low))).clip(0, 255)).astype("u1"))
        if clear is not None:
            grey.putalpha(Image.fromarray(values != clear))
        return grey

    return narrow


def _backdrop(image: Image.Image, narrow: Convert) -> tuple[int, int, int]:
    """White, unless what is drawn is itself nearly all light and would vanish on it."""
    light = drawn = 0
    for box in strips_of(image.size):
        strip = narrow(image.crop(box)).convert("RGBA")
        counts = strip.convert("L").histogram(strip.getchannel("A").point(lambda alpha: 255 * (alpha >= 64)))
        light += sum(counts[_LIGHT:])
        drawn += sum(counts)
    return _DARK_BACKDROP if light > 0.6 * drawn else (255, 255, 255)


def _transform(image: Image.Image, cicp: Cicp | None) -> Convert | None:
    """A profile goes before the numbers, except for HDR, which a profile cannot describe."""
    embedded = image.info.get("icc_profile")
    if embedded and isinstance(embedded, bytes):
        cicp = next((each for each in (cicp, cicp_of_profile(embedded)) if each and each.is_hdr), None)
        if cicp is None:
            return _profile_transform(image, embedded)
    if cicp is None or cicp.looks_like_srgb:
        return None
    from beholder_engine.media.tone_mapping import tone_mapped

    return lambda strip: tone_mapped(strip, cicp)


def _profile_transform(image: Image.Image, embedded: bytes) -> Convert | None:
    mode = "CMYK" if image.mode == "CMYK" else "L" if Image.getmodebase(image.mode) == "L" else "RGB"
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(embedded))
        if mode == "RGB" and ImageCms.getProfileDescription(profile).startswith("sRGB"):
            return None
        transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError) as error:
        _log.warning("Ignoring an unusable colour profile, as viewers do: %s", error)
        return None
    return lambda strip: transform.apply(strip.convert(mode))
