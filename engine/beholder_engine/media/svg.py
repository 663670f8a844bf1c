"""SVG drawings as pictures."""

import io
from xml.etree import ElementTree

import resvg_py
from PIL import Image

from beholder_engine.errors import InputError
from beholder_engine.media.items import Picture
from beholder_engine.media.raster import picture_from_image

_LONG_EDGE = 2048
_NAMESPACE = "http://www.w3.org/2000/svg"


class Svg:
    """A `MediaFile` of one page, which resvg draws."""

    pages = 1

    def __init__(self, data: bytes, name: str) -> None:
        try:
            self._root = ElementTree.fromstring(data.lstrip())
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise InputError(f"{name} is not a well-formed SVG drawing ({error}).") from error
        if self._root.tag == "svg":  # copied out of a web page
            self._root.set("xmlns", _NAMESPACE)
        # A drawing may show what it embeds, and no other file of this computer.
        for element in self._root.iter():
            links = ("#", "data:") if not element.tag.lower().endswith("image") else ("data:",)
            for key, value in list(element.items()):
                if key.endswith("href") and not value.strip().startswith(links):
                    del element.attrib[key]

    def page(self, index: int, name: str) -> Picture:
        text = ElementTree.tostring(self._root, encoding="unicode")
        try:
            drawn = resvg_py.svg_to_bytes(text, width=_LONG_EDGE, height=_LONG_EDGE, dpi=96)
        except ValueError as error:
            raise InputError(f"{name} is not an SVG drawing that can be shown ({error}).") from error
        return picture_from_image(Image.open(io.BytesIO(drawn)), name)
