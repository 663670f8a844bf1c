"""Pictures and PDFs with text at known places."""

import io

import pytest
from PIL import Image, ImageDraw

from tests.support.screenshots import SANS, font

PROSE = (
    "The harbour was quiet when the first boats",
    "came back, and the gulls had not yet found",
    "them. A boy counted crates on the quay and",
    "wrote each number down in a small red book.",
)
MORE_PROSE = (
    "By noon the market had opened its shutters",
    "and buyers from the hills were arguing over",
    "the price of sardines, as their fathers had",
    "done before them on the same wet stones.",
)


def sheet(items, size=(520, 140), *, face=SANS, points=15, paper="white", ink="black"):
    """`items` are (x, y, text)."""
    try:
        typeface = font(face, points)
    except OSError:
        pytest.skip(f"the font {face} is not installed")
    image = Image.new("RGB", size, paper)
    for x, y, text in items:
        ImageDraw.Draw(image).text((x, y), text, fill=ink, font=typeface, spacing=points // 3)
    return image


def ink_box(image):
    """Of black on white."""
    return image.convert("L").point(lambda grey: 255 * (grey < 160)).getbbox()


def near(one, other, tolerance):
    return all(abs(a - b) <= tolerance for a, b in zip(one, other, strict=True))


def find_word(page, text):
    (word,) = (word for line in page.lines for word in line.words if word.text == text)
    return word


def show(x, y, text, face="Sans", size=11, before=""):
    """PDF operators that write each line of `text`, the first with its baseline at (x, y)."""
    escaped = (line.replace("(", r"\(").replace(")", r"\)") for line in text.split("\n"))
    lines = " ".join(f"({line}) Tj T*" for line in escaped)
    return f"q BT {before} /{face} {size} Tf {1.25 * size} TL {x} {y} Td {lines} ET Q\n"


def pdf(*contents, page="", catalogue="", picture=None, extra=(), mapping=None, size=(400, 300)):
    """Pages of `size` points. `extra` objects count from 5. `mapping` is the ToUnicode of the font Mapped."""
    jpeg = io.BytesIO()
    picture = picture or Image.new("RGB", (1, 1))
    picture.save(jpeg, "JPEG", quality=92)
    pairs = [f"<{ord(code):02x}> <{text.encode('utf-16-be').hex()}>" for code, text in (mapping or {"a": "a"}).items()]
    fonts = {"Sans": "Helvetica", "Bold": "Helvetica-Bold", "Mono": "Courier", "Mapped": "Helvetica /ToUnicode 4 0 R"}
    fonts |= {"Italic": "Times-Italic", "Symbol": "Symbol", "Western": "Helvetica /Encoding /WinAnsiEncoding"}
    listed = "".join(f"/{key} <</Type /Font /Subtype /Type1 /BaseFont /{name}>>" for key, name in fonts.items())
    first = 5 + len(extra)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(contents)))
    objects = [
        f"<</Type /Catalog /Pages 2 0 R {catalogue}>>",
        f"<</Type /Pages /Count {len(contents)} /Kids [{kids}]>>",
        stream(
            jpeg.getvalue().decode("latin-1"),
            f"/Subtype /Image /Width {picture.width} /Height {picture.height} "
            "/ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter /DCTDecode",
        ),
        stream(
            f"1 begincodespacerange <00> <ff> endcodespacerange {len(pairs)} beginbfchar {' '.join(pairs)} endbfchar"
        ),
        *extra,
    ]
    for content in contents:
        resources = f"/Resources <</Font <<{listed}>> /XObject <</Picture 3 0 R>>>>"
        objects.append(
            f"<</Type /Page /Parent 2 0 R /MediaBox [0 0 {size[0]} {size[1]}] {resources} "
            f"/Contents {len(objects) + 2} 0 R {page}>>"
        )
        objects.append(stream(content))
    body = "%PDF-1.7\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"trailer <</Size {len(objects) + 1} /Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF"
    return (body + table + trailer).encode("latin-1")


def stream(data, entries=""):
    return f"<</Length {len(data)} {entries}>>\nstream\n{data}\nendstream"
