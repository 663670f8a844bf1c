"""Thumbnails from the index, read as they come into view."""

from collections import OrderedDict

from PySide6.QtCore import QObject, QRect, QSize, Qt, Signal
from PySide6.QtGui import QBrush, QImage, QPainter, QPixmap

from beholder.ui.controllers.indexing import IndexController
from beholder.ui.controllers.tasks import TaskQueue

TILE = QSize(176, 132)
RADIUS = 8
_MAX_HELD = 400  # more than a large screen shows
_PER_JOB = 8


class ThumbnailCache(QObject):
    """The latest asked for are read first, so that a fast scroll leaves no backlog in the way."""

    loaded = Signal()

    def __init__(self, index: IndexController, previews: TaskQueue) -> None:
        super().__init__()
        self._index = index
        self._previews = previews
        self._store = index.store
        self._held: OrderedDict[int, QPixmap] = OrderedDict()
        self._wanted: OrderedDict[int, None] = OrderedDict()
        self._job = 0

    def get(self, entry: int, density: float) -> QPixmap | None:
        if self._store is not self._index.store:  # a new index numbers its entries afresh
            self._store = self._index.store
            self._held.clear()
        if entry in self._held:
            self._held.move_to_end(entry)
            return self._held[entry]
        self._wanted[entry] = None
        self._wanted.move_to_end(entry)
        if len(self._wanted) > _MAX_HELD:
            self._wanted.popitem(last=False)
        self._read_some(density)
        return None

    def _read_some(self, density: float) -> None:
        if self._job or not self._wanted or not (store := self._store):
            return
        entries = list(self._wanted)[-_PER_JOB:]

        def done(images: list[QImage]) -> None:
            for entry, image in zip(entries, images, strict=True):
                self._wanted.pop(entry, None)
                self._held[entry] = QPixmap.fromImage(image)
            while len(self._held) > _MAX_HELD:
                self._held.popitem(last=False)
            self._job = 0
            self._read_some(density)
            self.loaded.emit()

        self._job = self._previews.run(
            lambda: [_tile(store.thumbnail(entry), density) for entry in entries],
            done,
            lambda _: done([QImage()] * len(entries)),  # the search says what is wrong with the index
        )


def _tile(jpeg: bytes, density: float) -> QImage:
    """Cut to fill a tile, with round corners. A tall picture keeps more of its top, where a face or a heading is."""
    if (image := QImage.fromData(jpeg)).isNull():
        return image
    size = TILE * min(density, 1.5)  # the stored thumbnail has no more than that
    image = image.scaled(
        size, Qt.AspectRatioMode.KeepAspectRatioByExpanding, Qt.TransformationMode.SmoothTransformation
    )
    spare = image.size() - size
    tile = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    tile.fill(Qt.GlobalColor.transparent)
    with QPainter(tile) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(
            QBrush(image.copy(QRect(spare.width() // 2, spare.height() // 4, size.width(), size.height())))
        )
        radius = RADIUS * size.width() / TILE.width()
        painter.drawRoundedRect(tile.rect(), radius, radius)
    return tile
