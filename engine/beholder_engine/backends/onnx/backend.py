"""Builds an architecture's graphs in a folder, and loads them from it."""

from pathlib import Path

from beholder_engine.backends.backend import Precision, Runtime
from beholder_engine.families.architecture import Architecture


class OnnxBackend:
    version = 1

    def __init__(self, *, gpu: bool = False) -> None:
        """With `gpu`, the vision tower runs there, in single precision: the int8 operator is the processor's own."""
        self.name, self._gpu = "gpu" if gpu else "onnx", gpu

    def build(self, architecture: Architecture, precision: Precision, folder: Path) -> None:
        # Imported here: writing graphs needs libraries that running them does not.
        from beholder_engine.backends.onnx.graph import GraphWriter
        from beholder_engine.backends.onnx.lowering import Lowering
        from beholder_engine.backends.onnx.products import block_product, float_product, rotated_product

        for_decoder, for_vision = (block_product, rotated_product) if precision == "int8" else [float_product] * 2
        decoder, vision = architecture.decoder, architecture.vision
        with GraphWriter(folder / "decoder.onnx") as graph:
            logits = decoder.build(Lowering(graph, for_decoder), graph.input("rows", [1, "count", decoder.width]))
            graph.output("logits", logits, [1, "wanted", decoder.vocabulary])
        if vision:
            with GraphWriter(folder / "vision.onnx") as graph:
                rows = vision.build(
                    Lowering(graph, float_product if self._gpu else for_vision),
                    graph.input("patches", [1, *vision.patches]),
                )
                graph.output("rows", rows, [1, vision.rows, decoder.width])

    def load(self, architecture: Architecture, folder: Path, threads: int) -> Runtime:
        from beholder_engine.backends.onnx.decoder import OnnxDecoder
        from beholder_engine.backends.onnx.encoder import OnnxEncoder

        decoder, vision = architecture.decoder, architecture.vision
        return Runtime(
            OnnxDecoder(folder / "decoder.onnx", decoder, threads),
            OnnxEncoder(folder / "vision.onnx", vision, decoder.width, threads, gpu=self._gpu) if vision else None,
        )
