"""Wide-gamut and HDR colours as sRGB. FFmpeg's scaler can do this too, but takes seconds to set up for each picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from beholder_engine.media.cicp import BT2020, DCI_P3, DISPLAY_P3, HLG, LINEAR, PQ, Cicp

Values = NDArray[np.floating[Any]]

_STEPS = 8192  # of light; the darkest of sRGB's levels spans two
_WHITE_NITS = 203  # of paper in an HDR picture, by ITU-R BT.2408
_HLG_PEAK_NITS = 1000
_KNEE = 0.7  # of white: light below it is left alone, and all that is above is eased into the rest
_D65 = (0.3127, 0.3290)
_SRGB_PRIMARIES = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
_P3_PRIMARIES = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
_PRIMARIES = {
    BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    DCI_P3: _P3_PRIMARIES,
    DISPLAY_P3: _P3_PRIMARIES,
}


def tone_mapped(image: Image.Image, cicp: Cicp) -> Image.Image:
    to_xyz = _to_xyz(_PRIMARIES.get(cicp.primaries, _SRGB_PRIMARIES))
    levels = _light(np.linspace(0, 1, 256), cicp.transfer).astype(np.float32)
    light = levels[np.asarray(image.convert("RGB"))]
    if cicp.transfer == HLG:  # from the scene's light to the display's
        light *= (light @ to_xyz[1].astype(np.float32))[..., None] ** 0.2 * (_HLG_PEAK_NITS / _WHITE_NITS)
    light = light @ np.linalg.solve(_to_xyz(_SRGB_PRIMARIES), to_xyz).T.astype(np.float32)
    return srgb_image(compressed(light) if cicp.is_hdr else light)


def compressed(light: Values) -> Values:
    """Linear RGB with white at 1 and no upper bound, brought under 1. The channels scale together, to keep the hue."""
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], _KNEE))
    excess = (peak - _KNEE) / (1 - _KNEE)
    return np.asarray(light * ((_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak)[..., None])


def srgb_image(light: Values) -> Image.Image:
    steps = np.linspace(0, 1, _STEPS + 1)
    levels = np.rint(255 * np.where(steps <= 0.0031308, 12.92 * steps, 1.055 * steps ** (1 / 2.4) - 0.055))
    return Image.fromarray(levels.astype(np.uint8)[(light.clip(0, 1) * _STEPS + 0.5).astype(np.uint16)])


def _light(signal: Values, transfer: int) -> Values:
    """With white at 1, except for HLG, whose peak is. The constants are ITU-R BT.2100's."""
    if transfer == PQ:
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        return np.asarray(ratio ** (8192 / 1305) * (10_000 / _WHITE_NITS))
    if transfer == HLG:
        return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    if transfer == LINEAR:
        return signal
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> Values:
    colours = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*primaries, _D65)]).T
    return np.asarray(colours[:, :3] * np.linalg.solve(colours[:, :3], colours[:, 3]))
