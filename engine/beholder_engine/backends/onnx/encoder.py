"""Runs the vision tower."""

from pathlib import Path

import numpy as np

from beholder_engine.backends.onnx.session import FLOAT, INT32, Signature, open_session
from beholder_engine.context.parts import Floats, TowerInputs
from beholder_engine.families.architecture import VisionNetwork


def tile_shape(network: VisionNetwork) -> tuple[int, int] | None:
    """A tile's patches and rows, if those are always the same."""
    return (network.merge * network.rows[0], network.rows[0]) if len(set(network.rows)) == 1 else None


class OnnxEncoder:
    def __init__(self, path: Path, network: VisionNetwork, threads: int, *, gpu: bool) -> None:
        count, rows = tile_shape(network) or (None, None)
        inputs: Signature = {
            name: (FLOAT, [1, count, width]) if width else (INT32, [1, count]) for name, width in network.inputs.items()
        }
        self._session = open_session(path, threads, inputs, {"rows": (FLOAT, [1, rows, network.width])}, gpu=gpu)

    def encode(self, inputs: TowerInputs) -> Floats:
        # Copied, because the runtime's own array would keep its whole scratch block alive.
        return np.array(self._session.run(None, {name: value[None] for name, value in inputs.items()})[0][0])
