"""An answer's fields, with where each is printed, why it should be checked, and what a person made of it."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

from jsonpointer import resolve_pointer, set_pointer

from beholder.export.tables import child_pointer, is_table, pointer_steps
from beholder.services.review.columns import ANSWER, Schema, is_money, schema_at
from beholder_engine import FieldEvidence

# `FieldEvidence` as JSON. A person's verdict adds `checked`, which is "corrected" or "accepted".
Evidence = dict[str, Any]
DOUBTFUL = 0.6  # the probability under which a value that the model wrote is flagged
_UNSURE = {"needs_review": True, "reason": "The model was unsure."}
_LEFT_OPEN = ("swapped_date", "ambiguity", "readings")
_CENT = 0.0051


@dataclass(frozen=True)
class Correction:
    """One field as a person left it. It stands in for the answer's value, and for all the evidence under it."""

    value: Any
    evidence: dict[str, Evidence]


@dataclass(frozen=True)
class Record:
    """Values are named by JSON Pointer. A change returns the field's new `Correction`, and changes nothing here."""

    schema: Schema
    answered: dict[str, Any]
    answered_evidence: dict[str, Evidence]
    corrections: Mapping[str, Correction] = field(default_factory=dict)  # by field

    @cached_property
    def valid_values(self) -> dict[str, Any]:
        """For programs. A required field that was not found has a filler, such as 0, so that the schema holds."""
        return self.answered | {name: each.value for name, each in self.corrections.items()}

    @cached_property
    def values(self) -> dict[str, Any]:
        """For people, who would take a filler for an answer."""
        values = self.valid_values
        for at, each in self.evidence.items():
            if each.get("reason") == FieldEvidence.NOT_FOUND and resolve_pointer(values, at, None) == 0:
                values = set_pointer(values, at, None, inplace=False)
        return values

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        kept = {at: each for at, each in self.answered_evidence.items() if field_of(at) not in self.corrections}
        return kept | {at: each for fixed in self.corrections.values() for at, each in fixed.evidence.items()}

    @cached_property
    def doubtful(self) -> list[str]:
        """In the order of the fields."""
        return sorted((at for at, each in self.evidence.items() if each.get("needs_review")), key=self.place_of)

    def place_of(self, pointer: str) -> tuple[int, ...]:
        places = []
        value: Any = self.values
        for step in pointer_steps(pointer):
            names = list(value) if isinstance(value, dict) else []
            places.append(names.index(step) if step in names else int(step) if step.isdecimal() else len(names))
            value = _child(value, step)
        return tuple(places)

    def value_at(self, pointer: str) -> Any:
        return reduce(_child, pointer_steps(pointer), self.values)

    def with_value(self, pointer: str, value: Any) -> dict[str, Any]:
        values = copy.deepcopy(self.values)
        *parents, last = pointer_steps(pointer)
        holder = reduce(_child, parents, values)
        if isinstance(holder, list):
            holder += [None] * (int(last) + 1 - len(holder))
        holder[int(last) if isinstance(holder, list) else last] = value
        return values

    def under(self, pointer: str) -> dict[str, Evidence]:
        return {at: each for at, each in self.evidence.items() if f"{at}/".startswith(f"{pointer}/")}

    def doubts(self, pointer: str) -> list[str]:
        """The reasons to check the value, or any value within it."""
        return list(dict.fromkeys(each["reason"] for each in self.under(pointer).values() if each.get("needs_review")))

    def is_corrected(self, pointer: str) -> bool:
        return any(each.get("checked") == "corrected" for each in self.under(pointer).values())

    def left_open(self, ambiguity: str) -> dict[str, dict[str, Any]]:
        """The readings of each value that has this ambiguity, and that nobody has looked at."""
        unchecked = ((at, each) for at, each in self.evidence.items() if not each.get("checked"))
        return {at: each["readings"] for at, each in unchecked if each.get("ambiguity") == ambiguity}

    def describe_doubts(self) -> str:
        """All of them, on one line."""
        named = ((name, self.doubts(child_pointer("", name))) for name in self.values)
        return " ".join(f"{name}: " * (len(self.values) > 1) + " ".join(doubts) for name, doubts in named if doubts)

    def corrected(self, pointer: str, value: Any, place: Evidence | None = None) -> Correction:
        """`place` is where it was picked on a page. A typed value keeps the place of the one that it replaces."""
        kept = {key: each for key, each in self.evidence.get(pointer, {}).items() if key not in _LEFT_OPEN}
        verdict = kept | (place or {}) | {"needs_review": False, "reason": "", "checked": "corrected"}
        return self._changed(pointer, value, {pointer: verdict})

    def settled(self, pointer: str, reading: str) -> Correction:
        """With one reading of what the document left open. Any other doubt about it stays."""
        evidence = self.evidence[pointer]
        kept = {key: each for key, each in evidence.items() if key not in _LEFT_OPEN}
        reason = FieldEvidence.without_readings(evidence["reason"])
        value = evidence["readings"][reading]
        value = str(value) if isinstance(self.value_at(pointer), str) else value
        return self._changed(pointer, value, {pointer: kept | {"needs_review": bool(reason), "reason": reason}})

    def accepted(self, pointer: str) -> Correction:
        held: dict[str, Evidence] = {pointer: {}} | self.under(pointer)
        cleared = {
            at: each | {"needs_review": False, "reason": "", "checked": each.get("checked", "accepted")}
            for at, each in held.items()
        }
        return self._changed(pointer, self.value_at(pointer), cleared)

    def with_rows(self, pointer: str, order: list[int | None]) -> Correction:
        """A table with the rows of these numbers. None is a new, empty row."""
        rows = self.value_at(pointer) or []
        columns = schema_at(self.schema, f"{pointer}/0").get("properties")
        blank = dict.fromkeys(columns) if columns else [""] * max(map(len, rows), default=1)
        evidence = {pointer: self.evidence.get(pointer, {}) | {"checked": "corrected"}}
        for new, old in enumerate(order):
            was = f"{pointer}/{old}"
            evidence |= {f"{pointer}/{new}{at.removeprefix(was)}": each for at, each in self.under(was).items()}
        return self._changed(pointer, [blank if old is None else rows[old] for old in order], evidence)

    def _changed(self, pointer: str, value: Any, evidence: dict[str, Evidence]) -> Correction:
        name = field_of(pointer)
        whole = child_pointer("", name)
        values = self.with_value(pointer, value)
        kept = {at: each for at, each in self.under(whole).items() if at not in self.under(pointer)} | evidence
        if is_table(values[name]) and values[name] != self.values.get(name) and whole in kept:
            kept[whole] = kept[whole] | self._sum_checked(whole, values)
        return Correction(values[name], kept)

    def _sum_checked(self, pointer: str, values: dict[str, Any]) -> Evidence:
        """After a change to the items: whether they come to one of the sums, or to one less another, such as tax."""
        columns = schema_at(self.schema, f"{pointer}/0").get("properties", {})
        column = next((name for name in reversed(columns) if is_money(columns[name])), None)
        sums = [
            each for name, each in values.items() if each and is_money(schema_at(self.schema, child_pointer("", name)))
        ]
        if column is None or not sums:
            return {}
        added = sum(row.get(column) or 0 for row in values[field_of(pointer)])
        adds_up = any(abs(one - other - added) < _CENT for one in sums for other in (0, *sums))
        reason = "" if adds_up else f"The items do not add up: they come to {added:.2f}."
        return {"needs_review": not adds_up, "reason": reason}


def field_of(pointer: str) -> str:
    return pointer_steps(pointer)[0]


def fields_of_result(result: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Evidence]]:
    """From a `Structured` as JSON. What the model wrote has no evidence, and is flagged by its probability."""
    value = result["value"]
    prefix = "" if isinstance(value, dict) else f"/{ANSWER}"
    printed = {prefix + at: each for at, each in result.get("evidence", {}).items()}
    unsure = flags_for({prefix + at: each for at, each in result["confidence"].items()})
    return (value if isinstance(value, dict) else {ANSWER: value}), unsure | printed


def flags_for(confidence: Mapping[str, float]) -> dict[str, Evidence]:
    unsure = [at for at, each in confidence.items() if at and each < DOUBTFUL]
    return {at: dict(_UNSURE) for at in unsure if not any(other.startswith(f"{at}/") for other in unsure)}


def _child(value: Any, step: str) -> Any:
    if isinstance(value, list):
        return value[int(step)] if step.isdecimal() and int(step) < len(value) else None
    return value.get(step) if isinstance(value, dict) else None
