"""Opens a versioned SQLite file, and says in words what is wrong with one that fails."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from beholder_engine import BeholderError


class StorageError(BeholderError):
    """A database could not be opened, read or written."""


class Database:
    """One SQLite connection, migrated to the newest schema as it opens."""

    def __init__(self, path: Path | None, migrations: Sequence[str], *, check: bool = True) -> None:
        """`migrations[n]` takes version n to n + 1. Nothing is written to a file that fails its check."""
        self._path = path
        self._check = check
        with self._explained():
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    path.touch(0o600, exist_ok=False)
            self._db = sqlite3.connect(path or ":memory:", check_same_thread=False)
            self._db.text_factory = lambda text: text.decode(errors="replace")  # or one bad byte fails a whole query
            try:
                self._prepare(migrations)
            except BaseException:
                self._db.close()
                raise

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._db:
            yield self._db

    def close(self) -> None:
        self._db.close()

    def _prepare(self, migrations: Sequence[str]) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            raise StorageError(f"{self._path} was written by a newer Beholder. Update to open it.")
        if self._check and (verdict := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        self._db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
        for number, script in enumerate(migrations[version:], version + 1):
            self._migrate(number, script)

    def _migrate(self, number: int, script: str) -> None:
        """Another process may be opening the same file, so the version is read again once the file is locked."""
        due = f"CREATE TEMP TABLE due (version CHECK (version < {number})); "
        due += "INSERT INTO due SELECT * FROM pragma_user_version; DROP TABLE due"
        try:
            self._db.executescript(f"BEGIN IMMEDIATE; {due}; {script}; PRAGMA user_version = {number}; COMMIT;")
        except sqlite3.IntegrityError:
            self._db.rollback()
            if self._db.execute("PRAGMA user_version").fetchone()[0] < number:
                raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                raise StorageError("The disk is full, so this could not be saved. Make room and try again.") from error
            raise StorageError(f"{self._path} could not be used: {error}.") from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise StorageError(f"{self._path} is damaged ({error}). It has been left as it is.") from error
        except OSError as error:
            raise StorageError(f"{self._path} could not be used: {error.strerror}.") from error
