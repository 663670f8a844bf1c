"""The models folder. Each model has a folder of its own, with a record that says how far its install got."""

import dataclasses
import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from beholder_engine.errors import BeholderError, ModelError
from beholder_engine.files import read_record, write_record
from beholder_engine.models.catalogue import ModelInfo, info_from

_log = logging.getLogger(__name__)
_FORMAT = 1


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def records(self) -> dict[str, ModelInfo]:
        """Oldest first, so that a newly installed model does not take the place of the one in use."""
        found = {}
        for path in sorted(self.folder.glob("*/model.json"), key=lambda path: (path.stat().st_mtime_ns, path)):
            try:
                if record := read_record(path, _FORMAT):
                    info = info_from(record)
                    found[info.id] = info
            except (BeholderError, KeyError, TypeError) as error:
                _log.warning("Passing over the model in %s: %s", path.parent, error)
        return found

    def write(self, info: ModelInfo) -> None:
        write_record(self.home(info.id) / "model.json", _FORMAT, dataclasses.asdict(info))

    def home(self, model_id: str) -> Path:
        if re.fullmatch(r"[a-z0-9][a-z0-9.-]*", model_id):
            return self.folder / model_id
        readable = re.sub(r"[^a-z0-9]+", "-", model_id.lower())[-40:].strip("-")
        return self.folder / f"{readable}-{hashlib.sha256(model_id.encode(errors='replace')).hexdigest()[:8]}"

    def checkpoint(self, info: ModelInfo) -> Path:
        return Path(info.folder) if info.folder else self.home(info.id) / "checkpoint"

    def size(self, model_id: str) -> int:
        return sum(path.stat().st_size for path in self.home(model_id).rglob("*") if path.is_file())

    @contextmanager
    def changing(self, info: ModelInfo) -> Iterator[None]:
        from filelock import FileLock, Timeout  # slow to import, and listing models needs no lock

        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.folder / f".{self.home(info.id).name}.lock", timeout=0):
                yield
        except Timeout as error:
            raise ModelError(f"{info.name} is being installed already. Wait for that to finish.") from error

    @property
    def chosen(self) -> str | None:
        try:
            return (read_record(self.folder / "active.json", _FORMAT) or {}).get("id")
        except BeholderError as error:
            _log.warning("Passing over the choice of model: %s", error)
            return None

    def choose(self, model_id: str | None) -> None:
        write_record(self.folder / "active.json", _FORMAT, {"id": model_id})
