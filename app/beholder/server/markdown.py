"""`/v1/markdown`: a picture, or a document's pages, as Markdown."""

import threading
from collections.abc import Generator
from contextlib import aclosing
from typing import Any

from fastapi import APIRouter, Request, Response

import beholder_engine
from beholder.server.bodies import JsonReply, read_body
from beholder.server.service import InferenceService
from beholder.server.text import FileRequest
from beholder_engine import ConvertedPage, Converter


class ConversionRequest(FileRequest):
    """A file to convert."""

    keep_margins: bool = False
    embed_figures: bool = False


def routes(service: InferenceService) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/markdown")
    async def convert(request: Request) -> Response:
        body = await read_body(request, ConversionRequest)

        def chat_model() -> Any:
            active = service.active()
            return service.load(active.id) if active and active.reads_handwriting else None

        def markdown(pages: list[ConvertedPage]) -> str:
            blocks = beholder_engine.join_pages(pages)
            return "".join(beholder_engine.to_markdown(blocks, embed_figures=body.embed_figures))

        def work(cancel: threading.Event) -> Generator[object, None, None]:
            converter = Converter(service.formula_reader, chat_model=chat_model, ocr=body.ocr, cancel=cancel)
            yield from converter.convert(body.document())

        async with aclosing(service.run(request, work)) as events:
            pages = [page async for page in events if isinstance(page, ConvertedPage)]
        pages = [page.with_margins() if body.keep_margins else page for page in pages]
        records = [
            {"page": page.number, "markdown": markdown([page]), "left_out": page.margins, "notes": page.notes}
            for page in pages
        ]
        notes = {"ignored_fields": ignored} if (ignored := body.ignored()) else {}
        return JsonReply({"markdown": markdown(pages), "pages": records} | notes)

    return router
