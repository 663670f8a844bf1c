"""Choosing a token from logits."""

from collections.abc import Collection

import numpy as np

from beholder_engine.context.options import Options
from beholder_engine.context.parts import Floats


def log_softmax(logits: Floats) -> Floats:
    shifted: Floats = logits - logits.max(-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(-1, keepdims=True))
    return shifted


class Sampler:
    """Applies, in this order: repetition penalty, temperature, top-k, top-p, min-p."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._random = np.random.default_rng(options.seed)

    def __call__(self, logits: Floats, written: Collection[int]) -> int:
        """`written` is this answer so far: penalising the prompt's words would spoil reading a page aloud."""
        options = self._options
        if options.repetition_penalty != 1 and written:
            logits, seen, penalty = logits.copy(), list(written), options.repetition_penalty
            logits[seen] = np.where(logits[seen] > 0, logits[seen] / penalty, logits[seen] * penalty)
        if options.temperature == 0:
            return int(logits.argmax())
        weights = np.exp((logits - logits.max()).astype(np.float64) / options.temperature)
        tokens = np.flatnonzero(weights > 1e-12)
        if options.top_k or options.top_p < 1:
            tokens = tokens[np.argsort(-weights[tokens], kind="stable")][: options.top_k or None]
            mass = np.cumsum(weights[tokens])
            tokens = tokens[: np.searchsorted(mass, options.top_p * mass[-1]) + 1]
        tokens = tokens[weights[tokens] >= options.min_p]  # the likeliest has weight 1
        return int(self._random.choice(tokens, p=weights[tokens] / weights[tokens].sum()))
