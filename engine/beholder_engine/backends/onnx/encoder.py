"""Runs the vision tower."""

from pathlib import Path

import numpy as np

from beholder_engine.backends.onnx.session import FLOAT, open_session
from beholder_engine.context.parts import Floats
from beholder_engine.families.architecture import VisionNetwork


class OnnxEncoder:
    def __init__(self, path: Path, network: VisionNetwork, width: int, threads: int, *, gpu: bool) -> None:
        inputs, outputs = {"patches": (FLOAT, [1, *network.patches])}, {"rows": (FLOAT, [1, network.rows, width])}
        self._session = open_session(path, threads, inputs, outputs, gpu=gpu)  # type: ignore[arg-type]

    def encode(self, patches: Floats) -> Floats:
        # Copied, because the runtime's own array would keep its whole scratch block alive.
        return np.array(self._session.run(None, {"patches": patches[None]})[0][0])
