"""Builds an architecture's packages in a folder, and loads them from it."""

from importlib.util import find_spec
from pathlib import Path

from beholder_engine.backends.backend import READY_MADE, Runtime
from beholder_engine.backends.coreml.client import CoreMLClient
from beholder_engine.backends.coreml.io_spec import MAX_CONTEXT
from beholder_engine.backends.coreml.runner import CoreMLDecoder, CoreMLEncoder
from beholder_engine.backends.recipes import QuantRecipe
from beholder_engine.errors import InputError
from beholder_engine.nn.architecture import Architecture
from beholder_engine.nn.builder import GatedDeltaSpec


class CoreMLBackend:
    """The `Backend` for Core ML."""

    name = "coreml"
    version = 3

    def unsupported_reason(self, architecture: Architecture) -> str:
        if any(isinstance(each, GatedDeltaSpec) for each in architecture.decoder.recurrent_layers):
            return "its recurrent layers need single precision, and Core ML keeps state in half"
        return READY_MADE if architecture.checkpoint.is_exported else ""

    def build(self, architecture: Architecture, recipe: QuantRecipe, folder: Path) -> None:
        if not find_spec("coremltools"):
            raise InputError("Building for Core ML needs the coremltools package, which is not installed.")
        from beholder_engine.backends.coreml.packages import write_decoder, write_vision

        write_decoder(architecture.decoder, recipe, folder / "decoder.mlpackage")
        if architecture.vision:
            write_vision(architecture.vision, recipe, folder / "vision.mlpackage")

    def load(self, architecture: Architecture, folder: Path, threads: int) -> Runtime:
        client = CoreMLClient()
        for name in ("decoder", "vision") if architecture.vision else ("decoder",):
            client.call("load", name, str(folder / f"{name}.mlpackage"))
        encoder = CoreMLEncoder(client, architecture.vision) if architecture.vision else None
        return Runtime(CoreMLDecoder(client, architecture.decoder), encoder, MAX_CONTEXT)
