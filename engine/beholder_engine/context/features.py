"""Names tiles by their content, and encodes each one once."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from beholder_engine.context.disk_cache import DiskCache
from beholder_engine.context.memory_cache import MemoryCache
from beholder_engine.context.options import Detail
from beholder_engine.context.parts import Encoder, Floats, Pixels, Processor, TowerInputs
from beholder_engine.media.items import Media

_DIGEST_BYTES = 32
_MEGABYTE = 1 << 20


@dataclass(frozen=True)
class Tile:
    digest: bytes  # of what the vision tower is given
    rows: int
    media: Media
    detail: Detail
    index: int
    across: int

    @property
    def key(self) -> int:
        """What its positions are called in a context: negative, so that no token id is the same."""
        return -1 - (int.from_bytes(self.digest[:8]) >> 1)


class Features:
    def __init__(
        self,
        processor: Processor,
        prepare: Callable[[Pixels], TowerInputs],
        encoder: Encoder,
        disk: DiskCache,
        namespace: bytes,
    ) -> None:
        self._processor, self._prepare, self._encoder = processor, prepare, encoder
        self._disk, self._namespace = disk, namespace
        self._digests = MemoryCache[bytes](_MEGABYTE, len)
        self._pixels = MemoryCache[list[Pixels]](32 * _MEGABYTE, lambda tiles: sum(tile.nbytes for tile in tiles))
        self._rows = MemoryCache[Floats](32 * _MEGABYTE, lambda rows: rows.nbytes)

    def tiles(self, media: Media, detail: Detail) -> list[Tile]:
        """A picture seen before, even before a restart, is not decoded or resized to learn its tiles' names."""
        entry = self._picture_entry(media, detail)
        digests = self._digests.get(entry) or self._disk.get(entry)
        if not digests:
            digests = b"".join(self._digest(pixels) for pixels in self._cut(media, detail))
            self._disk.put(entry, digests)
        self._digests.put(entry, digests)
        layout = self._processor.layout(media, detail)
        return [
            Tile(
                digests[index * _DIGEST_BYTES : (index + 1) * _DIGEST_BYTES], rows, media, detail, index, layout.across
            )
            for index, rows in enumerate(layout.rows)
        ]

    def entries(self, tile: Tile) -> list[bytes]:
        """The disk entries that serve a tile."""
        return [self._picture_entry(tile.media, tile.detail), tile.digest]

    def cached(self, tile: Tile) -> Floats | None:
        rows = self._rows.get(tile.digest)
        if rows is None and (stored := self._disk.get(tile.digest)):
            rows = np.frombuffer(stored, np.float32).reshape(tile.rows, -1)
            self._rows.put(tile.digest, rows)
        return rows

    def encode(self, tile: Tile, cancelled: Callable[[], bool]) -> Floats | None:
        rows = self._encoder.encode(self._prepare(self._cut(tile.media, tile.detail)[tile.index]), cancelled)
        if rows is not None:
            self._rows.put(tile.digest, rows)
            self._disk.put(tile.digest, rows.tobytes())
        return rows

    def _cut(self, media: Media, detail: Detail) -> list[Pixels]:
        tiles = self._pixels.get((media.digest, detail))
        if tiles is None:
            tiles = self._processor.cut(media, detail)
            self._pixels.put((media.digest, detail), tiles)
        return tiles

    def _digest(self, pixels: Pixels) -> bytes:
        return hashlib.sha256(self._namespace + repr(pixels.shape).encode() + pixels.tobytes()).digest()

    def _picture_entry(self, media: Media, detail: Detail) -> bytes:
        layout = self._processor.layout(media, detail)
        return hashlib.sha256(self._namespace + repr((media.digest, media.size, detail, layout)).encode()).digest()
