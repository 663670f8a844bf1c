"""What asking yields: any number of `Progress`, then of `Thought`, then of `Piece`, then one `Answer`."""

from dataclasses import dataclass
from typing import Any, Literal

FinishReason = Literal["stop", "stop_string", "length", "context_full", "cancelled"]


@dataclass(frozen=True)
class Progress:
    """Work before the first token: "looking" counts tiles encoded, and "reading" tokens prefilled."""

    stage: Literal["looking", "reading"]
    done: int
    total: int


@dataclass(frozen=True)
class TokenScore:
    """A token's log-probability."""

    token: int
    logprob: float
    likeliest: tuple["TokenScore", ...] = ()  # the likeliest tokens at its position, best first

    @property
    def top_logprobs(self) -> tuple["TokenScore", ...]:
        return self.likeliest


@dataclass(frozen=True)
class Piece:
    """A text delta, in whole characters. The pieces of an answer add up to its text."""

    text: str
    scores: tuple[TokenScore, ...] = ()  # with `Options.logprobs`: of the tokens since the last piece


@dataclass(frozen=True)
class Thought:
    """A reasoning delta, with `Options.thinking`."""

    text: str


@dataclass(frozen=True, kw_only=True)
class Structured:
    """What a schema or a pattern gave."""

    value: Any  # the parsed JSON or the matched text; None unless valid
    valid: bool
    cut_short: bool  # it was closed early, to fit the token budget
    problem: str  # why it is not valid
    confidence: dict[str, float]  # for each value, by JSON Pointer; "" is the whole answer


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What a yes/no, a choice or a score gave."""

    choice: str
    confidence: float
    probabilities: dict[str, float]
    none_fit: bool  # the model said no to every option, so `choice` is only the least wrong
    score: float | None = None  # for a Score: the expected level, counted from 0


@dataclass(frozen=True, kw_only=True)
class Answer:
    """The final result of a request, with its token usage and timings."""

    text: str
    finish_reason: FinishReason
    prompt_tokens: int
    reused_tokens: int
    completion_tokens: int
    tiles_encoded: int
    dropped_turns: int  # the oldest turns, which the model no longer sees
    first_token_s: float
    tokens_per_s: float
    result: Structured | Decision | None = None  # with a guide
    thought: str = ""  # with `Options.thinking`
    thought_tokens: int = 0  # besides `completion_tokens`


Event = Progress | Thought | Piece | Answer
