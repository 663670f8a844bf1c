"""A bill's own data, from its XML or from a payment code, checked against what is printed."""

import datetime
import json
import re
from collections.abc import Sequence
from decimal import Decimal

from rapidfuzz import fuzz

from beholder_engine.document.formats.e_invoice import attached_e_invoice
from beholder_engine.document.page import Page, PageSpan
from beholder_engine.document.reader import TextReader
from beholder_engine.document.text.barcodes import read_barcodes
from beholder_engine.document.text.scripts import folded
from beholder_engine.media.pdf import Pdf
from beholder_engine.tasks.fields.layout import Candidate, Layout
from beholder_engine.types.document import StatedBill

_MIN_LIKENESS = 85  # of 100, between a name in the data and on the page
_IBAN = re.compile(r"\b[A-Z]{2}\d\d ?[A-Z\d]{4} ?\d{4}")


def e_invoice_of(pages: Sequence[Page]) -> StatedBill | None:
    """An XML file goes before a PDF that shows it, as in an e-mail that has both."""
    bills = [page.section.bill for page in pages if page.section]
    pdf = pages[0].picture and pages[0].picture.pdf
    return next(filter(None, bills), None) or (pdf.call(attached_e_invoice) if isinstance(pdf, Pdf) else None)


def payment_code_of(reader: TextReader, pages: Sequence[Page]) -> StatedBill | None:
    """A page with a text layer has not been searched for codes. One that names an account is, here."""
    codes = [code.text for page in pages for code in page.read.barcodes]
    layered = [page.picture for page in pages if page.read.source != "ocr" and _IBAN.search(page.text)]
    for picture in filter(None, layered[-1:]):
        found = reader.cached(
            f"codes {picture.digest}",
            lambda image=picture.image: json.dumps([each.text for each in read_barcodes(image())]).encode(),  # type: ignore[misc]
        )
        codes += json.loads(found)
    return next(filter(None, map(_payment, codes)), None)


def _payment(code: str) -> StatedBill | None:
    """A Swiss QR-bill, or the European Payments Council's code. Each has a value to a line."""
    lines = [*(each.strip() for each in code.splitlines()), *[""] * 20]
    if lines[0] == "SPC":
        amount, currency = lines[18:20]
    elif lines[0] == "BCD":
        amount, currency = lines[7][3:], lines[7][:3]
    else:
        return None
    values = {"payee": lines[5], "currency": currency}
    due = {"due": Decimal(amount)} if re.fullmatch(r"\d{1,9}(\.\d\d?)?", amount) else {}
    return StatedBill(origin="The payment code", values={name: e for name, e in values.items() if e} | due)


def as_printed(layout: Layout, value: object, printed: Sequence[Candidate]) -> Candidate:
    """The value, with its place among `printed` or in the text. Where it is not printed, its span is empty."""
    is_a_sum = isinstance(value, Decimal)
    same = (each for each in printed if each.value == value or (is_a_sum and each.value == -Decimal(str(value))))
    if found := next(same, None):
        return Candidate(value, found.span, found.row, 10, confirmed=True)
    if not isinstance(value, Decimal | datetime.date):
        for row, cell in layout.cells():
            alike = len(cell.text) >= 0.8 * len(str(value)) and fuzz.partial_ratio_alignment(
                str(value).lower(), cell.text.lower(), score_cutoff=_MIN_LIKENESS if " " in str(value) else 100
            )
            if alike:
                return Candidate(value, cell.part(alike.dest_start, alike.dest_end), row, 10, confirmed=True)
    return Candidate(value, PageSpan(layout.pages[0], 0, 0), layout.rows[0], 10, confirmed=True)


def is_same(one: object, other: object) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return fuzz.partial_ratio(folded(one), folded(other)) >= (_MIN_LIKENESS if " " in one else 100)
    return one == other
