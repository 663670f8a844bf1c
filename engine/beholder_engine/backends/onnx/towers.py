"""Writes and runs the towers of a dual encoder."""

from pathlib import Path
from typing import Any

import numpy as np

from beholder_engine.backends.onnx.session import FLOAT, open_session
from beholder_engine.backends.recipes import QuantRecipe
from beholder_engine.nn.dual_encoder import EmbeddingTower
from beholder_engine.types.protocols import Floats


def write_tower(tower: EmbeddingTower[Any], recipe: QuantRecipe, path: Path) -> None:
    # Imported here: writing graphs needs libraries that running them does not.
    from beholder_engine.backends.onnx.graph import GraphWriter
    from beholder_engine.backends.onnx.lowering import Lowering

    with GraphWriter(path) as graph:
        y = tower.build(Lowering(graph, recipe), graph.input("rows", [1, *tower.input_shape]))
        graph.output("embedding", y, [1, 1, tower.output_width])


class OnnxTower:
    """One tower on ONNX Runtime. Several threads may call it at once."""

    def __init__(self, tower: EmbeddingTower[Any], path: Path, threads: int) -> None:
        self._prepare = tower.prepare
        self._session = open_session(
            path,
            threads,
            {"rows": (FLOAT, [1, *tower.input_shape])},
            {"embedding": (FLOAT, [1, 1, tower.output_width])},
        )

    def __call__(self, given: Any) -> Floats:
        (embedding,) = self._session.run(None, {"rows": self._prepare(given)[None]})
        return np.array(embedding[0, 0])
