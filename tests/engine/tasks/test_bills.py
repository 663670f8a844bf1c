"""Bills as the world prints them. The model's weights are random, so what comes out right is the page's."""

import io

import pypdf
import pytest
import zxingcpp
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from beholder_engine import InputError, picture_from_image, read_file
from beholder_engine.document.reader import TextReader
from beholder_engine.tasks.fields.layout import Layout
from beholder_engine.tasks.fields.ranking import FieldRanker
from tests.engine.tasks.test_fields import MONEY, PRESETS, fields, schema_of
from tests.support.bills import cii, letter, receipt, ubl_credit_note

HEAD = "Fern Studio / Invoice no: A-100 / 2 March 2026"
TEXT = {"type": ["string", "null"]}


def read(model, *pages, schema=PRESETS["Invoice"], **options):
    return fields(model, letter(*pages), schema, **options)


def typed(text, name="bill.txt"):
    return read_file(text if isinstance(text, bytes) else text.replace(" / ", "\n\n").encode(), name=name)[0]


def flagged(result):
    return {at[1:] for at, each in result.evidence.items() if each.needs_review}


def amounts(result):
    return [each["amount"] for each in result.value["items"]]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Table|900 € / Chaises|450 € / Total TTC|1 350 €", {"total": 1350, "currency": "EUR"}),
        ("Treppe|3’000.– / Montage|1’324.– / Total|CHF 4’324.–", {"total": 4324, "items": [3000, 1324]}),
        ("Paper|12.500 / Ink|0.125 / Total|KWD 12.625", {"total": 12.625, "currency": "KWD", "items": [12.5, 0.125]}),
        ("Loom|1,00,000.00 / Yarn|23,456.50 / Total|INR 1,23,456.50", {"total": 123456.5, "currency": "INR"}),
        ("Stol|1 200,00 / Bord|34,50 / Att betala|1 234,50 SEK", {"total": 1234.5, "items": [1200, 34.5]}),
        ("Nasi|17.500 / Teh|3.500 / Total|Rp 21.000", {"total": 21000, "currency": "IDR"}),
        ("CREDIT NOTE / Returned drill|100.00 / VAT 20%|20.00 / Total|£120.00", {"total": -120, "tax": -20}),
        ("Credit memo / Austin, TX 78701 / Drill|100.00 / Tax|8.00 / Total|($108.00)", {"total": -108, "tax": -8}),
        ("Bohrer|100,00- / Netto|100,00- / MwSt 19%|19,00- / Gesamt|119,00- EUR", {"total": -119, "items": [-100]}),
        (
            "Vancouver, Canada / Lamp|100.00 / Subtotal|$100.00 / GST 5%|$5.00 / PST 7%|$7.00 / Total|$112.00",
            {"tax": 12, "currency": "CAD", "taxes": [{"rate": 5, "amount": 5}, {"rate": 7, "amount": 7}]},
        ),
        ("Buch|100,00 / Stift|50,00 / Netto|150,00 / MwSt 7%|7,00 / MwSt 19%|9,50 / Gesamt|166,50 €", {"tax": 16.5}),
        ("Cloth|100.00 / Subtotal|100.00 / CGST 9%|9.00 / SGST 9%|9.00 / Total|INR 118.00", {"tax": 18}),
        ("5 George St, Sydney NSW 2000 / Pie|11.00 / Total incl. GST|$11.00", {"currency": "AUD", "total": 11}),
        (
            "Fish|43.20 / Total|£43.20 / Suggested tip / 18%: Tip £7.20 Total £50.40 / 20%: Tip £8.00 Total £51.20",
            {"total": 43.2},
        ),
        ("Roof|500.00 / Total|£500.00 / Deposit paid|-200.00 / Balance due|£300.00", {"total": 500, "due": 300}),
        ("Soup|£5.00 / Tea|£3.00 / Total|£8.00", {"names": ["Soup", "Tea"], "due": 8}),
        ("Payment date: 1 April 2026 / Tea|3.00 / Total|£3.00", {"date": "2026-03-02"}),
        ("Dispatch date: 9 March 2026 / Tea|3.00 / Total|£3.00", {"date": "2026-03-02"}),
        (
            "Bill to: / Accounts Payable / Northgate Holdings Ltd / 3 Dock Road, Hull HU1 2AA / Tea|3.00 / Total|£3.00",
            {"issuer": "Fern Studio"},
        ),
    ],
)
def test_a_bill_is_read_right_and_nothing_is_flagged(model, lines, expected):
    result = read(model, f"{HEAD} / {lines}")
    value = result.value | {"items": amounts(result), "names": [each["description"] for each in result.value["items"]]}
    assert {name: value[name] for name in expected} == expected
    assert not flagged(result), [each.reason for each in result.evidence.values() if each.reason]


