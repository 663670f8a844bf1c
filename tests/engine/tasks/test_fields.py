"""Fields are chosen from what is printed. The model's weights are random, so what comes out right is the page's."""

import pytest

from beholder.core.guides import presets
from beholder_engine import InputError, JsonSchema, Options, parse_value, picture_from_image, read_file
from tests.engine.text.sheets import pdf
from tests.support.bills import bill, card, german_invoice, receipt
from tests.support.pages import cells
from tests.support.talk import picture, user

PRESETS = {each.name: each.source for each in presets()}
MONEY = {"type": ["number", "null"]}
DATE = {"type": ["string", "null"], "format": "date"}


def fields(model, file, schema, **options):
    shown = read_file(file, name="bill.pdf") if isinstance(file, bytes) else [file]
    *_, answer = model.context().ask([user(*shown, "")], Options(max_tokens=60, **options), guide=JsonSchema(schema))
    assert answer.result.valid
    return answer.result


def schema_of(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def test_a_receipt_gives_typed_values_with_what_was_printed_and_where(model):
    result = fields(model, receipt(), PRESETS["Receipt"])
    assert result.value == {
        "total": 11.4,
        "date": "2024-04-23",
        "shop": "Larch Street Bakery",
        "currency": "USD",
        "tax": 0.9,
        "items": [
            {"description": "Rye bread", "quantity": 2, "amount": 7.0},
            {"description": "Plum tart", "quantity": 1, "amount": 3.5},
        ],
    }
    assert not any(each.needs_review for each in result.evidence.values())
    total, date = result.evidence["/total"], result.evidence["/date"]
    assert (total.printed, total.page, total.currency, date.printed) == ("$11.40", 1, "USD", "23/04/2024")
    assert total.box[0] > date.box[2] and total.box[1] > date.box[3]


def test_a_scan_of_it_gives_the_same(model):
    scan = picture_from_image(read_file(receipt(), name="bill.pdf")[0].image().rotate(1.5, fillcolor="white"), "scan")
    assert fields(model, scan, PRESETS["Receipt"]).value == fields(model, receipt(), PRESETS["Receipt"]).value


def test_an_invoice_in_german(model):
    value = fields(model, german_invoice(), PRESETS["Invoice"]).value
    assert [value[name] for name in ("total", "tax", "currency", "date")] == [1234.56, 197.11, "EUR", "2024-02-03"]
    assert (value["number"], value["issuer"]) == ("HB-2024-117", "Holzwerk Brandt GmbH")
    assert [each["amount"] for each in value["items"]] == [1000, 37.45]


def test_a_business_card(model):
    assert list(fields(model, card(), PRESETS["Business card"]).value.values()) == [
        "Ottoline Marsh",
        "Senior Engineer",
        "Larchmont Pumps Ltd",
        "+44 20 7946 0958",
        "o.marsh@larchmont.example",
    ]


def test_a_plain_schema_keeps_its_own_names_types_and_shape(model):
    text = {"type": "string"}
    schema = schema_of(payment=schema_of(grand_total=text, due_date=text), Kundennummer={"type": "integer"})
    assert fields(model, german_invoice(), schema).value == {
        "payment": {"grand_total": "1234.56", "due_date": "2024-03-04"},
        "Kundennummer": 55821,
    }


def test_what_is_not_printed_is_empty_and_a_judgement_is_the_models(model, script):
    category = {"enum": ["food", "travel"]}
    schema = schema_of(table={"type": "string"}, tip=MONEY, email={"type": "string"}, category=category)
    result = fields(model, receipt(), schema)
    assert result.value.pop("category") in category["enum"] and script.forwards
    assert result.value == {"table": "B7", "tip": None, "email": ""}
    assert result.evidence["/email"].needs_review and "/category" not in result.evidence


def test_counts_before_names_are_quantities_and_a_tip_is_no_item(model):
    rows = [("2 Iced tea", "6.00"), ("1 Apple pie", "5.25"), ("Subtotal", "11.25"), ("Extra", "2.00")]
    items = fields(model, bill("Quay Diner", *rows, ("Total", "13.25")), PRESETS["Receipt"]).value["items"]
    assert [tuple(each.values()) for each in items] == [("Iced tea", 2, 6), ("Apple pie", 1, 5.25)]


def test_a_total_far_below_another_sum_is_flagged(model):
    rows = [("Lamp", "48.00"), ("Subtotal", "48.00"), ("Grand total", "4.80"), ("Card", "4.80")]
    total = fields(model, bill("Quay Lighting", *rows), PRESETS["Receipt"]).evidence["/total"]
    assert total.needs_review and "48.00" in total.reason


def test_items_that_do_not_add_up_are_flagged(model):
    items = fields(model, receipt(bread="6.10"), PRESETS["Receipt"]).evidence["/items"]
    assert items.needs_review and "do not add up" in items.reason


@pytest.mark.parametrize(("order", "date"), [("DMY", "2024-04-03"), ("MDY", "2024-03-04")])
def test_a_date_that_the_page_leaves_open_follows_the_locale_and_is_flagged(model, order, date):
    result = fields(model, receipt(date="03/04/2024", place=""), schema_of(date=DATE), date_order=order)
    assert result.value == {"date": date} and "either way round" in result.evidence["/date"].reason
    in_euros = fields(model, receipt(date="03/04/2024", currency="EUR "), schema_of(date=DATE), date_order=order)
    assert in_euros.value == {"date": "2024-04-03"} and not in_euros.evidence["/date"].needs_review


def test_a_photo_or_the_option_leaves_the_fields_to_the_model(model):
    assert not fields(model, picture(1), schema_of(total=MONEY)).evidence
    assert not fields(model, receipt(), schema_of(total=MONEY), read_text=False).evidence


@pytest.mark.parametrize(
    ("text", "schema", "value"),
    [
        ("RM 1.234,56", MONEY, 1234.56),
        ("1 234,50 €", MONEY, 1234.5),
        ("-$7.10", MONEY, -7.1),
        (" ", MONEY, None),
        ("3 März 2024", DATE, "2024-03-03"),
        ("03/04/2024 09:41", DATE, "2024-04-03"),
        ("2024-04-03", DATE, "2024-04-03"),
        ("007", {"type": "string"}, "007"),
        ("CAT", {"enum": ["cat", "dog"]}, "cat"),
        ("true", {"type": "boolean"}, True),
        ("a; b", {"type": "array", "items": {"type": "string"}}, ["a", "b"]),
    ],
)
def test_typed_text_is_read_by_its_field(text, schema, value):
    assert parse_value(text, schema, "DMY") == value


@pytest.mark.parametrize(
    ("text", "schema"),
    [("Total", MONEY), ("2 7.00", MONEY), ("1.5", {"type": "integer"}), ("31/02/2024", DATE), ("x", {"enum": ["a"]})],
)
def test_text_that_does_not_fit_its_field_is_refused(text, schema):
    with pytest.raises(InputError, match="is not"):
        parse_value(text, schema)


def test_a_word_for_a_way_to_pay_may_be_part_of_a_shops_name(model):
    assert fields(model, receipt("Quayside Fish Bar"), PRESETS["Receipt"]).value["shop"] == "Quayside Fish Bar"


def test_gst_does_not_settle_the_order_of_a_date(model):
    page = pdf(cells([("Maple Hardware", "", ""), ("03/04/2026", "", ""), ("GST", "", "0.50"), ("Total", "", "10.50")]))
    result = fields(model, page, schema_of(date=DATE) | {"x-document": True}, date_order="MDY")
    assert result.value == {"date": "2026-03-04"} and result.evidence["/date"].needs_review
