"""`/v1/models` and `/v1/chat/completions`."""

import json
import threading
import time
import uuid
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.concurrency import run_in_threadpool

from beholder.core.digests import digest_of
from beholder.core.requests import build_request
from beholder.server.chat_request import ChatRequest
from beholder.server.service import ApiError, InferenceService
from beholder_engine import Answer, BeholderError, Message, Model, Piece, Structured, Thought, TokenScore

Json = dict[str, Any]


@dataclass(frozen=True)
class _Written:
    """A text delta, with its logprobs in OpenAI's shape."""

    text: str
    logprobs: list[Json]


def error_body(error: ApiError) -> Json:
    kind = (
        "server_error"
        if error.status >= 500
        else "rate_limit_error"
        if error.status == 429
        else "invalid_request_error"
    )
    return {"error": {"message": str(error), "type": kind, "param": None, "code": error.code}}


def conversation_name(messages: list[Message]) -> str:
    """Requests that open alike share a warm context."""
    first = next((each for each in messages if each.role == "user"), messages[0])
    return "api " + digest_of([part if isinstance(part, str) else part.digest for part in first.parts])


def routes(service: InferenceService) -> APIRouter:
    router = APIRouter(prefix="/v1")

    @router.get("/models")
    def models() -> Json:
        served = [info.id] if (info := service.active()) else []
        return {
            "object": "list",
            "data": [{"id": each, "object": "model", "created": 0, "owned_by": "beholder"} for each in served],
        }

    @router.post("/chat/completions")
    async def complete(body: ChatRequest, request: Request) -> Response:
        info = await run_in_threadpool(service.model, body.model)
        options = body.options(service.detail, can_think=info.capabilities.thinking)
        asked = await run_in_threadpool(lambda: build_request(body.turns(), options))

        def work(model: Model, cancel: threading.Event) -> Generator[object, None, None]:
            events = asked.run(model.context(conversation_name(asked.messages)), cancel)
            yield None  # accepted
            for event in events:
                if (
                    isinstance(event, Answer)
                    and isinstance(result := event.result, Structured)
                    and not (result.valid or result.cut_short)
                ):
                    raise BeholderError(f"The answer does not fit the schema. {result.problem}")
                yield (
                    _Written(event.text, [_logprob(model, each) for each in event.scores])
                    if isinstance(event, Piece)
                    else event
                )

        events = service.run(request, info, work)
        await anext(events, None)  # so that a refusal gets its own status, before any stream begins
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": info.id}
        if body.stream:
            return StreamingResponse(_stream(events, head, body), media_type="text/event-stream")
        async with aclosing(events):
            seen = [event async for event in events]
        if not seen or not isinstance(answer := seen[-1], Answer):
            raise ApiError(503, "The request was cancelled.")
        logprobs = [each for event in seen if isinstance(event, _Written) for each in event.logprobs]
        message = {"role": "assistant", "content": answer.text, "refusal": None}
        message |= {"reasoning_content": answer.thought} if answer.thought else {}
        choice = _choice({"message": message}, logprobs if body.logprobs else None, answer)
        return JSONResponse(head | {"object": "chat.completion", "choices": [choice], "usage": _usage(answer)})

    return router


async def _stream(events: AsyncGenerator[object, None], head: Json, body: ChatRequest) -> AsyncGenerator[str, None]:
    def chunk(*choices: Json, **more: Json) -> str:
        return f"data: {json.dumps(head | {'object': 'chat.completion.chunk', 'choices': choices} | more)}\n\n"

    async with aclosing(events):
        yield chunk(_choice({"delta": {"role": "assistant", "content": ""}}))
        try:
            async for event in events:
                if isinstance(event, _Written):
                    yield chunk(_choice({"delta": {"content": event.text}}, event.logprobs if body.logprobs else None))
                elif isinstance(event, Thought):
                    yield chunk(_choice({"delta": {"reasoning_content": event.text}}))
                elif isinstance(event, Answer):
                    yield chunk(_choice({"delta": {}}, None, event))
                    if body.stream_options and body.stream_options.include_usage:
                        yield chunk(usage=_usage(event))
        except ApiError as error:
            yield f"data: {json.dumps(error_body(error))}\n\n"
    yield "data: [DONE]\n\n"


def _choice(content: Json, logprobs: list[Json] | None = None, answer: Answer | None = None) -> Json:
    reason = answer and ("stop" if answer.finish_reason in ("stop", "stop_string") else "length")
    return {
        "index": 0,
        **content,
        "logprobs": None if logprobs is None else {"content": logprobs},
        "finish_reason": reason,
    }


def _usage(answer: Answer) -> Json:
    written = answer.completion_tokens + answer.thought_tokens
    return {
        "prompt_tokens": answer.prompt_tokens,
        "completion_tokens": written,
        "total_tokens": answer.prompt_tokens + written,
        "prompt_tokens_details": {"cached_tokens": answer.reused_tokens},
        "completion_tokens_details": {"reasoning_tokens": answer.thought_tokens},
    }


def _logprob(model: Model, score: TokenScore) -> Json:
    def entry(each: TokenScore) -> Json:
        text = model.decode([each.token])
        return {"token": text, "logprob": each.logprob, "bytes": None if "\ufffd" in text else list(text.encode())}

    return entry(score) | {"top_logprobs": [entry(each) for each in score.likeliest]}