@settings(max_examples=60)
@given(
    st.sampled_from(["de_DE EUR", "fr_FR EUR", "de_CH CHF", "en_IN INR", "sv_SE SEK", "pl_PL PLN", "pt_BR BRL"])
    | st.sampled_from(["en_GB GBP", "ja_JP JPY", "en_ZA ZAR", "id_ID IDR", "en_US KWD", "tr_TR TRY", "es_CL CLP"]),
    st.integers(1, 99_999_999),
)
def test_a_total_is_read_as_its_country_writes_it(place, whole):
    locale, currency = place.split()
    printed = format_currency(whole, currency, locale=locale)
    page = TextReader().page(typed(f"Fern Studio / Currency: {currency} / Total {printed}"))
    assert FieldRanker(Layout([page])).bill.total == whole


def test_a_price_with_three_decimals_is_no_thousand(model):
    assert 125 not in amounts(read(model, f"{HEAD} / Unit price:|£0.125 / Clips|5.00 / Total|£5.00"))


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("26/03/14 12:30 / 合計 ¥1,200", "2026-03-14"),
        ("R8.03.14 / 合計 ¥1,200", "2026-03-14"),
        ("令和8年3月14日 / 合計 1,200円", "2026-03-14"),
        ("民國115年3月14日 / 總計 NT$120", "2026-03-14"),
        ("14/03/2569 / Total ฿120.00", "2026-03-14"),
        ("2026년 3월 14일 / 합계 ₩12,000", "2026-03-14"),
        ("14 марта 2026 / Итого 120,00 ₽", "2026-03-14"),
        ("AUSTIN, TX 78701 / 03/04/2026 / Total $5.00", "2026-03-04"),
        ("Austin, TX 78701 / 03.04.2026 / Total $5.00", "2026-03-04"),
    ],
)
def test_a_date_is_read_as_its_country_writes_it(model, text, date):
    result = fields(model, typed(f"Fern / {text}"), PRESETS["Receipt"], date_order="DMY")
    assert result.value["date"] == date and "date" not in flagged(result)


@pytest.mark.parametrize(
    ("lines", "field", "readings"),
    [
        ("03/04/2026 / Total|$5.00", "date", {"DMY": "2026-04-03", "MDY": "2026-03-04"}),
        ("03/04/2026 / Total|$5.00", "currency", {each: each for each in ("USD", "CAD", "AUD", "NZD")}),
        ("Tea|21.000 / Total|21.000", "total", {",": 21000, ".": 21}),
        ("Gutschrift / Summe|50,00 €", "total", {"self-billed": 50, "credit note": -50}),
    ],
)
def test_what_stays_ambiguous_is_flagged_with_its_readings(model, lines, field, readings):
    evidence = read(model, f"Fern Studio / {lines}").evidence[f"/{field}"]
    assert evidence.readings == readings and evidence.needs_review and " or " in evidence.reason


def test_a_country_settles_what_a_bill_leaves_open_and_no_more(model):
    result = read(model, "Fern Studio / 03/04/2026 / Total|$5.00", country="AU")
    assert (result.value["date"], result.value["currency"]) == ("2026-04-03", "AUD")
    assert not flagged(result) & {"date", "currency"}
    assert read(model, "Fern / Austin, TX 78701 / Total|$5.00", country="AU").value["currency"] == "USD"
    with pytest.raises(InputError, match="no country's code"):
        read(model, HEAD, country="OZ")


