"""Builds an architecture's graphs in a folder, and loads them from it."""

import platform
from pathlib import Path

from beholder_engine.backends.backend import READY_MADE, Runtime
from beholder_engine.backends.recipes import FP32, QuantRecipe
from beholder_engine.nn.architecture import Architecture

_VISION_BLOCK = 128
# There the runtime widens a 16-bit KV cache as it reads it. On Arm it may also add in 16 bits.
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


class OnnxBackend:
    """The `Backend` for ONNX Runtime."""

    version = 6

    def __init__(self, *, gpu: bool = False) -> None:
        """With `gpu`, the vision tower runs there, in single precision: the int8 operator is the processor's own."""
        self.name = self.kind = "gpu" if gpu else "onnx"
        self._gpu = gpu

    def unsupported_reason(self, architecture: Architecture) -> str:
        return READY_MADE if self._gpu and architecture.checkpoint.is_exported else ""

    def build(self, architecture: Architecture, recipe: QuantRecipe, folder: Path) -> None:
        # Imported here: writing graphs needs libraries that running them does not.
        from beholder_engine.backends.onnx.encoder import tile_shape
        from beholder_engine.backends.onnx.graph import INT32, GraphWriter
        from beholder_engine.backends.onnx.lowering import Lowering

        if architecture.checkpoint.is_exported:
            return
        decoder = architecture.decoder
        vision = architecture.vision
        with GraphWriter(folder / "decoder.onnx") as graph:
            net = Lowering(graph, recipe, per_row=True, half_cache=_IS_X86 and recipe != FP32)
            logits = decoder.build(net, graph.input("embeds", [1, "count", decoder.input_width]))
            graph.output("logits", logits, [1, "wanted", decoder.vocab_size])
        if vision:
            count, tokens = tile_shape(vision) or ("patches", "tokens")
            with GraphWriter(folder / "vision.onnx") as graph:
                inputs = {
                    name: graph.input(name, [1, count, width]) if width else graph.input(name, [1, count], INT32)
                    for name, width in vision.inputs.items()
                }
                y = vision.build(Lowering(graph, FP32 if self._gpu else recipe, block=_VISION_BLOCK), inputs)
                graph.output("embeds", y, [1, tokens, vision.output_width])

    def load(self, architecture: Architecture, folder: Path, threads: int) -> Runtime:
        from beholder_engine.backends.onnx.decoder import OnnxDecoder
        from beholder_engine.backends.onnx.encoder import OnnxEncoder
        from beholder_engine.backends.onnx.exported import load_exported

        if architecture.checkpoint.is_exported:
            return load_exported(architecture, threads)
        decoder = architecture.decoder
        vision = architecture.vision
        return Runtime(
            OnnxDecoder(folder / "decoder.onnx", decoder, threads),
            OnnxEncoder(folder / "vision.onnx", vision, threads, gpu=self._gpu) if vision else None,
            batch_invariant=True,
        )
