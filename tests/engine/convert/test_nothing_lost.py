"""Whatever a reader sees on a page arrives with its meaning, or is listed. What nobody sees does not."""

import io
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from beholder_engine import Converter, Span, join_pages, picture_from_image, read_document, read_text, to_markdown
from tests.engine.text.sheets import MORE_PROSE, PROSE, pdf, sheet, show, stream
from tests.support.drawings import noise
from tests.support.pages import cells, converted, markdown, rule, tables

A4 = (595, 842)
BODY = show(60, 700, "\n".join(PROSE))
WORDS = re.findall(r"[a-z]+", " ".join(PROSE + MORE_PROSE))


def page(*contents, **more):
    return pdf(*(BODY + each for each in contents), size=A4, **more)


def letters(texts):
    return Counter(letter for text in texts for letter in text if letter.isalnum())


@settings(max_examples=40)
@given(
    st.dictionaries(
        st.tuples(st.sampled_from([30, 170, 310, 450]), st.integers(1, 40)),
        st.tuples(
            st.lists(st.sampled_from([*WORDS, "12", "3.50", "Page"]), min_size=1, max_size=3), st.integers(7, 11)
        ),
        min_size=1,
        max_size=60,
    ),
    st.lists(st.integers(1, 40), max_size=4),
)
def test_every_visible_letter_is_in_the_result_or_in_what_was_left_out(texts, rules):
    content = "".join(show(x, 20 * y, " ".join(words), size=size) for (x, y), (words, size) in texts.items())
    (result,) = converted(pdf(content + "".join(rule(25, 20 * y - 5, 570) for y in rules), size=A4))
    found = [each for block in result.blocks for each in (block.text, block.label, *sum(block.rows, ()))]
    assert not letters(word for words, _ in texts.values() for word in words) - letters([*found, *result.margins])


@pytest.mark.parametrize(
    ("y", "size", "text"), [(792, 11, "Invoice 2041"), (50, 9, "Pay to IBAN GB33 BUKB 2020 1555 5555 55 by 1 April")]
)
def test_what_stands_at_the_edge_of_a_letter_is_kept(y, size, text):
    assert text in markdown(page(show(60, y, text, size=size)))


def test_titles_that_differ_by_a_number_are_all_kept():
    bullets = show(80, 400, "- Sales rose\n- Costs fell", size=18)
    slides = pdf(*(show(60, 480, f"Results {year}", size=28) + bullets for year in (2024, 2025)), size=(960, 540))
    assert re.findall(r"# Results \d+", markdown(slides)) == ["# Results 2024", "# Results 2025"]
    rooms = markdown(page(*(show(60, 792, f"Room {number}") for number in (101, 102, 103))))
    assert re.findall(r"Room \d+", rooms) == ["Room 101", "Room 102", "Room 103"]


def test_a_running_header_is_listed_with_its_reason_and_can_be_put_back():
    first, _ = converted(page(*(show(60, 800, "Harbour News", size=8) + show(290, 30, str(n)) for n in (1, 2))))
    assert [(each.text, each.reason) for each in first.left_out] == [("Harbour News", "header"), ("1", "page number")]
    assert [each.text for each in first.with_margins().blocks][::2] == ["Harbour News", "1"]


@pytest.mark.parametrize(
    "hidden",
    [
        show(60, 500, "Gooseberry fool", before="1 g"),
        show(60, 500, "Gooseberry fool") + "50 490 200 25 re f",
        show(60, 500, "Gooseberry fool", before="3 Tr"),
    ],
)
def test_text_that_cannot_be_seen_is_left_out_with_a_note(hidden):
    (result,) = converted(page(hidden))
    assert "Gooseberry" not in "".join(to_markdown(result.blocks)) and "2 of its words cannot" in result.notes[0]


def test_white_text_on_a_dark_band_is_seen():
    assert "Gooseberry fool" in markdown(page("50 490 200 25 re f " + show(60, 500, "Gooseberry fool", before="1 g")))


def test_a_line_through_a_word_strikes_it_out_in_a_pdf_on_a_scan_and_in_a_cell():
    document = page(show(60, 500, "The rent is 900 950 a month.") + rule(114, 503.5, 134))
    scan = picture_from_image(read_document(document).picture(1).image().reduce(2))
    assert all("is ~~900~~ 950 a" in markdown(each) for each in (document, scan))
    rows = [("Room", "Rent", "Due"), ("Attic", "900", "May"), ("Cellar", "400", "June")]
    assert tables(pdf(cells(rows) + rule(139, 207, 156)))[0][1][1] == "9\u03360\u03360\u0336"