def test_a_customer_or_a_town_is_not_the_issuer_and_a_street_is_no_number(model):
    unlabelled = read(model, "Fern Studio / Northgate Holdings Ltd / 3 Dock Road, Hull HU1 2AA / Total|£3.00")
    assert unlabelled.value["issuer"] == "Fern Studio" and "issuer" in flagged(unlabelled)
    assert read(model, "Pine Bakery / 1420 Pearl Street / Boulder, CO / Total|$3.00").value["issuer"] == "Pine Bakery"
    result = read(model, "Fern Studio / INVOICE / 1420 Pearl Street / Leeds LS1 4AB / Total|£3.00")
    assert result.value["number"] == "" and "number" in flagged(result)


def test_a_total_that_does_not_add_up_is_flagged(model):
    assert "total" in flagged(read(model, f"{HEAD} / Lamp|100.00 / Subtotal|100.00 / VAT|20.00 / Total|£126.00"))


def test_items_run_across_pages_without_what_is_carried(model):
    first = f"{HEAD} / Flyers|40.00 / Posters|20.00 / Carried forward|60.00"
    result = read(model, first, "Fern Studio / Brought forward|60.00 / Banners|30.00 / Labels|5.00 / Total|£95.00")
    assert amounts(result) == [40, 20, 30, 5] and not flagged(result) and not result.others


def test_a_file_of_two_invoices_gives_two_results(model):
    second = "Birch Couriers / Invoice no: B-777 / 2 March 2026 / Van|95.00 / Total|£95.00"
    result = read(model, f"{HEAD} / Flyers|60.00 / Total|£60.00", second)
    found = [(each.value["number"], each.value["total"], each.pages) for each in (result, *result.others)]
    assert found == [("A-100", 60, (1,)), ("B-777", 95, (2,))]


def test_a_scan_of_two_receipts_gives_two_results(model):
    scan = Image.new("RGB", (2100, 800), "white")
    for at, each in enumerate((receipt(), receipt("Quay Stores", "24/04/2024", "8.00", "12.40"))):
        scan.paste(read_file(each, name="r.pdf")[0].image().resize((1000, 750)), (1100 * at, 30 * at))
    result = fields(model, picture_from_image(scan), PRESETS["Receipt"])
    found = [(each.value["shop"], each.value["total"]) for each in (result, *result.others)]
    assert found == [("Larch Street Bakery", 11.4), ("Quay Stores", 12.4)]


def factur_x(xml):
    writer = pypdf.PdfWriter(io.BytesIO(letter("Erle GmbH / Tür|100,00 / Netto|100,00 / MwSt|19,00 / Gesamt|119,00 €")))
    writer.add_attachment("factur-x.xml", xml)
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def test_the_data_in_a_pdf_is_used_and_placed_where_it_is_printed(model):
    result = fields(model, factur_x(cii()), PRESETS["Invoice"])
    assert [result.value[name] for name in ("total", "number", "date")] == [119, "R-7", "2026-03-02"]
    assert result.value["items"] == [{"description": "Tür", "quantity": 2, "amount": 100}] and not flagged(result)
    assert result.evidence["/total"].printed == "119,00 €" and result.evidence["/number"].box is None


@pytest.mark.parametrize("total", ["191.00", "100.00"])
def test_data_that_disagrees_with_the_page_is_flagged(model, total):
    reason = fields(model, factur_x(cii(total)), PRESETS["Invoice"]).evidence["/total"].reason
    assert total in reason and "119,00" in reason


def test_an_xml_file_is_a_bill_and_a_credit_note_is_negative(model):
    assert fields(model, typed(cii(type_code="381"), "a.xml"), PRESETS["Invoice"]).value["total"] == -119
    value = fields(model, typed(ubl_credit_note(), "b.xml"), PRESETS["Invoice"]).value
    assert [value[name] for name in ("total", "tax", "issuer", "currency")] == [-125, -25, "Ask ApS", "DKK"]
    with pytest.raises(InputError, match="no electronic invoice"):
        typed(b"<notes/>", "c.xml")


