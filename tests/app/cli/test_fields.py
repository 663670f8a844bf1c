import datetime
import json

import filelock
import openpyxl
import pytest

from beholder.core.guides import GuideSpec, store_guide
from beholder_engine import data_folder
from tests.support.bills import cii, letter, receipt

FIELDS = ["total", "date", "shop", "currency", "tax", "items"]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "bills").mkdir()
    (folder / "a.pdf").write_bytes(receipt(shop="=Larch Street Bakery", date="04/23/2024", currency="US$", place=""))
    (folder / "b.pdf").write_bytes(receipt(date="03/04/2024", bread="6.10", currency="US$", place=""))
    return folder


def rows_of(run, folder, *flags):
    run("batch", folder, "--preset", "receipt", "--out", out := folder.parent / "out.jsonl", "--overwrite", *flags)
    return [json.loads(line) for line in out.read_text().splitlines()]


def test_evidence_comes_only_when_asked_for_and_the_folder_settles_a_date(run, folder):
    assert list(rows_of(run, folder)[0]) == ["file", *FIELDS, "confidence", "note", "check"]
    _, row = rows_of(run, folder, "--evidence")
    date, items = row["evidence"]["date"], row["evidence"]["items"]
    assert row["date"] == "2024-03-04" and list(row["evidence"]) == FIELDS and len(date.pop("box")) == 4
    assert date == {"needs_review": False, "reason": "", "printed": "03/04/2024", "page": 1}
    assert items["needs_review"] and items["rows"][0]["amount"]["printed"] == "6.10"
    (folder / "c.pdf").write_bytes(receipt(date="23/04/2024", currency="US$", place=""))
    assert rows_of(run, folder, "--evidence")[1]["evidence"]["date"]["needs_review"]


def test_a_workbook_has_typed_cells_and_the_items_on_a_second_sheet(run, folder, tmp_path):
    (folder / "more.zip").write_bytes(b"PK\x03\x04")
    run("batch", folder, "--preset", "Receipt", "--out", tmp_path / "out.xlsx")
    files, items = openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets
    header, first, second, skipped = files.values
    assert header == ("file", *FIELDS[:-1], "check", "note") and "do not add up" in second[6] and skipped[7]
    assert first[:4] == ("a.pdf", 11.4, datetime.datetime(2024, 4, 23), "=Larch Street Bakery")
    assert files["D2"].data_type == "s"
    assert list(items.values)[:2] == [
        ("file", "description", "quantity", "amount", "check"),
        ("a.pdf", "Rye bread", 2, 7, None),
    ]


def test_ask_takes_a_preset_or_a_saved_guide(run, folder):
    printed = run("ask", "-i", folder / "b.pdf", "--preset", "receipt")
    assert json.loads(printed.out)["total"] == 11.4 and "do not add up" in printed.err
    schema = {"type": "object", "properties": {"subtotal": {"type": "number"}}, "required": ["subtotal"]}
    store_guide(data_folder(), "Before tax", GuideSpec("fields", json.dumps(schema), "Before tax"))
    command = ("ask", "-i", folder / "a.pdf", "--json", "--preset")
    plain = json.loads(run(*command, "before-tax").out)
    assert plain["value"] == {"subtotal": 10.5} and "evidence" not in plain
    assert json.loads(run(*command, "before-tax", "--evidence").out)["evidence"]["subtotal"]["printed"] == "10.50"
    assert "Invoice, Business card" in run(*command, "bill", status=2).err


def test_a_second_identical_batch_says_that_the_first_is_running(run, folder, tmp_path, home):
    command = ("batch", folder, "--preset", "receipt", "--out", tmp_path / "out.csv", "--overwrite")
    run(*command)
    (lock,) = home.rglob("batches/*.lock")
    with filelock.FileLock(lock):
        assert "running already" in run(*command, status=2).err


def test_each_bill_has_a_row_and_one_that_comes_twice_is_marked(run, tmp_path):
    (folder := tmp_path / "invoices").mkdir()
    alder = "Alder Print / Invoice no: A-100 / 2 March 2026 / Flyers|60.00 / Total|£60.00"
    birch = "Birch Couriers / Invoice no: B-777 / 2 March 2026 / Van|95.00 / Total|£95.00"
    for name, content in {"a.pdf": letter(alder, birch), "b.pdf": letter(birch), "c.xml": cii()}.items():
        (folder / name).write_bytes(content)
    run("batch", folder, "--preset", "invoice", "--out", out := tmp_path / "out.jsonl")
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert [(row["file"], row["total"], row["note"], row["check"]) for row in rows] == [
        ("a.pdf", 60, "Bill 1 of 2, on page 1.", ""),
        ("a.pdf", 95, "Bill 2 of 2, on page 2.", ""),
        ("b.pdf", 95, "", "total: This looks like a duplicate of a.pdf #2."),
        ("c.xml", 119, "", ""),
    ]


def test_a_country_settles_the_dollar(run, folder):
    (folder / "a.pdf").write_bytes(receipt(place=""))
    assert "USD, CAD" in rows_of(run, folder)[0]["check"]
    row = rows_of(run, folder, "--country", "nz")[0]
    assert (row["currency"], row["check"]) == ("NZD", "")
