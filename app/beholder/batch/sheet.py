"""A folder's answers in SQLite, so that a run survives a restart and memory does not grow with the folder."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from beholder.guides import GuideSpec
from beholder.history.database import Database
from beholder_engine.context.options import Detail
from beholder_engine.errors import InputError
from beholder_engine.media.items import digest_of

MOST_FILES = 100_000
_MIGRATIONS = [
    """
    CREATE TABLE task (json TEXT NOT NULL);
    CREATE TABLE files (name BLOB PRIMARY KEY, stamp TEXT NOT NULL, row TEXT NOT NULL, thumbnail BLOB)
    """
]


@dataclass(frozen=True)
class Task:
    folder: str
    prompt: str
    guide: GuideSpec
    detail: Detail
    model: str

    @property
    def file_name(self) -> str:
        return f"{digest_of(self)[:24]}.sqlite"


@dataclass(frozen=True)
class Row:
    file: str  # within the folder, with forward slashes
    status: Literal["waiting", "done", "skipped"] = "waiting"
    cells: dict[str, Any] = field(default_factory=dict)
    confidence: dict[str, float] = field(default_factory=dict)  # by column
    note: str = ""

    @property
    def least_confidence(self) -> float | None:
        return min(self.confidence.values(), default=None)


class Sheet:
    def __init__(self, path: Path, task: Task | None = None) -> None:
        """Opens a saved run, or with `task` starts one if there is none."""
        self.path, self._database, self._lock = path, Database(path, _MIGRATIONS), threading.Lock()
        if task and not self._query("SELECT 1 FROM task"):
            self._query("INSERT INTO task VALUES (?)", json.dumps(asdict(task)))
        record = json.loads(self._query("SELECT json FROM task")[0][0])
        self.task = Task(**record | {"guide": GuideSpec(**record["guide"])})

    def scan(self) -> None:
        """Bring the rows into line with the folder. A file that has changed is asked about again."""
        found = {os.fsencode(name): stamp for name, stamp in _walk(Path(self.task.folder))}
        known = dict(self._query("SELECT name, stamp FROM files"))
        with self._lock, self._database.transaction() as db:
            db.executemany("DELETE FROM files WHERE name = ?", [(name,) for name in known.keys() - found.keys()])
            for name, stamp in found.items():
                if known.get(name) != stamp:
                    row = json.dumps(asdict(Row(os.fsdecode(name))))
                    db.execute("REPLACE INTO files VALUES (?, ?, ?, NULL)", (name, stamp, row))

    def rows(self) -> list[Row]:
        return [Row(**json.loads(row)) for (row,) in self._query("SELECT row FROM files ORDER BY name")]

    def store(self, row: Row, thumbnail: bytes | None = None) -> None:
        query = "UPDATE files SET row = ?, thumbnail = coalesce(?, thumbnail) WHERE name = ?"
        self._query(query, json.dumps(asdict(row)), thumbnail, os.fsencode(row.file))

    def thumbnail(self, file: str) -> bytes:
        found = self._query("SELECT thumbnail FROM files WHERE name = ?", os.fsencode(file))
        return bytes(found[0][0] or b"") if found else b""

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._database.transaction() as db:
            return db.execute(query, values).fetchall()


def _walk(folder: Path) -> Iterator[tuple[str, str]]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder that can be opened.")
    count = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            if path.is_file() and path.name.lower() not in ("thumbs.db", "desktop.ini"):
                if (count := count + 1) > MOST_FILES:
                    raise InputError(f"{folder} holds more than {MOST_FILES:,} files. Choose a folder within it.")
                yield path.relative_to(folder).as_posix(), f"{path.stat().st_size} {path.stat().st_mtime_ns}"
    if not count:
        raise InputError(f"{folder} has no files in it.")
