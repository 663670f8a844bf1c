"""JPEG XL, through libjxl."""

import pylibjxl
from PIL import Image

from beholder_engine.media.colour import to_srgb
from beholder_engine.media.decoders.decoder import Decoder
from beholder_engine.media.decoders.jpeg_xl_header import decoded_cicp
from beholder_engine.media.isolation.allowance import admit


class JpegXl(Decoder):
    """A still picture, which libjxl turns upright. Of an animation, only the first frame is read."""

    def page(self, index: int, min_edge: int | None) -> Image.Image:
        header = pylibjxl.probe(self.data)
        admit(self.name, (header["width"], header["height"]), 2)
        pixels, metadata = pylibjxl.decode(self.data, metadata=True)
        image = Image.fromarray(pixels)
        if (cicp := decoded_cicp(self.data)) is None:
            image.info["icc_profile"] = metadata.get("icc")
        return to_srgb(image, cicp)
