import codecs
import string

import pytest

from beholder_engine.base.errors import InputError
from beholder_engine.document.pdf import PdfText, complete
from beholder_engine.document.pdf.verdict import is_garbage
from beholder_engine.media.pdf import Pdf
from tests.engine.text.sheets import MORE_PROSE, PROSE, find_word, ink_box, near, pdf, sheet, show, stream

PARAGRAPH = "\n".join(PROSE)
SCAN = "q 400 0 0 300 0 0 cm /Picture Do Q\n"


def opened(*contents, **options):
    document = Pdf(pdf(*contents, **options), "test.pdf")
    return PdfText(document), document.page(0, "test.pdf")


def layer_of(*contents, **options):
    return opened(*contents, **options)[0].layer(0)


def test_a_sound_page_is_read_with_its_fonts_and_never_rendered(ocr):
    text, picture = opened(show(30, 260, "Harbour Tales", "Bold", 18) + show(30, 230, PARAGRAPH))
    layer = text.layer(0)
    page = complete(layer, lambda regions: pytest.fail("OCR ran"))
    assert (layer.verdict, page.source, page.size) == ("sound", "pdf", picture.size)
    assert page.text == f"Harbour Tales\n\n{PARAGRAPH}"
    assert [(line.font_size, line.bold) for line in page.lines[:2]] == [(18, True), (11, False)]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_lie_on_the_rendered_ink_of_a_turned_and_cropped_page(rotation):
    content = show(120, 200, "Bridgeport") + show(5, 5, "trimmed")
    text, picture = opened(content, page=f"/Rotate {rotation} /CropBox [60 40 380 280]")
    page = text.layer(0).page
    assert (page.text, text.skim(0).text, page.angle) == ("Bridgeport", "Bridgeport", rotation)
    assert near(find_word(page, "Bridgeport").box, ink_box(picture.image()), 16)  # a point and a half


def test_columns_drawn_row_by_row_are_read_one_after_another():
    rows = enumerate(zip(PROSE, MORE_PROSE, strict=True))
    content = "".join(show(210, 250 - 10 * at, b, size=8) + show(20, 250 - 10 * at, a, size=8) for at, (a, b) in rows)
    assert layer_of(content).page.text == PARAGRAPH + "\n\n" + "\n".join(MORE_PROSE)


def test_the_cells_of_a_tight_table_are_lines_of_one_row():
    page = layer_of(show(30, 250, "Green tea\nInk") + show(85, 250, "2.10\n9.00")).page
    assert [[line.text for line in row] for row in page.rows()] == [["Green tea", "2.10"], ["Ink", "9.00"]]


def test_a_listing_keeps_its_indentation():
    source = "def area(w, h):\n    if w < 0:\n        return 0\n\n    return w * h"
    page = layer_of(show(30, 250, source, "Mono")).page
    assert page.text == source
    assert all(line.monospace for line in page.lines)


def test_ligatures_become_letters_and_only_the_skim_mends_a_hyphenated_word():
    text, _ = opened(show(30, 250, "the #rst exam-\nple of NW-2291-\n8837", "Mapped"), mapping={"#": "\ufb01"})
    assert text.layer(0).page.text == "the first exam-\nple of NW-2291-\n8837"
    assert text.skim(0).text.startswith("the first example of NW-2291-")


def test_right_to_left_words_come_in_the_order_they_are_read():
    mapping = dict(zip("abcdefgh", "שלוםעולם", strict=True))
    text, _ = opened(show(30, 250, "hgfe 42 dcba", "Mapped"), mapping=mapping)
    assert text.layer(0).page.text == text.skim(0).text == "שלום 42 עולם"


def test_a_word_drawn_twice_for_boldness_is_read_once():
    assert layer_of(show(30, 250, "Total due") + show(30, 100, "x") + show(30.4, 250, "Total")).page.lines[0].text == (
        "Total due"
    )


@pytest.mark.parametrize("appearance", ["/AP <</N 6 0 R>>", ""], ids=["drawn", "left to the viewer"])
def test_a_filled_in_field_is_read_beside_its_label(appearance):
    font = "<</Font <</Helv <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>"
    field = "/Type /Annot /Subtype /Widget /FT /Tx /T (name) /V (Ines Novak) /DA (/Helv 11 Tf 0 g) /F 4"
    extra = [
        f"<<{field} /Rect [140 246 260 262] {appearance}>>",
        stream(show(2, 4, "Ines Novak", "Helv"), f"/Subtype /Form /BBox [0 0 120 16] /Resources {font}"),
    ]
    form = f"/AcroForm <</Fields [5 0 R] /DR {font}>>"
    text, picture = opened(
        show(70, 250, "Name:"), page="/Annots [5 0 R] /CropBox [50 20 400 290]", catalogue=form, extra=extra
    )
    assert "Ines Novak" in text.skim(0).text
    page = text.layer(0).page
    assert page.text == "Name:\tInes Novak"
    assert abs(find_word(page, "Novak").box[2] - ink_box(picture.image())[2]) < 16


