"""Pictures on the clipboard, or in a drop, as bytes."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QBuffer, QMimeData
from PySide6.QtGui import QImage


def picture_reader(data: QMimeData) -> Callable[[], bytes]:
    """A function for a background thread. The file's own bytes, if offered, keep its orientation and colour profile."""
    offered = (data.data(kind) for kind in data.formats() if kind.startswith("image/"))
    file = next((each.data() for each in offered if each.size()), None)
    return partial(bytes, file) if file else partial(as_png, QImage(data.imageData()))


def as_png(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG", 80)  # type: ignore[call-overload]  # the stubs ask for bytes, which it refuses
    return bytes(buffer.data().data())
