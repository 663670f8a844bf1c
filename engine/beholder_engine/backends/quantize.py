"""Blockwise symmetric int8 quantisation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beholder_engine.types.protocols import Floats

_VALUES_AT_ONCE = 1 << 21


def quantize_blockwise(
    weight: Floats, block: int, scale_type: type[np.floating[Any]]
) -> tuple[NDArray[np.int8], NDArray[Any]]:
    """Quantised weights (outputs, blocks, block), padded with zeros, and scales (outputs, blocks)."""
    outputs, inputs = weight.shape
    blocks = -(-inputs // block)
    qweight = np.empty((outputs, blocks, block), np.int8)
    scales = np.empty((outputs, blocks), scale_type)
    for some in row_groups(weight):
        rows = np.pad(weight[some], ((0, 0), (0, -inputs % block))).reshape(-1, blocks, block)
        scales[some] = np.maximum(
            np.abs(rows).max(-1) / 127, max(1e-20, float(np.finfo(scale_type).smallest_subnormal))
        )
        qweight[some] = np.rint(rows / scales[some, :, None]).clip(-127, 127)
    return qweight, scales


def row_groups(weight: Floats) -> Iterator[slice]:
    """A few megabytes at a time, so that the working copies of a large matrix stay small."""
    step = max(1, _VALUES_AT_ONCE // weight.shape[1])
    return (slice(start, start + step) for start in range(0, len(weight), step))
