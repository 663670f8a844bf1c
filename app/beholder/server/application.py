"""The routes behind their guards, and errors in each route's own shape."""

import re
import secrets
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from beholder.server import companion, completions
from beholder.server.service import ApiError, InferenceService
from beholder_engine import BeholderError

MAX_BYTES = 100_000_000
_LOCAL_HOST = r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?"
# A browser extension is a program that the user installed on this computer, as Companion's clients are.
_LOCAL_ORIGIN = rf"https?://{_LOCAL_HOST}|(chrome|moz|safari-web)-extension://[\w-]+"


class LocalOnlyMiddleware:
    """Any web page can send to this port. Its Origin gives it away, or its Host if it has rebound a name to us."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app = app
        self._key = key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(request := Request(scope))):
            await _error_response(request, refusal)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, request: Request) -> ApiError | None:
        headers = request.headers
        if not re.fullmatch(_LOCAL_HOST, headers.get("host", "").lower()):
            return ApiError(403, "Beholder answers only at 127.0.0.1 or localhost.", "foreign_host")
        if "origin" in headers and not re.fullmatch(_LOCAL_ORIGIN, headers["origin"].lower()):
            return ApiError(403, "Beholder does not answer web pages from elsewhere.", "foreign_origin")
        given = headers.get("authorization", "").encode("latin-1")
        if self._key and not secrets.compare_digest(given, f"Bearer {self._key}".encode()):
            return ApiError(401, "The API key is missing or wrong.", "invalid_api_key")
        if "transfer-encoding" in headers:
            return ApiError(411, "Send the body with a Content-Length.")
        if int(headers.get("content-length", 0)) > MAX_BYTES:
            return ApiError(413, f"A request may be {MAX_BYTES // 10**6} MB at most.", "request_too_large")
        return None


def application(service: InferenceService, key: str) -> FastAPI:
    app = FastAPI(openapi_url=None, strict_content_type=False)
    app.include_router(completions.routes(service))
    app.include_router(companion.routes(service))
    app.add_middleware(LocalOnlyMiddleware, key=key)
    for kind in (ApiError, BeholderError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _error_response)
    return app


def _error_response(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        error = ApiError(400, f"{'.'.join(map(str, first['loc'][1:])) or 'The body'}: {first['msg']}.")
    elif isinstance(error, HTTPException):
        error = ApiError(error.status_code, f"{error.detail}.")
    known = ApiError.of(error)
    body: Any = (
        {"error": str(known)} if request.scope["path"].startswith("/companion") else completions.error_body(known)
    )
    return JSONResponse(body, known.status)
