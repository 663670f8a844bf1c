"""Working a strip at a time keeps a huge picture to two copies."""

from collections.abc import Iterator

from beholder_engine.media.items import Box


def strips_of(size: tuple[int, int], pixels: int = 1 << 21) -> Iterator[Box]:
    width, height = size
    step = max(1, pixels // width)
    return ((0, top, width, min(top + step, height)) for top in range(0, height, step))
