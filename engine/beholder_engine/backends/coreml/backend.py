"""Builds an architecture's packages in a folder, and loads them from it."""

from importlib.util import find_spec
from pathlib import Path

from beholder_engine.backends.backend import Precision, Runtime
from beholder_engine.backends.coreml.layout import LONGEST_CONTEXT
from beholder_engine.backends.coreml.process import Child
from beholder_engine.backends.coreml.runner import CoreMLDecoder, CoreMLEncoder
from beholder_engine.errors import InputError
from beholder_engine.families.architecture import Architecture
from beholder_engine.families.builder import DeltaRule


class CoreMLBackend:
    name = "coreml"
    version = 2

    def objection(self, architecture: Architecture) -> str:
        if any(isinstance(each, DeltaRule) for each in architecture.decoder.carriers):
            return "its recurrent layers need single precision, and Core ML keeps state in half"
        return ""

    def build(self, architecture: Architecture, precision: Precision, folder: Path) -> None:
        if not find_spec("coremltools"):
            raise InputError("Building for Core ML needs the coremltools package, which is not installed.")
        from beholder_engine.backends.coreml.packages import write_decoder, write_vision

        write_decoder(architecture.decoder, folder / "decoder.mlpackage")
        if architecture.vision:
            write_vision(architecture.vision, folder / "vision.mlpackage")

    def load(self, architecture: Architecture, folder: Path, threads: int) -> Runtime:
        child = Child()
        for name in ("decoder", "vision") if architecture.vision else ("decoder",):
            child.call("load", name, str(folder / f"{name}.mlpackage"))
        encoder = CoreMLEncoder(child) if architecture.vision else None
        return Runtime(CoreMLDecoder(child, architecture.decoder), encoder, LONGEST_CONTEXT)
