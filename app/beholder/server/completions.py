"""`/v1/chat/completions`"""

import json
import time
import uuid
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from beholder.server.bodies import Json, JsonReply, read_body
from beholder.server.chat_request import ChatRequest
from beholder.server.query import Reply, Step, Written, is_cut_short, start
from beholder.server.service import ApiError, InferenceService
from beholder_engine import Answer, CallPiece, Thought


def routes(service: InferenceService) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/chat/completions")
    async def complete(request: Request) -> Response:
        body = await read_body(request, ChatRequest)
        reply = await start(service, request, body.query())
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": reply.model}
        if body.stream:
            return StreamingResponse(_stream(reply, head, body), media_type="text/event-stream")
        steps = await reply.whole()
        answers = [step for step in steps if isinstance(step, Answer)]
        result = {"object": "chat.completion", "choices": list(_choices(steps, body)), "usage": _usage(answers)}
        return JsonReply(head | result | reply.notes(answers[0]))

    return router


def _choices(steps: Sequence[Step], body: ChatRequest) -> Iterator[Json]:
    logprobs: list[Json] = []
    index = 0
    for step in steps:
        if isinstance(step, Written):
            logprobs += step.logprobs
        elif isinstance(step, Answer):
            calls = [_call(each.id, each.name, json.dumps(each.arguments)) for each in step.tool_calls]
            message = {"role": "assistant", "content": step.text or (None if calls else ""), "refusal": None}
            message |= {"reasoning_content": step.thought} if step.thought else {}
            content = {"message": message | _calls(calls, body)}
            yield _choice(index, content, logprobs if body.logprobs or logprobs else None, _finish_reason(step, body))
            logprobs = []
            index += 1


async def _stream(reply: Reply, head: Json, body: ChatRequest) -> AsyncGenerator[str, None]:
    answers: list[Answer] = []
    call_ids: list[str] = []
    opened = 0

    def chunk(*choices: Json, **more: object) -> str:
        return f"data: {json.dumps(head | {'object': 'chat.completion.chunk', 'choices': choices} | more)}\n\n"

    def delta(fields: Json, logprobs: list[Json] | None = None) -> str:
        return chunk(_choice(len(answers), {"delta": fields}, logprobs))

    try:
        async with aclosing(reply.steps):
            async for step in reply.steps:
                if opened == len(answers):
                    opened += 1
                    yield delta({"role": "assistant", "content": None if isinstance(step, CallPiece) else ""})
                if isinstance(step, Written):
                    yield delta({"content": step.text}, step.logprobs or None)
                elif isinstance(step, Thought):
                    yield delta({"reasoning_content": step.text})
                elif isinstance(step, CallPiece):
                    call: Json = {"function": {"arguments": step.text}}
                    if step.id not in call_ids:  # clients join every field of a call's deltas, its name too
                        call_ids.append(step.id)
                        call = _call(step.id, step.name, step.text)
                    yield delta(_calls([{"index": call_ids.index(step.id)} | call], body))
                else:
                    last = _choice(len(answers), {"delta": {}}, None, _finish_reason(step, body))
                    yield chunk(last, **reply.notes(step))
                    answers.append(step)
                    call_ids = []
        if body.stream_options.include_usage:
            yield chunk(usage=_usage(answers))
    except ApiError as error:
        yield f"data: {json.dumps(error.for_openai())}\n\n"
    yield "data: [DONE]\n\n"


def _call(call_id: str, name: str, arguments: str) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _calls(calls: list[Json], body: ChatRequest) -> Json:
    if not calls:
        return {}
    return {"function_call": calls[0]["function"]} if body.functions else {"tool_calls": calls}


def _finish_reason(answer: Answer, body: ChatRequest) -> str:
    if is_cut_short(answer):
        return "length"
    return "stop" if not answer.tool_calls else "function_call" if body.functions else "tool_calls"


def _choice(index: int, content: Json, logprobs: list[Json] | None, finish_reason: str | None = None) -> Json:
    return {
        "index": index,
        **content,
        "logprobs": None if logprobs is None else {"content": logprobs},
        "finish_reason": finish_reason,
    }


def _usage(answers: Sequence[Answer]) -> Json:
    thought = sum(each.thought_tokens for each in answers)
    written = sum(each.completion_tokens for each in answers) + thought
    return {
        "prompt_tokens": answers[0].prompt_tokens,
        "completion_tokens": written,
        "total_tokens": answers[0].prompt_tokens + written,
        "prompt_tokens_details": {"cached_tokens": answers[0].reused_tokens},
        "completion_tokens_details": {"reasoning_tokens": thought},
    }
