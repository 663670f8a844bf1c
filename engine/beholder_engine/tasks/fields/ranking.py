"""For any field, the printed values that it might take, best first. No model is involved."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from beholder_engine.tasks.fields import names
from beholder_engine.tasks.fields.amounts import Bill, best_first
from beholder_engine.tasks.fields.concepts import concepts_in, plain_words
from beholder_engine.tasks.fields.conventions import convention_of
from beholder_engine.tasks.fields.dates import find_dates
from beholder_engine.tasks.fields.filled_in import find_filled_in
from beholder_engine.tasks.fields.labelled import PARTICLES, find_by_kind, find_labelled, label_match
from beholder_engine.tasks.fields.layout import Candidate, Layout
from beholder_engine.tasks.fields.money import find_amounts
from beholder_engine.tasks.fields.specs import AMOUNTS, FieldSpec
from beholder_engine.tasks.fields.stated import as_printed, is_same
from beholder_engine.tasks.fields.taxes import rank_taxes
from beholder_engine.types.document import StatedBill
from beholder_engine.types.options import Options

_MAX_LABEL_WORDS = 6
_FINDERS = {
    "issuer": names.find_issuers,
    "person": names.find_people,
    "job": names.find_jobs,
    "title": names.find_titles,
    "address": names.find_addresses,
}
# Words of a field's name that leave it the document's main date or amount: "purchase date", "total amount".
_PLAIN_WORDS = frozenset("purchase transaction sale sales issue visit of the value gross amt".split())  # noqa: SIM905
_PLAIN_CONCEPTS = {*AMOUNTS, "date", "document", "final", "inclusive", "money", "time"}


class FieldRanker:
    """Reads one bill, or any other document. `stated` is what it says of itself as data."""

    def __init__(self, layout: Layout, options: Options | None = None, stated: StatedBill | None = None) -> None:
        self.layout = layout
        self.stated = stated
        self._options = options or Options()
        self.convention = convention_of(layout, self._options.country)
        self.bill = Bill(find_amounts(layout, self.convention))

    @property
    def currency(self) -> str:
        return str((self.stated and self.stated.values.get("currency")) or self.convention.code)

    def rank(self, spec: FieldSpec) -> list[Candidate]:
        ranked = self.filled_in(spec) or best_first(self._candidates(spec))
        if spec.role == "amount":
            ranked = [self.signed(each) if isinstance(each.value, Decimal) else each for each in ranked]
        return self._with_stated(spec, ranked, self.stated) if self.stated else ranked

    def filled_in(self, spec: FieldSpec) -> list[Candidate]:
        """For a field of text, the page's own label goes before whatever its name suggests, unless that is a bill's."""
        is_text = "string" in spec.types and not spec.schema.keys() & {"enum", "const", "format"}
        is_a_bills = spec.role in ("amount", "currency", "document_number") and _is_plain(spec) and self.bill.total
        is_a_name = spec.role in ("issuer", "person", "job")
        found = best_first(find_filled_in(self.layout, spec.name)) if is_text and not is_a_bills else []
        for each in found if spec.role == "date" else ():
            dates = (date for date in self._dates if date.span.page is each.span.page)
            if date := next((e for e in dates if each.span.start <= e.span.start < each.span.end), None):
                each.value, each.span, each.facts = date.value, date.span, date.facts
        return [each for each in found if not is_a_name or f"{each.label}:" in each.row.text]

    def printed(self, spec: FieldSpec) -> list[Candidate]:
        """Every printed value of its kind, whatever the label. Text has no kind."""
        amounts = [each.candidate(0) for each in self.bill.amounts]
        return amounts if spec.role == "amount" else self._dates if spec.role == "date" else []

    def signed(self, amount: Candidate) -> Candidate:
        """An amount as it goes in the books, where a credit note is negative."""
        value = Decimal(str(amount.value))
        amount = replace(amount, facts=dict(amount.facts))
        is_credit = self.bill.is_negative and "credit_or_self_billing" in self._title
        if is_credit or self.bill.is_all_negative or "credit_note" in self._title:
            amount.value = -value + 0
        elif self.bill.is_negative:
            amount.leave_open("minus sign", {"owed": float(value), "credit": float(-value)})
        elif "credit_or_self_billing" in self._title and value:  # German has one word for both
            amount.leave_open("credit", {"self-billed": float(value), "credit note": float(-value)})
        if any(each.is_open and each.span == amount.span for each in self.bill.amounts):
            amount.leave_open("decimal mark", {",": float(str(amount.value)), ".": float(str(amount.value)) / 1000})
        return amount

    @cached_property
    def _title(self) -> frozenset[str]:
        """What the short lines above its first amount are about."""
        end = min((each.row.number for each in self.bill.amounts), default=0)
        titles = (cell.text for row in self.layout.rows[: max(end, 4)] for cell in row.cells)
        return frozenset().union(*(concepts_in(" ".join(each.split()[:3])) for each in titles))

    @cached_property
    def _dates(self) -> list[Candidate]:
        return list(find_dates(self.layout, self.convention, self._options.date_order))

    def _with_stated(self, spec: FieldSpec, ranked: list[Candidate], stated: StatedBill) -> list[Candidate]:
        """The data wins. It is flagged where the page shows something else for sure, or does not show it."""
        name = _stated_name(spec)
        due = stated.values.get("due")
        if name == "total" and name not in stated.values and due is not None:  # a payment code
            printed = {each.value for each in (*self.bill.rank("due")[:1], *ranked[:1])}
            ranked = ranked or [as_printed(self.layout, due, ())]
            ranked[0].confirmed = is_right = due in printed or not printed
            ranked[0].doubt = "" if is_right else f"{stated.origin} asks for {due}."
            return ranked[:1]
        if name == "issuer" and (payee := stated.values.get("payee")):  # who is paid may be a collector
            return [as_printed(self.layout, payee, ()) for each in ranked[:3] if is_same(payee, each.value)][
                :1
            ] or ranked
        if name not in stated.values:
            return ranked
        value = stated.values[name]
        found = as_printed(self.layout, value, [*ranked, *self.printed(spec)])
        rival = ranked[0] if ranked and not any(page.section for page in self.layout.pages) else None
        if rival and value and not is_same(value, rival.value) and not rival.facts.get("readings"):
            is_sure = name == "total" and rival.confirmed and rival.value not in (due, -value)
            if is_sure or not found.span.text:
                found.doubt = f"{stated.origin} says {value}, and the page shows “{rival.span.text}”."
        return [found]

    def _candidates(self, spec: FieldSpec) -> Iterable[Candidate]:
        if spec.role == "currency":
            return filter(None, [self.convention.currency])
        if spec.role == "amount" and _is_plain(spec) and spec.amount_kind not in (None, "charge"):
            return rank_taxes(self.bill) if spec.amount_kind == "tax" else self.bill.rank(spec.amount_kind or "")
        if spec.role == "amount" and "string" not in spec.types:
            return (each.candidate(4 * label_match(spec, each.label)) for each in self.bill.amounts)
        if spec.role == "date":
            return self._ranked_dates(spec)
        labelled = list(find_labelled(self.layout, spec))
        if spec.role in ("email", "url", "time"):
            found = find_by_kind(self.layout, spec)
            return (replace(each, score=each.score + 3 * label_match(spec, each.label)) for each in found)
        if spec.role == "phone":
            return [*labelled, *find_by_kind(self.layout, spec)]
        if spec.role in _FINDERS and "customer" not in spec.concepts:
            is_literal = spec.role not in ("issuer", "job")  # else "Restaurant" would label what follows it as the shop
            marked = [e for e in labelled if e.score >= 3.5 and (is_literal or f"{spec.words}:" in e.row.text.lower())]
            return [*(replace(each, score=each.score + 4) for each in marked), *_FINDERS[spec.role](self.layout)]
        return labelled

    def _ranked_dates(self, spec: FieldSpec) -> Iterable[Candidate]:
        counts = Counter(each.value for each in self._dates if not _is_in_prose(each))
        for each in self._dates:
            if _stated_name(spec) == "date":
                score = each.score + _as_date_of_issue(each.label) + 0.5 * min(2, counts[each.value] - 1)
                score = max(0.1, score - _is_in_prose(each) - each.row.number / 1000)
            else:
                score = 4 * max(label_match(spec, each.label), label_match(spec, f"{each.label} date"))
            yield replace(each, score=score, confirmed=counts[each.value] > 1)


def _is_in_prose(date: Candidate) -> bool:
    """In a sentence, or in a list or a period."""
    line = date.span.page.lines[date.span.line].text.replace(date.span.text, "", 1)
    return len(re.findall(r"[^\W\d]{2,}", line)) > _MAX_LABEL_WORDS or bool(re.search(r"\d[./]\d\d?[./]\d{4}", line))


def _is_plain(spec: FieldSpec) -> bool:
    words = plain_words(spec.name)
    return len(words) == 1 or all(word in _PLAIN_WORDS or concepts_in(word) & _PLAIN_CONCEPTS for word in words)


def is_a_bills_own(spec: FieldSpec) -> bool:
    """Such a field has been looked for by all that is known of bills."""
    return _stated_name(spec) in ("date", "total") and spec.words in ("date", "total")


def _stated_name(spec: FieldSpec) -> str:
    """Which of a bill's own values a field is, if it is one."""
    if spec.role == "date":
        is_main = _is_plain(spec) and not spec.concepts & {"deadline", "other_date"}
        return "date" if is_main else "deadline" * ("deadline" in spec.concepts)
    if spec.role == "amount":
        return (spec.amount_kind or "") * _is_plain(spec)
    if spec.role == "text":
        return "customer" * ("customer" in spec.concepts and spec.concepts <= {"customer", "person"})
    return "number" if spec.role == "document_number" else spec.role


def _as_date_of_issue(label: str) -> float:
    """What a label says for it. "Date" after a word that is not known may be the date of anything."""
    near = plain_words(label)[-3:]
    concepts = concepts_in(" ".join(near))
    if concepts & {"deadline", "other_date"}:
        return -2.5 + 2 * ("document" in concepts)
    before = next((near[at - 1] for at in range(1, len(near)) if "date" in concepts_in(near[at])), "")
    is_qualified = before.isalpha() and before not in PARTICLES | _PLAIN_WORDS and not concepts_in(before)
    return 2 * ("date" in concepts and not is_qualified) + ("document" in concepts_in(" ".join(label.split()[-6:])))
