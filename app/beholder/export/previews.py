"""Small copies of pictures and clips, for people to look at."""

from __future__ import annotations

import io
import itertools
from typing import TYPE_CHECKING

import beholder_engine
from beholder_engine import Clip, Media, Message

if TYPE_CHECKING:
    from PIL.Image import Image


def first_picture(message: Message) -> Media | None:
    """None if it has only text."""
    pages = (each.picture(each.pages[0]) for each in message.documents if each.picture)
    return next(itertools.chain(message.media, pages), None)


def still_of(media: Media) -> Image:
    return next(iter(media.frames([media.seconds / 2]))) if isinstance(media, Clip) else media.image()


def frame_of(media: Media, seconds: float | None) -> Media:
    if seconds is None or not isinstance(media, Clip):
        return media
    return beholder_engine.picture_from_image(next(iter(media.frames([seconds]))), media.name)


def shrunk(media: Media, edge: int) -> Image:
    scale = min(1, edge / max(media.size))
    size = (max(1, round(media.size[0] * scale)), max(1, round(media.size[1] * scale)))
    return (
        still_of(media).resize(size, reducing_gap=2) if isinstance(media, Clip) or scale == 1 else media.reduced(size)
    )


def jpeg_of(media: Media, edge: int) -> bytes:
    buffer = io.BytesIO()
    shrunk(media, edge).save(buffer, "JPEG", quality=88)
    return buffer.getvalue()
