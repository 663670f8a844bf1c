"""A run's rows as people see them: dates settled by the whole folder, duplicates marked, and corrections in place."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from beholder.export.tables import child_pointer
from beholder.services.review.columns import Schema, field_names, fits, is_money, schema_at
from beholder.services.review.record import Correction, Evidence, Record, field_of, flags_for
from beholder_engine import FieldEvidence

Corrections = dict[str, dict[str, Correction]]  # by `Row.key`, then by field


@dataclass(frozen=True)
class Row:
    """One file's answer as it was given, by column. Its fields are stored under these names."""

    file: str  # within the folder, with forward slashes; absolute once it has been moved out
    status: Literal["waiting", "done", "skipped"] = "waiting"
    cells: dict[str, Any] = field(default_factory=dict)
    confidence: dict[str, float] = field(default_factory=dict)  # by column
    note: str = ""
    evidence: dict[str, Evidence] | None = None  # by JSON Pointer; None in a run that an older release made
    digest: str = ""
    bill: int = 0  # from 1, in a file that holds several
    pages: list[int] = field(default_factory=list)  # of that bill
    others: list[dict[str, Any]] = field(default_factory=list)  # the rows of the file's further bills

    @property
    def name(self) -> str:
        """What a run knows it by."""
        return f"{self.file} #{self.bill}" if self.bill > 1 else self.file

    @property
    def bills(self) -> list[Row]:
        return [self, *(replace(self, others=[], **each) for each in self.others)]

    @property
    def key(self) -> str:
        """Corrections belong to a file's content, so they follow it when it is renamed, and not what replaces it."""
        return (self.digest or self.file) + f" #{self.bill}" * (self.bill > 1)

    @cached_property
    def known_evidence(self) -> dict[str, Evidence]:
        if self.evidence is None:
            return flags_for({child_pointer("", name): each for name, each in self.confidence.items()})
        return self.evidence

    @property
    def currency(self) -> str:
        return next((each["currency"] for each in self.known_evidence.values() if each.get("currency")), "")

    @property
    def date_orders(self) -> set[str]:
        """Those that the document itself showed."""
        shown = (each for each in self.known_evidence.values() if not each.get("swapped_date"))
        return {each["date_order"] for each in shown if each.get("date_order")}


