"""Fills a list of objects from a bill's line items, or from its taxes."""

from dataclasses import dataclass, replace
from decimal import Decimal

from beholder_engine.tasks.fields.choosing import Chosen, faintness
from beholder_engine.tasks.fields.concepts import concepts_in
from beholder_engine.tasks.fields.items import Item, find_items
from beholder_engine.tasks.fields.labelled import label_match
from beholder_engine.tasks.fields.layout import Candidate
from beholder_engine.tasks.fields.money import parse_amount
from beholder_engine.tasks.fields.ranking import FieldRanker
from beholder_engine.tasks.fields.specs import FieldSpec
from beholder_engine.tasks.fields.stated import as_printed
from beholder_engine.tasks.fields.taxes import TaxLine, rank_taxes, tax_lines


@dataclass(frozen=True)
class Table:
    """Each row's cells, in the order of the columns, and the reason to check the whole."""

    rows: list[list[Chosen]]
    doubt: str = ""


def is_for_items(spec: FieldSpec) -> bool:
    return any(column.role == "amount" for column in spec.children)


def read_table(ranker: FieldRanker, spec: FieldSpec) -> Table:
    """A list that is named for tax has a row for each rate."""
    name = "taxes" if "tax" in spec.concepts else "items"
    if rows := ranker.stated and ranker.stated.tables.get(name):
        printed = [each.candidate(0) for each in ranker.bill.amounts]
        values = ([row.get(_stated_column(column, spec)) for column in spec.children] for row in rows)
        return Table(
            [[Chosen(None if e is None else as_printed(ranker.layout, e, printed)) for e in v] for v in values]
        )
    return _taxes(ranker, spec) if name == "taxes" else _items(ranker, spec)


def _stated_column(column: FieldSpec, table: FieldSpec) -> str:
    if "tax" in table.concepts:
        return "rate" if column.role != "amount" else "base" if "subtotal" in column.concepts else "charged"
    if column.role == "amount":
        is_line = column.amount_kind in (None, "total", "subtotal")
        return "unit_price" if _is_unit_price(column, _has_line_total(table)) else "amount" * is_line
    return "quantity" if "quantity" in column.concepts else "description" * _is_description(column)


def _taxes(ranker: FieldRanker, spec: FieldSpec) -> Table:
    def cell(line: TaxLine, column: FieldSpec) -> Chosen:
        amount = {"base": line.base, "charged": line.amount}.get(name := _stated_column(column, spec))
        return Chosen(_plainly_signed(ranker, amount.candidate(0)) if amount else line.rate if name == "rate" else None)

    return Table([[cell(line, column) for column in spec.children] for line in tax_lines(ranker.bill)])


def _items(ranker: FieldRanker, spec: FieldSpec) -> Table:
    bill = ranker.bill
    total = bill.total or Decimal()
    taxes = [Decimal(str(each.value)) for each in rank_taxes(bill)[:1]]
    sums = {total, *(total - tax for tax in taxes), *(each.value for each in bill.of_kind("subtotal", "total"))}
    items, adds_up = find_items(ranker.layout, bill, sums - {Decimal()})
    if not items:
        return Table([], "No items were found." if total else "")

    def cell(item: Item, column: FieldSpec) -> Chosen:
        candidate = _candidate(item, column, _has_line_total(spec))
        if not candidate or column.role != "amount":
            return Chosen(candidate)
        candidate = candidate if _is_unit_price(column, _has_line_total(spec)) else _plainly_signed(ranker, candidate)
        return Chosen(candidate, "" if adds_up else faintness(candidate))

    added = sum(each.amount.value for each in items)
    doubt = "" if adds_up else f"The items do not add up: they come to {added}, and the total is {total}."
    return Table([[cell(item, column) for column in spec.children] for item in items], doubt)


def _plainly_signed(ranker: FieldRanker, amount: Candidate) -> Candidate:
    """What is in doubt about the whole bill is flagged on its total, and not again on each line."""
    return replace(ranker.signed(amount), doubt="", is_flagged_elsewhere=True)


def _has_line_total(spec: FieldSpec) -> bool:
    return any(column.role == "amount" and not _is_unit_price(column, True) for column in spec.children)


def _is_description(column: FieldSpec) -> bool:
    is_text = not column.types & {"number", "integer"} and "number" not in column.concepts
    return is_text and bool(concepts_in(column.name) & {"description", "person", "title"})


def _is_unit_price(column: FieldSpec, has_line_total: bool) -> bool:
    """A bare "price" is for one piece if the line has an amount too, and for the line if not."""
    return "unit_price" in column.concepts or (has_line_total and column.concepts == {"money"})


def _candidate(item: Item, column: FieldSpec, has_line_total: bool) -> Candidate | None:
    amount = item.amount.candidate(0)
    is_text = not column.types & {"number", "integer"}
    if column.role == "amount" and _is_unit_price(column, has_line_total):
        return item.unit_price or (amount if not item.quantity or item.quantity.value == 1 else None)
    if column.role == "amount" and column.amount_kind in (None, "total", "subtotal"):
        return amount
    if _is_description(column):
        return item.description
    if "quantity" in column.concepts:
        # A line with no count is for one. Only a schema that cannot do without a count is told so.
        needs_one = column.required and "null" not in column.types and not item.quantity
        return Candidate(Decimal(1), amount.span, amount.row) if needs_one else item.quantity
    headings = [cell for cell in item.header.cells if label_match(column, cell.text)] if item.header else []
    if cell := next(filter(None, map(item.under, headings)), None):
        value = cell.text if is_text else parse_amount(cell.text)
        return None if value is None else Candidate(value, cell.span, amount.row)
    return None
