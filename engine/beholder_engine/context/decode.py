"""The decode loop: select a token from the logits, then commit it."""

import time
from collections.abc import Callable, Collection, Iterator
from typing import Protocol

import numpy as np

from beholder_engine.context.events import FinishReason, Piece, TokenScore
from beholder_engine.context.guiding import Steering
from beholder_engine.context.options import Options
from beholder_engine.context.parts import Floats
from beholder_engine.context.sampling import Sampler, log_softmax
from beholder_engine.context.text_stream import TextStream
from beholder_engine.context.vocabulary import Vocabulary


class Primitives(Protocol):
    def logits(self) -> Floats: ...

    def accept(self, token: int) -> None: ...


class Decoding:
    """One answer being written. Its attributes tell what has happened so far."""

    def __init__(
        self, vocabulary: Vocabulary, options: Options, banned: Collection[int], steering: Steering | None
    ) -> None:
        self._options, self._banned, self._steering = options, list(banned), steering
        self._sample, self._end_token = Sampler(options), vocabulary.end_token
        # Under a grammar, only the grammar says where the answer ends and which blanks belong to it.
        self._stop_tokens = vocabulary.stop_tokens | set(() if steering else options.stop_tokens)
        self.stream = TextStream(
            vocabulary, () if steering else options.stop, exact_after=steering.opening if steering else None
        )
        self.tokens: list[int] = []
        self._scores: list[TokenScore] = []
        self.finish_reason: FinishReason = "cancelled"
        self.first_at = self.last_at = 0.0

    def run(self, context: Primitives, room: int, cancelled: Callable[[], bool]) -> Iterator[Piece]:
        budget = min(room, self._options.max_tokens)
        while not cancelled():
            text, tokens = "", self._select(context, budget - len(self.tokens))
            self.first_at = self.first_at or time.perf_counter()
            for token in tokens:
                context.accept(token)
                self.tokens.append(token)
                text += self.stream.push(token)
                self.last_at = time.perf_counter()
            if text:
                yield self._piece(text)
            if self.stream.stopped:
                self.finish_reason = "stop_string"
            elif not tokens or (self._steering and self._steering.finished):
                self.finish_reason = "stop"
            elif len(self.tokens) >= budget:
                self.finish_reason = "length" if budget == self._options.max_tokens else "context_full"
            else:
                continue
            break
        if (text := self.stream.flush()) or self._scores:
            yield self._piece(text)

    @property
    def tokens_per_s(self) -> float:
        return (len(self.tokens) - 1) / max(self.last_at - self.first_at, 1e-3) if len(self.tokens) > 1 else 0.0

    def _select(self, context: Primitives, left: int) -> list[int]:
        """The next tokens, or none where the answer ends."""
        steering = self._steering
        if steering and (forced := steering.forced(left)):
            return self._scored(
                forced, None
            )  # no logits are asked for between them, so they go through the model together
        logits = context.logits()
        logits[self._banned] = -np.inf
        if steering:
            # A grammar knows one way to end, which may not be the one that this model ends its turns with.
            logits[self._end_token] = logits[list(self._stop_tokens)].max()
            steering.restrict(logits)
        token = self._sample(logits, self.tokens)
        if token in self._stop_tokens:
            return []
        tokens = steering.take(token, logits, left) if steering else [token]
        return self._scored(tokens, logits if tokens == [token] else None)

    def _scored(self, tokens: list[int], logits: Floats | None) -> list[int]:
        """Tokens that a grammar forced have no logits, and were certain."""
        if (count := self._options.logprobs) is None:
            return tokens
        if logits is None:
            self._scores += [TokenScore(token, 0.0) for token in tokens]
        else:
            row = log_softmax(logits)
            best: list[int] = np.argsort(-row, kind="stable")[:count].tolist() if count else []
            likeliest = tuple(TokenScore(each, float(row[each])) for each in best if np.isfinite(row[each]))
            self._scores.append(TokenScore(tokens[0], float(row[tokens[0]]), likeliest))
        return tokens

    def _piece(self, text: str) -> Piece:
        scores, self._scores = tuple(self._scores), []
        return Piece(text, scores)
