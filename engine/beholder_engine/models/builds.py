"""From a checkpoint to a loaded model. Built graphs are a cache: they are made again, offline, when missing."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import psutil
from filelock import FileLock

from beholder_engine.backends.backend import Backend, Precision, Runtime
from beholder_engine.backends.choice import BACKENDS
from beholder_engine.context.disk_cache import DiskCache
from beholder_engine.context.features import Features
from beholder_engine.context.prompt import Prompter
from beholder_engine.context.saved_states import SavedStates
from beholder_engine.context.tape import Machinery
from beholder_engine.context.template import Template
from beholder_engine.context.transcript import Shared
from beholder_engine.context.vocabulary import Vocabulary
from beholder_engine.errors import InputError, ModelError
from beholder_engine.families import describe
from beholder_engine.families.checkpoint import Checkpoint
from beholder_engine.models.catalogue import ModelInfo
from beholder_engine.models.first_check import first_check
from beholder_engine.models.load_options import LoadOptions
from beholder_engine.models.model import Model

# Raise this when a change to media/ or to a processor gives other pixels for the same file.
_PIXELS_VERSION = 1


class Build:
    """One checkpoint's graphs for one backend and precision."""

    def __init__(self, info: ModelInfo, source: Path, builds: Path, backend: Backend, precision: Precision) -> None:
        self._info, self._source, self.backend, self._precision = info, source, backend, precision
        self._kind = f"{backend.name}-{precision}"
        revision = info.revision or Checkpoint(source).fingerprint
        self.folder = builds / f"{self._kind}-{backend.version}-{revision[:12]}"

    def objection(self) -> str:
        return self.backend.objection(describe(Checkpoint(self._source)))

    def ensure(self, on_share: Callable[[float], None]) -> None:
        if self.folder.is_dir():
            return
        if objection := self.objection():
            raise InputError(f"{BACKENDS[self.backend.name]} cannot run {self._info.name}: {objection}.")
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder.parent / "building.lock"):
            if self.folder.is_dir():
                return
            for outdated in self.folder.parent.glob(f"{self._kind}-*"):
                shutil.rmtree(outdated, ignore_errors=True)
            partial = self.folder.with_name(f"{self._kind}-part")
            partial.mkdir(exist_ok=True)
            try:
                checkpoint = Checkpoint(self._source, on_share)
                self.backend.build(describe(checkpoint), self._precision, partial)
                checkpoint.require_all_read()
                partial.rename(self.folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)

    def checked(self, options: LoadOptions) -> ModelInfo:
        """The model's facts as its own files give them, with any flaw that the first check finds."""
        with tempfile.TemporaryDirectory() as scratch:
            model = self.model(self.runtime(options), LoadOptions(), DiskCache(Path(scratch), 0))
            try:
                flaw = first_check(model)
            except InputError as error:
                flaw = str(error)
        return replace(self._info, capabilities=model.capabilities, flaw=flaw)

    def runtime(self, options: LoadOptions) -> Runtime:
        try:
            return self.backend.load(
                describe(Checkpoint(self._source)), self.folder, options.threads or _physical_cores()
            )
        except ModelError:
            shutil.rmtree(self.folder, ignore_errors=True)  # the next load starts from the checkpoint
            raise

    def model(self, runtime: Runtime, options: LoadOptions, disk: DiskCache) -> Model:
        checkpoint = Checkpoint(self._source)
        architecture = describe(checkpoint)
        processor, capabilities = architecture.processor, architecture.capabilities
        named = checkpoint.named_tokens
        vocabulary = Vocabulary(
            self._source / "tokenizer.json",
            architecture.decoder.vocabulary,
            checkpoint.stop_tokens,
            named.get("eos_token"),
            (marks.opener, marks.closer) if (marks := architecture.thought_marks) else (),
        )
        template = Template(checkpoint.chat_template, named, vocabulary, processor, architecture.thinking)
        facts = (self._info.id, self.folder.name, _PIXELS_VERSION, version("pillow"))
        namespace = hashlib.sha256(repr(facts).encode()).digest()
        decoder, vision, encoder, features = architecture.decoder, architecture.vision, runtime.encoder, None
        if processor and vision and encoder:
            features = Features(processor, vision.prepare, encoder, disk, namespace)
        limit = min(
            options.context_length, capabilities.context_length, runtime.longest_context or options.context_length
        )
        shared = Shared(
            vocabulary,
            Prompter(self._info.name, capabilities, limit, template, processor, features, vocabulary.stop_tokens),
            Machinery(
                runtime.decoder,
                decoder.embed,
                decoder.width,
                bool(decoder.carriers),
                features,
                SavedStates(disk, namespace),
            ),
        )
        return Model(self._info.id, self.backend.name, shared, options.warm_bytes)


def _physical_cores() -> int:
    """A container or `taskset` may allow fewer than the machine has."""
    cores = psutil.cpu_count(logical=False) or 1
    affinity = getattr(psutil.Process(), "cpu_affinity", None)  # macOS has none
    return min(cores, len(affinity())) if affinity else cores
