import io
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from beholder_engine import InputError, picture_from_image, read_media
from beholder_engine.media.margins import trim_margins
from tests.support.drawings import encoded, lettered, noise

TO_STORE = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_90"}
TO_STORE |= {7: "TRANSVERSE", 8: "ROTATE_270"}


def pixels(data):
    (picture,) = read_media(data)
    assert picture.image().mode == "RGB" and picture.image().size == picture.size
    return np.asarray(picture.image()).astype(int)


def quarters():
    image = Image.new("RGB", (96, 64), "white")
    for box, colour in (((0, 0, 48, 32), "red"), ((48, 0, 96, 32), "green"), ((0, 32, 48, 64), "blue")):
        image.paste(colour, box)
    return image


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "GIF", "TIFF", "BMP"])
def test_format_is_known_by_content_not_name(tmp_path, kind):
    (tmp_path / "picture.txt").write_bytes(encoded(quarters(), kind))
    assert np.abs(pixels(tmp_path / "picture.txt") - np.asarray(quarters())).mean() < 5


def test_heic_opens():
    """The file is `quarters()`, saved by pillow-heif: Beholder ships no HEIC encoder."""
    assert np.abs(pixels(Path(__file__).with_name("quarters.heic")) - np.asarray(quarters())).mean() < 5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(kind, orientation):
    stored = quarters().transpose(Image.Transpose[TO_STORE[orientation]]) if orientation > 1 else quarters()
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert np.abs(pixels(encoded(stored, kind, exif=exif)) - np.asarray(quarters())).mean() < 5


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize("shade", [0, 255])
def test_text_on_transparency_is_readable(mode, shade):
    image = lettered("Hi", ink=(shade, shade, shade, 255), paper=(shade, shade, shade, 0), mode="RGBA")
    found = pixels(encoded(image.quantize() if mode == "P" else image.convert(mode)))
    assert np.abs(found[np.asarray(image)[..., 3] == 255].mean() - found[0, 0].mean()) > 200


@pytest.mark.parametrize(("kind", "dtype", "top"), [("PNG", "u2", 65535), ("TIFF", ">u2", 65535), ("TIFF", "f4", 1)])
def test_deep_greys_keep_their_shades(kind, dtype, top):
    ramp = np.linspace(0, 1, 256)[None].repeat(4, 0)
    found = pixels(encoded(Image.fromarray((ramp * top).astype(dtype)), kind))
    assert np.abs(found[..., 0] - ramp * 255).max() <= 1


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk(kind):
    assert np.abs(pixels(encoded(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), kind)) - (255, 0, 0)).max() < 4


def test_colour_profile_is_applied_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    red = Image.new("RGB", (8, 8), "red")
    assert np.abs(pixels(encoded(red, icc_profile=swapped)) - (0, 0, 255)).max() < 4
    assert (pixels(encoded(red, icc_profile=b"junk")) == (255, 0, 0)).all()


def png_claiming(width, height):
    data = bytearray(encoded(noise(0)))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"PK\x03\x04 an archive", "is not a picture"),
        (b"<html><body><svg></svg></body></html>", "is not a picture"),
        (encoded(noise(0, (200, 200)), "JPEG")[:5000], "damaged or incomplete"),
        (b"\x89PNG and then nonsense", "is damaged"),
        (b"%PDF-1.4 and then nonsense", "damaged or incomplete PDF"),
        (b"\0\0\0\x18ftypisom and then nonsense", "damaged or incomplete video"),
        (png_claiming(20000, 13000), "250 megapixels"),
        (png_claiming(90000, 90000), "250 megapixels"),
    ],
    ids=range(9),
)
def test_refusal_names_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "holiday.jpg").write_bytes(content)
    with pytest.raises(InputError, match=f"holiday.jpg .*{cause}"):
        read_media(tmp_path / "holiday.jpg")


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match=r"gone\.png cannot be opened"):
        read_media(tmp_path / "gone.png")
    with pytest.raises(InputError, match="is a folder"):
        read_media(tmp_path)


def test_overwritten_file_gives_the_new_pixels_and_leaves_the_old_picture(tmp_path):
    path = tmp_path / "shot.png"
    noise(1).save(path)
    (first,) = read_media(path)
    noise(2).save(path)
    (second,) = read_media(path)
    assert first.digest != second.digest
    assert (first.image().tobytes(), second.image().tobytes()) == (noise(1).tobytes(), noise(2).tobytes())


def test_region_is_cut_at_full_resolution():
    (picture,) = read_media(io.BytesIO(encoded(noise(1))).read())
    assert picture.crop((3, 4, 20, 30)).image().tobytes() == noise(1).crop((3, 4, 20, 30)).tobytes()
    with pytest.raises(InputError, match="not inside"):
        picture.crop((0, 0, 49, 10))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_huge_flat_picture_takes_two_copies_at_most(tmp_path):
    Image.new("RGBA", (12000, 9000), (9, 9, 9, 128)).save(tmp_path / "flat.png", compress_level=1)
    program = "import sys, beholder_engine as b; b.read_media(sys.argv[1]); print(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", program, tmp_path / "flat.png"], text=True)
    assert int(status.split("VmHWM:")[1].split()[0]) * 1024 < 2.5 * 4 * 12000 * 9000


def test_blank_margins_are_trimmed_past_specks_and_scanner_edges():
    page = Image.new("RGB", (2400, 3400), (245, 245, 240))
    for line in range(12):
        page.paste(lettered(f"Item {line} 4.50", (600, 90), paper=(245, 245, 240)), (300, 400 + 90 * line))
    page.paste("black", (2380, 0, 2400, 3400))
    page.paste("black", (1900, 3000, 1910, 3010))
    width, height = trim_margins(picture_from_image(page)).size
    assert 250 < width < 700 and 1030 < height < 1250
    for whole in (noise(1, (300, 300)), Image.new("RGB", (1, 1))):
        assert trim_margins(picture_from_image(whole)).size == whole.size
