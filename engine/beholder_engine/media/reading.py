"""The one way in: a file is recognised by its content, never by its name."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from beholder_engine.errors import InputError
from beholder_engine.media.items import Media
from beholder_engine.media.limits import MAX_PAGES

Source = str | os.PathLike[str] | bytes

_HEAD_BYTES = 8192
_SIGNATURES = {
    "raster": rb"\xff\xd8\xff|\x89PNG|GIF8|BM.{4}\0{4}|II[*+]\0|MM\0[*+]|RIFF.{4}WEBP"
    rb"|.{4}ftyp(hei[cxms]|hev[cxms]|mif[12]|msf1|avi[fs])",
    "video": rb".{4}(ftyp|moov|mdat|wide)|\x1aE\xdf\xa3|RIFF.{4}AVI |\0\0\x01\xba|OggS|FLV\x01|0&\xb2u"
    rb"|(G.{187}){4}|(.{4}G.{187}){4}",
    "pdf": rb"(?!PK).{0,1024}%PDF-",
    # Only a declaration, comments and a doctype may come before the root: a web page with an icon is no drawing.
    "svg": rb"(\xef\xbb\xbf)?\s*(<[?!].*)?(?<![^>\s\xbf])<(\w+:)?svg[\s>]|\xff\xfe<\0.*<\0s\0v\0g\0",
}


class Document(Protocol):
    """An opened file, whose pages are decoded on demand."""

    pages: int

    def page(self, index: int, name: str) -> Media: ...


def read_media(source: Source, *, name: str | None = None, pages: Sequence[int] | None = None) -> list[Media]:
    """The picture, the clip or the pages in a file or in bytes. `pages` count from 1; the default is all of them."""
    document, name = open_document(source, name)
    pages = range(1, document.pages + 1) if pages is None or document.pages == 1 else pages
    if not 0 < len(pages) <= MAX_PAGES:
        raise InputError(f"{len(pages)} pages of {name} were asked for. Choose between 1 and {MAX_PAGES} of them.")
    if missing := [page for page in pages if not 1 <= page <= document.pages]:
        raise InputError(f"{name} has {document.pages} pages, so there is no page {missing[0]}.")
    return [document.page(page - 1, name if document.pages == 1 else f"{name}, page {page}") for page in pages]


def page_count(source: Source, *, name: str | None = None) -> int:
    """A picture or a clip has one."""
    return open_document(source, name)[0].pages


def open_document(source: Source, name: str | None = None) -> tuple[Document, str]:
    content = source if isinstance(source, bytes) else Path(source)
    name = name or (content.name or str(content) if isinstance(content, Path) else "The picture")
    # Decoders are imported on first use: together they take longer to load than the window does.
    try:
        kind = _kind(content, name)
        if kind == "video":
            from beholder_engine.media.video import Video

            return Video(content, name), name
        data = content if isinstance(content, bytes) else content.read_bytes()
    except OSError as error:
        raise InputError(f"{name} cannot be opened: {error.strerror}.") from error
    if kind == "pdf":
        from beholder_engine.media.pdf import Pdf

        return Pdf(data, name), name
    if kind == "svg":
        from beholder_engine.media.svg import Svg

        return Svg(data, name), name
    from beholder_engine.media.raster import Raster

    return Raster(data, name), name


def parse_pages(text: str) -> list[int]:
    """Page numbers from a list as people type it, such as "1, 3-5"."""
    pages: list[int] = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*[-\u2010-\u2015]\s*", "-", text).strip(",; \t")):
        found = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", part)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise InputError(f"{text!r} is not a list of pages. Write it like 1, 3-5.")
        pages += range(int(found[1]), int(found[2] or found[1]) + 1)
    return list(dict.fromkeys(pages))


def _kind(content: Path | bytes, name: str) -> str:
    if isinstance(content, Path):
        if content.is_dir():
            raise InputError(f"{name} is a folder, not a picture.")
        with content.open("rb") as file:
            content = file.read(_HEAD_BYTES)
    if not content:
        raise InputError(f"{name} is empty.")
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, content[:_HEAD_BYTES], re.DOTALL):
            return kind
    raise InputError(
        f"{name} is not a picture. Beholder reads JPEG, PNG, WebP, HEIC, AVIF, GIF, TIFF, BMP, SVG, PDF and video."
    )
