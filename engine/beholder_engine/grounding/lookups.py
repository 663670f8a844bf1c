"""The printed strings that can answer a look-up, such as "what is the order number?".

Shown the right line, a small model still often answers from the picture, and misreads it. So it is held to these.
"""

import re
from collections.abc import Iterator, Sequence

from beholder_engine.grounding import intent
from beholder_engine.grounding.passages import Passage
from beholder_engine.grounding.ranking import Hit, Query
from beholder_engine.grounding.terms import terms
from beholder_engine.grounding.values import Value, kind_terms, values_in

_MIN_COVERAGE = 0.55
_MAX_LINE_WORDS = 14  # a passage this short, which is no sentence, is an answer as it stands
_UNIT = re.compile(r" ?%| [A-Za-z]{1,3}\b| [a-z]+\b")
_NAME = re.compile(r"(?<=[a-z,:] )[A-ZÀ-Þ][\w'’-]+(?: [A-ZÀ-Þ][\w'’-]+)*")


def candidates_for(question: str, query: Query, hits: Sequence[Hit]) -> list[str]:
    """None if the question is no look-up, or if the model must put the answer in its own words."""
    if not intent.is_lookup(question) or not hits or hits[0].coverage < _MIN_COVERAGE:
        return []
    if query.misses_its_subject(hits[0].passage):
        return []
    asked = set(query.terms)
    offered = (each for hit in hits for each in _candidates(hit.passage, query))
    found = [each for each in offered if not set(terms(each)) <= asked]
    if re.search(r"(?i)\bhow (?:many|much|long|old)\b|^\W*when\b", question):
        found = [each for each in found if re.search(r"\d", each)]
    if re.search(r"(?i)^\W*who|\bname of\b", question):
        return [each for each in found if "@" in each or not re.search(r"\d", each)]
    return [each for each in found if (asked - {"number"}) & kind_terms(each)] or found


def _candidates(passage: Passage, query: Query) -> Iterator[str]:
    if len(passage.cells) > 1:
        narrowed = query.narrowed(passage)
        others = [cell.span.text for cell in narrowed.cells if not query.matched(terms(cell.span.text))]
        if 0 < len(others) < len(narrowed.cells):
            names_no_column = narrowed is passage and len(others) > 1
            yield from [passage.text] if names_no_column else others
            return
    if passage.is_lead_in:
        return
    text = passage.text
    parts = [*(_with_unit(value, text) for value in values_in(text)), *_NAME.findall(text)]
    is_line = len(text.split()) <= _MAX_LINE_WORDS and not text.endswith((".", "。"))
    if is_line or any(not set(terms(part)) <= set(query.terms) for part in parts):
        yield from (*parts, text)


def _with_unit(value: Value, text: str) -> str:
    """A quantity with the word after it, as in "26 months" or "3 kg"."""
    unit = _UNIT.match(text, value.end) if value.kind in ("number", "money") else None
    return value.text + unit[0] if unit and (unit[0].endswith("%") or terms(unit[0])) else value.text
