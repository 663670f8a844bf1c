"""Keeps dropped files readable. An archive tool or a screenshot's thumbnail deletes its file as the drop ends."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

MAX_HELD = 64  # macOS lets a program open 256 files
_MAX_WAIT_S = 0.1


class HeldFiles:
    """Opens files on a thread of its own. The caller waits for that only briefly, since a drive may be slow."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._files: dict[Path, BinaryIO] = {}
        self._opener = threading.Thread(target=self._open, args=(paths[:MAX_HELD],), name="drop", daemon=True)
        self._opener.start()
        self._opener.join(_MAX_WAIT_S)

    def take(self, path: Path) -> BinaryIO | Path:
        """For a background thread: the open file, which is now the caller's to close, or else the path."""
        self._opener.join()
        return self._files.pop(path, None) or path.absolute()

    def _open(self, paths: Sequence[Path]) -> None:
        for path in dict.fromkeys(paths):
            with suppress(OSError):  # its import says what is wrong
                if path.is_file():
                    self._files[path] = path.open("rb")
