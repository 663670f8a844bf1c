"""Finds the amounts of money in a document, as its convention writes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache

from beholder_engine.document.numbers import NUMBER, parse_number
from beholder_engine.document.page import PageSpan
from beholder_engine.tasks.fields.concepts import concepts_in
from beholder_engine.tasks.fields.conventions import Convention
from beholder_engine.tasks.fields.dates import holds_a_date
from beholder_engine.tasks.fields.layout import Candidate, Cell, Layout, Row
from beholder_engine.tasks.fields.territories import currencies_by_sign, decimals_of

Found = tuple[Row, Cell, re.Match[str]]
_MAX_TAX_RATES = 3
_SUMS = {"total", "subtotal", "final"}
_NOT_MONEY = {"number", "phone", "fax", "date", "document"}  # labels of whole numbers


@dataclass(frozen=True)
class Amount:
    """A printed sum, with the words that label it."""

    value: Decimal
    span: PageSpan
    row: Row
    cell: Cell
    label: str
    is_open: bool = False  # 21.000 was read as thousands, and nothing showed that it is

    @cached_property
    def concepts(self) -> frozenset[str]:
        return concepts_in(self.label)

    def candidate(self, score: float, *, confirmed: bool = False) -> Candidate:
        return Candidate(self.value, self.span, self.row, score, self.label, confirmed)


def parse_amount(text: str, mark: str = "") -> Decimal | None:
    """The first number in a text, without its sign. OCR may have put a space beside a mark."""
    found = re.search(rf"\.?{NUMBER}", re.sub(r" (?=[.,])|(?<=[.,]) |(?<=[^\W\d])\.", "", text))
    return found and parse_number(found[0], mark or ("," if re.fullmatch(r"\d+\.\d{3}", found[0]) else "."))


def find_amounts(layout: Layout, convention: Convention) -> list[Amount]:
    """Where most sums have cents, a whole number is one only beside a currency sign. Yen and rupiah have none."""
    matches = _matches(layout, _pattern(convention.code, is_spaced=True))
    if not any(" " in found["whole"] and _is_surely_money(row, found) for row, _, found in matches):
        matches = _matches(layout, _pattern(convention.code, is_spaced=False))  # "2 350.00" is a count and a price
    cents = [found["cents"].strip()[0] for *_, found in matches if _has_cents(found)]
    tails = [found["whole"][-4] for *_, found in matches if re.fullmatch(r"\d+[.,]\d{3}", found["whole"])]
    # Three digits after a mark are decimals in dinars, and in the odd price among sums that have cents after it.
    has_mils = decimals_of(convention.code) == 3
    marks = {mark for mark in ".," if cents.count(mark) >= max(1, tails.count(mark))}
    is_grouped = any(re.search(r"[.,]\d{3}[.,]\d", found[0]) for *_, found in matches)
    is_open = not (convention.currency or convention.places or cents or is_grouped)

    def read(found: re.Match[str]) -> Decimal:
        whole, part = found["whole"] or "0", re.sub(r"\D", "", found["cents"] or "")
        tail = None if found["cents"] else re.fullmatch(r"(.+)([.,])(\d{3})", whole)
        if tail and tail[2] not in tail[1] and (has_mils or tail[2] in marks or tail[1] == "0"):
            whole, part = tail[1], tail[3]
        return Decimal(re.sub(r"\D", "", whole) + f".{part}" * bool(part))

    amounts = []
    for row, cell, found in matches:
        label = _label(layout, row, cell, found)
        if _is_money(found, label, has_cents=len(cents) >= 2):
            is_dash = (found["minus"] or "").endswith(" ") and cell.text[: found.start()].strip()
            is_negative = (found["minus"] and not is_dash) or found["inner"] or found["trailing"] or found["open"]
            span = cell.part(found.end("minus") if is_dash else found.start(), found.end())
            value = -read(found) if is_negative else read(found)
            amounts.append(Amount(value, span, row, cell, label, is_open and "." in found[0]))
    return amounts


@lru_cache(32)
def _pattern(currency: str, *, is_spaced: bool) -> re.Pattern[str]:
    """With this currency's signs, and any that cannot be a word."""
    signs = [sign for sign, codes in currencies_by_sign().items() if currency in codes or not sign.isalpha()]
    sign = rf"(?<![A-Za-z])(?:{'|'.join(map(re.escape, sorted(signs, key=len, reverse=True)))})(?![A-Za-z])"
    gap = r"\s" if is_spaced else "\u00a0\u202f\u2009"
    return re.compile(
        rf"(?P<open>\((?=[^()]+\)))?(?P<minus>[-−–▲△] ?)?(?P<before>{sign}\.? ?)?(?P<inner>[-−])?"
        r"(?<![\d/])(?<!\d[.,:-])"
        rf"(?P<whole>[1-9]\d{{0,2}}(?:[{gap}]\d{{3}})+(?:[.,]\d{{3}})?|\d{{1,3}}(?:[.,'’]\d{{2,3}})*[.,'’]\d{{3}}"
        r"|\d{1,9}(?:[.,]\d{3})?|(?<![\w.])(?=\.\d\d))"
        r"(?P<cents> ?[.,] ?\d\d|[.,][-–—]+|(?<=\d) \d\d$)?"
        rf"(?![\d/%]|[.,:-]\d| ?%)(?P<trailing>-(?!\w)| ?CR\b)?(?P<after> ?{sign}(?! ?\d))?(?(open)\))"
    )


