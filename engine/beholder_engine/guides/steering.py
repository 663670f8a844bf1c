"""Holds an answer to a grammar with llguidance, and ends it within its budget."""

import numpy as np
from llguidance import LLMatcher

from beholder_engine.context.parts import Floats
from beholder_engine.context.vocabulary import Vocabulary
from beholder_engine.errors import InputError
from beholder_engine.guides.closing import Closer
from beholder_engine.guides.confidence import Chosen
from beholder_engine.guides.tokens import tokens_of


def lark(body: str, opening: str = "") -> str:
    return f'start: "{opening}" body\n{body}' if opening else f"start: body\n{body}"


class GrammarSteering:
    def __init__(self, vocabulary: Vocabulary, grammar: str, opening: str, *, is_json: bool) -> None:
        tokens = tokens_of(vocabulary)
        self._tokenizer, self._closer = tokens.tokenizer, Closer(tokens, grammar, is_json=is_json)
        self._is_json, self.opening = is_json, opening
        self._matcher = LLMatcher(self._tokenizer, lark(grammar, opening), log_level=0)
        self._check()
        self.text = b""
        self.choices: list[Chosen] = []
        self.cut_short = False
        # Finding a way to close takes a millisecond or more, so it is kept up to date only near the budget's end.
        self._near = 64 + 3 * len(self._closer.tokens(self._matcher, b"") or [])

    @property
    def finished(self) -> bool:
        return self.cut_short or self._matcher.is_stopped()

    def forced(self, left: int) -> list[int]:
        # Left to choose how a string opens, a small model that expected a number picks ' "",' and writes nothing.
        certain = self._matcher.compute_ff_bytes()
        opens_a_string = self._is_json and certain.endswith(b'": "') and certain.isascii()
        tokens = self._tokenizer.tokenize_bytes(certain) if opens_a_string else self._matcher.compute_ff_tokens()
        return self._commit(tokens, 1.0, left) if tokens else []

    def restrict(self, logits: Floats) -> None:
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)
        self._check()
        logits[allowed[: len(logits)] == 0] = -np.inf

    def take(self, token: int, logits: Floats, left: int) -> list[int]:
        return self._commit([token], float(1 / np.exp((logits - logits[token]).clip(max=80)).sum()), left)

    def _commit(self, tokens: list[int], probability: float, left: int) -> list[int]:
        if left - len(tokens) <= self._near:
            trial = self._matcher.deep_copy()
            trial.consume_tokens(tokens)
            closing = self._closer.tokens(trial, self.text + self._tokenizer.decode_bytes(tokens))
            if closing is None or len(tokens) + len(closing) > left:
                now = self._closer.tokens(self._matcher, self.text)
                if now is not None and len(now) <= left:
                    self.cut_short = True
                    self._record(now, 0.0)
                    return now
        self._matcher.consume_tokens(tokens := tokens[:left])
        self._check()
        self._record(tokens, probability)
        return tokens

    def _record(self, tokens: list[int], probability: float) -> None:
        start = len(self.text)
        self.text += self._tokenizer.decode_bytes(tokens)
        self.choices.append(Chosen(start, len(self.text), probability))

    def _check(self) -> None:
        if self._matcher.is_error():
            raise InputError(f"This guide is too complex to enforce: {self._matcher.get_error().splitlines()[0]}")
