"""The one way in: a file is recognised by its content, never by its name."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from beholder_engine.base.errors import InputError
from beholder_engine.media.items import Media
from beholder_engine.media.limits import MAX_FILE_BYTES, MAX_PAGES
from beholder_engine.media.opening import opened

Source = str | os.PathLike[str] | bytes

_HEAD_BYTES = 8192
_SIGNATURES = {
    "camera": rb"IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|.{4}ftypcrx |II\x1a\0{3}HEAPCCDR|\0MRM|II\*\0.{4}CR\x02",
    "common": rb"\xff\xd8\xff|\x89PNG|GIF8|BM.{4}\0{4}|BM.{12}[(l|]\0{3}|RIFF.{4}WEBP|.{4}ftypavi[fs]",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "heif": rb".{4}ftyp(hei[cxms]|hev[cxms]|mif[12]|msf1)",
    "jxl": rb"\xff\x0a|\0{3}\x0cJXL \r\n\x87\n",
    "exr": rb"v/1\x01",
    "hdr": rb"#\?(RADIANCE|RGBE)",
    "video": rb".{4}(ftyp|moov|mdat|wide)|\x1aE\xdf\xa3|RIFF.{4}AVI |\0\0\x01\xba|OggS|FLV\x01|0&\xb2u"
    rb"|(G.{187}){4}|(.{4}G.{187}){4}",
    "pdf": rb"(?!PK).{0,1024}%PDF-",
    # Only a declaration, comments and a doctype may come before the root: a web page with an icon is no drawing.
    "svg": rb"(\xef\xbb\xbf)?\s*(<[?!].*)?(?<![^>\s\xbf])<(\w+:)?svg[\s>]|\xff\xfe<\0.*<\0s\0v\0g\0",
}


class MediaFile(Protocol):
    """An opened file, whose pages are decoded on demand."""

    pages: int

    def page(self, index: int, name: str) -> Media: ...


def read_media(
    source: Source, *, name: str | None = None, pages: Sequence[int] | None = None, min_edge: int | None = None
) -> list[Media]:
    """The picture, the clip or the pages in a file or in bytes. `pages` count from 1; the default is all of them.

    With `min_edge`, a picture may come smaller than it is, where that is faster, down to that many pixels each way.
    """
    if min_edge is not None and min_edge < 1:
        raise InputError(f"min_edge must be 1 or more, not {min_edge}.")
    file, name = open_file(source, name, min_edge)
    pages = pages_of_file(file, name, pages, MAX_PAGES)
    return [page_of(file, name, page) for page in pages]


def open_file(source: Source, name: str | None = None, min_edge: int | None = None) -> tuple[MediaFile, str]:
    content = source if isinstance(source, bytes) else Path(source)
    name = name_of(source, name)
    kind = _kind(content, name)
    # These are imported on first use, so that a window can open before Pillow is in.
    if kind == "video":
        from beholder_engine.media.video import Video

        return Video(content, name), name
    data = read_whole(content, name, MAX_FILE_BYTES)
    if kind == "pdf":
        from beholder_engine.media.pdf import Pdf

        return Pdf(data, name, min_edge), name
    from beholder_engine.media.raster import Raster

    return Raster(kind, data, name, min_edge), name


def parse_pages(text: str) -> list[int]:
    """Page numbers from a list as people type it, such as "1, 3-5"."""
    pages: list[int] = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*[-\u2010-\u2015]\s*", "-", text).strip(",; \t")):
        found = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", part)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise InputError(f"{text!r} is not a list of pages. Write it like 1, 3-5.")
        pages += range(int(found[1]), int(found[2] or found[1]) + 1)
    return list(dict.fromkeys(pages))


def name_of(source: Source, name: str | None) -> str:
    return name or ("The picture" if isinstance(source, bytes) else Path(source).name or str(source))


def read_whole(content: Path | bytes, name: str, most: int) -> bytes:
    with opened(content, name) as file:
        if file.seek(0, os.SEEK_END) > most:
            raise InputError(f"{name} is over the limit of {most // 10**6:,} MB for a file of its kind. Split it.")
        file.seek(0)
        return file.read()


def chosen_pages(count: int, name: str, pages: Sequence[int] | None, most: int) -> tuple[int, ...]:
    pages = range(1, count + 1) if pages is None else pages
    if not 0 < len(pages) <= most:
        raise InputError(f"{len(pages)} pages of {name} were asked for. Choose between 1 and {most} of them.")
    if missing := [page for page in pages if not 1 <= page <= count]:
        raise InputError(f"{name} has {count} page{'s' * (count > 1)}, so there is no page {missing[0]}.")
    return tuple(pages)


def pages_of_file(file: MediaFile, name: str, pages: Sequence[int] | None, most: int) -> tuple[int, ...]:
    """A photo or a clip has no pages to choose among, so it may come along with a document whose pages are chosen."""
    from beholder_engine.media.pdf import Pdf

    return chosen_pages(file.pages, name, pages if file.pages > 1 or isinstance(file, Pdf) else None, most)


def page_of(file: MediaFile, name: str, page: int) -> Media:
    return file.page(page - 1, name if file.pages == 1 else f"{name}, page {page}")


def _kind(content: Path | bytes, name: str) -> str:
    with opened(content, name) as file:
        head = file.read(_HEAD_BYTES)
    if not head:
        raise InputError(f"{name} is empty.")
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    raise InputError(
        f"{name} is not a picture or a document. Beholder reads JPEG, PNG, WebP, HEIC, AVIF, JPEG XL, GIF, TIFF, BMP, "
        "camera RAW, OpenEXR, Radiance HDR, SVG, PDF, video, DOCX, PPTX, XLSX, ODT and EPUB, "
        "electronic invoices in XML, and .txt, .md, .csv, .html and .eml files."
    )
