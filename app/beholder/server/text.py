"""`/v1/text`: the print on a picture, or on a document's pages."""

import threading
from collections.abc import Generator
from contextlib import aclosing

from fastapi import APIRouter, Request, Response
from pydantic import Field

import beholder_engine
from beholder.export.records import page_record
from beholder.server.bodies import Body, JsonReply, read_body
from beholder.server.intake import Intake, decoded
from beholder.server.service import ApiError, InferenceService
from beholder_engine import Document, InputError, Picture


class FileRequest(Body):
    """A request about one file."""

    harmless = frozenset({"store"})  # nothing is ever kept

    file: str
    filename: str = Field("The file", max_length=200)
    pages: list[int] | str | None = None
    ocr: bool = False

    def pictures(self) -> list[Picture]:
        pages = beholder_engine.parse_pages(self.pages[:200]) if isinstance(self.pages, str) else self.pages
        found = beholder_engine.read_media(decoded(self.file, "file"), name=self.filename, pages=pages)
        intake = Intake()
        for each in found:
            intake.count(each.size)
        if not (pictures := [each for each in found if isinstance(each, Picture)]):
            raise InputError(f"{self.filename} is a clip. Send a picture or a document.")
        return pictures

    def document(self) -> Document:
        """The same pages, within the same limits."""
        by_page = {picture.page: picture for picture in self.pictures()}
        digest = next(iter(by_page.values())).digest
        return Document(name=self.filename, digest=digest, pages=tuple(by_page), picture=by_page.__getitem__)


def routes(service: InferenceService) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/text")
    async def read(request: Request) -> Response:
        body = await read_body(request, FileRequest)

        def work(cancel: threading.Event) -> Generator[object, None, None]:
            for picture in body.pictures():
                if cancel.is_set():
                    raise ApiError.cancelled()
                yield {"page": picture.page} | page_record(beholder_engine.read_text(picture, cancel, ocr=body.ocr))

        async with aclosing(service.run(request, work)) as events:
            pages = [page async for page in events if isinstance(page, dict)]
        notes = {"ignored_fields": ignored} if (ignored := body.ignored()) else {}
        return JsonReply({"text": "\n\n".join(page["text"] for page in pages), "pages": pages} | notes)

    return router
