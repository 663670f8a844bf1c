"""One sequence that a model is reading or writing."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TypeVar

import numpy as np

from beholder_engine.context.events import Event, Progress, TokenScore
from beholder_engine.context.guiding import Guide
from beholder_engine.context.messages import Message
from beholder_engine.context.options import Detail, Options
from beholder_engine.context.parts import Floats
from beholder_engine.context.prompt import Prompt
from beholder_engine.context.request import Request
from beholder_engine.context.transcript import Transcript
from beholder_engine.errors import InputError

E = TypeVar("E")
_DEFAULTS = Options()


class Context:
    """Made by `Model.context`. It keeps whatever it has computed for as long as that is still true."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript, self._tape, self._shared = transcript, transcript.tape, transcript.shared
        self._lock = threading.RLock()
        self._interrupted = threading.Event()  # of the work in flight

    @property
    def length(self) -> int:
        return len(self._tape.keys)

    @property
    def nbytes(self) -> int:
        return self._tape.nbytes

    def ask(
        self,
        messages: Sequence[Message],
        options: Options = _DEFAULTS,
        *,
        guide: Guide | None = None,
        cancel: threading.Event | None = None,
    ) -> Iterator[Event]:
        """Answer the last message. A refusal is raised here; the work happens as the result is iterated."""
        interrupted = threading.Event()
        request = Request(self._transcript, self, options, _either(interrupted, cancel))
        if guide is None:
            return self._in_flight(request.write(messages, None), interrupted)
        prompter = self._shared.prompter
        prompter.check(messages, options.detail)
        if not prompter.capabilities.guided:
            raise InputError(f"{prompter.name} has a tokenizer that guides cannot follow. Ask in free text.")
        return self._in_flight(guide._answer(request, messages), interrupted)

    def prepare(
        self,
        messages: Sequence[Message],
        detail: Detail = "auto",
        *,
        thinking: bool = False,
        cancel: threading.Event | None = None,
    ) -> Iterator[Progress]:
        """Do ahead of time all that comes before the last message's text: the history, and that message's pictures."""
        prompt, interrupted = (
            self._transcript.prompt(messages, detail, thinking=thinking, draft=True),
            threading.Event(),
        )
        return self._in_flight(self._prepare(prompt, _either(interrupted, cancel)), interrupted)

    def load(self, messages: Sequence[Message], detail: Detail = "auto") -> None:
        """Stand where the answer to the last message begins. Nothing is computed until logits are needed."""
        prompt = self._transcript.prompt(messages, detail)
        self._interrupted.set()
        with self._lock:
            self._tape.load(prompt)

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
            return Context(self._transcript.copy())

    def rewind(self, length: int) -> None:
        """Go back to an earlier `length`. An answer being written on this context ends as cancelled."""
        if not 0 <= length <= self.length:
            raise InputError(f"This context is {self.length} positions long, so it cannot rewind to {length}.")
        if length and self._tape.keys[length - 1] < 0:
            raise InputError(f"Position {length} is inside a picture, and a picture is never cut.")
        self._interrupted.set()
        with self._lock:
            self._tape.truncate(length)

    def _prepare(self, prompt: Prompt, cancelled: Callable[[], bool]) -> Iterator[Progress]:
        if cancelled():
            return
        try:
            self._tape.load(prompt)
            yield from self._tape.fill(logits=False, cancelled=cancelled)
        finally:
            self._transcript.save()

    def _in_flight(self, steps: Iterator[E], interrupted: threading.Event) -> Iterator[E]:
        """Take over from any earlier work. Steps run under the lock, so another thread's rewind lands between two."""
        self._interrupted.set()
        self._interrupted = interrupted

        def locked() -> Iterator[E]:
            try:
                while True:
                    with self._lock:
                        event = next(steps, None)
                    if event is None:
                        return
                    yield event
            finally:
                if isinstance(steps, Generator):
                    with self._lock:
                        steps.close()

        return locked()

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


def _either(interrupted: threading.Event, cancel: threading.Event | None) -> Callable[[], bool]:
    return lambda: interrupted.is_set() or (cancel is not None and cancel.is_set())
