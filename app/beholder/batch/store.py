"""A folder's answers in SQLite, so that a run survives a restart."""

from __future__ import annotations

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from beholder.core.database import Database
from beholder.core.guides import GuideSpec
from beholder_engine import Detail, InputError, Options

MAX_FILES = 100_000
_MIGRATIONS = [
    """
    CREATE TABLE task (json TEXT NOT NULL);
    CREATE TABLE files (name BLOB PRIMARY KEY, stamp TEXT NOT NULL, row TEXT NOT NULL, thumbnail BLOB)
    """,
    "UPDATE task SET json = json_set(json, '$.sampling', json('{}'))",
]


@dataclass(frozen=True)
class BatchJob:
    """One question about every file in a folder, and the model and options that answer it."""

    folder: str
    prompt: str
    guide: GuideSpec
    detail: Detail
    model: str
    sampling: dict[str, Any] = field(default_factory=dict, compare=False)  # the options that are not at their defaults

    @property
    def options(self) -> Options:
        return Options(detail=self.detail, **self.sampling)

    @property
    def file_name(self) -> str:
        """Saved runs are found by this. The text is a stored format, and follows no class's or field's name."""
        guide = f"GuideSpec(kind={self.guide.kind!r}, source={self.guide.source!r}, name={self.guide.name!r})"
        asked = f"folder={self.folder!r}, prompt={self.prompt!r}, guide={guide}, detail={self.detail!r}"
        sampling = json.dumps(self.sampling, sort_keys=True) if self.sampling else ""
        identity = f"(Task({asked}, model={self.model!r}),){sampling}"
        return f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.sqlite"


def sampling_of(options: Options) -> dict[str, Any]:
    defaults = vars(Options(detail=options.detail))
    return {name: value for name, value in vars(options).items() if value != defaults[name]}


@dataclass(frozen=True)
class Row:
    """One file's answer, by column."""

    file: str  # within the folder, with forward slashes
    status: Literal["waiting", "done", "skipped"] = "waiting"
    cells: dict[str, Any] = field(default_factory=dict)
    confidence: dict[str, float] = field(default_factory=dict)  # by column
    note: str = ""

    @property
    def least_confidence(self) -> float | None:
        return min(self.confidence.values(), default=None)


class BatchStore:
    """One job's rows and thumbnails. Any thread may use it."""

    def __init__(self, path: Path, job: BatchJob | None = None) -> None:
        """Opens a saved run, or with `job` starts one if there is none."""
        self.path = path
        self._database = Database(path, _MIGRATIONS)
        self._lock = threading.Lock()
        if job and not self._query("SELECT 1 FROM task"):
            self._query("INSERT INTO task VALUES (?)", json.dumps(asdict(job)))
        record = json.loads(self._query("SELECT json FROM task")[0][0])
        self.job = BatchJob(**record | {"guide": GuideSpec(**record["guide"])})

    def scan(self) -> None:
        """Bring the rows into line with the folder. A file that has changed is asked about again."""
        found = {os.fsencode(name): stamp for name, stamp in _walk(Path(self.job.folder))}
        known = dict(self._query("SELECT name, stamp FROM files"))
        with self._lock, self._database.transaction() as db:
            db.executemany("DELETE FROM files WHERE name = ?", [(name,) for name in known.keys() - found.keys()])
            for name, stamp in found.items():
                if known.get(name) != stamp:
                    row = json.dumps(asdict(Row(os.fsdecode(name))))
                    db.execute("REPLACE INTO files VALUES (?, ?, ?, NULL)", (name, stamp, row))

    def rows(self) -> list[Row]:
        return [Row(**json.loads(row)) for (row,) in self._query("SELECT row FROM files ORDER BY name")]

    def save_row(self, row: Row, thumbnail: bytes | None = None) -> None:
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
                if (count := count + 1) > MAX_FILES:
                    raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Choose a folder within it.")
                yield path.relative_to(folder).as_posix(), f"{path.stat().st_size} {path.stat().st_mtime_ns}"
    if not count:
        raise InputError(f"{folder} has no files in it.")
