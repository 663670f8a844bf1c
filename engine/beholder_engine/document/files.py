"""Any file as what a message holds: pictures, a clip, or a document."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from beholder_engine.base.errors import InputError
from beholder_engine.media.items import Media, Picture
from beholder_engine.media.limits import MAX_DOCUMENT_PAGES, MAX_FILE_BYTES, MAX_TEXT_BYTES
from beholder_engine.media.opening import opened
from beholder_engine.media.reading import Source, chosen_pages, name_of, open_file, page_of, pages_of_file, read_whole
from beholder_engine.types.document import Document

_MAX_PAGES_AS_PICTURES = 2
# Text has no signature, so there alone the name decides.
_TEXT_ENDINGS = (".txt", ".text", ".md", ".markdown", ".csv", ".tsv", ".log", ".html", ".htm", ".xhtml", ".xml", ".eml")
_ZIP, _OLE = b"PK\3\4", b"\xd0\xcf\x11\xe0"


def read_document(source: Source, *, name: str | None = None, pages: Sequence[int] | None = None) -> Document:
    """A PDF or a TIFF of any length, or a file of text. `pages` count from 1; the default is all of them."""
    name = name_of(source, name)
    content = source if isinstance(source, bytes) else Path(source)
    is_plain = name.lower().endswith(_TEXT_ENDINGS[:-1])
    data = read_whole(content, name, MAX_TEXT_BYTES if is_plain else MAX_FILE_BYTES)
    digest = hashlib.sha256(data).hexdigest()
    if _is_text(data, name):
        from beholder_engine.document.formats import read_contents
        from beholder_engine.media.isolation.isolated import Isolated

        if data.startswith(_OLE):
            raise InputError(
                f"{name} is in an old Office format, or has a password. "
                "Open it and save a copy as .docx, .xlsx, .pptx or PDF, with no password."
            )
        sections, text, attached = Isolated(partial(bytes, data), name, 200 * len(data)).call(read_contents, name)
        chosen = chosen_pages(len(sections), name, pages, MAX_DOCUMENT_PAGES)
        text = text or "\n\n".join(sections[number - 1].text for number in chosen)
        if not text.strip():
            raise InputError(f"{name} is empty.")
        return Document(name=name, digest=digest, pages=chosen, sections=sections, text=text, attached=attached)

    file, _ = open_file(data, name)

    def picture(page: int) -> Picture:
        if not isinstance(found := page_of(file, name, page), Picture):
            raise InputError(f"{name} is a clip, not a document.")
        return found

    chosen = pages_of_file(file, name, pages, MAX_DOCUMENT_PAGES)
    return Document(name=name, digest=digest, pages=chosen, picture=picture)


def read_file(source: Source, *, name: str | None = None, pages: Sequence[int] | None = None) -> list[Media | Document]:
    """Pictures for a page or two, and a `Document` for more, or for text. An e-mail's attachments follow it."""
    name = name_of(source, name)
    with opened(source if isinstance(source, bytes) else Path(source), name) as file:
        head = file.read(len(_ZIP))
    if not _is_text(head, name):
        media, _ = open_file(source, name)
        if len(chosen := pages_of_file(media, name, pages, MAX_DOCUMENT_PAGES)) <= _MAX_PAGES_AS_PICTURES:
            return [page_of(media, name, page) for page in chosen]
    document = read_document(source, name=name, pages=pages)
    parts: list[Media | Document] = [document]
    for attachment, data in document.attached:
        with suppress(InputError):  # the e-mail's own text names it
            parts += read_file(data, name=attachment)
    return parts


def _is_text(head: bytes, name: str) -> bool:
    return head.startswith((_ZIP, _OLE)) or name.lower().endswith(_TEXT_ENDINGS)
