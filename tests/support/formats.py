"""A small file of every format that Beholder reads, and the means to write odd ones."""

import struct
import zlib
from functools import cache
from pathlib import Path

import av
import numpy as np
import pylibjxl
from PIL import Image, ImageCms

from tests.engine.text.sheets import pdf, show, stream
from tests.support.drawings import document, encoded, landscape, video

MEDIA = Path(__file__).parents[1] / "engine" / "media"
TEXT, SHORT, LONG, RATIONAL, SIGNED_RATIONAL = 2, 3, 4, 5, 10


def directory(entries, start):
    """A TIFF directory and its long values, for offset `start`. An entry is tag: (type, numbers or bytes)."""
    table = struct.pack("<H", len(entries))
    values = b""
    for tag, (kind, value) in sorted(entries.items()):
        code = {SHORT: "H", SIGNED_RATIONAL: "l"}.get(kind, "L")
        raw = value if isinstance(value, bytes) else struct.pack(f"<{len(value)}{code}", *value)
        count = len(value) // (2 if kind in (RATIONAL, SIGNED_RATIONAL) else 1)
        if len(raw) > 4:
            raw, values = struct.pack("<L", start + 6 + 12 * len(entries) + len(values)), values + raw
            values += bytes(len(values) % 2)
        table += struct.pack("<HHL4s", tag, kind, count, raw)
    return table + bytes(4) + values


def exif_block(entries):
    return b"Exif\0\0II*\0\x08\0\0\0" + directory(entries, 8)


def tiff(first, *children):
    """Each is (pixels, further entries). The children are the first one's sub-directories."""
    body = b""
    offsets = []
    for pixels, extra in (*children, first):
        height, width, *samples = pixels.shape
        samples = samples[0] if samples else 1
        entries = {256: (LONG, [width]), 257: (LONG, [height]), 258: (SHORT, [8 * pixels.itemsize] * samples)}
        entries |= {259: (SHORT, [1]), 262: (SHORT, [2]), 273: (LONG, [8 + len(body)]), 277: (SHORT, [samples])}
        entries |= {278: (LONG, [height]), 279: (LONG, [pixels.nbytes]), **extra}
        if len(offsets) == len(children) > 0:
            entries[330] = (LONG, offsets.copy())
        body += pixels.tobytes() + bytes(pixels.nbytes % 2)
        offsets.append(8 + len(body))
        body += directory(entries, offsets[-1])
    return b"II*\0" + struct.pack("<L", offsets[-1]) + body


def dng(image, orientation=1, *, preview=None, compression=1):
    """A Bayer mosaic of the picture, behind a grey 160x120 thumbnail. `preview` is a picture to embed as a JPEG."""
    light = (np.asarray(image) / 255) ** 2.2 * 65535
    y, x = np.mgrid[: image.height, : image.width]
    mosaic = np.take_along_axis(light, (y % 2 + x % 2)[..., None], 2)[..., 0].astype("<u2")
    sensor = {254: (LONG, [0]), 259: (SHORT, [compression]), 262: (SHORT, [32803])}
    sensor |= {33421: (SHORT, [2, 2]), 33422: (1, b"\0\1\1\2"), 50717: (LONG, [65535])}
    xyz_to_srgb = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)
    camera = {254: (LONG, [1]), 271: (TEXT, b"Maker\0"), 272: (TEXT, b"Camera\0"), 274: (SHORT, [orientation])}
    camera |= {50706: (1, b"\1\4\0\0"), 50728: (RATIONAL, [1] * 6), 50778: (SHORT, [21])}
    camera[50721] = (SIGNED_RATIONAL, [each for value in xyz_to_srgb for each in (value, 10_000)])
    children = [(mosaic, sensor)]
    if preview:
        shape = {256: (LONG, [preview.width]), 257: (LONG, [preview.height]), 278: (LONG, [preview.height])}
        kind = {254: (LONG, [1]), 258: (SHORT, [8] * 3), 259: (SHORT, [7]), 262: (SHORT, [6]), 277: (SHORT, [3])}
        children.append((np.frombuffer(encoded(preview, "JPEG"), "u1")[None], shape | kind))
    return tiff((np.full((120, 160, 3), 128, "u1"), camera), *children)


def png_with(data, kind, body, checksum=None):
    """With one more chunk, after the header."""
    checksum = zlib.crc32(kind + body) if checksum is None else checksum
    return data[:33] + struct.pack(">L4s", len(body), kind) + body + struct.pack(">L", checksum) + data[33:]


def jpeg_with(data, marker, body):
    return data[:2] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + data[2:]


