"""Loads a model on an accelerator if that passed the probe, and on ONNX Runtime otherwise."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from typing import Any

from beholder_engine.backends.backend import Runtime
from beholder_engine.backends.choice import BACKENDS, System
from beholder_engine.backends.failover import Failover
from beholder_engine.cache.disk import DiskCache
from beholder_engine.errors import BeholderError, Cancelled
from beholder_engine.files import read_record, write_record
from beholder_engine.generation.model import BackendStatus, Model
from beholder_engine.library.builds import Build
from beholder_engine.library.load_options import LoadOptions
from beholder_engine.library.loader import load_model, uncached_model
from beholder_engine.library.probe import probe
from beholder_engine.library.progress import Reporter

_log = logging.getLogger(__name__)
_FORMAT = 1
_FIRST_RETRY_S = 24 * 3600


class ProbeRecord:
    """The outcome of the probe, for one build on one version of the system.

    A failure may be a passing one, so it is tried again after a day, then after two, four and so on.
    """

    def __init__(self, build: Build, system: System) -> None:
        self._path = build.folder.with_name(f"verdict-{build.folder.name}.json")
        self._system = asdict(system)
        self._name = BACKENDS[build.backend.name]
        self.failures: int = self._stored().get("failures", 0)

    def read(self) -> dict[str, Any] | None:
        """None if the probe is due."""
        record = self._stored()
        return record if record and not (record["note"] and time.time() >= record.get("retry_at", 0)) else None

    def write(self, reason: str, *, retry_at_once: bool = False, **figures: float) -> dict[str, Any]:
        """`reason` is why the accelerator is not to be used, or nothing if it is."""
        record = {"system": self._system, "note": self.note(reason), **figures}
        if reason:
            wait = 0 if retry_at_once else _FIRST_RETRY_S * 2**self.failures
            record |= {"failures": self.failures + 1, "retry_at": time.time() + wait}
        with suppress(OSError):
            write_record(self._path, _FORMAT, record)
        return record

    def note(self, reason: str) -> str:
        return f"{self._name} is not used for this model: {reason}. It runs on ONNX Runtime." if reason else ""

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)

    def _stored(self) -> dict[str, Any]:
        with suppress(BeholderError):
            if (record := read_record(self._path, _FORMAT)) and record.get("system") == self._system:
                return record
        return {}


def load_accelerated(
    fast: Build, plain: Build, *, system: System, options: LoadOptions, disk: DiskCache, report: Reporter
) -> Model:
    record = ProbeRecord(fast, system)
    fallback = cache(lambda: plain.runtime(options.threads))
    known = record.read()
    note = record.note(fast.unsupported_reason()) or (known["note"] if known else "")
    if not note:
        try:
            fast.ensure(report.building)
            runtime = fast.runtime(options.threads)
            if not known:
                report("checking", 0, 100)
                note = _probe(fast, runtime, plain, fallback, record)
        except Cancelled:
            raise
        except Exception as error:  # whatever a converter or a driver raises
            _log.warning("%s failed", fast.backend.name, exc_info=True)
            reason = f"it failed to start ({str(error).strip().partition(chr(10))[0][:200]})"
            note = record.write(reason, retry_at_once=isinstance(error, OSError | MemoryError))["note"]
    if note:
        return load_model(plain, fallback(), options, disk, BackendStatus(plain.backend.name, note))
    status = BackendStatus(fast.backend.name)

    def on_failure(reason: str) -> None:
        status.name = plain.backend.name
        status.note = record.write(reason)["note"]

    failover = Failover(runtime, lambda: plain.runtime(options.threads), on_failure)
    return load_model(fast, failover.runtime(), options, disk, status)


def _probe(fast: Build, runtime: Runtime, plain: Build, fallback: Callable[[], Runtime], record: ProbeRecord) -> str:
    """The note on why the accelerator is not to be used, if it is not."""
    # A GPU driver can take the whole process down, and so can the user quitting. Only a second time counts.
    record.write("its first check did not finish", retry_at_once=not record.failures)
    with uncached_model(fast, runtime) as candidate, uncached_model(plain, fallback()) as reference:
        result = probe(candidate, reference)
    return str(record.write(result.failure, **asdict(result))["note"])
