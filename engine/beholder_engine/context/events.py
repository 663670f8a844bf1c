"""What asking yields: any number of `Progress`, then of `Piece`, then one `Answer`."""

from dataclasses import dataclass
from typing import Literal

FinishReason = Literal["stop", "stop_string", "length", "context_full", "cancelled"]


@dataclass(frozen=True)
class Progress:
    stage: Literal["looking", "reading"]  # encoding tiles, or prefilling tokens
    done: int
    total: int


@dataclass(frozen=True)
class Piece:
    """Whole characters. The pieces of an answer add up to its text."""

    text: str


@dataclass(frozen=True, kw_only=True)
class Answer:
    text: str
    finish_reason: FinishReason
    prompt_tokens: int
    reused_tokens: int
    completion_tokens: int
    tiles_encoded: int
    dropped_turns: int  # the oldest turns, which the model no longer sees
    first_token_s: float
    tokens_per_s: float


@dataclass(frozen=True)
class TokenScore:
    token: int
    logprob: float
