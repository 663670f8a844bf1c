"""HEIC, through libheif."""

import io

import pi_heif
from PIL import Image

from beholder_engine.media.cicp import Cicp
from beholder_engine.media.colour import to_srgb
from beholder_engine.media.decoders.decoder import Decoder
from beholder_engine.media.decoders.salvage import without_exif
from beholder_engine.media.isolation.allowance import admit
from beholder_engine.media.shape import squared


class Heif(Decoder):
    """The primary picture, which libheif turns upright. The others are depth maps, gain maps, previews and bursts."""

    def page(self, index: int, min_edge: int | None) -> Image.Image:
        file = pi_heif.open_heif(io.BytesIO(without_exif(self.data)), remove_stride=False)
        admit(self.name, file.size)
        pixels = file.data  # first, since decoding may correct the size
        image = Image.frombytes(file.mode, file.size, pixels, "raw", file.mode, file.stride)
        image.info["icc_profile"] = file.info.get("icc_profile")
        wide, tall = file.info.get("pixel_aspect_ratio") or (1, 1)
        return squared(to_srgb(image, _cicp(file)), (tall, wide), self.name)


def stated_cicp(data: bytes) -> Cicp | None:
    """Of an AVIF too, whose container is the same."""
    try:
        return _cicp(pi_heif.open_heif(io.BytesIO(data)))
    except (ValueError, EOFError, SyntaxError, RuntimeError, OSError):
        return None


def _cicp(file: pi_heif.HeifFile) -> Cicp | None:
    stated = file.info.get("nclx_profile")
    return Cicp(stated["color_primaries"], stated["transfer_characteristics"]) if stated else None
