"""Finds a bill's line items: the run of rows whose amounts come to its total."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby

from beholder_engine.document.page import PageSpan
from beholder_engine.tasks.fields.amounts import Bill, kind_of
from beholder_engine.tasks.fields.concepts import concepts_in
from beholder_engine.tasks.fields.layout import Candidate, Cell, Layout, Row
from beholder_engine.tasks.fields.money import Amount, parse_amount

_TOLERANCE = Decimal("0.05")
_COUNT = re.compile(r"(?<![\w.,/-])\d{1,4}(?:[.,]\d{1,3})?(?![\d.,/%-]| ?%)")
_WORDS = re.compile(r"[^\W\d_]{3}|[\u3040-\u9fff]")
_TIMES = re.compile(r"(?i)\d ?[x×@] ?$")  # before the price of one piece, on a line of its own
_LEADING_COUNT = re.compile(r"([1-9]\d?) ?(?:[xX×] | )(?=[^\W\d_]{2})")
_HEADINGS = {"description", "quantity", "unit_price", "total", "money"}
_MAX_SUMMARY_WORDS = 5  # a longer label names a thing, though it has "card" or "total" in it


@dataclass(frozen=True)
class Item:
    """One line of a bill. `header` is the row of headings over it, if there is one."""

    amount: Amount
    description: Candidate | None
    quantity: Candidate | None
    unit_price: Candidate | None
    header: Row | None

    def under(self, heading: Cell) -> Cell | None:
        return next((cell for cell in self.amount.row.cells if cell.is_in_line_with(heading)), None)


def find_items(layout: Layout, bill: Bill, sums: Collection[Decimal]) -> tuple[list[Item], bool]:
    """The items, and whether they add up to one of `sums`."""
    # What follows the total is a table of taxes or payments, unless the bill opens with a summary.
    last = max(
        (each.row.number for each in bill.of_kind("total") if abs(each.value) == bill.total), default=len(layout.rows)
    )
    runs = [run for run in _runs(bill) if run and (run[0].row.number < last or len(run) > 2)]
    # Between the last subtotal and the total are tips and taxes, whatever they are called.
    summary = max((each.row.number for each in bill.of_kind("subtotal") if each.row.number < last), default=last)
    joined = [each for run in runs for each in run]
    discounts = sum(abs(each.value) for each in bill.of_kind("discount"))
    readings = [
        (reading, any(abs(_sum(reading) - cut - each) <= _TOLERANCE for each in sums for cut in (0, discounts)))
        for run in (*runs, joined, [each for each in joined if not summary < each.row.number < last])
        for reading in _readings(run)
        if reading
    ]
    if not readings:
        return [], False

    def merit(reading: tuple[list[Amount], bool]) -> tuple[bool, bool, int, bool]:
        amounts, adds_up = reading
        is_before_summary = not any(summary < each.row.number < last for each in amounts)
        named = len({each.label for each in amounts}) * adds_up
        return adds_up, is_before_summary, named, _header(layout, amounts) is not None

    amounts, adds_up = max(readings, key=merit)
    header = _header(layout, amounts)
    first = amounts[0].row.number
    before = layout.rows[max(first - 2, header.number + 1 if header else 0) : first]
    is_named_above = any(_is_only_words(row, bill) for row in before)
    return _with_leading_counts([_item(layout, bill, each, header, is_named_above) for each in amounts]), adds_up


def _with_leading_counts(items: list[Item]) -> list[Item]:
    """A number before a name is its count, if every line has one and they are not the lines' own numbers."""
    found = [
        (item, item.description, _LEADING_COUNT.match(item.description.span.text)) for item in items if item.description
    ]
    leading = [(item, description, match) for item, description, match in found if match]
    counts = [int(match[1]) for *_, match in leading]
    if len(leading) < len(items) or (len(items) > 2 and counts == list(range(1, len(items) + 1))):
        return items
    changed = []
    for item, description, match in leading:
        span = description.span
        count = Candidate(
            Decimal(match[1]), PageSpan(span.page, span.start, span.start + match.end(1)), description.row
        )
        rest = PageSpan(span.page, span.start + match.end(), span.end)
        if item.quantity and item.quantity.value != count.value:
            return items
        changed.append(replace(item, quantity=count, description=Candidate(rest.text, rest, description.row)))
    return changed


