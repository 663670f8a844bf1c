"""The directories of a TIFF file or an EXIF block. Each tag is read alone, so a bad one spoils no other."""

import struct
from dataclasses import dataclass

SUBFILE_TYPE = 254
WIDTH = 256
HEIGHT = 257
PHOTOMETRIC = 262
ORIENTATION = 274
X_RESOLUTION = 282
Y_RESOLUTION = 283
SUB_DIRECTORIES = 330

_TEXT = 2
_RATIONALS = (5, 10)
_CODES = {1: "B", 2: "B", 3: "H", 4: "L", 5: "L", 6: "b", 8: "h", 9: "l", 10: "l", 11: "f", 12: "d", 13: "L"}
_CODES |= {16: "Q", 17: "q", 18: "Q"}
_MAX_ENTRIES = 4096
_MAX_VALUES = 64


@dataclass(frozen=True)
class Directory:
    """One image file directory: its entries as they are stored, by tag, and where the next one is."""

    offset: int
    entries: dict[int, bytes]
    next: int


class TiffTags:
    """Reads classic TIFF and BigTIFF. What is out of bounds counts as missing."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._order = "<" if data.startswith(b"II") else ">"
        is_big = b"+" in data[2:4]
        self._pointer = struct.Struct(self._order + ("Q" if is_big else "L"))
        self._count = struct.Struct(self._order + ("Q" if is_big else "H"))
        self._entry = struct.Struct(self._order + ("HHQ8s" if is_big else "HHL4s"))
        self.first = self._read(self._pointer, self._pointer.size)

    def header(self, first: int) -> bytes:
        """The file's header, were this its first directory."""
        return self._data[: self._pointer.size] + self._pointer.pack(first)

    def packed(self, entries: list[bytes]) -> bytes:
        """A directory of these entries, with none after it."""
        return self._count.pack(len(entries)) + b"".join(entries) + self._pointer.pack(0)

    def directory(self, offset: int) -> Directory:
        start = offset + self._count.size
        size = self._entry.size
        end = start + size * min(self._read(self._count, offset) if offset else 0, _MAX_ENTRIES)
        stored = (self._data[at : at + size] for at in range(start, min(end, len(self._data) - size + 1), size))
        return Directory(offset, {self._entry.unpack(each)[0]: each for each in stored}, self._read(self._pointer, end))

    def numbers(self, directory: Directory, tag: int) -> list[float]:
        if tag not in directory.entries:
            return []
        _, kind, count, field = self._entry.unpack(directory.entries[tag])
        if kind not in _CODES or count > _MAX_VALUES:
            return []
        layout = struct.Struct(f"{self._order}{count * (1 + (kind in _RATIONALS))}{_CODES[kind]}")
        if layout.size > len(field):
            (start,) = self._pointer.unpack(field)
            field = self._data[start : start + layout.size]
        values = layout.unpack_from(field) if len(field) >= layout.size else ()
        if kind == _TEXT:  # some programs write a number out
            return [int(text)] if (text := bytes(values).strip(b"\0 ")).isdigit() else []
        if kind in _RATIONALS:
            return [above / below for above, below in zip(values[::2], values[1::2], strict=True) if below]
        return [each for each in values if abs(each) < 2**64]

    def number(self, directory: Directory, tag: int) -> float:
        """The first, or 0."""
        return next(iter(self.numbers(directory, tag)), 0)

    def _read(self, layout: struct.Struct, offset: int) -> int:
        return int(layout.unpack_from(self._data, offset)[0]) if 0 <= offset <= len(self._data) - layout.size else 0
