"""Decoded pixels are held within one budget for all pictures, and decoded again once they have been let go."""

import threading
from collections.abc import Callable
from weakref import WeakKeyDictionary

from PIL.Image import Image

MAX_HELD_PIXELS = 64_000_000  # at four bytes each; the newest picture is held whatever its size

_held: WeakKeyDictionary["HeldImage", Image] = WeakKeyDictionary()  # the least recently used first
_lock = threading.Lock()


class HeldImage:
    """A picture's `image`. Its pixels go when it does, or when newer ones need the room."""

    def __init__(self, decode: Callable[[], Image]) -> None:
        self._decode = decode
        self._decoding = threading.Lock()

    def __call__(self) -> Image:
        with self._decoding:
            with _lock:
                if (image := _held.pop(self, None)) is not None:
                    _held[self] = image
                    return image
                _make_room(0)  # before the decoding, so that two huge pictures are never held together
            image = self._decode()
            with _lock:
                _make_room(image.width * image.height)
                _held[self] = image
            return image


def _make_room(pixels: int) -> None:
    for holder, image in reversed(list(_held.items())):
        pixels += image.width * image.height
        if pixels > MAX_HELD_PIXELS:
            del _held[holder]