def _matches(layout: Layout, pattern: re.Pattern[str]) -> list[Found]:
    return [(row, cell, found) for row, cell in _counted_cells(layout) for found in pattern.finditer(cell.text)]


def _counted_cells(layout: Layout) -> Iterator[tuple[Row, Cell]]:
    """Without the sums that are carried from page to page, and the tips that are only suggested."""
    is_suggesting = False
    for row in layout.rows:
        concepts = concepts_in(row.text)
        has_share = "%" in row.text and "tax" not in concepts
        is_suggesting = "suggestion" in concepts or (has_share and (is_suggesting or {"tip", "total"} <= concepts))
        if "carried" not in concepts and not (is_suggesting and has_share):
            yield from ((row, cell) for cell in row.cells)


def _has_cents(found: re.Match[str]) -> bool:
    return bool(found["cents"]) and found["cents"].strip()[0] in ".,"


def _is_surely_money(row: Row, found: re.Match[str]) -> bool:
    is_beside_a_sum = concepts_in(row.text) & _SUMS and "quantity" not in concepts_in(row.text)
    return bool(found["before"] or found["after"] or "," in (found["cents"] or "") or is_beside_a_sum)


def _is_money(found: re.Match[str], label: str, *, has_cents: bool) -> bool:
    if found["cents"] and not _has_cents(found):  # OCR loses a faint decimal point
        return found.start() == 0
    if found["cents"] or found["before"] or found["after"]:
        return True
    if holds_a_date(found.string):
        return False
    ends_its_cell = not found.string[found.end() :].strip() and not found.string[: found.start()][-1:].isalpha()
    is_a_sum = bool(concepts_in(label) & _SUMS)
    is_plausible = is_a_sum and not found["whole"].isdigit() if has_cents else not concepts_in(label) & _NOT_MONEY
    return ends_its_cell and (is_plausible or (is_a_sum and not has_cents))


def _label(layout: Layout, row: Row, cell: Cell, found: re.Match[str]) -> str:
    label = layout.label_before(row, cell, found.start())
    label = "" if len(row.cells) > 3 and label in currencies_by_sign() else label
    above = layout.above(row, cell)
    for _ in range(_MAX_TAX_RATES if len(row.cells) > 2 else 0):  # up a column of figures, to its heading
        above = layout.above(layout.row_of(above), above) if above and found.re.fullmatch(above.text) else above
    if not label and above and not found.re.fullmatch(above.text):
        is_column_of_items = concepts_in(layout.row_of(above).text) & {"quantity", "description", "unit_price"}
        label = "" if is_column_of_items else above.text
    before = layout.rows[row.number - 1].text if row.number and len(row.cells) == 1 else ""
    # A crooked or crumpled page parts a sum from its label.
    return label or ("" if re.search(r"\d[.,]\d\d", before) else before)
