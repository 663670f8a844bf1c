"""Loads a model on an accelerator if that has earned it, and on ONNX Runtime otherwise."""

import logging
import tempfile
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from beholder_engine.backends.backend import Runtime
from beholder_engine.backends.choice import BACKENDS, System
from beholder_engine.backends.failover import Failover
from beholder_engine.context.disk_cache import DiskCache
from beholder_engine.errors import BeholderError
from beholder_engine.files import read_record, write_record
from beholder_engine.models.builds import Build
from beholder_engine.models.load_options import LoadOptions
from beholder_engine.models.model import Model
from beholder_engine.models.trial import try_against

_log = logging.getLogger(__name__)
_FORMAT = 1


class Verdict:
    """Remembered for one build on one version of the system."""

    def __init__(self, build: Build, system: System) -> None:
        self._path, self._system = build.folder.with_name(f"verdict-{build.folder.name}.json"), asdict(system)
        self._name = BACKENDS[build.backend.name]

    def read(self) -> dict[str, Any] | None:
        with suppress(BeholderError):
            if (record := read_record(self._path, _FORMAT)) and record.get("system") == self._system:
                return record
        return None

    def write(self, objection: str, **figures: float) -> dict[str, Any]:
        note = f"{self._name} is not used for this model: {objection}. It runs on ONNX Runtime." if objection else ""
        record = {"system": self._system, "note": note, **figures}
        with suppress(OSError):
            write_record(self._path, _FORMAT, record)
        return record

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)


def load_accelerated(fast: Build, plain: Build, system: System, options: LoadOptions, disk: DiskCache) -> Model:
    verdict = Verdict(fast, system)
    record, runtime = verdict.read(), None
    backup = cache(lambda: plain.runtime(options))
    if objection := fast.objection():
        record = verdict.write(objection)
    if not record or not record["note"]:
        try:
            fast.ensure(lambda _: None)
            runtime = fast.runtime(options)
            if not record:
                # If the trial takes this whole process down, as a GPU driver can, the next load does not repeat it.
                verdict.write("its first trial did not finish")
                with tempfile.TemporaryDirectory() as scratch:
                    empty, usual = DiskCache(Path(scratch), 0), LoadOptions()
                    trial = try_against(fast.model(runtime, usual, empty), plain.model(backup(), usual, empty))
                record = verdict.write(trial.objection, **asdict(trial))
        except Exception as error:  # whatever a converter or a driver raises
            _log.warning("%s failed", fast.backend.name, exc_info=True)
            record = verdict.write(f"it failed to start ({str(error).strip().partition(chr(10))[0][:200]})")
    if runtime is None or record["note"]:
        model = plain.model(backup(), options, disk)
        model._status.note = record["note"]
        return model
    return _guarded(fast, plain, runtime, verdict, options, disk)


def _guarded(
    fast: Build, plain: Build, runtime: Runtime, verdict: Verdict, options: LoadOptions, disk: DiskCache
) -> Model:
    def on_failure(reason: str) -> None:
        status.backend, status.note = plain.backend.name, verdict.write(reason)["note"]

    model = fast.model(Failover(runtime, lambda: plain.runtime(options), on_failure).runtime(), options, disk)
    status = model._status
    return model
