"""Decisions in WebBrain Companion's format."""

import json
import threading
import time
from collections.abc import Generator
from contextlib import aclosing
from importlib.metadata import version
from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from beholder.server.completions import Json, conversation_name
from beholder.server.pictures import read_data_url
from beholder.server.service import ApiError, Service
from beholder_engine import Answer, Choice, Decision, Guide, InputError, Message, Model, Options, Score, YesNo

_DECIDE = "/companion/v1/decide"


class Question(BaseModel):
    type: Literal["choice", "score", "noul"]
    instructions: Any
    criteria: dict[str, Any] | list[Any] | None = None

    def guide(self, name: str) -> Guide:
        criteria = self.criteria
        if self.type == "noul":
            return YesNo()
        if self.type == "choice" and isinstance(criteria, dict) and 2 <= len(criteria) <= 26:
            return Choice({option: _text(note) for option, note in criteria.items()})
        if self.type == "score" and isinstance(criteria, list) and 2 <= len(criteria) <= 10:
            return Score([_text(level) for level in criteria])
        wanted = "map 2 to 26 names to descriptions" if self.type == "choice" else "list 2 to 10 levels"
        raise InputError(f"The criteria of question {name!r} must {wanted}.")

    @property
    def text(self) -> str:
        notes = _text(self.criteria) if self.type == "noul" else ""
        return f"{_text(self.instructions)}\n{notes}".strip()

    def answer(self, decision: Decision) -> Json:
        sure = list(decision.probabilities.values())
        if self.type == "noul":
            return {"type": "noul", "noul": decision.probabilities["yes"]}
        names = list(self.criteria or ()) if self.type == "choice" else [str(level) for level in range(len(sure))]
        shared = {
            "type": self.type,
            "confidence": decision.confidence,
            "probabilities": dict(zip(names, sure, strict=True)),
        }
        if self.type == "choice":
            return shared | {"choice": names[sure.index(decision.confidence)]}
        return shared | {"score": decision.score, "legend": dict(zip(names, self.criteria or (), strict=True))}


class DecideRequest(BaseModel):
    state: Any = None
    images: list[str] | None = None
    questions: dict[str, Question] = Field(min_length=1, max_length=32)


def routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.get("/companion/v1/info")
    def about() -> Json:
        info = service.active()
        ready = info is not None and info.capabilities.guided
        decision = {"endpoint": _DECIDE, "ready": ready, "model": info and info.id, "installed": info is not None}
        return {"app": "Beholder", "version": version("beholder"), "decision": decision}

    @router.post(_DECIDE)
    async def decide(body: DecideRequest, request: Request) -> Json:
        started, info = time.perf_counter(), await run_in_threadpool(service.model, None)
        guides = {name: question.guide(name) for name, question in body.questions.items()}
        urls, options = enumerate(body.images or [], 1), Options(detail=service.detail())
        media = await run_in_threadpool(lambda: [each for n, url in urls for each in read_data_url(url, f"Image {n}")])

        def work(model: Model, cancel: threading.Event) -> Generator[object, None, None]:
            context = model.context(conversation_name([Message("user", *media, _text(body.state))]))
            for name, question in body.questions.items():
                asked = Message("user", *media, f"{_text(body.state)}\n\n{question.text}".strip())
                yield from context.ask([asked], options, guide=guides[name], cancel=cancel)

        async with aclosing(service.run(request, info, work)) as events:
            answers = [event async for event in events if isinstance(event, Answer)]
        decisions = [each.result for each in answers if isinstance(each.result, Decision)]
        if len(decisions) < len(guides):
            raise ApiError(503, "The request was cancelled.")
        return {
            "model": info.id,
            "provider": "beholder",
            "answers": {
                name: q.answer(found) for (name, q), found in zip(body.questions.items(), decisions, strict=True)
            },
            "usage": {"input_tokens": sum(each.prompt_tokens for each in answers), "output_tokens": 0},
            "diagnostics": {
                "cached_tokens": sum(each.reused_tokens for each in answers),
                "tiles_encoded": sum(each.tiles_encoded for each in answers),
                "elapsed_ms": round(1000 * (time.perf_counter() - started)),
            },
        }

    return router


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
