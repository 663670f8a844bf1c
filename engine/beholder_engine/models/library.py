"""The models on this computer, and those that could be."""

from __future__ import annotations

import os
import re
import shutil
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from beholder_engine.backends.choice import backend_named, choose_backend, this_system
from beholder_engine.context.disk_cache import DiskCache
from beholder_engine.errors import InputError, ModelError
from beholder_engine.folders import cache_folder, data_folder
from beholder_engine.models.catalogue import ModelInfo, catalogue, default_id
from beholder_engine.models.load_options import LoadOptions
from beholder_engine.models.progress import InstallProgress, Reporter
from beholder_engine.models.shelf import Shelf

# The network, numerical and runtime libraries are imported where they are used, so that listing models is instant.
if TYPE_CHECKING:
    from beholder_engine.models.builds import Build
    from beholder_engine.models.hub import Hub
    from beholder_engine.models.model import Model

Name = str | os.PathLike[str]
_REPOSITORY = re.compile(r"(?:https://huggingface\.co/)?(\w[\w.-]*/\w[\w.-]*)(?:/|/tree/main)?", re.ASCII)
_DEFAULTS = LoadOptions()


class Library:
    """A model's name is its catalogue id, its name on Hugging Face, or the path of its folder."""

    def __init__(self, folder: Name | None = None, *, cache: Name | None = None, endpoint: str | None = None) -> None:
        self._shelf = Shelf(Path(folder) if folder else data_folder() / "models")
        self._cache = Path(cache) if cache else cache_folder()
        self._endpoint = endpoint

    def models(self) -> list[ModelInfo]:
        return list((catalogue() | self._shelf.records()).values())

    def active(self) -> ModelInfo | None:
        """The user's choice, else the default if it is installed, else the first that was and has no `flaw`."""
        chosen = self._shelf.chosen
        installed = {each.id: each for each in self.models() if each.installed and (each.id == chosen or not each.flaw)}
        preferred = (chosen, default_id(), *installed)
        return next((installed[each] for each in preferred if each in installed), None)

    def find(self, name: Name) -> ModelInfo:
        """Facts about a model. For one on Hugging Face that is not yet listed, this downloads its settings files."""
        if known := self._known(name):
            return known
        from beholder_engine.models.sources import inspect_folder, inspect_repository

        if (folder := Path(name).expanduser()).is_dir() and str(name):
            return inspect_folder(folder.resolve())
        if found := _REPOSITORY.fullmatch(str(name).strip()):
            return inspect_repository(self._hub(), found[1])
        raise self._unknown(name)

    def install(
        self,
        name: Name,
        options: LoadOptions = _DEFAULTS,
        *,
        progress: Callable[[InstallProgress], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> ModelInfo:
        """Download what is missing, build it and check it. Stopped at any point, it goes on from there."""
        backend = choose_backend(options.backend, this_system(), options.precision, to_run=False)
        info, report = self.find(name), Reporter(progress, cancel)
        try:
            if not info.installed:
                with self._shelf.changing(info):
                    # Asked first, so that a hub out of reach leaves no unfinished install behind.
                    listing = self._hub().listing(info.repository, info.revision) if info.repository else None
                    self._shelf.write(replace(info, status="unfinished"))
                    if listing:
                        from beholder_engine.models.sources import download

                        info = download(self._hub(), listing, info, self._shelf.checkpoint(info), report)
                    build = self._build(info, "onnx", options)
                    build.ensure(report.building)
                    report("checking", 0, 100)
                    self._shelf.write(info := replace(build.checked(options), status="installed"))
            # ONNX Runtime is what every other backend is checked against and falls back on.
            self._build(info, "onnx", options).ensure(report.building)
            if options.backend != "auto":  # otherwise the first load builds it, and falls back if that fails
                self._build(info, backend, options).ensure(report.building)
            return info
        except OSError as error:
            raise ModelError(f"{info.name} could not be written to {self._shelf.folder}: {error.strerror}.") from error

    def load(self, name: Name | None = None, options: LoadOptions = _DEFAULTS) -> Model:
        """Load an installed model, by default the active one. This never uses the network."""
        backend = runnable_backend(options)
        info = self.active() if name is None else self._installed(name)
        if info is None:
            flawed = next((each for each in self.models() if each.installed), None)
            raise InputError(
                f"{flawed.name} failed its check, so it is used only if it is chosen."
                if flawed
                else "No model is installed yet."
            )
        self.install(info.id, replace(options, backend="onnx"))
        plain, disk = self._build(info, "onnx", options), DiskCache(self._cache, options.cache_bytes)
        if backend == "onnx" or (backend == "gpu" and not info.capabilities.pictures):
            return plain.model(plain.runtime(options), options, disk)
        from beholder_engine.models.acceleration import load_accelerated

        return load_accelerated(self._build(info, backend, options), plain, this_system(), options, disk)

    def use(self, name: Name) -> None:
        """Make an installed model the active one."""
        self._shelf.choose(self._installed(name).id)

    def remove(self, name: Name) -> int:
        """Delete a model, whole or half-installed, and return the bytes freed. A folder of the user's is left alone."""
        if not (info := self._known(name)):
            raise self._unknown(name)
        if info.status == "available":
            raise InputError(f"{info.name} is not installed.")
        with self._shelf.changing(info):
            freed, home = self._shelf.size(info.id), self._shelf.home(info.id)
            try:
                shutil.rmtree(home / "removing", ignore_errors=True)
                if (home / "builds").exists():  # Windows keeps mapped files, and half a build must not pass for one
                    (home / "builds").rename(home / "removing")
                self._shelf.write(replace(info, status="unfinished"))
                for folder in (home / "removing", home / "checkpoint", home):
                    if folder.exists():
                        shutil.rmtree(folder)
            except OSError as error:
                raise ModelError(f"{info.name} could not be deleted ({error.strerror}). Is it in use?") from error
            if self._shelf.chosen == info.id:
                self._shelf.choose(None)
        return freed

    def disk_bytes(self, name: Name) -> int:
        """What `remove` would free."""
        return self._shelf.size(info.id) if (info := self._known(name)) else 0

    def forget(self, conversation: str) -> None:
        """Delete what any model has cached for a conversation, except what another conversation uses."""
        DiskCache(self._cache).release(conversation)

    def _known(self, name: Name) -> ModelInfo | None:
        text = str(name).strip()
        wanted = (found[1] if (found := _REPOSITORY.fullmatch(text)) else text).lower()
        folder = str(Path(name).expanduser().resolve())
        named = (info for info in self.models() if wanted in (info.id.lower(), (info.repository or info.id).lower()))
        return next(named, None) or next((info for info in self.models() if info.folder == folder), None)

    def _installed(self, name: Name) -> ModelInfo:
        if not (info := self._known(name)):
            raise self._unknown(name)
        if not info.installed:
            raise InputError(f"{info.name} is not installed. Install it first.")
        return info

    def _unknown(self, name: Name) -> InputError:
        return InputError(
            f"There is no model or folder called {str(name)!r}. Choose from {', '.join(m.id for m in self.models())}."
        )

    def _build(self, info: ModelInfo, backend: str, options: LoadOptions) -> Build:
        from beholder_engine.models.builds import Build

        builds = self._shelf.home(info.id) / "builds"
        return Build(info, self._shelf.checkpoint(info), builds, backend_named(backend), options.precision)

    def _hub(self) -> Hub:
        from beholder_engine.models.hub import Hub

        return Hub(self._endpoint)


def runnable_backend(options: LoadOptions) -> str:
    """Refuses a backend that cannot run here, whatever the model."""
    backend = choose_backend(options.backend, this_system(), options.precision)
    if backend == "gpu":
        from beholder_engine.backends.onnx.gpu import require_gpu

        require_gpu()
    return backend


def retry_backend(library: Library, name: Name, options: LoadOptions) -> dict[str, Any] | None:
    """Put an accelerator on trial afresh, and return the verdict. None if there is no accelerator to try."""
    from beholder_engine.models.acceleration import Verdict

    verdict = Verdict(library._build(library._installed(name), runnable_backend(options), options), this_system())
    verdict.forget()
    library.load(name, options)
    return verdict.read()
