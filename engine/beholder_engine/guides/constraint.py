"""Holds an answer to a grammar with llguidance, and ends it within its budget."""

import numpy as np
from llguidance import LLMatcher

from beholder_engine.errors import InputError
from beholder_engine.guides.completion import GrammarCompleter
from beholder_engine.guides.confidence import TokenSpan
from beholder_engine.guides.vocabulary import guidance_vocab
from beholder_engine.prompt.tokenizer import Tokenizer
from beholder_engine.types.protocols import Floats


def lark(body: str, leading_space: str = "") -> str:
    return f'start: "{leading_space}" body\n{body}' if leading_space else f"start: body\n{body}"


class GrammarConstraint:
    """A `Constraint` on an llguidance matcher. It records the probability of each span of the text."""

    def __init__(self, tokenizer: Tokenizer, grammar: str, leading_space: str, *, is_json: bool) -> None:
        vocab = guidance_vocab(tokenizer)
        self._tokenizer = vocab.tokenizer
        self._completer = GrammarCompleter(vocab, grammar, is_json=is_json)
        self._is_json = is_json
        self.leading_space = leading_space
        self._matcher = LLMatcher(self._tokenizer, lark(grammar, leading_space), log_level=0)
        self._check()
        self.text = b""
        self.spans: list[TokenSpan] = []
        self.cut_short = False
        # Finding a way to close takes a millisecond or more, so it is kept up to date only near the budget's end.
        self._near = 64 + 3 * len(self._completer.tokens(self._matcher, b"") or [])

    @property
    def finished(self) -> bool:
        return self.cut_short or self._matcher.is_stopped()

    def fast_forward(self, budget: int) -> list[int]:
        # Left to choose how a string opens, a small model that expected a number picks ' "",' and writes nothing.
        certain = self._matcher.compute_ff_bytes()
        opens_a_string = self._is_json and certain.endswith(b'": "') and certain.isascii()
        tokens = self._tokenizer.tokenize_bytes(certain) if opens_a_string else self._matcher.compute_ff_tokens()
        return self._commit(tokens, 1.0, budget) if tokens else []

    def apply_mask(self, logits: Floats) -> None:
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)
        self._check()
        logits[allowed[: len(logits)] == 0] = -np.inf

    def commit(self, token: int, logits: Floats, budget: int) -> list[int]:
        return self._commit([token], float(1 / np.exp((logits - logits[token]).clip(max=80)).sum()), budget)

    def _commit(self, tokens: list[int], probability: float, budget: int) -> list[int]:
        if budget - len(tokens) <= self._near:
            trial = self._matcher.deep_copy()
            trial.consume_tokens(tokens)
            closing = self._completer.tokens(trial, self.text + self._tokenizer.decode_bytes(tokens))
            if closing is None or len(tokens) + len(closing) > budget:
                now = self._completer.tokens(self._matcher, self.text)
                if now is not None and len(now) <= budget:
                    self.cut_short = True
                    self._record(now, 0.0)
                    return now
        self._matcher.consume_tokens(tokens := tokens[:budget])
        self._check()
        self._record(tokens, probability)
        return tokens

    def _record(self, tokens: list[int], probability: float) -> None:
        start = len(self.text)
        self.text += self._tokenizer.decode_bytes(tokens)
        self.spans.append(TokenSpan(start, len(self.text), probability))

    def _check(self) -> None:
        if self._matcher.is_error():
            raise InputError(f"This guide is too complex to enforce: {self._matcher.get_error().splitlines()[0]}")
