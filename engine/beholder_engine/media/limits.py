"""How much a file may hold."""

from beholder_engine.errors import InputError

MOST_PIXELS = 250_000_000
MOST_PAGES = 100  # at once; a longer document is read by choosing pages


def check_size(name: str, size: tuple[int, int]) -> None:
    if size[0] * size[1] > MOST_PIXELS:
        raise InputError(
            f"{name} is {size[0]}x{size[1]} pixels, over the limit of {MOST_PIXELS // 10**6} megapixels. "
            "Save a smaller copy."
        )
