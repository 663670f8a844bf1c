"""Rotary positions: each pair of a head's values turns by a frequency times a position."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from beholder_engine.context.parts import Floats, Places
from beholder_engine.families.settings import require


@dataclass(frozen=True)
class Rotary:
    """Value i pairs with value i + len(frequencies). Values beyond the pairs do not turn."""

    frequencies: tuple[float, ...]
    axes: tuple[int, ...]  # for each frequency, the coordinate of a place that it follows

    def turn(self, places: Places) -> tuple[Floats, Floats]:
        """Cosines and sines, from angles in single precision as the models were trained."""
        axes, frequencies = self._arrays
        angles = places[:, axes].astype(np.float32) * frequencies
        return np.cos(angles), np.sin(angles)

    @cached_property
    def _arrays(self) -> tuple[Places, Floats]:
        return np.array(self.axes), np.array(self.frequencies, np.float32)


def text_rotary(rope: Mapping[str, Any], head_size: int) -> Rotary:
    """From transformers' `rope_parameters`. With `mrope_section`, frequencies follow time, row and column in turn."""
    kind = require("rotary scaling", rope.get("rope_type", rope.get("type", "default")), "default", "proportional")
    turning = int(head_size * rope.get("partial_rotary_factor", 1.0))
    if kind == "proportional":
        spectrum = _spectrum(rope["rope_theta"], head_size) / np.float32(rope.get("factor", 1.0))
        spectrum[turning // 2 :] = 0
    else:
        spectrum = _spectrum(rope["rope_theta"], turning)
    sections = rope.get("mrope_section", (0, 0, 0))
    axes = (index % 3 if index < 3 * sections[index % 3] else 0 for index in range(len(spectrum)))
    return Rotary(tuple(spectrum.tolist()), tuple(axes))


def grid_rotary(config: Mapping[str, Any], theta: float, head_size: int) -> Rotary:
    """For a vision tower: half of the pairs follow a patch's first coordinate, and half its second."""
    spectrum = _spectrum((config.get("rope_parameters") or {}).get("rope_theta", theta), head_size // 2).tolist()
    return Rotary(tuple(spectrum * 2), (0,) * len(spectrum) + (1,) * len(spectrum))


def rope_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Older configs keep some of these beside `rope_scaling`, and newer ones all under `rope_parameters`."""
    beside = {name: config[name] for name in ("rope_theta", "partial_rotary_factor", "mrope_section") if name in config}
    return beside | dict(config.get("rope_parameters") or config.get("rope_scaling") or {})


def _spectrum(theta: float, size: int) -> Floats:
    exponents = np.arange(0, size, 2, dtype=np.float32) / np.float32(size)
    return (1 / np.float32(theta) ** exponents).astype(np.float32)
