"""What every decoder of pictures has in common."""

from abc import ABC, abstractmethod

from PIL.Image import Image


class Decoder(ABC):
    """One open file. Its images are upright, opaque, 8-bit sRGB, with square pixels."""

    pages = 1
    seconds: float | None = None  # of an animation

    def __init__(self, data: bytes, name: str) -> None:
        self.data = data
        self.name = name

    @abstractmethod
    def page(self, index: int, min_edge: int | None) -> Image:
        """With `min_edge`, it may come smaller where that is faster, down to that many pixels each way."""

    def frame(self, time: float) -> Image:
        return self.page(0, None)