def test_ticks_links_and_filled_fields_arrive():
    def box(y, state):
        return (
            f"<</Type /Annot /Subtype /Widget /FT /Btn /T (b{y}) /V /{state} /AS /{state} /F 4 "
            f"/Rect [60 {y} 71 {y + 11}] /AP <</N <</Yes 9 0 R>>>>>>"
        )

    link = "<</Type /Annot /Subtype /Link /Rect [135 396 161 410] /A <</S /URI /URI (https://fern.example/a)>>>>"
    field = (
        "<</Type /Annot /Subtype /Widget /FT /Tx /T (n) /V (Ida Fenn) /DA (/Helv 11 Tf) /F 4 /Rect [100 346 300 362]>>"
    )
    tick = stream("1 1 m 10 10 l 1 10 m 10 1 l S", "/Subtype /Form /BBox [0 0 11 11]")
    content = show(78, 501, "Smoker") + show(78, 481, "Diabetic") + show(60, 400, "Read the terms here.")
    text = markdown(
        page(
            content + show(60, 350, "Name:"),
            extra=[box(500, "Yes"), box(480, "Off"), link, field, tick],
            page="/Annots [5 0 R 6 0 R 7 0 R 8 0 R]",
            catalogue="/AcroForm <</Fields [5 0 R 6 0 R 8 0 R] /NeedAppearances true>>",
        )
    )
    assert "- [x] Smoker\n- [ ] Diabetic" in text and "terms [here](https://fern.example/a)." in text
    assert "Name: Ida Fenn" in text


def test_drawn_boxes_are_ticked_or_not():
    boxes = "60 500 9 9 re 60 480 9 9 re 60 500 m 69 509 l 60 509 m 69 500 l S "
    assert "- [x] Smoker\n- [ ] Diabetic" in markdown(page(boxes + show(78, 501, "Smoker") + show(78, 481, "Diabetic")))


@pytest.mark.parametrize("is_scanned", [False, True])
@pytest.mark.parametrize("kind", ["photo", "chart"])
def test_a_figure_arrives_with_its_caption_and_in_its_place(kind, is_scanned):
    bars = "".join(f"{120 + 40 * at} 420 24 {height} re f " for at, height in enumerate((40, 110, 70, 140)))
    drawn = "q 200 0 0 150 100 420 cm /Picture Do Q " if kind == "photo" else bars + rule(100, 420, 300)
    content = drawn + show(100, 400, "Figure 1: Crates by day", size=9) + show(60, 340, "\n".join(MORE_PROSE))
    picture = read_document(page(content, picture=noise(1, (40, 30)))).picture(1)
    blocks = converted(picture_from_image(picture.image().reduce(2)) if is_scanned else picture)[0].blocks
    assert [each.kind for each in blocks] == ["paragraph", "figure", "paragraph"]
    width, height = Image.open(io.BytesIO(blocks[1].image)).size
    assert blocks[1].text == "Figure 1: Crates by day" and 1.2 < width / height < 1.5
    assert "![Figure](data:image/" in "".join(to_markdown(blocks, embed_figures=True))


def test_a_statements_second_lines_belong_to_their_entries():
    rows = [("Date", "Details", "Amount", "Balance"), ("1 Mar", "Rent", "-300.00", "110.00"), ("", "Flat two", "", "")]
    rows += [("2 Mar", "Salary from Alder Print", "900.00", "1,010.00"), ("", "March wages", "", "")]
    rows += [("4 Mar", "Tea", "-3.00", "1,007.00"), ("", "Quay Stores", "", "")]
    (table,) = tables(page(cells(rows, (60, 130, 340, 440), 600, 15, 11)))
    assert [row[1] for row in table[1:]] == ["Rent Flat two", "Salary from Alder Print March wages", "Tea Quay Stores"]


def test_a_cell_that_runs_over_a_page_is_one_cell():
    lines = [f"Sentence {number} of the long cell goes on to its end." for number in range(45)]

    def part(first, own):
        bottom = 760 - 14 * len(own)
        grid = "".join(rule(50, y, 550) for y in (800, 780, bottom))
        grid += "".join(rule(x, bottom, x, 800) for x in (50, 130, 450, 550))
        head = cells([("Item", "Notes", "Owner"), (first, "", first and "Ida")], (55, 135, 455), 786, 20, 11)
        return grid + head + show(135, 766, "\n".join(own))

    (table,) = tables(pdf(part("Roof", lines[:30]), part("", lines[30:]), size=A4))
    assert table == (("Item", "Notes", "Owner"), ("Roof", " ".join(lines), "Ida"))


