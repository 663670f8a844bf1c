"""Sampling parameters, in the spellings of OpenAI, llama.cpp, Ollama, LM Studio and vLLM."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AliasChoices, Field

from beholder.server.bodies import Body
from beholder_engine import InputError, Options

if TYPE_CHECKING:
    from beholder_engine import Model

MAX_STOPS = 64
MAX_BIASES = 10_000
_BANNED = -1e4
_MAX_TOKENS = AliasChoices("max_completion_tokens", "max_output_tokens", "max_tokens", "num_predict", "n_predict")
_Short = Annotated[str, Field(max_length=1000)]
_Amount = Annotated[float, Field(ge=_BANNED, le=-_BANNED)]


class Sampling(Body):
    """The fields that become `Options`."""

    max_tokens: int = Field(default=-1, validation_alias=_MAX_TOKENS)  # below 0, until the context is full
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    min_p: float = 0.0
    repetition_penalty: _Amount = Field(
        default=1.0, validation_alias=AliasChoices("repetition_penalty", "repeat_penalty")
    )
    frequency_penalty: _Amount = 0.0
    presence_penalty: _Amount = 0.0
    read_text: bool = True
    date_order: Literal["DMY", "MDY"] | None = None
    country: _Short | None = None
    stop_on_repetition: bool = True
    seed: int | None = None
    stop: _Short | Annotated[list[_Short], Field(max_length=MAX_STOPS)] = ""
    logit_bias: dict[_Short, bool | _Amount] | list[tuple[int | _Short, bool | _Amount]] = Field(
        default_factory=dict, max_length=MAX_BIASES
    )

    def options(self, **more: Any) -> Options:
        """All but the logit bias, which needs the model's tokenizer."""
        return Options(
            max_tokens=sys.maxsize if self.max_tokens < 0 else self.max_tokens,
            temperature=self.temperature,
            top_p=self.top_p or 1.0,
            top_k=max(0, self.top_k) if self.top_p else 1,
            min_p=self.min_p,
            repetition_penalty=self.repetition_penalty or 1.0,
            frequency_penalty=self.frequency_penalty,
            presence_penalty=self.presence_penalty,
            seed=None if self.seed is None else self.seed % 2**64,
            stop=tuple(filter(None, [self.stop] if isinstance(self.stop, str) else self.stop)),
            read_text=self.read_text,
            date_order=self.date_order,
            country=self.country,
            stop_on_repetition=self.stop_on_repetition,
            **more,
        )

    def biases(self, model: Model) -> dict[int, float]:
        """By token id. llama.cpp also takes text, for each of its tokens, and `false` for never."""
        found: dict[int, float] = {}
        for token, bias in self.logit_bias.items() if isinstance(self.logit_bias, dict) else self.logit_bias:
            if bias is True:
                raise InputError("A logit bias is a number, or false to ban the token.")
            is_id = isinstance(token, int) or (isinstance(self.logit_bias, dict) and token.isdecimal())
            found |= dict.fromkeys(
                [int(token)] if is_id else model.encode(str(token)), _BANNED if bias is False else bias
            )
        return found
