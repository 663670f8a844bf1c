"""What the viewer is told to show, and what it finds on opening that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from PySide6.QtGui import QImage

from beholder.export.previews import frame_of, shrunk
from beholder_engine import Box, Clip, Document, Media, Picture


@dataclass(frozen=True)
class Viewed:
    """A file or an attachment. One with the same `key` as that on show is not opened again."""

    key: object
    open: Callable[[], Sequence[Media | Document]] = field(compare=False)  # off the window's thread
    conversation: str | None = None  # what is read on it is deleted with this. With none, it is not kept.


@dataclass(frozen=True)
class Place:
    """Where to go in it. Boxes are in the pixels of the uncropped page."""

    page: int = 1
    boxes: Sequence[Box] = ()
    seconds: float | None = None
    text: str = ""  # in a file with no pages
    zooms: bool = True


@dataclass(frozen=True)
class Contents:
    """Pages, or one clip, or text."""

    pages: Sequence[Media] = ()
    text: str | None = None

    @property
    def clip(self) -> Clip | None:
        return next((each for each in self.pages[:1] if isinstance(each, Clip)), None)

    @cached_property
    def pictures(self) -> list[Picture]:
        return [each for each in self.pages if isinstance(each, Picture)]


def open_contents(viewed: Viewed) -> Contents:
    first, *others = viewed.open()
    if not isinstance(first, Document):
        return Contents([first, *(each for each in others if not isinstance(each, Document))])
    return Contents(list(map(first.picture, first.pages))) if first.picture else Contents(text=first.text)


def image_of(media: Media, edge: int, seconds: float | None = None) -> QImage:
    """Keep it off the window's thread."""
    image = shrunk(frame_of(media, seconds), edge)
    held = QImage(image.tobytes(), *image.size, 3 * image.width, QImage.Format.Format_RGB888)
    return held.convertToFormat(QImage.Format.Format_RGB32)
