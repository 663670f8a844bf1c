"""Takes a file down to what its pixels need, so that nothing else in it can stop it from opening."""

import io
import re
import struct
import zlib
from collections.abc import Iterator

from PIL import Image

from beholder_engine.media.isolation.allowance import admit

Salvage = tuple[bytes, dict[str, bytes]]  # the bare file, and the metadata still worth trying, under Pillow's names

_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_JPEG_END = b"\xff\xd9"
_START_OF_SCAN = 0xDA
_APP0 = 0xE0
_PNG_ESSENTIALS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"cICP", b"acTL", b"fcTL", b"fdAT")
_WEBP_ESSENTIALS = (b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF")
_WEBP_ALPHA_AND_ANIMATION = 0x12


def salvaged(data: bytes, name: str) -> Salvage:
    if data.startswith(b"\xff\xd8"):
        return _jpeg(data, name)
    if data.startswith(b"\x89PNG"):
        return _png(data)
    if data.startswith(b"RIFF"):
        return _webp(data)
    return without_exif(data), {}


def without_exif(heif: bytes) -> bytes:
    """For HEIC and AVIF, where an item of an unknown type is passed over, and orientation is kept elsewhere."""
    return re.sub(rb"(infe[\2\3].{7,9}?)Exif", rb"\1skip", heif, flags=re.DOTALL)


def _jpeg(data: bytes, name: str) -> Salvage:
    kept = [data[:2]]
    metadata: dict[str, bytes] = {}
    at = 2
    while (found := _JPEG_MARKER.search(data, at)) and found[0][1] != _START_OF_SCAN:
        at = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        body = data[found.end() + 2 : at]
        if found[0][1] < _APP0 or (body.startswith((b"JFIF\0", b"Adobe")) and len(body) >= 12):
            kept.append(data[found.start() : at])
        elif body.startswith(b"Exif\0\0"):
            metadata.setdefault("exif", body)
        elif body.startswith(b"ICC_PROFILE\0"):
            metadata["icc_profile"] = metadata.get("icc_profile", b"") + body[14:]
    bare = b"".join(kept) + (data[found.start() :] if found else b"")
    # Given an end marker too soon, libjpeg paints the rest grey. The pixels are whole if what follows changes none.
    noise = b"".join(bytes([0x35, 0x9B, 0x6D] * 20 + [0xFF, 0xD0 + restart]) for restart in range(8))
    if len({_jpeg_checksum(bare + ending + _JPEG_END, name) for ending in (b"", bytes(64), noise)}) > 1:
        raise EOFError
    return bare + _JPEG_END, metadata


def _jpeg_checksum(data: bytes, name: str) -> int:
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    admit(name, image.size, 4)
    return zlib.crc32(image.tobytes())


def _png(data: bytes) -> Salvage:
    kept = [b"\x89PNG\r\n\x1a\n"]
    metadata = {}
    for kind, body, is_sound in _png_chunks(data):
        if kind in _PNG_ESSENTIALS and kind != b"IDAT" and not is_sound:
            raise SyntaxError
        if kind in _PNG_ESSENTIALS or (kind == b"pHYs" and len(body) == 9):
            kept.append(_png_chunk(kind, body))
        elif kind == b"eXIf":
            metadata["exif"] = body
    return b"".join(kept) + _png_chunk(b"IEND", b""), metadata


def require_sound_png(data: bytes) -> None:
    """Pillow ignores the pixels' checksums. Where a chunk's is wrong, that of the compressed stream decides."""
    if all(is_sound for kind, _, is_sound in _png_chunks(data) if kind == b"IDAT"):
        return
    stream = zlib.decompressobj()
    for body in (body for kind, body, _ in _png_chunks(data) if kind == b"IDAT"):
        while body and not stream.eof:
            stream.decompress(body, 1 << 22)
            body = stream.unconsumed_tail
    if not stream.eof:
        raise EOFError("its pixels do not match their checksum")


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, bytes, bool]]:
    """Each kind and body, and whether its checksum is right, or cut off."""
    at = 8
    while at + 8 <= len(data) and data[at + 4 : at + 8] != b"IEND":
        length, kind = struct.unpack_from(">L4s", data, at)
        body = data[at + 8 : at + 8 + length]
        checksum = data[at + 8 + length : at + 12 + length]
        yield kind, body, len(checksum) < 4 or int.from_bytes(checksum) == zlib.crc32(body, zlib.crc32(kind))
        at += 12 + length


def _png_chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">L4s", len(body), kind) + body + struct.pack(">L", zlib.crc32(kind + body))


def _webp(data: bytes) -> Salvage:
    kept = b"WEBP"
    metadata = {}
    at = 12
    while at + 8 < len(data):
        kind, length = struct.unpack_from("<4sL", data, at)
        body = data[at + 8 : at + 8 + length]
        if kind == b"VP8X":
            body = bytes([body[0] & _WEBP_ALPHA_AND_ANIMATION]) + body[1:]
        if kind in _WEBP_ESSENTIALS:
            kept += struct.pack("<4sL", kind, length) + body + bytes(length % 2)
        elif kind in (b"EXIF", b"ICCP"):
            metadata["exif" if kind == b"EXIF" else "icc_profile"] = body
        at += 8 + length + length % 2
    return struct.pack("<4sL", b"RIFF", len(kept)) + kept, metadata
