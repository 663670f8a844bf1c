"""Where each position stands for the decoder: a time, a row and a column, which in text are all the same."""

from collections.abc import Mapping

import numpy as np

from beholder_engine.context.parts import Places


def places(start: int, end: int, grids: Mapping[int, tuple[int, int]]) -> Places:
    """`grids` are the (rows, columns) of tiles, by first position and in order.

    A tile's tokens share one time, and the text after it goes on from its longer side. This depends on the keys
    alone, so it is as right after a rewind or a restart as it was before.
    """
    positions = np.arange(start, end)
    found, saved = np.repeat(positions[:, None], 3, axis=1), 0
    for first, (down, across) in grids.items():
        inside = (first <= positions) & (positions < first + down * across)
        if inside.any():
            ys, xs = np.divmod(positions[inside] - first, across)
            found[inside] = first - saved + np.stack([0 * ys, ys, xs], axis=1)
        saving = down * across - max(down, across)
        found[positions >= first + down * across] -= saving
        saved += saving
    return found
