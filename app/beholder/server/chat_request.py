"""An OpenAI chat request, in the engine's terms."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from beholder.core.guides import GuideSpec
from beholder.core.requests import Turn
from beholder.server.pictures import read_data_url
from beholder_engine import Detail, InputError, Media, Options

_DETAILS: dict[str, Detail] = {"full": "full", "high": "full", "medium": "medium", "low": "low"}


class ImageUrl(BaseModel):
    """A picture in a content part, as a data URL."""

    url: str
    detail: Literal["auto", "low", "medium", "high", "full"] | None = None


class Part(BaseModel):
    """One content part of a message."""

    type: Literal["text", "image_url"]
    text: str = ""
    image_url: ImageUrl | None = None

    def read(self, name: str) -> Sequence[str | Media]:
        if self.type == "text":
            return [self.text]
        url = self.image_url or ImageUrl(url="")
        detail = _DETAILS.get(url.detail or "")
        return [each.with_detail(detail) if detail else each for each in read_data_url(url.url, name)]


class ChatMessage(BaseModel):
    """One message of a chat completion request."""

    role: Literal["system", "developer", "user", "assistant"]
    content: list[Part] | str | None = None

    @property
    def parts(self) -> list[Part]:
        return self.content if isinstance(self.content, list) else [Part(type="text", text=self.content or "")]


class NamedSchema(BaseModel):
    """The `json_schema` of a response format."""

    definition: dict[str, Any] = Field(alias="schema")


class ResponseFormat(BaseModel):
    """The `response_format` of a request."""

    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None


class StreamOptions(BaseModel):
    """The `stream_options` of a request."""

    include_usage: bool = False


class ChatRequest(BaseModel):
    """The body of POST /v1/chat/completions."""

    model: str | None = None
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    response_format: ResponseFormat | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    repetition_penalty: float | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    logprobs: bool | None = None
    top_logprobs: int | None = Field(None, ge=0, le=20)
    reasoning_effort: str | None = None
    # Accepted only at the values that change nothing, since ignoring them would give a wrong answer quietly.
    n: Literal[1] | None = None
    tools: list[Any] | None = Field(None, max_length=0)
    logit_bias: dict[str, float] | None = Field(None, max_length=0)
    frequency_penalty: float | None = Field(None, ge=0, le=0)
    presence_penalty: float | None = Field(None, ge=0, le=0)

    def turns(self) -> list[Turn]:
        turns = []
        for number, message in enumerate(self.messages, 1):
            parts = [each for part in message.parts for each in part.read(f"A picture in message {number}")]
            guide = self._guide() if number == len(self.messages) else GuideSpec()
            turns.append(Turn("system" if message.role == "developer" else message.role, parts, guide))
        return turns

    def options(self, detail: Detail, *, can_think: bool) -> Options:
        given = self.model_dump(include={"temperature", "top_p", "top_k", "min_p", "repetition_penalty"})
        given |= {
            "detail": detail,
            "max_tokens": self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens,
            "seed": None if self.seed is None else self.seed % 2**64,
            "stop": tuple(filter(None, [self.stop] if isinstance(self.stop, str) else self.stop or [])),
            "logprobs": (self.top_logprobs or 0) if self.logprobs else None,
            "thinking": can_think and self.reasoning_effort not in (None, "none", "minimal"),
        }
        return Options(**{name: value for name, value in given.items() if value is not None})

    def _guide(self) -> GuideSpec:
        form = self.response_format
        if not form or form.type == "text":
            return GuideSpec()
        if form.type == "json_object":
            return GuideSpec("fields", '{"type": "object"}')
        if not form.json_schema:
            raise InputError("response_format has the type json_schema, and no json_schema.")
        return GuideSpec("fields", json.dumps(form.json_schema.definition))
