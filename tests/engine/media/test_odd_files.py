"""A file whose pixels are whole opens, in its true shape and with sane colours."""

import base64
import io
import struct
import zlib

import av
import numpy as np
import pylibjxl
import pytest
from PIL import Image

from beholder_engine import InputError, picture_from_image, read_media
from tests.support.drawings import document, encoded, landscape, noise
from tests.support.formats import (
    LONG,
    MEDIA,
    RATIONAL,
    SHORT,
    TEXT,
    dng,
    exif_block,
    jpeg_with,
    linear_light,
    png_with,
    tiff,
)

SCENE = landscape((192, 128))
SIDEWAYS = SCENE.transpose(Image.Transpose.ROTATE_90)
TURNED = {274: (SHORT, [6])}
ODD_EXIF = {
    "resolution as text": exif_block(TURNED | {282: (TEXT, b"72\0"), 296: (SHORT, [2])}),
    "resolution as one letter": exif_block(TURNED | {282: (TEXT, b"7\0"), 296: (SHORT, [2])}),
    "maker as a fraction": exif_block(TURNED | {271: (RATIONAL, [1, 3])}),
    "maker past the end": exif_block(TURNED | {271: (TEXT, b"A long name\0")})[:-12],
    "orientation as text": exif_block({274: (TEXT, b"6\0")}),
    "pointer to nowhere": exif_block(TURNED | {34665: (LONG, [2**31])}),
}
JPEG = encoded(SCENE, "JPEG", quality=95)
PNG = encoded(SCENE)
WEBP = encoded(SCENE, "WEBP", quality=95, exif=exif_block({271: (TEXT, b"x" * 99)}))
AVIF = encoded(SCENE, "AVIF", quality=95, exif=exif_block({271: (TEXT, b"x" * 99)}))
TIFF = tiff((np.asarray(SCENE), {}))
WHOLE = {
    "JPEG without its end": JPEG[:-2],
    "progressive without its end": encoded(SCENE, "JPEG", quality=95, progressive=True)[:-2],
    "restarts without an end": encoded(SCENE, "JPEG", quality=95, restart_marker_rows=1)[:-2],
    "JPEG with a video after it": JPEG + b"\0\0\0\x18ftypmp42" + bytes(100_000),
    "stub of JFIF": jpeg_with(JPEG, 0xE0, b"JFIF\0"),
    "stub of a profile": jpeg_with(JPEG, 0xE2, b"ICC_PROFILE\0"),
    "bad index of pictures": jpeg_with(JPEG, 0xE2, b"MPF\0II*\0\xff\xff\xff\x7f"),
    "PNG without its end": PNG[:-12],
    "bad checksum on sound pixels": PNG[:-16] + bytes(4) + PNG[-12:],
    "huge text": png_with(PNG, b"zTXt", b"workflow\0\0" + zlib.compress(bytes(5_000_000))),
    "huge profile": png_with(PNG, b"iCCP", b"p\0\0" + zlib.compress(bytes(5_000_000))),
    "bad checksum on a comment": png_with(PNG, b"tEXt", b"a\0b", checksum=1),
    "stub of a resolution": png_with(PNG, b"pHYs", b"\0"),
    "WebP cut in its metadata": WEBP[:-20],
    "AVIF with bad EXIF": AVIF.replace(b"II*\0", b"????"),
    "GIF without its end": encoded(SCENE, "GIF")[:-1],
    "BMP with reserved bytes set": b"BM\0\0\0\0junk" + encoded(SCENE, "BMP")[10:],
    "TIFF with a stray next page": TIFF[:-10] + struct.pack("<L", 2**31) + TIFF[-6:],
    "TIFF with odd tags": tiff((np.asarray(SCENE), {282: (TEXT, b"x\0"), 296: (SHORT, [3]), 700: (SHORT, [1, 2])})),
    "TIFF behind a thumbnail": tiff((np.zeros((12, 16, 3), "u1"), {254: (LONG, [1])}), (np.asarray(SCENE), {})),
    "JPEG XL": pylibjxl.encode(np.asarray(SCENE)),
}


def opened(data):
    (picture,) = read_media(data)
    return picture.image()


def difference(image, other=SCENE):
    assert image.size == other.size
    return np.abs(np.asarray(image).astype(int) - np.asarray(other)).mean()


@pytest.mark.parametrize("oddity", ODD_EXIF)
def test_an_odd_exif_tag_leaves_the_picture_upright(oddity):
    jpeg = jpeg_with(encoded(SIDEWAYS, "JPEG", quality=95), 0xE1, ODD_EXIF[oddity])
    png = png_with(encoded(SIDEWAYS), b"eXIf", ODD_EXIF[oddity][6:])
    for image in (
        opened(jpeg),
        opened(jpeg[:-2]),
        opened(png),
        picture_from_image(Image.open(io.BytesIO(png))).image(),
    ):
        assert difference(image) < 5


@pytest.mark.parametrize("name", WHOLE)
def test_whole_pixels_open_whatever_is_around_them(name):
    assert difference(opened(WHOLE[name])) < 5


def test_missing_pixels_are_never_made_up():
    restarts = encoded(noise(1, (64, 64)), "JPEG", restart_marker_rows=1)
    flipped = bytearray(PNG)
    flipped[200] ^= 0xFF
    for data in (JPEG[:-40], restarts[: restarts.rindex(b"\xff\xd1")], PNG[:-60], bytes(flipped), WEBP[:-300]):
        with pytest.raises(InputError, match="damaged"):
            read_media(data)


