"""Finds a bill's tax: one printed amount, or the sum of a line for each rate."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby, permutations

from beholder_engine.document.page import PageSpan
from beholder_engine.tasks.fields.amounts import MAX_ROUNDING, Bill, best_first, kind_of
from beholder_engine.tasks.fields.concepts import concepts_in, plain_words
from beholder_engine.tasks.fields.layout import Candidate, Row
from beholder_engine.tasks.fields.money import Amount

_MAX_SHARE = Decimal("0.3")  # of the total
_RATE = re.compile(r"(?<![\d.,])(\d\d?(?:[.,]\d{1,3})?) ?%")
_CENT = Decimal("0.011")


@dataclass(frozen=True)
class TaxLine:
    """The tax at one rate, and what it was charged on, if that is printed beside it."""

    amount: Amount
    rate: Candidate | None
    base: Amount | None

    @property
    def name(self) -> str:
        return next((word for word in plain_words(self.amount.label) if "tax" in concepts_in(word)), "")


def rank_taxes(bill: Bill) -> list[Candidate]:
    """Best first."""
    singles = [_single(bill, each) for each in bill.amounts if "tax" in each.concepts or _makes_a_total(bill, each)]
    if len(lines := tax_lines(bill)) < 2:
        return best_first([*singles, *(each.amount.candidate(3) for each in lines if each.base)])
    added = sum((each.amount.value for each in lines), Decimal())
    first, last = lines[0].amount, lines[-1].amount
    is_one_stretch = first.span.page is last.span.page and first.span.start < last.span.end
    span = PageSpan(first.span.page, first.span.start, last.span.end) if is_one_stretch else first.span
    printed = next((each for each in bill.amounts if each.value == added), None)
    is_confirmed = bool(printed) or _adds_up(bill, added) or all(each.base for each in lines)
    summed = Candidate(added, printed.span if printed else span, first.row, 8, confirmed=is_confirmed)
    summed.doubt = "" if is_confirmed else f"It is the sum of {len(lines)} lines, and nothing on the page confirms it."
    return [summed]


def tax_lines(bill: Bill) -> list[TaxLine]:
    """Each tax once, though it may be printed for each item, again in a summary, and again as a sum."""
    lines = [each for each in _lines(bill) if each.amount.value > 0 and _is_plausible(bill, each.amount.value)]
    lines.sort(key=lambda each: (each.amount.value, bool(each.base)))
    rated = [each for each in lines if each.rate]
    readings: list[dict[object, TaxLine]] = [
        {(each.rate and each.rate.value): each for each in rated},
        {(each.rate and each.rate.value, each.name): each for each in rated if each.name},
        {each.name: each for each in lines if each.name},
        {each.amount.value: each for each in lines},
    ]
    sums = (each for each in readings if _adds_up(bill, sum((line.amount.value for line in each.values()), Decimal())))
    is_one = len(readings[0]) < 2 and any(_adds_up(bill, each.amount.value) for each in lines)
    usual = readings[0] if rated or is_one else readings[2]
    found = next((each for each in sums if each), usual)
    return sorted(found.values(), key=lambda each: each.amount.row.number)


def _lines(bill: Bill) -> Iterator[TaxLine]:
    for row, group in groupby(bill.amounts, lambda each: each.row):
        amounts = list(group)
        rate = _rate_in(row)
        if line := _charged_on(amounts, rate, row):
            yield line
        elif kind_of(amounts[-1]) == "tax" and len(amounts) <= 2:
            yield TaxLine(amounts[-1], rate, None)


def _charged_on(amounts: Sequence[Amount], rate: Candidate | None, row: Row) -> TaxLine | None:
    """Two amounts of which one is the rate's share of the other, with or without the tax."""
    if not rate or not rate.value or concepts_in(row.text) & {"discount", "tip", "charge", "deposit"}:
        return None
    share = Decimal(str(rate.value)) / 100
    for tax, base in permutations(amounts[-5:], 2):
        if tax.value and min(abs(base.value * each - tax.value) for each in (share, share / (1 + share))) < _CENT:
            return TaxLine(tax, rate, base)
    return None


def _rate_in(row: Row) -> Candidate | None:
    rates = ((cell, found) for cell in row.cells for found in _RATE.finditer(cell.text))
    return next((Candidate(Decimal(e[1].replace(",", ".")), cell.part(*e.span()), row) for cell, e in rates), None)


def _single(bill: Bill, amount: Amount) -> Candidate:
    if not _is_plausible(bill, amount.value):
        return amount.candidate(-5)
    adds_up = _adds_up(bill, amount.value)
    is_named = kind_of(amount) == "tax" or "tax" in concepts_in(amount.label.partition(" ")[0])
    return amount.candidate(2 * is_named + 2 * adds_up + (amount.value > 0), confirmed=adds_up)


def _is_plausible(bill: Bill, tax: Decimal) -> bool:
    return bill.total is None or 0 <= tax <= _MAX_SHARE * bill.total


def _adds_up(bill: Bill, tax: Decimal) -> bool:
    """Whether the total less this much is printed."""
    return bill.total is not None and tax > MAX_ROUNDING and bill.is_printed(bill.total - tax)


def _makes_a_total(bill: Bill, amount: Amount) -> bool:
    """In a table of taxes, it stands beside the sum that it was charged on."""
    beside = (each.value for each in bill.amounts if each.row is amount.row and each.value > amount.value)
    totals = {each.value for each in bill.of_kind("total")}
    return kind_of(amount) is None and any(each + amount.value in totals for each in beside)
