"""The icon in the formats that Windows and macOS ask for."""

import io
from pathlib import Path

import resvg_py
from PIL import Image

from bundling.project import ICON

_EDGE = 1024
_MAC_MARGIN = 58  # the Dock's icons fill 824 of 1024 pixels, and the drawing has a smaller margin of its own


def write_icon(path: Path) -> Path:
    """The ending, .ico or .icns, chooses the format. Pillow derives the smaller sizes."""
    margin = _MAC_MARGIN if path.suffix == ".icns" else 0
    drawn = resvg_py.svg_to_bytes(ICON.read_text(encoding="utf-8"), width=_EDGE - 2 * margin)
    canvas = Image.new("RGBA", (_EDGE, _EDGE))
    canvas.paste(Image.open(io.BytesIO(drawn)), (margin, margin))
    canvas.save(path)
    return path