def test_a_document_cut_short_says_so_and_keeps_its_first_pages():
    data = document(["red", "lime", "blue"], "TIFF")
    cut = data[: 2 * len(data) // 3 + 4]
    with pytest.raises(InputError, match="page 3 is missing"):
        read_media(cut)
    assert read_media(cut, pages=[2])[0].image().getpixel((0, 0)) == (0, 255, 0)


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "JPEG", "BMP"])
@pytest.mark.parametrize(
    ("dpi", "size"), [((204, 98), (1728, 2246)), ((204, 196), (1728, 1079)), ((72, 1), (1728, 1079))]
)
def test_pixels_need_not_be_square(kind, dpi, size):
    assert opened(encoded(Image.new("L", (1728, 1079)), kind, dpi=dpi)).size == size


def test_a_turned_fax_is_stretched_along_its_own_lines():
    tags = TURNED | {282: (RATIONAL, [200, 1]), 283: (RATIONAL, [100, 1])}
    assert opened(tiff((np.zeros((10, 30, 3), "u1"), tags))).size == (20, 30)


@pytest.mark.parametrize("preview", [None, SIDEWAYS.resize((64, 96))], ids=["bare", "small preview"])
def test_a_raw_file_is_developed_upright_and_never_gives_its_thumbnail(preview):
    assert difference(opened(dng(SIDEWAYS, 6, preview=preview))) < 12


def test_the_cameras_own_full_size_rendering_is_preferred():
    assert difference(opened(dng(noise(1, SIDEWAYS.size), 6, preview=SIDEWAYS))) < 5


def test_a_raw_file_that_cannot_be_developed_gives_a_large_preview_or_is_refused():
    large = landscape((1500, 1000))
    assert difference(opened(dng(landscape((1800, 1200)), preview=large, compression=52546)), large) < 5
    with pytest.raises(InputError, match="cannot develop"):
        read_media(dng(SCENE, compression=52546))


def test_an_svg_of_1500_nested_groups_is_refused():
    with pytest.raises(InputError, match=r"deep\.svg"):
        read_media(b'<svg viewBox="0 0 1 1">' + b"<g>" * 1500 + b"</g>" * 1500 + b"</svg>", name="deep.svg")


def stating(primaries, transfer, colour, kind):
    image = Image.new("RGB", (64, 64), colour)
    if kind == "PNG":
        return png_with(encoded(image), b"cICP", bytes([primaries, transfer, 0, 1]))
    if kind == "AVIF":
        data = encoded(image, "AVIF", quality=100)
        at = data.index(b"nclx") + 4
        return data[:at] + struct.pack(">HH", primaries, transfer) + data[at + 4 :]
    with av.open(buffer := io.BytesIO(), "w", format="mp4") as output:
        stream = output.add_stream("h264", rate=25, width=64, height=64)
        stream.codec_context.color_primaries = primaries
        stream.codec_context.color_trc = transfer
        output.mux([*stream.encode(av.VideoFrame.from_image(image)), *stream.encode()])
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "AVIF", "video"])
@pytest.mark.parametrize(
    ("primaries", "transfer", "stored", "shown"),
    [
        (9, 16, (97, 97, 97), (99, 99, 99)),  # ITU-R BT.2408's grey card, 26 nits, is 38% in both PQ and HLG
        (9, 18, (97, 97, 97), (99, 99, 99)),
        (9, 16, (148, 148, 148), (237, 237, 237)),  # and its white, 203 nits, is 58% and 75%
        (9, 18, (191, 191, 191), (237, 237, 237)),
        (12, 13, (234, 51, 35), (255, 0, 0)),  # sRGB's red, in Display P3
        (1, 13, (234, 51, 35), (234, 51, 35)),
    ],
)
def test_hdr_and_wide_colours_come_out_as_srgb(kind, primaries, transfer, stored, shown):
    (media,) = read_media(stating(primaries, transfer, stored, kind))
    image = next(iter(media.frames([0]))) if kind == "video" else media.image()
    assert np.abs(np.subtract(image.getpixel((9, 9)), shown)).max() <= (
        2 if kind == "PNG" else 6
    )  # the others lose a little


def test_an_hdr_heic_is_tone_mapped():
    """Its left half is white at 203 nits, in 10-bit PQ, saved by pillow-heif."""
    assert np.abs(np.subtract(opened(MEDIA / "hdr.heic").getpixel((9, 9)), 237)).max() <= 4


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [
        ("/woFCAjI5EYIAgEAaABLGIsVANQTY4xxJs4FIgAApHkCCBzAeBDiLw==", (147, 98, 52)),
        ("/woFiAAC8ugRhwMAAABACAIBAGgASxiLFQDUE2OMcSbOBSIAAKR5AggcwHgQ4i8=", (241, 68, 0)),
        (pylibjxl.encode(np.full((8, 8, 4), (140, 100, 60, 255), "u1"), lossless=True), (140, 100, 60)),
    ],
    ids=["Display P3", "PQ", "sRGB"],
)
def test_jpeg_xl_is_read_in_its_own_colour_space(encoding, shown):
    """Each stores (140, 100, 60). The first two were written by cjxl."""
    data = encoding if isinstance(encoding, bytes) else base64.b64decode(encoding)
    assert np.abs(np.subtract(opened(data).getpixel((5, 5)), shown)).max() <= 2


@pytest.mark.parametrize(("codec", "options"), [("exr", {}), ("exr", {"format": "half"}), ("hdr", {})])
def test_linear_light_keeps_its_middle_and_its_highlights(codec, options):
    values = np.full((16, 30, 3), (0.18, 0.18, 0.05))
    values[:, 20:] = 2
    values[:, 25:] = 8
    image = opened(linear_light(values, codec, **options))
    assert np.abs(np.subtract(image.getpixel((0, 0)), (118, 118, 63))).max() <= 2
    assert 240 < image.getpixel((22, 0))[0] < image.getpixel((28, 0))[0]
