"""One sequence that a model is reading or writing."""

import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from beholder_engine.context.decode import Decoding
from beholder_engine.context.events import Answer, Piece, Progress, TokenScore
from beholder_engine.context.messages import Message
from beholder_engine.context.options import Detail, Options
from beholder_engine.context.parts import Floats
from beholder_engine.context.prompt import Prompt, Prompter
from beholder_engine.context.tape import Machinery, Tape
from beholder_engine.context.vocabulary import Vocabulary
from beholder_engine.errors import InputError

E = TypeVar("E")
_MOST_SPELLINGS = 500
_DEFAULTS = Options()


@dataclass(frozen=True)
class Shared:
    """What all of a model's contexts have in common."""

    vocabulary: Vocabulary
    prompter: Prompter
    machinery: Machinery


class Context:
    """Made by `Model.context`. It keeps whatever it has computed for as long as that is still true."""

    def __init__(self, shared: Shared, conversation: str | None = None) -> None:
        self._shared, self._conversation = shared, conversation
        self._tape = Tape(shared.machinery)
        self._spellings = shared.machinery.saved.spellings(conversation) if conversation is not None else {}
        self._lock = threading.RLock()
        self._interrupted = threading.Event()

    @property
    def length(self) -> int:
        return len(self._tape.keys)

    @property
    def nbytes(self) -> int:
        return self._tape.state.nbytes

    def ask(
        self, messages: Sequence[Message], options: Options = _DEFAULTS, *, cancel: threading.Event | None = None
    ) -> Iterator[Progress | Piece | Answer]:
        """Answer the last message. A refusal is raised here; the work happens as the result is iterated."""
        started = time.perf_counter()
        prompt = self._load(messages, options.detail)
        return self._in_flight(lambda cancelled: self._answer(prompt, options, started, cancelled), cancel)

    def prepare(
        self, messages: Sequence[Message], detail: Detail = "auto", *, cancel: threading.Event | None = None
    ) -> Iterator[Progress]:
        """Do ahead of time all that comes before the last message's text: the history, and that message's pictures."""
        self._load(messages, detail, draft=True)
        return self._in_flight(lambda cancelled: self._fill(cancelled, logits=False), cancel)

    def load(self, messages: Sequence[Message], detail: Detail = "auto") -> None:
        """Stand where the answer to the last message begins. Nothing is computed until logits are needed."""
        self._load(messages, detail)

    def logits(self) -> Floats:
        """The next token's logits, in an array that is the caller's own."""
        with self._lock:
            self._require_room(0)
            return self._tape.logits().copy()

    def accept(self, token: int) -> None:
        """Append a token. Tokens accepted in a row go through the model together."""
        with self._lock:
            self._require_room(1)
            self._tape.extend(self._checked([token]))

    def score(self, continuation: str | Sequence[int]) -> list[TokenScore]:
        """Each token's log-probability, were the continuation to follow. The context stays where it is.

        Where text would merge with the context's last tokens (" un" + "til"), the merged token is what is scored.
        """
        with self._lock:
            if isinstance(continuation, str):
                merged, tokens = self._shared.vocabulary.join(self._tape.keys, continuation)
            else:
                merged, tokens = 0, self._checked(continuation)
            self._require_room(len(tokens) - merged)
            logprobs = self._tape.logprobs(tokens, self.length - merged) if tokens else []
            return [TokenScore(token, logprob) for token, logprob in zip(tokens, logprobs, strict=True)]

    def branch(self) -> "Context":
        """An independent copy. What is pending is computed first, so that both share it."""
        with self._lock:
            if self.length:
                self._tape.logits()
            twin = Context(self._shared)
            twin._tape, twin._spellings = self._tape.copy(), dict(self._spellings)
            return twin

    def rewind(self, length: int) -> None:
        """Go back to an earlier `length`. An answer being written on this context ends as cancelled."""
        if not 0 <= length <= self.length:
            raise InputError(f"This context is {self.length} positions long, so it cannot rewind to {length}.")
        if length and self._tape.keys[length - 1] < 0:
            raise InputError(f"Position {length} is inside a picture, and a picture is never cut.")
        self._interrupted.set()
        with self._lock:
            self._tape.truncate(length)

    def _load(self, messages: Sequence[Message], detail: Detail, *, draft: bool = False) -> Prompt:
        prompt = self._shared.prompter.prompt(messages, detail, self._spellings, draft=draft)
        self._interrupted.set()
        with self._lock:
            self._interrupted = threading.Event()
            self._tape.load(prompt)
        return prompt

    def _in_flight(
        self, work: Callable[[Callable[[], bool]], Generator[E, None, None]], cancel: threading.Event | None
    ) -> Iterator[E]:
        """Run `work` a step at a time under the lock, so that another thread's rewind lands between two steps."""
        interrupted = self._interrupted
        steps = work(lambda: interrupted.is_set() or (cancel is not None and cancel.is_set()))

        def locked() -> Iterator[E]:
            try:
                while True:
                    with self._lock:
                        event = next(steps, None)
                    if event is None:
                        return
                    yield event
            finally:
                with self._lock:
                    steps.close()

        return locked()

    def _fill(self, cancelled: Callable[[], bool], *, logits: bool) -> Generator[Progress, None, None]:
        steps = self._tape.fill(logits=logits)
        try:
            while not cancelled() and (progress := next(steps, None)):
                yield progress
        finally:
            if not logits:
                self._save()

    def _answer(
        self, prompt: Prompt, options: Options, started: float, cancelled: Callable[[], bool]
    ) -> Generator[Progress | Piece | Answer, None, None]:
        tape, prompter = self._tape, self._shared.prompter
        decoding = Decoding(self._shared.vocabulary, options, prompter.template.placeholder)
        if not cancelled():
            tape.step_back_for_logits()
        reused, encoded_before = min(tape.state.length, len(prompt.keys)), tape.tiles_encoded
        try:
            yield from self._fill(cancelled, logits=True)
            yield from decoding.run(self, prompter.limit - len(prompt.keys), cancelled)
        finally:
            self._remember_spelling(decoding.stream.text, decoding.tokens)
            self._save()
        yield Answer(
            text=decoding.stream.text,
            finish_reason=decoding.finish_reason,
            prompt_tokens=len(prompt.keys),
            reused_tokens=reused,
            completion_tokens=len(decoding.tokens),
            tiles_encoded=tape.tiles_encoded - encoded_before,
            dropped_turns=prompt.dropped_turns,
            first_token_s=(decoding.first_at or time.perf_counter()) - started,
            tokens_per_s=decoding.tokens_per_s,
        )

    def _remember_spelling(self, text: str, tokens: list[int]) -> None:
        """An answer's text may tokenise otherwise than it was written. Later prompts use the tokens as written."""
        if text and text not in self._spellings and self._shared.vocabulary.decode(tokens).strip() == text:
            self._spellings = dict([*self._spellings.items(), (text, tokens)][-_MOST_SPELLINGS:])
            if self._conversation is not None:
                self._shared.machinery.saved.save_spellings(self._conversation, self._spellings)

    def _save(self) -> None:
        if self._conversation is not None:
            self._tape.save(self._conversation)

    def _checked(self, tokens: Sequence[int]) -> list[int]:
        for token in tokens:
            if not isinstance(token, int | np.integer) or not 0 <= token < self._shared.vocabulary.size:
                raise InputError(f"{token!r} is not one of this model's {self._shared.vocabulary.size} token ids.")
            if token == self._shared.prompter.template.placeholder:
                raise InputError(f"Token {token} is a picture's placeholder, and there is no picture to go with it.")
        return [int(token) for token in tokens]

    def _require_room(self, count: int) -> None:
        if not self.length:
            raise InputError("This context is empty. Load a conversation first.")
        if self.length + count > (limit := self._shared.prompter.limit):
            raise InputError(f"{self.length:,} positions and {count:,} more do not fit in a context of {limit:,}.")
