"""Pictures from data URLs. Clients send the whole conversation every turn, so known ones are not decoded again."""

import base64
import binascii
import hashlib
from collections import OrderedDict
from dataclasses import replace

from beholder.formatting.previews import still_of
from beholder_engine import InputError, Media, Picture, read_media

_MAX_KNOWN = 1000
_known: OrderedDict[bytes, tuple[tuple[int, int], str]] = OrderedDict()  # a URL's hash -> its picture's size and digest


def read_data_url(url: str, name: str) -> list[Media]:
    header, _, payload = url.partition(",")
    if not (header.lower().startswith("data:") and header.lower().endswith(";base64")):
        raise InputError(
            f"{name} must be a base64 data URL. Beholder fetches no address and opens no file for a client."
        )

    def read() -> list[Media]:
        try:
            return read_media(base64.b64decode(payload + "=="), name=name)
        except (binascii.Error, ValueError) as error:
            raise InputError(f"{name} is not valid base64.") from error

    key = hashlib.sha256(payload.encode(errors="replace")).digest()
    if facts := _known.get(key):
        return [Picture(name, *facts, lambda: still_of(read()[0]))]
    found = read()
    if len(found) == 1 and isinstance(picture := found[0], Picture):
        _known[key] = (picture.size, picture.digest)
        if len(_known) > _MAX_KNOWN:
            _known.popitem(last=False)
        pixels = [picture.image()]  # handed over once, so that they are freed as soon as they are tiled
        return [replace(picture, image=lambda: pixels.pop() if pixels else still_of(read()[0]))]
    return found
