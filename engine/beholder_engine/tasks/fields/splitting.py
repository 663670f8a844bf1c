"""Tells apart the bills in one file: invoices one after another, or receipts scanned side by side."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from beholder_engine.document.page import Page
from beholder_engine.document.text.geometry import union
from beholder_engine.document.text.line import Line
from beholder_engine.document.text.scripts import folded
from beholder_engine.tasks.fields.concepts import concepts_in
from beholder_engine.tasks.fields.layout import Layout
from beholder_engine.tasks.fields.ranking import FieldRanker
from beholder_engine.tasks.fields.specs import root_spec

_MIN_GAP = 2.5  # between two receipts on a page, in heights of a line
_MAX_GAPS_TRIED = 5
_MIN_LINES = 6
_LATER_PAGE = re.compile(r"(?<![\d/])(?:[2-9]|\d\d) ?(?:/|[a-z]{2,3}) ?\d\d?(?![\d/])")  # such as "2 of 3"
_FIELDS = {"number": "string", "issuer": "string", "date": "string", "total": "number"}
_SPECS = root_spec({"properties": {name: {"type": kind} for name, kind in _FIELDS.items()}}).children
_MIN_SCORES = {"number": 3, "issuer": 2, "date": 0.9, "total": 3}


@dataclass(frozen=True)
class _Heading:
    """What one page says of the bill that it is part of."""

    number: str
    issuer: str
    date: str
    total: str
    is_carried: bool

    @property
    def is_whole_bill(self) -> bool:
        return bool(self.total and self.date and self.issuer)


def split_bills(pages: Sequence[Page]) -> list[list[Page]]:
    """The pages of each."""
    if len(pages) == 1:
        return [[each] for each in _side_by_side(pages[0])]
    bills: list[list[Page]] = []
    seen: list[_Heading] = []
    for page in pages:
        heading = _heading(page)
        if not bills or _starts_another(heading, seen):
            bills.append([])
            seen = []
        bills[-1].append(page)
        seen.append(heading)
    return [each for bill in bills for each in (split_bills(bill) if len(bill) == 1 else [bill])]


def _starts_another(page: _Heading, earlier: Sequence[_Heading]) -> bool:
    """Only after a total. Numbers decide where both have one."""
    if page.is_carried or not any(each.total for each in earlier):
        return False
    if page.number and (numbers := {each.number for each in earlier} - {""}):
        return page.number not in numbers and bool(page.date)
    is_other = page.issuer != earlier[0].issuer or page.date != earlier[0].date
    return page.is_whole_bill and earlier[0].is_whole_bill and (is_other or page.total != earlier[-1].total)


def _heading(page: Page) -> _Heading:
    ranker = FieldRanker(Layout([page]))
    ranked = {spec.name: ranker.rank(spec)[:1] for spec in _SPECS}
    values = {
        name: "".join(folded(str(each.value)) for each in best if each.score >= _MIN_SCORES[name])
        for name, best in ranked.items()
    }
    is_later_page = any(_LATER_PAGE.search(row.text) and "page" in concepts_in(row.text) for row in ranker.layout.rows)
    return _Heading(**values, is_carried=bool(is_later_page) or "carried" in concepts_in(page.text))


def _side_by_side(page: Page) -> list[Page]:
    """Cuts along a blank strip, wherever that leaves a whole bill on each side."""
    if not page.picture or sum("total" in concepts_in(line.text) for line in page.lines) < 2:
        return [page]
    for sides in _cuts(page.lines):
        parts = [page.within(union(line.box for line in side)) for side in sides]
        one, other = map(_heading, parts)
        is_a_slip = one.total == other.total or (one.number and one.number == other.number)  # a stub, or the card's
        if one.is_whole_bill and other.is_whole_bill and not is_a_slip:
            return [each for part in parts for each in _side_by_side(part)]
    return [page]


def _cuts(lines: Sequence[Line]) -> Iterator[tuple[list[Line], list[Line]]]:
    """The widest first, down the page and then across it."""
    height = sorted(line.height for line in lines)[len(lines) // 2]
    for axis in (0, 1):
        ordered = sorted(lines, key=lambda line: line.box[axis])
        reach = list(accumulate((line.box[axis + 2] for line in ordered), max))
        gaps = {at: ordered[at].box[axis] - reach[at - 1] for at in range(_MIN_LINES, len(ordered) - _MIN_LINES + 1)}
        for at in sorted(gaps, key=gaps.__getitem__, reverse=True)[:_MAX_GAPS_TRIED]:
            if gaps[at] >= _MIN_GAP * height:
                yield ordered[:at], ordered[at:]
