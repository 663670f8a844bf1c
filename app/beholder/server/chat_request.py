"""An OpenAI chat request, in the engine's terms."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from beholder.server.pictures import read_data_url
from beholder_engine import Guide, InputError, JsonSchema, Message, Options
from beholder_engine.context.options import Detail
from beholder_engine.media.items import Media

_DETAILS: dict[str, Detail] = {"full": "full", "high": "full", "medium": "medium", "low": "low"}  # finest first


class ImageUrl(BaseModel):
    url: str
    detail: Literal["auto", "low", "medium", "high", "full"] | None = None


class Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: ImageUrl | None = None


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: list[Part] | str | None = None

    @property
    def parts(self) -> list[Part]:
        return self.content if isinstance(self.content, list) else [Part(type="text", text=self.content or "")]


class NamedSchema(BaseModel):
    definition: dict[str, Any] = Field(alias="schema")


class ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None


class StreamOptions(BaseModel):
    include_usage: bool = False


class ChatRequest(BaseModel):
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

    def conversation(self) -> list[Message]:
        found = []
        for number, message in enumerate(self.messages, 1):
            parts: list[str | Media] = []
            for part in message.parts:
                if part.type == "image_url":
                    parts += read_data_url(
                        part.image_url.url if part.image_url else "", f"A picture in message {number}"
                    )
                else:
                    parts.append(part.text)
            found.append(Message("system" if message.role == "developer" else message.role, *parts))
        return found

    def options(self, usual: Detail, *, can_think: bool) -> Options:
        """One detail serves the whole conversation: the finest that any picture asks for."""
        asked = {part.image_url.detail for message in self.messages for part in message.parts if part.image_url}
        given = self.model_dump(include={"temperature", "top_p", "top_k", "min_p", "repetition_penalty"})
        given |= {
            "detail": next((detail for name, detail in _DETAILS.items() if name in asked), usual),
            "max_tokens": self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens,
            "seed": None if self.seed is None else self.seed % 2**64,
            "stop": tuple(filter(None, [self.stop] if isinstance(self.stop, str) else self.stop or [])),
            "logprobs": (self.top_logprobs or 0) if self.logprobs else None,
            "thinking": can_think and self.reasoning_effort not in (None, "none", "minimal"),
        }
        return Options(**{name: value for name, value in given.items() if value is not None})

    def guide(self) -> Guide | None:
        form = self.response_format
        if not form or form.type == "text":
            return None
        if form.type == "json_object":
            return JsonSchema({"type": "object"})
        if not form.json_schema:
            raise InputError("response_format has the type json_schema, and no json_schema.")
        return JsonSchema(form.json_schema.definition)
