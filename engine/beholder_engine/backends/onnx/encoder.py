"""Runs the vision tower."""

import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np

from beholder_engine.backends.onnx.session import FLOAT, INT32, Signature, open_session
from beholder_engine.nn.architecture import VisionNetwork
from beholder_engine.onnx_runtime import ort
from beholder_engine.types.protocols import Floats, Pixels

_POLL_S = 0.1


def tile_shape(network: VisionNetwork) -> tuple[int, int] | None:
    """A tile's patches and image tokens, if those are always the same."""
    return (
        (network.patches_per_token * network.token_range[0], network.token_range[0])
        if len(set(network.token_range)) == 1
        else None
    )


class OnnxEncoder:
    """A `VisionEncoder` on ONNX Runtime."""

    def __init__(self, path: Path, network: VisionNetwork, threads: int, *, gpu: bool) -> None:
        count, tokens = tile_shape(network) or (None, None)
        inputs: Signature = {
            name: (FLOAT, [1, count, width]) if width else (INT32, [1, count]) for name, width in network.inputs.items()
        }
        self._prepare = network.prepare
        self._session = open_session(
            path, threads, inputs, {"embeds": (FLOAT, [1, tokens, network.output_width])}, gpu=gpu
        )

    def encode(self, pixels: Pixels, cancelled: Callable[[], bool]) -> Floats | None:
        inputs = self._prepare(pixels)
        options = ort.RunOptions()
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(_POLL_S):
                options.terminate = options.terminate or cancelled()

        threading.Thread(target=watch, name="tile", daemon=True).start()
        try:
            (embeds,) = self._session.run(None, {name: value[None] for name, value in inputs.items()}, options)
        except Exception:  # the runtime's errors share no base class
            if options.terminate:
                return None
            raise
        finally:
            ended.set()
        return np.array(embeds[0])  # copied, because the runtime's own array would keep its whole scratch block alive