def test_cells_that_are_merged_across_and_down_are_known():
    rows = [("Port", "Catch in crates and boxes", ""), ("Hull", "4", "7"), ("", "5", "8"), ("Leith", "6", "9")]
    grid = "".join(rule(35, y, 300) for y in (232, 216, 184, 168)) + rule(130, 200, 300)
    grid += "".join(rule(x, 168, x, 232) for x in (35, 130, 300)) + rule(210, 168, 210, 216)
    (table,) = (each for each in join_pages(converted(pdf(cells(rows) + grid))) if each.rows)
    assert table.merges == ((0, 1, 1, 2), (1, 0, 2, 1))


@pytest.mark.parametrize("text", ["РЕСТОРАН МОСКВА\nКАССА 2", "Cà phê Hà Nội\nTổng tiền 45.000", "Привет, как дела"])
def test_another_script_is_read_as_printed_or_kept_as_a_picture_with_a_note(text):
    (result,) = converted(picture_from_image(sheet([(40, 60, text)], (900, 300), points=36)))
    words = {word for block in result.blocks for word in f"{block.text} {block.label}".split()}
    assert words <= set(text.split())
    assert words == set(text.split()) or ("script" in result.notes[0] and any(each.image for each in result.blocks))


def test_a_misread_layer_and_a_jumbled_one_give_way_to_ocr():
    scan = sheet([(40, 60, "The total amount payable is 418.00")], (1200, 900), points=48)
    layer = show(13, 266, "Tlie tota1 arnount payab1e is 413.00", size=18, before="3 Tr")
    assert markdown(pdf("q 400 0 0 300 0 0 cm /Picture Do Q " + layer, picture=scan)).count("payable is 418.00") == 1
    shifted = {chr(code): chr(code - 45) for code in range(97, 123)}
    assert markdown(pdf(show(40, 200, "\n".join(PROSE[:2]), "Mapped"), mapping=shifted)) == " ".join(PROSE[:2]) + "\n"


def test_ocr_can_be_asked_for_where_a_layer_looks_sound():
    picture = read_document(pdf(show(40, 200, "Pay 418 now", "Mapped", 20), mapping={"8": "3"})).picture(1)
    assert [read_text(picture, ocr=each).text for each in (False, True)] == ["Pay 413 now", "Pay 418 now"]


def test_a_bowed_page_is_read_whole():
    flat = np.asarray(sheet([(50, 100, "\n".join(PROSE))], (1000, 500), points=40))
    bowed = np.stack([np.roll(flat[:, x], round(320 * x / 1000 * (1 - x / 1000)), 0) for x in range(1000)], 1)
    text = read_text(picture_from_image(Image.fromarray(bowed)))
    assert text.text.split() == " ".join(PROSE).split()
    first, middle = (text.lines[0].words[at].box[1] for at in (0, 3))
    assert middle - first > 30


@pytest.mark.parametrize(("reply", "is_taken"), [("Привет, как дела", True), ("Привет " * 30, False)])
def test_the_chat_model_reads_what_ocr_cannot_and_is_marked_as_less_sure(model, script, reply, is_taken):
    script.reply(reply)
    image = sheet([(40, 60, "Привет, как дела")], (900, 300), points=36)
    *_, result = Converter(chat_model=lambda: model).convert(picture_from_image(image))
    assert (result.blocks[0].spans == (Span(reply, unsure=True),)) == is_taken


def test_a_newsletter_of_nested_layout_tables_is_read():
    page = "<table><tr><td>" * 40 + "Your order has left."
    assert read_document(page.encode(), name="news.html").text.strip() == "Your order has left."


def test_a_damaged_figure_leaves_its_description():
    page = b'<p>Hello</p><img alt="A map" src="data:image/png;base64,iVBORw0KGgoAAAANSUhEUg==">'
    figure = read_document(page, name="news.html")
    (converted_page,) = (each for each in Converter(lambda: None).convert(figure) if hasattr(each, "blocks"))
    assert [(each.label, each.image) for each in converted_page.blocks if each.kind == "figure"] == [("A map", b"")]
