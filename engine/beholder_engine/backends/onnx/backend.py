"""Builds an architecture's graphs in a folder, and loads them from it."""

from functools import partial
from pathlib import Path

from beholder_engine.backends.backend import Precision, Runtime
from beholder_engine.families.architecture import Architecture

_VISION_BLOCK = 128


class OnnxBackend:
    version = 3

    def __init__(self, *, gpu: bool = False) -> None:
        """With `gpu`, the vision tower runs there, in single precision: the int8 operator is the processor's own."""
        self.name, self._gpu = "gpu" if gpu else "onnx", gpu

    def objection(self, architecture: Architecture) -> str:
        return ""

    def build(self, architecture: Architecture, precision: Precision, folder: Path) -> None:
        # Imported here: writing graphs needs libraries that running them does not.
        from beholder_engine.backends.onnx.encoder import tile_shape
        from beholder_engine.backends.onnx.graph import INT32, GraphWriter
        from beholder_engine.backends.onnx.lowering import Lowering
        from beholder_engine.backends.onnx.products import float_product, int8_product

        decoder, vision, exact = architecture.decoder, architecture.vision, precision == "fp32"
        with GraphWriter(folder / "decoder.onnx") as graph:
            net = Lowering(graph, float_product if exact else int8_product)
            logits = decoder.build(net, graph.input("rows", [1, "count", decoder.width]))
            graph.output("logits", logits, [1, "wanted", decoder.vocabulary])
        if vision:
            product = partial(int8_product, block=_VISION_BLOCK)
            count, rows = tile_shape(vision) or ("patches", "rows")
            with GraphWriter(folder / "vision.onnx") as graph:
                inputs = {
                    name: graph.input(name, [1, count, width]) if width else graph.input(name, [1, count], INT32)
                    for name, width in vision.inputs.items()
                }
                y = vision.build(Lowering(graph, float_product if exact or self._gpu else product), inputs)
                graph.output("rows", y, [1, rows, vision.width])

    def load(self, architecture: Architecture, folder: Path, threads: int) -> Runtime:
        from beholder_engine.backends.onnx.decoder import OnnxDecoder
        from beholder_engine.backends.onnx.encoder import OnnxEncoder

        decoder, vision = architecture.decoder, architecture.vision
        return Runtime(
            OnnxDecoder(folder / "decoder.onnx", decoder, threads),
            OnnxEncoder(folder / "vision.onnx", vision, threads, gpu=self._gpu) if vision else None,
        )
