"""Reading a request's JSON so that no field is dropped in silence, and writing a reply's."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NoReturn, TypeVar

from fastapi import Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from starlette.concurrency import run_in_threadpool

from beholder.server.service import ApiError
from beholder_engine import InputError

Json = dict[str, Any]
MAX_BYTES = 100_000_000
MAX_VALUES = 1_000_000  # parsed, each takes some thirty times its bytes
_MAX_IGNORED = 20


class Body(BaseModel):
    """A JSON object of a request. Null is the same as absent. Other fields are harmless, refused or reported."""

    model_config = ConfigDict(extra="allow")
    harmless: ClassVar[frozenset[str]] = frozenset()  # they have no bearing on the answer
    refused: ClassVar[Mapping[str, str]] = {}  # unless empty, each with what to send instead

    @model_validator(mode="before")
    @classmethod
    def _screened(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if name := next((name for name in cls.refused if given.get(name)), None):
            raise InputError(f"{name} is not supported. {cls.refused[name]}")
        return {name: value for name, value in given.items() if value is not None}

    def ignored(self) -> list[str]:
        """The names of the fields, at any depth, that had no effect."""
        return list(dict.fromkeys(name[:60] for name in _extras(self)))[:_MAX_IGNORED]


B = TypeVar("B", bound=Body)


class JsonReply(JSONResponse):
    """In ASCII, so that half a surrogate pair goes back as it came."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


async def read_body(request: Request, kind: type[B]) -> B:
    """Whatever its content type says, and whether or not it is sent in chunks."""
    data = bytearray()
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        _too_large()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BYTES:
            _too_large()
    return await run_in_threadpool(_parsed, data, kind)


def _too_large() -> NoReturn:
    raise ApiError(413, f"A request may be {MAX_BYTES // 10**6} MB at most.", "request_too_large")


def _parsed(data: bytearray, kind: type[B]) -> B:
    if sum(map(data.count, b",[{")) > MAX_VALUES:
        raise ApiError(413, f"A request may hold {MAX_VALUES:,} commas and brackets at most.", "request_too_large")
    try:
        return kind.model_validate(json.loads(data, parse_constant=_not_a_number))
    except ValidationError as error:
        # Of the ways in which a union failed, the one that got furthest is the one that was meant.
        problem = max(error.errors()[:20], key=lambda each: len(each["loc"]))
        path = ".".join(str(step) for step in problem["loc"] if "[" not in str(step) and step not in ("str", "bool"))
        raise InputError(f"{path or 'The body'}: {problem['msg']}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not valid JSON: {error}.") from error


def _not_a_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a number")


def _extras(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for each in value:
            yield from _extras(each)
    elif isinstance(value, Body):
        given = value.model_extra or {}
        yield from (name for name in given if name not in value.harmless and name not in value.refused)
        for name in type(value).model_fields:
            yield from _extras(getattr(value, name))