class BatchResults:
    """The rows of one run, by name, in memory."""

    def __init__(self, schema: Schema, rows: Iterable[Row] = (), corrections: Corrections | None = None) -> None:
        self.schema = schema
        self.rows: dict[str, Row] = {}
        self._corrections = corrections or {}
        self._votes: Counter[tuple[str, str]] = Counter()  # for a currency and an order of day and month
        self._records: dict[str, Record] = {}
        self._doubts: dict[str, int] = {}  # how many each file has, where that is known
        self._skipped: set[str] = set()
        self._firsts: dict[tuple[str, ...], str] = {}  # the first row's name, for each bill
        for row in rows:
            self.put(row)

    @property
    def done(self) -> list[Row]:
        return [row for row in self.in_order() if row.status == "done"]

    def in_order(self) -> list[Row]:
        """A file's further bills follow its first."""
        return [self.rows[each.name] for row in self.rows.values() if row.bill <= 1 for each in row.bills]

    @property
    def file_count(self) -> int:
        return sum(row.bill <= 1 for row in self.rows.values())

    def put(self, row: Row) -> None:
        before = set(self._votes)
        for each in row.bills:
            self._votes.update((each.currency, order) for order in each.date_orders)
            self.rows[each.name] = each
            self._firsts.setdefault(self._identity(each), each.name)
        (self._skipped.add if row.status == "skipped" else self._skipped.discard)(row.file)
        self._forget(list(self._records) if set(self._votes) != before else [each.name for each in row.bills])

    def correct(self, file: str, name: str, correction: Correction | None) -> None:
        key = self.rows[file].key
        others = {each: kept for each, kept in self._corrections.get(key, {}).items() if each != name}
        self._corrections[key] = others | ({name: correction} if correction else {})
        self._forget([each for each in self._records if self.rows[each].key == key])

    def copy(self) -> BatchResults:
        """For another thread, while this one goes on changing."""
        copied = BatchResults(self.schema, (), dict(self._corrections))
        copied.rows = dict(self.rows)
        copied._votes = self._votes.copy()
        copied._firsts = dict(self._firsts)
        return copied

    def tally(self) -> tuple[int, int]:
        """How many files were skipped, and how many values are still to be checked."""
        for file in self.rows.keys() - self._doubts.keys():
            self._doubts[file] = len(self.record(file).doubtful)
        return len(self._skipped), sum(self._doubts.values())

    def record(self, file: str) -> Record:
        if file not in self._records:
            row = self.rows[file]
            fitting = {
                name: each
                for name, each in self._corrections.get(row.key, {}).items()
                if self._applies(row, name, each)
            }
            self._records[file] = replace(
                self._marked_if_twice(row, self._with_dates_settled(row)), corrections=fitting
            )
        return self._records[file]

    def least_confidence(self, file: str) -> float | None:
        """A value that is not flagged any more, because a person or the folder has settled it, is certain."""
        row = self.rows[file]
        record = self.record(file)
        given = Record(self.schema, row.cells, row.known_evidence)

        def sure(name: str) -> float:
            at = child_pointer("", name)
            is_settled = (name in record.corrections or given.doubts(at)) and not record.doubts(at)
            return 1.0 if is_settled else row.confidence[name]

        return min(map(sure, row.confidence), default=None)

    def _forget(self, files: list[str]) -> None:
        for file in files:
            self._records.pop(file, None)
            self._doubts.pop(file, None)

    def _applies(self, row: Row, name: str, correction: Correction) -> bool:
        """It may have been made in another run, whose field of that name had another type or other options."""
        column = schema_at(self.schema, child_pointer("", name))
        is_asked = row.status == "done" and (name in row.cells or bool(column))
        return is_asked and (correction.value is None or fits(correction.value, column))

    @cached_property
    def _money(self) -> str | None:
        names = (child_pointer("", name) for name in field_names(self.schema))
        return next((at for at in names if is_money(schema_at(self.schema, at))), None)

    def _identity(self, row: Row) -> tuple[str, ...]:
        """Of a bill: its sum, its date, its number and so on. Names count by their start, since OCR varies."""
        if not self._money or not row.cells.get(field_of(self._money)):
            return ()
        plain = [each for each in row.cells.values() if each and not isinstance(each, list | dict)]
        texts = (re.sub(r"[^\w.-]", "", str(each)).casefold() for each in plain)
        return tuple(each if re.search(r"\d", each) else each[:6] for each in texts) if len(plain) >= 3 else (row.key,)

    def _marked_if_twice(self, row: Row, record: Record) -> Record:
        first = self._firsts.get(identity := self._identity(row), row.name)
        if not identity or not self._money or first == row.name:
            return record
        evidence = record.evidence.get(self._money, {})
        reason = f"This looks like a duplicate of {first}. {evidence.get('reason', '')}".strip()
        marked = evidence | {"needs_review": True, "reason": reason}
        return Record(self.schema, record.answered, record.evidence | {self._money: marked})

    def _with_dates_settled(self, row: Row) -> Record:
        """By the other documents in the same currency, if they all agree, and it is known which that is."""
        record = Record(self.schema, row.cells, row.known_evidence)
        if any(row.currency in each.get("readings", ()) for each in row.known_evidence.values()):
            return record
        orders = {order for currency, order in self._votes if row.currency in ("", currency) or not currency}
        for at, each in row.known_evidence.items() if len(orders) == 1 else ():
            if each.get("swapped_date"):
                (order,) = orders
                is_swapped = order != each["date_order"] and record.value_at(at) != each["printed"]
                values = record.with_value(at, each["swapped_date"]) if is_swapped else record.values
                settled = asdict(FieldEvidence(**each).with_date_order(order))
                record = Record(self.schema, values, record.evidence | {at: settled})
        return record
