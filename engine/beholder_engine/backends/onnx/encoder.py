"""Runs the vision tower."""

import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime as ort

from beholder_engine.backends.onnx.session import FLOAT, INT32, Signature, open_session
from beholder_engine.context.parts import Floats, TowerInputs
from beholder_engine.families.architecture import VisionNetwork

_POLL_S = 0.1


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

    def encode(self, inputs: TowerInputs, cancelled: Callable[[], bool]) -> Floats | None:
        options, ended = ort.RunOptions(), threading.Event()

        def watch() -> None:
            while not ended.wait(_POLL_S):
                options.terminate = options.terminate or cancelled()

        threading.Thread(target=watch, name="tile", daemon=True).start()
        try:
            (rows,) = self._session.run(None, {name: value[None] for name, value in inputs.items()}, options)
        except Exception:  # the runtime's errors share no base class
            if options.terminate:
                return None
            raise
        finally:
            ended.set()
        return np.array(rows[0])  # copied, because the runtime's own array would keep its whole scratch block alive