def test_a_scan_is_absent_and_is_read_by_ocr(ocr):
    text, picture = opened(SCAN, picture=sheet([(40, 40, PROSE[0])], (800, 600), points=22))
    layer = text.layer(0)
    page = complete(layer, lambda regions: ocr.read(picture.image(), regions=regions))
    assert (text.skim(0).verdict, layer.verdict, page.source, page.text) == ("absent", "absent", "ocr", PROSE[0])


def test_a_scan_with_an_invisible_layer_is_sound_and_one_with_only_a_stamp_is_not():
    layer = layer_of(SCAN + show(20, 280, "\n".join(PROSE * 3), size=14, before="3 Tr"), picture=sheet([]))
    assert (layer.verdict, layer.page.lines[0].text, layer.page.lines[0].font_size) == ("sound", PROSE[0], None)
    assert layer_of(SCAN + show(340, 10, "Page 1")).verdict == "partial"


def test_print_in_a_picture_is_merged_in_order_and_nothing_is_read_twice(ocr):
    content = (
        show(30, 270, "Before")
        + "q 300 0 0 100 30 120 cm /Picture Do Q\n"
        + show(40, 125, "Over")
        + show(30, 60, "After")
    )
    text, picture = opened(content, picture=sheet([(20, 30, "Inside the figure")], (600, 200), points=24))
    layer = text.layer(0)
    page = complete(layer, lambda regions: ocr.read(picture.image(), regions=regions))
    assert (layer.verdict, page.source) == ("partial", "mixed")
    assert [line.text for line in page.lines] == ["Before", "Inside the figure", "Over", "After"]


def test_a_logo_leaves_a_page_sound():
    assert layer_of(show(30, 200, PARAGRAPH) + "q 50 0 0 30 330 260 cm /Picture Do Q").verdict == "sound"


def test_letters_drawn_as_outlines_are_uncovered_and_a_ruled_table_is_not():
    blob = "{0} 100 m " + "{0} 104 {1} 108 {1} 110 c {1} 106 {0} 102 {0} 100 c " * 4 + "f\n"
    outlines = "".join(blob.format(x, x + 6) for x in range(40, 200, 8))
    rules = "".join(f"{x} 50 1 100 re f\n" for x in range(20, 380, 4))
    (region,) = layer_of(show(30, 250, PARAGRAPH) + outlines).uncovered
    assert near(region, (350, 1665, 1735, 1755), 100)
    assert layer_of(show(30, 250, PARAGRAPH) + rules).verdict == "sound"


def test_a_garbage_layer_gives_way_to_ocr(ocr):
    mapping = {letter: chr(0xE000 + ord(letter)) for letter in string.ascii_letters}
    text, picture = opened(show(30, 250, PROSE[0], "Mapped"), mapping=mapping)
    layer = text.layer(0)
    assert (layer.verdict, text.skim(0).verdict) == ("garbage", "garbage")
    assert complete(layer, lambda regions: ocr.read(picture.image(), regions=regions)).text == PROSE[0]


def test_a_suspect_layer_is_kept_when_ocr_sees_the_same(ocr):
    text, picture = opened(show(30, 250, "XKCD BRGT PLMN TRXZ\nWRTZ DFGH KLMN BCDF"))
    layer = text.layer(0)
    assert (layer.verdict, complete(layer, lambda regions: ocr.read(picture.image(), regions=regions)).source) == (
        "garbage",
        "pdf",
    )


@pytest.mark.parametrize(
    ("text", "garbage"),
    [
        (PARAGRAPH, False),
        ("Wszystkie ludzie rodzą się wolni i równi pod względem swej godności oraz swych praw człowieka", False),
        ("Всё смешалось в доме Облонских. 모든 인간은 태어날 때부터 자유로우며 人人生而自由", False),
        ("Contents ........ 1\nPreface ........ 12\n" + "1,204.50 2024-01-31 19.99% " * 9, False),
        (
            "for (let i = 0; i < rows.length; i++) { total += getPrice(rows[i]); console.log(total); } return total;",
            False,
        ),
        ("".join(chr(ord(each) - 29) if each.isalpha() else each for each in PARAGRAPH), True),
        ("".join(chr(ord(each) + 3) if each.isalpha() else each for each in PARAGRAPH), True),
        (codecs.encode("Всё смешалось доме Облонских жена узнала связи бывшею доме", "cp1251").decode("latin-1"), True),
        ("".join(chr(0x1400 + 97 * at) for at in range(25)), True),
        ("\ufffd\ufffd\ufffd \ufffd\ufffd total", True),
    ],
    ids=range(10),
)
def test_garbage_is_told_from_text(text, garbage):
    assert is_garbage(text) == garbage


def mark(pdf):
    """In the decoder's process: whether this very object has been seen before."""
    return vars(pdf).setdefault("seen", [False, True]).pop(0)


def test_a_document_is_parsed_once_for_all_its_pages():
    text, picture = opened(*(show(30, 250, f"Page {number}") for number in range(30)))
    assert not picture.pdf.call(mark)
    assert [text.skim(index).text for index in range(30)] == [f"Page {number}" for number in range(30)]
    assert picture.pdf.call(mark)
    with pytest.raises(InputError, match="no page 31"):
        text.layer(30)
