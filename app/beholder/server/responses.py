"""`/v1/responses`, with no state on the server."""

import json
import time
import uuid
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from itertools import count

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from beholder.server.bodies import Json, JsonReply, read_body
from beholder.server.query import Reply, Step, Written, is_cut_short, start
from beholder.server.responses_request import ResponsesRequest
from beholder.server.service import ApiError, InferenceService
from beholder_engine import Answer, CallPiece, Thought

_ECHOED = {"instructions", "tools", "tool_choice", "parallel_tool_calls", "temperature", "top_p", "truncation", "text"}


def routes(service: InferenceService) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/responses")
    async def respond(request: Request) -> Response:
        body = await read_body(request, ResponsesRequest)
        builder = ResponseBuilder(body, reply := await start(service, request, body.query()))
        if body.stream:
            return StreamingResponse(_stream(builder, reply), media_type="text/event-stream")
        for step in await reply.whole():
            list(builder.events(step))
        return JsonReply(builder.response)

    return router


class ResponseBuilder:
    """Grows a response step by step, and gives the events that tell a stream's reader so. Send each at once."""

    def __init__(self, body: ResponsesRequest, reply: Reply) -> None:
        self._reply = reply
        self._output: list[Json] = []
        self.response: Json = {
            "id": _new_id("resp"),
            "object": "response",
            "created_at": int(time.time()),
            "model": reply.model,
            "status": "in_progress",
            "output": self._output,
            "error": None,
            "incomplete_details": None,
            "usage": None,
            "max_output_tokens": body.max_tokens if body.max_tokens > 0 else None,
            "metadata": (body.model_extra or {}).get("metadata", {}),
            "store": False,  # it cannot be retrieved
            **{"tools": [], "tool_choice": "auto", "parallel_tool_calls": True},
            **body.model_dump(include=_ECHOED, exclude_unset=True, by_alias=True),
        }

    def events(self, step: Step) -> Iterator[Json]:
        if isinstance(step, Answer):
            yield from self._ended(step)
        elif isinstance(step, CallPiece):
            if not self._output or self._output[-1].get("call_id") != step.id:
                yield from self._opened("fc", type="function_call", call_id=step.id, name=step.name, arguments="")
            self._output[-1]["arguments"] += step.text
            yield self._event("function_call_arguments.delta", delta=step.text)
        else:
            is_thought = isinstance(step, Thought)
            if not self._output or self._output[-1]["type"] != ("reasoning" if is_thought else "message"):
                yield from self._opened_text(is_thought)
            part = self._output[-1]["content"][0]
            part["text"] += step.text
            more = {"logprobs": step.logprobs} if isinstance(step, Written) else {}
            for name, values in more.items():
                part[name] += values
            yield self._event(f"{part['type']}.delta", content_index=0, delta=step.text, **more)

    def _opened_text(self, is_thought: bool) -> Iterator[Json]:
        if is_thought:
            yield from self._opened("rs", type="reasoning", summary=[], content=[])
            part: Json = {"type": "reasoning_text", "text": ""}
        else:
            yield from self._opened("msg", type="message", role="assistant", content=[])
            part = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
        self._output[-1]["content"].append(part)
        yield self._event("content_part.added", content_index=0, part=part)

    def _opened(self, prefix: str, **fields: object) -> Iterator[Json]:
        yield from self._closed("completed")
        self._output.append({"id": _new_id(prefix), "status": "in_progress", **fields})
        yield self._event("output_item.added", item=self._output[-1])

    def _closed(self, status: str) -> Iterator[Json]:
        for item in self._output[-1:]:
            item["status"] = status
            for part in item.get("content", ()):
                told = {name: part[name] for name in ("text", "logprobs") if name in part}
                yield self._event(f"{part['type']}.done", content_index=0, **told)
                yield self._event("content_part.done", content_index=0, part=part)
            if "arguments" in item:
                yield self._event("function_call_arguments.done", name=item["name"], arguments=item["arguments"])
            yield self._event("output_item.done", item=item)

    def _ended(self, answer: Answer) -> Iterator[Json]:
        status = "incomplete" if is_cut_short(answer) else "completed"
        if all(item["type"] == "reasoning" for item in self._output):
            yield from self._opened_text(is_thought=False)
        yield from self._closed(status)
        whole = {call.id for call in answer.tool_calls}
        self._output[:] = [item for item in self._output if "call_id" not in item or item["call_id"] in whole]
        written = answer.completion_tokens + answer.thought_tokens
        self.response |= self._reply.notes(answer) | {
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut_short(answer) else None,
            "usage": {
                "input_tokens": answer.prompt_tokens,
                "input_tokens_details": {"cached_tokens": answer.reused_tokens, "cache_write_tokens": 0},
                "output_tokens": written,
                "output_tokens_details": {"reasoning_tokens": answer.thought_tokens},
                "total_tokens": answer.prompt_tokens + written,
            },
        }
        yield {"type": f"response.{status}", "response": self.response}

    def _event(self, kind: str, **fields: object) -> Json:
        place = {"output_index": len(self._output) - 1, "item_id": self._output[-1]["id"]}
        return {"type": f"response.{kind}", **place, **fields}


async def _stream(builder: ResponseBuilder, reply: Reply) -> AsyncGenerator[str, None]:
    numbers = count()

    def sent(event: Json) -> str:
        return f"event: {event['type']}\ndata: {json.dumps(event | {'sequence_number': next(numbers)})}\n\n"

    try:
        async with aclosing(reply.steps):
            for kind in ("created", "in_progress"):
                yield sent({"type": f"response.{kind}", "response": builder.response})
            async for step in reply.steps:
                for event in builder.events(step):
                    yield sent(event)
    except ApiError as error:
        failed = {"status": "failed", "error": {"code": "server_error", "message": str(error)}}
        yield sent({"type": "response.failed", "response": builder.response | failed})


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex}"