def _runs(bill: Bill) -> Iterator[list[Amount]]:
    """The last amount of each row, in runs that a total or a payment ends."""
    run: list[Amount] = []
    for _, amounts in groupby(bill.amounts, lambda each: each.row.number):
        *others, last = amounts
        label = (others[0] if others else last).label
        has_own_label = label in last.row.text and len(re.findall(r"[^\W\d_]{2,}", label)) <= _MAX_SUMMARY_WORDS
        kind = kind_of(others[0] if others else last) if has_own_label else None
        if (
            kind in ("total", "subtotal", "change")
            or (kind == "quantity" and "total" in last.concepts)
            or (kind in ("paid", "quantity") and not others and not re.search(r"\d", label))
        ):
            yield run
            run = []
        elif kind not in ("tax", "rounding") or others:
            run.append(last)
    yield run


def _readings(run: list[Amount]) -> Iterator[list[Amount]]:
    """A run as it is, without its discounts and charges, and without the lines that only detail an item."""
    yield (plain := [each for each in run if kind_of(each) not in ("discount", "charge", "tip") and each.value])
    yield [each for each in run if each.value]
    yield [
        each for each in plain if not _TIMES.search(each.span.page.text[max(0, each.span.start - 6) : each.span.start])
    ]
    labels = Counter(each.label for each in plain)
    yield [each for each in plain if labels[each.label] == 1]


def _sum(amounts: Sequence[Amount]) -> Decimal:
    return sum((-abs(each.value) if kind_of(each) == "discount" else each.value for each in amounts), Decimal())


def _header(layout: Layout, amounts: Sequence[Amount]) -> Row | None:
    first = amounts[0].row.number
    rows = reversed(layout.rows[max(0, first - 4) : first])
    return next(
        (row for row in rows if len(concepts_in(row.text) & _HEADINGS) >= 2 and not re.search(r"\d\d", row.text)), None
    )


def _is_only_words(row: Row, bill: Bill) -> bool:
    return (
        bool(_WORDS.search(row.text)) and not row.text.count(":") and not any(each.row is row for each in bill.amounts)
    )


def _item(layout: Layout, bill: Bill, amount: Amount, header: Row | None, is_named_above: bool) -> Item:
    row = amount.row
    prices = [each for each in bill.amounts if each.row is row and each is not amount and each.value]
    counts = [
        Candidate(count, cell.part(*found.span()), row)
        for cell in row.cells
        for found in _COUNT.finditer(cell.text)
        if (count := parse_amount(found[0])) and cell.span.start + found.start() < amount.span.start
    ]
    products = (
        (count, price)
        for price in prices
        for count in counts
        if count.span.end != price.span.end
        and abs(Decimal(str(count.value)) * price.value - amount.value) <= _TOLERANCE / 2
    )
    quantity, price = next(products, (None, None))
    headings = [cell for cell in header.cells if "quantity" in concepts_in(cell.text)] if header else []
    under = (cell for cell in row.cells if any(map(cell.is_in_line_with, headings)) and _COUNT.match(cell.text))
    in_its_column = (count for cell in under for count in counts if count.span.start == cell.span.start)
    marked = (count for count in counts if re.match(r"(?i) ?[x×]\b", count.span.page.text[count.span.end :][:3]))
    quantity = quantity or next(in_its_column, None) or next(marked, None)
    alone = [count for count in counts if any(count.span == cell.span for cell in row.cells[1:-1])]
    if not quantity and len(alone) == 1 and alone[0].span.text.isdigit() and len(alone[0].span.text) < 4:
        quantity = alone[0]
    taken = [each.span.start for each in (amount, *prices)]
    is_named_here = len(row.cells) == 2 and row.cells[0].text.isalpha()
    description = _description(row, [] if is_named_here else taken)
    if not description:
        neighbours = (
            layout.rows[row.number - 1 : row.number] if is_named_above else layout.rows[row.number + 1 : row.number + 2]
        )
        earlier = layout.rows[max(0, row.number - 2) : row.number][::-1] if is_named_above else []
        description = next(
            filter(None, (_description(each, []) for each in (*neighbours, *earlier) if _is_only_words(each, bill))),
            None,
        )
    return Item(amount, description, quantity, price.candidate(0) if price else None, header)


def _description(row: Row, taken: Sequence[int]) -> Candidate | None:
    """The cell with the most words, up to any amount within it."""
    spans = [
        cell.part(0, min([len(cell.text), *(at - cell.span.start for at in taken if at >= cell.span.start)]))
        for cell in row.cells
    ]
    best = max(spans, key=lambda span: len(_WORDS.findall(span.text)))
    is_a_unit = len(_WORDS.findall(best.text)) < 2 and (len(best.text) < 4 or re.search(r"\d", best.text)) and taken
    return Candidate(best.text, best, row) if _WORDS.search(best.text) and not is_a_unit else None
