"""Built graphs. They are a cache: when missing or damaged, they are made again from the checkpoint, offline."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from beholder_engine.backends.backend import Backend, Runtime
from beholder_engine.backends.choice import BACKENDS
from beholder_engine.backends.recipes import Precision, recipe_for
from beholder_engine.cores import physical_cores
from beholder_engine.errors import InputError, ModelError
from beholder_engine.families import describe
from beholder_engine.library.catalogue import ModelInfo
from beholder_engine.library.manifest import is_intact, write_manifest
from beholder_engine.nn.checkpoint import Checkpoint


class Build:
    """One checkpoint's graphs for one backend and precision."""

    def __init__(
        self,
        info: ModelInfo,
        *,
        source: Path,
        builds: Path,
        backend: Backend,
        precision: Precision,
        on_damage: Callable[[], None],
    ) -> None:
        self._on_damage = on_damage
        self.info = info
        self.source = source
        self.backend = backend
        self._recipe = recipe_for(info.repository, precision)
        self._kind = f"{backend.name}-{precision}"
        revision = info.revision or Checkpoint(source).fingerprint
        self.folder = builds / f"{self._kind}-{backend.version}-{revision[:12]}"

    def unsupported_reason(self) -> str:
        return self.backend.unsupported_reason(describe(Checkpoint(self.source)))

    def is_sound(self, *, thorough: bool = False) -> bool:
        return is_intact(self.folder, thorough=thorough)

    def ensure(self, on_share: Callable[[float], None]) -> None:
        """Build the graphs if they are missing or damaged. `on_share` hears how far that is, and may raise to stop."""
        if self.is_sound():
            return
        if reason := self.unsupported_reason():
            raise InputError(f"{BACKENDS[self.backend.name]} cannot run {self.info.name}: {reason}.")
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder.parent / "building.lock"):
            if self.is_sound():
                return
            if self.folder.is_dir():
                self._on_damage()
            for outdated in self.folder.parent.glob(f"{self._kind}-*"):
                shutil.rmtree(outdated, ignore_errors=True)
            partial = self.folder.with_name(f"{self._kind}-part")
            partial.mkdir(exist_ok=True)
            try:
                checkpoint = Checkpoint(self.source, on_share)
                self._write(checkpoint, partial)
                checkpoint.require_all_read()
                write_manifest(partial)
                partial.rename(self.folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)

    def runtime(self, threads: int) -> Runtime:
        """With 0 `threads`, it uses every physical core."""
        with self._discarded_if_damaged():
            return self.backend.load(describe(Checkpoint(self.source)), self.folder, threads or physical_cores())

    def _write(self, checkpoint: Checkpoint, folder: Path) -> None:
        self.backend.build(describe(checkpoint), self._recipe, folder)

    @contextmanager
    def _discarded_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except ModelError:
            if not is_intact(self.folder):  # a sound build can fail to load too, for want of memory
                shutil.rmtree(self.folder, ignore_errors=True)
            raise
