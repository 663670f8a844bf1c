"""Takes in a request's text, pictures and files, within limits that hold for all of them together."""

import base64
import hashlib
import io
import mimetypes
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from PIL import Image, ImageSequence

import beholder_engine
from beholder.export.previews import still_of
from beholder_engine import Document, InputError, Media, Picture

MAX_CHARACTERS = 1_000_000
MAX_PICTURES = 500  # with pages, clips and documents
MAX_PIXELS = 1_000_000_000
MAX_DOCUMENT_PAGES = 10_000
MAX_DOCUMENT_CHARACTERS = 20_000_000
_MAX_HELD_PIXELS = 25_000_000  # the others are decoded again when the model needs them, one at a time
_MAX_KNOWN = 1000

_decoding = threading.Lock()  # one picture at a time, however many requests there are
# Clients send the whole conversation every turn, so a picture that is known is not decoded again.
_known: OrderedDict[bytes, tuple[tuple[int, int], str]] = OrderedDict()  # by `_key`: its size and digest
_ENDINGS = {"text/csv": ".csv", "text/markdown": ".md", "text/html": ".html", "message/rfc822": ".eml"}
_ENDINGS |= dict.fromkeys(("text/xml", "application/xml"), ".xml")


class Intake:
    """One request's account of what it holds."""

    def __init__(self, *, read_text: bool = True) -> None:
        self._read_text = read_text
        self._characters = 0
        self._pictures = 0
        self._pixels = 0
        self._held_pixels = 0
        self._document_pages = 0
        self._document_characters = 0

    def text(self, text: str) -> str:
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS:
            raise InputError(f"This request has over {MAX_CHARACTERS:,} characters of text. Send less at a time.")
        return text

    def file(self, encoded: str, name: str, *, whole: bool) -> Sequence[str | Media | Document]:
        """As the window would take it: a page or two as pictures, and anything longer as a document to search.

        With `whole`, the model is given every page as a picture, or all of the text.
        """
        whole = whole or not self._read_text
        kind = encoded[:100].partition(";")[0].removeprefix("data:") if encoded.startswith("data:") else ""
        kind = kind if kind not in ("", "application/octet-stream") else mimetypes.guess_type(name)[0] or ""
        is_text = kind.startswith("text/") or kind == "application/json"
        is_text = is_text or kind == "message/rfc822"
        if whole and not is_text and not any(each in kind for each in ("officedocument", "opendocument", "epub")):
            return self.media(encoded, name)
        data = decoded(encoded, name)
        with _decoding:
            found = beholder_engine.read_file(data, name=name + _ENDINGS.get(kind, ".txt") * is_text)
        if not isinstance(found[0], Document):
            return self._held(encoded, name, [each for each in found if not isinstance(each, Document)])
        found[0] = replace(found[0], name=name)
        for each in found:  # an e-mail's attachments follow it
            self.count((0, 0) if isinstance(each, Document) else each.size)
            self._document_pages += len(each.pages) if isinstance(each, Document) else 0
            self._document_characters += len(each.text or "") if isinstance(each, Document) else 0
        if self._document_pages > MAX_DOCUMENT_PAGES or self._document_characters > MAX_DOCUMENT_CHARACTERS:
            raise InputError(
                f"This request's documents have over {MAX_DOCUMENT_PAGES:,} pages, or its text files over "
                f"{MAX_DOCUMENT_CHARACTERS:,} characters. Send fewer at a time."
            )
        return [self.text(f"{name}:\n{found[0].text}\n\n")] if whole and isinstance(found[0], Document) else found

    def media(self, encoded: str, name: str) -> list[Media]:
        if facts := _known.get(_key(encoded)):
            self.count(facts[0])
            return [Picture(name, *facts, lambda: still_of(_read(encoded, name)[0]))]
        return self._held(encoded, name, _read(encoded, name))

    def count(self, size: tuple[int, int]) -> None:
        self._pictures += 1
        self._pixels += size[0] * size[1]
        if self._pictures > MAX_PICTURES or self._pixels > MAX_PIXELS:
            raise InputError(
                f"This request has over {MAX_PICTURES} pictures and pages, or over {MAX_PIXELS // 10**6:,} megapixels "
                "in all. Send fewer at a time, or smaller ones."
            )

    def _held(self, encoded: str, name: str, found: list[Media]) -> list[Media]:
        for each in found:
            self.count(each.size)
        if len(found) > 1 or not isinstance(picture := found[0], Picture) or picture.pdf:
            return found
        with _decoding:
            _known[_key(encoded)] = (picture.size, picture.digest)
            if len(_known) > _MAX_KNOWN:
                _known.popitem(last=False)
        self._held_pixels += picture.size[0] * picture.size[1]
        if self._held_pixels <= _MAX_HELD_PIXELS:
            return found
        return [replace(picture, image=lambda: still_of(_read(encoded, name)[0]))]


def _key(encoded: str) -> bytes:
    """Of the base64 itself, which is several times quicker to hash than to decode."""
    return hashlib.sha256(encoded.encode(errors="replace")).digest()


def _read(encoded: str, name: str) -> list[Media]:
    data = decoded(encoded, name)
    with _decoding:
        return beholder_engine.read_media(data, name=name)


def decoded(encoded: str, name: str) -> bytes:
    """From a data URL, or from base64 alone."""
    header, comma, payload = encoded.partition(",")
    is_data_url = header[:5].lower() == "data:" and header.lower().endswith(";base64")
    if not is_data_url and (comma or any(mark in encoded[:2000] for mark in ":.\\") or not encoded):
        raise InputError(
            f"{name} must be a base64 data URL. Beholder fetches no address and opens no file for a client."
        )
    try:
        return base64.b64decode((payload if is_data_url else encoded) + "==", altchars=b"-_")
    except ValueError as error:
        raise InputError(f"{name} is not valid base64.") from error


def check_declared_sizes(pictures: Sequence[str]) -> None:
    """Refuses from their headers a set of pictures that is over the limits, before any is decoded."""
    account = Intake()
    for encoded in pictures:
        facts = _known.get(_key(encoded))
        for size in [facts[0]] if facts else _declared_sizes(encoded):
            account.count(size)


def _declared_sizes(encoded: str) -> Iterator[tuple[int, int]]:
    try:
        image = Image.open(io.BytesIO(decoded(encoded, "")), formats=("PNG", "JPEG", "WEBP", "GIF", "TIFF"))
        for page in ImageSequence.Iterator(image) if image.format == "TIFF" else [image]:
            yield page.size
    except Image.DecompressionBombError:  # Pillow's own limit is below ours, and it tells no size above twice that
        yield 2, Image.MAX_IMAGE_PIXELS or 0
    except Exception:  # whatever is wrong with it, reading it will say
        yield 0, 0
