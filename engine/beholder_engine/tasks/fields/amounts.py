"""Ranks a bill's amounts as its total, what is due and so on, by their labels and by how they add up."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import combinations

from beholder_engine.tasks.fields.layout import Candidate
from beholder_engine.tasks.fields.money import Amount

MAX_ROUNDING = Decimal("0.05")
_WELL_ABOVE = Decimal("1.2")
_EXTRAS = ("tax", "charge", "tip", "rounding", "total")


def kind_of(amount: Amount) -> str | None:
    """What its label makes it. "Total incl. VAT" is a total, and "Total VAT" is not."""
    concepts = amount.concepts
    if "subtotal" in concepts:
        return "subtotal"
    if "rounding" in concepts and abs(amount.value) <= 2 * MAX_ROUNDING:
        return "rounding"
    for kind in ("change", "discount", "deposit"):
        if kind in concepts and not ("final" in concepts and "total" in concepts):
            return kind
    if "rounding" in concepts or ("total" in concepts and concepts & {"final", "inclusive"}):
        return "total"
    others = (kind for kind in ("tax", "quantity", "tip", "charge", "paid") if kind in concepts)
    return next(others, "total" if concepts & {"total", "final"} else None)


def _is_included_tax(amount: Amount) -> bool:
    return kind_of(amount) == "tax" and amount.span.text.startswith("(")


class Bill:
    """A document's amounts, sorted by kind. Those of a bill that is printed in negative figures are turned round."""

    def __init__(self, amounts: Sequence[Amount]) -> None:
        totals = [each for each in amounts if kind_of(each) == "total" and each.value]
        values = [each.value for each in totals] or [Decimal()]
        self.is_negative = -min(values) > max(values)
        self.is_all_negative = self.is_negative and 2 * sum(each.value < 0 for each in amounts) > len(amounts)
        turned = amounts if self.is_all_negative else [each for each in totals if self.is_negative and each.value < 0]
        rows = {id(each) for each in turned}
        amounts = [replace(each, value=-each.value) if id(each) in rows else each for each in amounts]
        # A tax in brackets is one that the price includes.
        self.amounts = amounts = [replace(e, value=abs(e.value)) if _is_included_tax(e) else e for e in amounts]
        self._kinds = [(each, kind_of(each)) for each in amounts]
        self._kinds = [(each, self._kind_by_arithmetic(each, kind)) for each, kind in self._kinds]
        self._in_row = Counter(each.row.number for each in amounts)
        self._times_printed = Counter(abs(each.value) for each in amounts)

    @cached_property
    def totals(self) -> list[Candidate]:
        return best_first(self._as_total(each, kind) for each, kind in self._kinds if each.value)

    @property
    def total(self) -> Decimal | None:
        return next((Decimal(str(each.value)) for each in self.totals), None)

    def of_kind(self, *kinds: str) -> list[Amount]:
        return [each for each, kind in self._kinds if kind in kinds]

    def rank(self, kind: str) -> list[Candidate]:
        """Best first, with each value once. With nothing paid beforehand, what is due is the total."""
        if kind == "total" or (kind == "due" and not self.of_kind("due")):
            return self.totals
        return best_first(each.candidate(3.5 - self._in_row[each.row.number] / 2) for each in self.of_kind(kind))

    def is_printed(self, value: Decimal) -> bool:
        return any(abs(value - each) <= MAX_ROUNDING for each in self._times_printed)

    def _kind_by_arithmetic(self, amount: Amount, kind: str | None) -> str | None:
        """A sum and the tax or the charge below it come to a total, whatever that is called."""
        if kind == "total":
            return "due" if self._is_rest(amount) else kind
        near = {k: each.value for each, k in self._kinds if 0 < amount.row.number - each.row.number <= 2 and each.value}
        is_a_sum = len(near) == 2 and near.keys() & {"subtotal", "total", None} and near.keys() & {"tax", "charge"}
        is_close = abs(sum(near.values()) - amount.value) <= max(MAX_ROUNDING, amount.value / 10**5)
        return "total" if kind is None and is_a_sum and is_close else kind

    def _is_rest(self, amount: Amount) -> bool:
        """Whether it is what is left of an earlier total, once payments on account are taken off."""
        before = [each for each in self.of_kind("total", "deposit", "paid") if each.row.number < amount.row.number]
        paid = [abs(each.value) for each in before if kind_of(each) != "total" and each.value][-6:]
        sums = {sum(some) for count in (1, 2, 3) for some in combinations(paid, count)}
        return any(each.value - amount.value in sums for each in before if kind_of(each) == "total")

    def _as_total(self, amount: Amount, kind: str | None) -> Candidate:
        value = abs(amount.value)
        score = {"total": 3.0, "subtotal": 1.0, "paid": 0.5, None: 0.0}.get(kind, -2.0)
        if kind == "total":
            score += 1.5 if "final" in amount.concepts else 0.75 * ("inclusive" in amount.concepts)
        score -= 1.5 * self._is_in_a_table(amount)
        paid = {abs(each.value) for each in self.of_kind("paid")}
        change = {abs(each.value) for each in self.of_kind("change")} - {0}
        rounding = {abs(each.value) for each in self.of_kind("rounding")} - {0}
        earlier = {each.value for each in self.amounts if each.row.number < amount.row.number}
        is_settled = (
            any(value + each in self._times_printed for each in change) if change else value in paid and kind != "paid"
        )
        is_rounded = any(value + each in earlier or value - each in earlier for each in rounding)
        is_sum = self._is_sum(amount)
        score += 3 * is_settled + 2 * is_rounded + 1.5 * is_sum + 0.3 * min(3, self._times_printed[value] - 1)
        # A later total supersedes it if that is larger, or is the same but for rounding.
        later = (
            each
            for each in self.of_kind("total")
            if each.row.number > amount.row.number and not self._is_in_a_table(each)
        )
        score -= 2 * any(abs(each.value) != value and abs(each.value) >= value - MAX_ROUNDING for each in later)
        candidate = amount.candidate(score, confirmed=kind == "total" and (is_settled or is_rounded or is_sum))
        subtotals = [each for each in self.of_kind("subtotal") if each.row.number < amount.row.number]
        is_explained = (
            is_sum or is_settled or is_rounded or any(abs(e.value - value) <= MAX_ROUNDING for e in subtotals)
        )
        if subtotals and not is_explained:
            candidate.doubt = f"It does not follow from “{subtotals[-1].span.text}” and the amounts after that."
        if larger := self._unexplained_above(value):
            candidate.doubt = f"A larger amount is printed: “{larger.span.text}”."
        if amount.value < 0:
            candidate.value, candidate.doubt = value, "It is printed with a minus sign."
        return candidate

    def _unexplained_above(self, total: Decimal) -> Amount | None:
        """On a bill, only what was handed over, or a sum before its discounts, is well above the total."""
        handed_over = {abs(each.value) for each in self.of_kind("paid", "change") if each.value}
        has_change = any(each.value for each in self.of_kind("change"))
        taken_off = sum({abs(each.value) for each, kind in self._kinds if each.value < 0 or kind == "discount"})
        limit = _WELL_ABOVE * (total + taken_off)
        above = (
            each for each in self.amounts if each.value > limit and (not has_change or each.value not in handed_over)
        )
        # One stray figure may be a misreading, or the points on a card.
        believed = (
            each for each in above if self._times_printed[each.value] > 1 or kind_of(each) in ("subtotal", "total")
        )
        return max(believed, key=lambda each: each.value, default=None)

    def _is_sum(self, amount: Amount) -> bool:
        """Whether an earlier subtotal, with some of the taxes, charges and discounts, comes to it."""
        before = [each for each in self.amounts if each.row.number < amount.row.number]
        bases = {each.value for each in before if kind_of(each) in ("subtotal", "total")}
        first = min((each.row.number for each in before if each.value in bases and kind_of(each)), default=0)
        extras = [each.value for each in before if kind_of(each) in _EXTRAS or each.row.number > first]
        extras += [-abs(each.value) for each in before if kind_of(each) == "discount"]
        extras = [each for each in extras if each][-10:]
        rests = (amount.value - sum(some) for count in (1, 2, 3, 4) for some in combinations(extras, count))
        return any(abs(rest - base) <= abs(base) / 10**5 for rest in rests for base in bases)

    def _is_in_a_table(self, amount: Amount) -> bool:
        """Whether its label stands for several sums, as in a table of taxes."""
        others = (each for each in self.amounts if each.row is amount.row and each.value != amount.value)
        return any(each.label[:4] == amount.label[:4] for each in others)


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those with anything to be said for them, and of equal values only the best."""
    best: dict[object, Candidate] = {}
    for each in sorted(candidates, key=lambda each: -each.score):
        if each.score > 0:
            best.setdefault(each.value, each)
    return list(best.values())
