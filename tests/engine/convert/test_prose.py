import threading

import pytest

from beholder_engine import Cancelled, Converter, Progress, picture_from_image, read_document
from beholder_engine.document.layout.hyphens import Vocabulary
from beholder_engine.document.layout.tables import aligned
from tests.engine.text.sheets import MORE_PROSE, PROSE, pdf, sheet, show
from tests.support.pages import CATCH, cells, converted, markdown

FIRST, SECOND = " ".join(PROSE), " ".join(MORE_PROSE)


def lines(x, y, *texts, size=8):
    return show(x, y, "\n".join(texts), size=size)


def test_headings_paragraphs_lists_and_code():
    content = show(40, 255, "Harbour notes", "Bold", 16) + lines(40, 235, *PROSE)
    content += show(40, 182, "2.1 What to bring", "Bold", 8) + lines(40, 168, "- A red book", "- Two pencils")
    content += lines(52, 148, "a) one of them sharp") + lines(40, 130, "3. Open the market", "4. Argue")
    content += show(40, 95, "if crates:\n    total += 1", "Mono", 8)
    assert markdown(pdf(content)) == (
        f"# Harbour notes\n\n{FIRST}\n\n### 2.1 What to bring\n\n"
        "- A red book\n- Two pencils\n  - a) one of them sharp\n3. Open the market\n4. Argue\n\n"
        "```\nif crates:\n    total += 1\n```\n"
    )


def test_a_paragraph_runs_on_over_columns_and_pages_without_its_headers_and_numbers():
    def running(number):
        return lines(20, 286, "Harbour Quarterly", size=6) + lines(198, 12, str(number), size=7)

    first = running(7) + lines(20, 240, *PROSE[:3]) + lines(210, 240, PROSE[3][:-1] + ",", *MORE_PROSE[:2])
    document = pdf(first, running(8) + lines(20, 240, *MORE_PROSE[2:]))
    assert markdown(document) == f"{FIRST[:-1]}, {SECOND}\n"
    assert [page.margins for page in converted(document)] == [("Harbour Quarterly", "7"), ("Harbour Quarterly", "8")]


def test_pages_that_are_not_neighbours_are_not_joined():
    document = pdf(lines(20, 240, *PROSE[:3]), lines(20, 240, "Skipped."), lines(20, 240, *MORE_PROSE[1:]))
    assert markdown(document, pages=[1, 3]).count("\n\n") == 1


def test_a_region_and_a_title_keep_what_is_at_their_edge():
    picture = read_document(
        pdf(show(20, 282, "Tide table", size=14) + lines(20, 240, *PROSE) + lines(20, 12, "Note 3"))
    ).picture(1)
    assert markdown(picture) == f"# Tide table\n\n{FIRST}\n\nNote 3\n"
    region = converted(picture.crop((100, 300, 2400, 2631)))[0]
    assert [block.text for block in region.blocks] == [FIRST, "Note 3"] and region.blocks[0].box[1] < 200


def test_a_hyphen_goes_if_it_only_broke_a_word():
    text = ("The crew met a well-known skipper at the har-", "bour, where every boat is counted, and a well-")
    assert markdown(pdf(lines(40, 200, *text, "known price is paid for each crate."))) == (
        "The crew met a well-known skipper at the harbour, where every boat is counted, and a well-known price is "
        "paid for each crate.\n"
    )


def test_a_compound_that_is_nowhere_else_on_a_justified_page_keeps_its_hyphen():
    joined = [Vocabulary().join(*parts) for parts in (("a well-", "known boat"), ("with-", "draw"), ("Haus-", "türen"))]
    assert joined == ["a well-known boat", "withdraw", "Haustüren"]


def test_cancelling_stops_the_layout_within_a_page(monkeypatch):
    cancel, calls, follows = threading.Event(), [], aligned._may_follow
    monkeypatch.setattr(aligned, "_may_follow", lambda *given: calls.append(cancel.set()) or follows(*given))
    with pytest.raises(Cancelled):
        list(Converter(cancel=cancel).convert(read_document(pdf(cells(CATCH * 3)))))
    assert len(calls) == 1


def test_addresses_side_by_side_keep_their_lines():
    content = (
        lines(40, 250, "Ottoline Marsh", "Larchmont")
        + lines(240, 250, "Bram Okoye", "Fenwick")
        + lines(40, 180, *PROSE)
    )
    assert markdown(pdf(content)) == f"Ottoline Marsh  \nLarchmont\n\nBram Okoye  \nFenwick\n\n{FIRST}\n"


def test_emphasis_and_footnote_marks_within_a_line():
    shown = "(It was ) Tj /Bold 9 Tf (never) Tj /Sans 9 Tf ( the ) Tj /Italic 9 Tf (Anna) Tj /Sans 9 Tf ('s fault.) Tj"
    content = f"BT /Sans 9 Tf 40 200 Td {shown} /Sans 6 Tf 3.5 Ts (12) Tj ET"
    assert markdown(pdf(content)) == "It was **never** the *Anna*’s fault.¹²\n"


def test_drawn_bullets_make_a_list():
    items = "".join(
        f"48 {y + 1.5} 3 3 re f\n" + lines(57, y, text) for y, text in ((180, "Sardines"), (170, "Mackerel"))
    )
    assert markdown(pdf(lines(40, 235, *PROSE) + items)) == f"{FIRST}\n\n- Sardines\n- Mackerel\n"


def test_numbered_panels_are_read_in_their_order():
    places = ((20, 250), (210, 250), (20, 150), (210, 150))
    panels = (show(x, y, f"{n}. Panel", "Bold", 10) + lines(x, y - 14, *PROSE) for n, (x, y) in enumerate(places, 1))
    assert markdown(pdf("".join(panels))) == "\n".join(f"## {n}. Panel\n\n{FIRST}\n" for n in range(1, 5))


def test_a_turned_scan_is_read_upright_and_its_boxes_are_the_pictures_own():
    image = sheet([(20, 20, "\n".join(PROSE))], (420, 120)).rotate(90, expand=True)
    (page,) = converted(picture_from_image(image))
    (block,) = page.blocks
    assert (
        block.text == FIRST and block.box[3] == pytest.approx(400, abs=6) and block.box[0] == pytest.approx(21, abs=6)
    )


def test_pages_stream_and_stop():
    cancel = threading.Event()
    events = Converter(cancel=cancel).convert(read_document(pdf(*[lines(40, 200, *PROSE)] * 3)))
    assert next(events) == Progress("text", 0, 3) and next(events).number == 1
    cancel.set()
    with pytest.raises(Cancelled):
        list(events)


def test_a_text_file_is_its_own_blocks_and_a_blank_page_says_so():
    (page,) = Converter().convert(read_document(b"hello", name="notes.txt"))
    assert [block.text for block in page.blocks] == ["hello"]
    assert converted(picture_from_image(sheet([])))[0].notes == ("No text was found.",)
