"""The decode loop: select a token from the logits, then commit it."""

import time
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from beholder_engine.context.events import FinishReason, Piece
from beholder_engine.context.options import Options
from beholder_engine.context.parts import Floats
from beholder_engine.context.sampling import Sampler
from beholder_engine.context.text_stream import TextStream
from beholder_engine.context.vocabulary import Vocabulary


class Primitives(Protocol):
    def logits(self) -> Floats: ...

    def accept(self, token: int) -> None: ...


class Decoding:
    """One answer being written. Its attributes tell what has happened so far."""

    def __init__(self, vocabulary: Vocabulary, options: Options, placeholder: int | None) -> None:
        self._options, self._placeholder = options, placeholder
        self._stop_tokens = vocabulary.stop_tokens | set(options.stop_tokens)
        self.stream = TextStream(vocabulary, options.stop)
        self.tokens: list[int] = []
        self.finish_reason: FinishReason = "cancelled"
        self.first_at = self.last_at = 0.0

    def run(self, context: Primitives, room: int, cancelled: Callable[[], bool]) -> Iterator[Piece]:
        sample = Sampler(self._options)
        while not cancelled():
            logits = context.logits()
            if self._placeholder is not None:
                logits[self._placeholder] = -np.inf
            token = sample(logits, self.tokens)
            self.first_at = self.first_at or time.perf_counter()
            if token in self._stop_tokens:
                self.finish_reason = "stop"
                break
            self.last_at = time.perf_counter()
            context.accept(token)
            self.tokens.append(token)
            if text := self.stream.push(token):
                yield Piece(text)
            if reason := self._limit_reached(room):
                self.finish_reason = reason
                break
        if text := self.stream.flush():
            yield Piece(text)

    @property
    def tokens_per_s(self) -> float:
        return (len(self.tokens) - 1) / max(self.last_at - self.first_at, 1e-9) if len(self.tokens) > 1 else 0.0

    def _limit_reached(self, room: int) -> FinishReason | None:
        if self.stream.stopped:
            return "stop_string"
        if len(self.tokens) >= self._options.max_tokens:
            return "length"
        return "context_full" if len(self.tokens) >= room else None
