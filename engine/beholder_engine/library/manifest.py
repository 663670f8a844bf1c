"""A build's checksums, which tell a damaged build from one that merely failed to load."""

import zlib
from pathlib import Path

from beholder_engine.errors import BeholderError
from beholder_engine.files import read_record, write_record

_FILE = "manifest.json"
_FORMAT = 1


def write_manifest(folder: Path) -> None:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    checksums = {path.relative_to(folder).as_posix(): _checksum(path) for path in files}
    write_record(folder / _FILE, _FORMAT, {"checksums": checksums})


def is_intact(folder: Path) -> bool:
    """Reads every file."""
    try:
        record = read_record(folder / _FILE, _FORMAT)
        return record is not None and all(_checksum(folder / name) == crc for name, crc in record["checksums"].items())
    except (BeholderError, FileNotFoundError, KeyError):
        return False


def _checksum(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 22):
            crc = zlib.crc32(chunk, crc)
    return crc