def linear_light(values, codec, **options):
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width, _ = values.shape
    encoder.pix_fmt = "gbrpf32le"
    encoder.options = options
    return bytes(encoder.encode(av.VideoFrame.from_ndarray(values.astype("f4"), "gbrpf32le"))[0])


@cache
def every_format():
    image = landscape((96, 64))
    pixels = np.asarray(image)
    frames = [image, image.rotate(90), image.rotate(180)]
    moving = {"save_all": True, "append_images": frames[1:], "duration": 200}
    exif = exif_block({271: (TEXT, b"A maker\0"), 274: (SHORT, [6]), 282: (RATIONAL, [72, 1])})
    tagged = {"exif": exif, "icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()}
    tagged["icc_profile"] = tagged["icc_profile"][:24] + bytes(12) + tagged["icc_profile"][36:]  # no date
    return {
        "baseline.jpg": encoded(image, "JPEG", **tagged),
        "progressive.jpg": encoded(image, "JPEG", progressive=True, restart_marker_rows=1),
        "cmyk.jpg": encoded(image.convert("CMYK"), "JPEG"),
        "stereo.mpo": encoded(image, "MPO", save_all=True, append_images=[image.copy()]),
        "alpha.png": encoded(image.convert("RGBA"), dpi=(200, 100), **tagged),
        "palette.png": encoded(image.quantize(), transparency=0),
        "deep.png": encoded(Image.fromarray(pixels[..., 0].astype("u2") * 257)),
        "moving.png": encoded(image, **moving),
        "lossy.webp": encoded(image, "WEBP", **tagged),
        "moving.webp": encoded(image, "WEBP", lossless=True, **moving),
        "still.avif": encoded(image, "AVIF", **tagged),
        "moving.gif": encoded(image, "GIF", **moving),
        "plain.bmp": encoded(image, "BMP"),
        "pages.tif": encoded(image, "TIFF", compression="tiff_lzw", save_all=True, append_images=[image.copy()]),
        "fax.tif": encoded(image.convert("1"), "TIFF", compression="group4", dpi=(204, 98)),
        "jpeg.tif": encoded(image, "TIFF", compression="jpeg"),
        "big.tif": encoded(image, "TIFF", big_tiff=True),
        "phone.heic": (MEDIA / "quarters.heic").read_bytes(),
        "hdr.heic": (MEDIA / "hdr.heic").read_bytes(),
        "lossy.jxl": pylibjxl.encode(pixels),
        "lossless.jxl": pylibjxl.encode(pixels, lossless=True, exif=exif[6:]),
        "camera.dng": dng(image),
        "preview.dng": dng(image, 6, preview=image),
        "light.exr": linear_light(pixels / 64, "exr", compression="zip16", format="half"),
        "light.hdr": linear_light(pixels / 64, "hdr"),
        "drawing.svg": b'<svg viewBox="0 0 90 9"><defs><filter id="f"><feGaussianBlur stdDeviation="0.1"/></filter>'
        b'<path id="p" d="M1 1L8 2Q5 5 2 8z"/></defs><g filter="url(#f)"><use href="#p" fill="red"/></g></svg>',
        "text.pdf": pdf(show(30, 250, "Green tea 2.10\nInk 9.00") + "q 90 0 0 60 9 9 cm /Picture Do Q", picture=image),
        "scan.pdf": document(["red", "blue"]),
        "clip.mp4": video(frames[:2], codec="h264"),
        "clip.webm": video(frames[:2], "webm", "libvpx"),
        "clip.avi": video(frames[:2], "avi"),
        "clip.ts": video(frames[:2], "mpegts", "mpeg2video"),
    }


def troublemakers():
    """Small files on which the real decoders overflow the stack, run for minutes, and take all memory."""
    form = "/Subtype /Form /BBox [0 0 400 300] /Resources <</XObject <</F {} 0 R>>>>"
    forms = [stream("/F Do " * 10 if depth < 11 else "0 0 9 9 re f", form.format(6 + depth)) for depth in range(12)]
    square = b'<rect width="9" height="9" filter="url(#f)"/>'
    return {
        "deep.svg": b'<svg viewBox="0 0 9 9">' + b'<g opacity=".9">' * 900 + square + b"</g>" * 900 + b"</svg>",
        "slow.svg": b'<svg viewBox="0 0 9 9"><filter id="f"><feMorphology radius="4"/></filter>' + square + b"</svg>",
        "forms.pdf": pdf("/F Do", extra=forms).replace(b"/Picture 3 0 R", b"/F       5 0 R"),
    }
