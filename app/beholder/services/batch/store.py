"""A folder's answers in SQLite, so that a run survives a restart."""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from beholder.core.database import Database
from beholder.core.guides import GuideSpec
from beholder.core.hidden_files import shown_files
from beholder.services.batch.job import BatchJob
from beholder.services.batch.results import BatchResults, Corrections, Row
from beholder.services.review.columns import schema_for
from beholder.services.review.record import Correction
from beholder_engine import InputError

MAX_FILES = 100_000
_MIGRATIONS = [
    """
    CREATE TABLE task (json TEXT NOT NULL);
    CREATE TABLE files (name BLOB PRIMARY KEY, stamp TEXT NOT NULL, row TEXT NOT NULL, thumbnail BLOB)
    """,
    """
    UPDATE task SET json = json_set(json, '$.sampling', json('{}'));
    CREATE TABLE corrections (key BLOB, field TEXT, made REAL NOT NULL, json TEXT NOT NULL, PRIMARY KEY (key, field));
    CREATE TABLE filings (json TEXT NOT NULL)
    """,
    "UPDATE files SET row = json_set(row, '$.bill', 0, '$.pages', json('[]'), '$.others', json('[]'))",
]
_CORRECT = (
    "INSERT INTO corrections VALUES (?1, ?2, ?3, ?4) "
    "ON CONFLICT (key, field) DO UPDATE SET made = ?3, json = ?4 WHERE made <= ?3"
)


class BatchStore:
    """One job's rows, thumbnails, corrections and moves of files. Any thread may use it."""

    def __init__(self, path: Path, job: BatchJob | None = None) -> None:
        """Opens a saved run, or with `job` starts one if there is none."""
        self.path = path
        self._database = Database(path, _MIGRATIONS)
        self._lock = threading.Lock()
        if job and not self._query("SELECT 1 FROM task"):
            self._query("INSERT INTO task VALUES (?)", json.dumps(asdict(job)))
        if not (saved := self._query("SELECT json FROM task")):
            self.close()
            raise InputError(f"{path} holds no run.")
        record = json.loads(saved[0][0])
        self.job = BatchJob(**record | {"guide": GuideSpec(**record["guide"])})

    def scan(self) -> None:
        """Bring the rows into line with the folder. A file that has changed is asked about again."""
        known = dict(self._query("SELECT name, stamp FROM files"))
        moved_out = [path for name in known if (path := Path(os.fsdecode(name))).is_absolute() and path.is_file()]
        listed = [*_walk(Path(self.job.folder)), *((path.as_posix(), stamp_of(path)) for path in moved_out)]
        if not (found := {os.fsencode(name): stamp for name, stamp in listed}):
            raise InputError(f"{self.job.folder} has no files in it.")
        with self._lock, self._database.transaction() as db:
            db.executemany("DELETE FROM files WHERE name = ?", [(name,) for name in known.keys() - found.keys()])
            for name, stamp in found.items():
                if known.get(name) != stamp:
                    row = json.dumps(asdict(Row(os.fsdecode(name))))
                    db.execute("REPLACE INTO files VALUES (?, ?, ?, NULL)", (name, stamp, row))

    def sheet(self) -> BatchResults:
        corrections: Corrections = {}
        for key, name, saved in self._query("SELECT key, field, json FROM corrections WHERE json != 'null'"):
            corrections.setdefault(os.fsdecode(key), {})[json.loads(name)] = Correction(**json.loads(saved))
        rows = (Row(**json.loads(row)) for (row,) in self._query("SELECT row FROM files ORDER BY name"))
        return BatchResults(schema_for(self.job.guide), rows, corrections)

    def progress(self) -> tuple[int, int]:
        """How many files have been dealt with, and how many there are."""
        query = "SELECT total(json_extract(row, '$.status') != 'waiting'), count(*) FROM files"
        done, total = self._query(query)[0]
        return int(done), total

    def save_row(self, row: Row, thumbnail: bytes | None = None) -> None:
        query = "UPDATE files SET row = ?, thumbnail = coalesce(?, thumbnail) WHERE name = ?"
        self._query(query, json.dumps(asdict(row)), thumbnail, os.fsencode(row.file))

    def save_correction(self, row: Row, name: str, correction: Correction | None) -> None:
        """One that is undone is kept as null, so that another run's copy of it does not come back."""
        saved = json.dumps(correction and asdict(correction))
        self._query(_CORRECT, os.fsencode(row.key), json.dumps(name), time.time(), saved)

    def adopt_corrections(self, other: BatchStore) -> None:
        """Where both have one, the later stands."""
        theirs = other._query("SELECT key, field, made, json FROM corrections")
        with self._lock, self._database.transaction() as db:
            db.executemany(_CORRECT, theirs)

    def rename(self, names: Iterable[tuple[str, str]]) -> None:
        """Follow files that have been moved, keeping their answers."""
        with self._lock, self._database.transaction() as db:
            for old, new in names:
                for (saved,) in db.execute("SELECT row FROM files WHERE name = ?", (os.fsencode(old),)).fetchall():
                    row = Row(**json.loads(saved))
                    moved = json.dumps(asdict(replace(row, file=new, digest=row.digest or row.file)))
                    query = "UPDATE OR REPLACE files SET name = ?, row = ? WHERE name = ?"
                    db.execute(query, (os.fsencode(new), moved, os.fsencode(old)))

    def last_filing(self) -> Any:
        found = self._query("SELECT json FROM filings ORDER BY rowid DESC LIMIT 1")
        return json.loads(found[0][0]) if found else None

    def push_filing(self, record: Any) -> None:
        self._query("INSERT INTO filings VALUES (?)", json.dumps(record))

    def replace_filing(self, record: Any) -> None:
        """The latest one. None removes it."""
        with self._lock, self._database.transaction() as db:
            db.execute("DELETE FROM filings WHERE rowid = (SELECT max(rowid) FROM filings)")
            db.executemany("INSERT INTO filings VALUES (?)", [(json.dumps(record),)] if record else [])

    def thumbnail(self, file: str) -> bytes:
        found = self._query("SELECT thumbnail FROM files WHERE name = ?", os.fsencode(file))
        return bytes(found[0][0] or b"") if found else b""

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._database.transaction() as db:
            return db.execute(query, values).fetchall()


def stamp_of(path: Path) -> str:
    found = path.stat()
    return f"{found.st_size} {found.st_mtime_ns}"


def _walk(folder: Path) -> Iterator[tuple[str, str]]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder that can be opened.")
    for count, path in enumerate(shown_files(folder), 1):
        if count > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Choose a folder within it.")
        yield path.relative_to(folder).as_posix(), stamp_of(path)
