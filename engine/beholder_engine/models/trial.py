"""An accelerator's first load: does it agree with ONNX Runtime on a fixed probe, and is it faster?"""

import time
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from beholder_engine.context.messages import Message
from beholder_engine.context.parts import Floats
from beholder_engine.context.sampling import log_softmax
from beholder_engine.media.raster import picture_from_image
from beholder_engine.models.model import Model

# Both sides round, each by up to 0.01 from the exact model. A broken operator gives ten times this, or more.
MOST_DIVERGENCE = 0.05
LEAST_SPEED = 1.0
_STEPS = 16


@dataclass(frozen=True)
class Trial:
    divergence: float  # mean KL
    speed: float  # as a multiple of ONNX Runtime's

    @property
    def objection(self) -> str:
        if not self.divergence <= MOST_DIVERGENCE:
            return "its answers disagree with ONNX Runtime's"
        return "it is slower on this computer" if self.speed < LEAST_SPEED else ""


def try_against(candidate: Model, reference: Model) -> Trial:
    for model in (candidate, reference):  # a first call sets kernels up, and says nothing of speed
        _follow(model, "green", [65, 66])
    tokens: list[int] = []
    expected, reference_seconds = _follow(reference, "red", tokens)
    found, seconds = _follow(candidate, "red", tokens)
    return Trial(float((np.exp(expected) * (expected - found)).sum(-1).mean()), reference_seconds / seconds)


def _follow(model: Model, colour: str, tokens: list[int]) -> tuple[Floats, float]:
    """Log-probabilities along `tokens`, which if empty are filled with the model's own choices."""
    image = Image.new("RGB", (256, 256), "skyblue")
    ImageDraw.Draw(image).regular_polygon((128, 140, 90), 3, fill=colour)
    shown = [picture_from_image(image)] if model.capabilities.pictures else []
    started, context, rows = time.perf_counter(), model.context(), []
    context.load([Message("user", *shown, f"Describe a {colour} triangle in detail.")], "low")
    for step in range(len(tokens) or _STEPS):
        rows.append(log_softmax(context.logits()))
        if step == len(tokens):
            tokens.append(next(int(each) for each in np.argsort(-rows[-1]) if model.decode([int(each)])))
        context.accept(tokens[step])
    return np.array(rows), time.perf_counter() - started