def test_xml_cannot_bring_in_another_file(tmp_path):
    (secret := tmp_path / "secret").write_text("gooseberry")
    xml = cii(doctype=f'<!DOCTYPE r [<!ENTITY x SYSTEM "{secret.as_uri()}">]>')
    assert "Erle GmbH" in (text := typed(xml, "a.xml").text) and "gooseberry" not in text


@pytest.mark.parametrize(
    ("code", "is_flagged"),
    [
        ("BCD\n002\n1\nSCT\n\nFern Studio\nDE02120300000000202051\nEUR60.00", False),
        ("BCD\n002\n1\nSCT\n\nFern Studio\nDE02120300000000202051\nEUR600.00", True),
        ("SPC\n0200\n1\nCH9300762011623852957\nS\nFern Studio" + "\n" * 13 + "66.00\nEUR", True),
    ],
)
def test_a_payment_code_is_checked_against_the_total(model, code, is_flagged):
    page = read_file(letter(f"{HEAD} / Flyers|60.00 / Total|60.00 €"), name="a.pdf")[0].image().reduce(2)
    page.paste(Image.fromarray(zxingcpp.create_barcode(code, zxingcpp.QRCode).to_image(scale=6)), (100, 500))
    result = fields(model, picture_from_image(page), PRESETS["Invoice"])
    assert result.value["total"] == 60 and ("payment code" in result.evidence["/total"].reason) == is_flagged


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            "PO: 4471 / Terms: Net 30 / Shipping|6.00 / VAT Reg: GB 123 4567 89 / Total|£6.00",
            {"purchase_order": "4471", "payment_terms": "Net 30", "delivery_cost": 6, "vat_number": "GB 123 4567 89"},
        ),
        (
            "Employee: Ida Fenn / Tax code: 1257L / Gross pay|2,400.00 / Income tax|270.40 / Net pay|£2,129.60",
            {"employee": "Ida Fenn", "tax_code": "1257L", "gross_pay": 2400, "net_pay": 2129.6, "income_tax": 270.4},
        ),
        (
            "Account number: 3141 5926 / Opening balance|410.00 / Rent|-300.00 / Closing balance|110.00",
            {"account_number": "3141 5926", "opening_balance": 410, "closing_balance": 110},
        ),
        (
            "Tracking no: JD 0146 0000 / Weight: 2.4 kg / Best before: 5 May 2027 / Lot: K22",
            {"tracking_number": "JD 0146 0000", "weight": "2.4 kg", "best_before": "2027-05-05", "lot": "K22"},
        ),
        (
            "From|To|Seat|Coach / York|Leeds|41A|C / Departure time: 09:15 / Arrival time: 09:41",
            {"from": "York", "to": "Leeds", "seat": "41A", "arrival_time": "09:41"},
        ),
    ],
    ids=["order", "payslip", "statement", "label", "ticket"],
)
def test_fields_that_no_preset_knows(model, lines, expected):
    kinds = {name: TEXT if isinstance(each, str) else MONEY for name, each in expected.items()}
    kinds |= {"best_before": TEXT | {"format": "date"}} if "best_before" in kinds else {}
    schema = schema_of(**kinds, locker=TEXT) | {"x-document": True}
    result = read(model, f"Fern Studio / {lines}", schema=schema)
    assert {name: result.value[name] for name in expected} == expected and "locker" in flagged(result)


def test_a_form_is_read_by_its_own_labels_and_a_blank_stays_blank(model):
    lines = "Reason for visit:|Knee pain / Colour: blue  Size: 40 / Notes: / Age 16-25|yes / Deposit: two months' rent"
    expected = {"Reason for visit": "Knee pain", "Colour": "blue", "Age 16-25": "yes", "Deposit": "two months’ rent"}
    schema = schema_of(**dict.fromkeys([*expected, "Ward"], TEXT)) | {"x-document": True}
    result = read(model, f"Fern Clinic / Ward: / {lines}".replace("'", "’"), schema=schema)
    assert result.value == expected | {"Ward": None} and flagged(result) == {"Ward"}
