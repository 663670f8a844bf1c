"""Finds an answer's values on the pages, and says which are on none."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from beholder_engine.grounding.pages import Page, Span
from beholder_engine.grounding.ranking import Hit
from beholder_engine.grounding.terms import folded, terms
from beholder_engine.grounding.values import Value, values_in
from beholder_engine.types.events import Source

_MAX_SOURCES = 40
_MIN_UNRELATED_TERMS = 6  # a shorter answer, such as "yes", may rest on a passage and use none of its words
# A file's name, a path or an identifier: these are copied, never put in other words.
_IDENTIFIER = re.compile(r"(?:/[\w.-]*\w){2,}|\b[A-Za-z]\w{2,}(?:\.[a-z]\w{1,3}\b|_[A-Za-z]\w+)", re.ASCII)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\w+(?:[-./@:,']\w+)*")


def find_sources(answer: str, question: str, hits: Sequence[Hit], pages: Sequence[Page]) -> list[Source]:
    """Best first: what the answer adds to the question, where it stands in the best passages, then those passages."""
    asked = set(terms(question))
    said = set(terms(answer)) - asked
    hits = sorted(hits, key=lambda hit: -hit.score * (1 + len(said & set(hit.passage.terms)) / max(1, len(said))))
    regions = [*(hit.passage.span for hit in hits), *(Span(page, 0, len(page.text)) for page in reversed(pages))]
    found: dict[tuple[int, int], Span] = {}
    for rank, region in enumerate(regions):
        in_a_hit = rank < len(hits)
        for (start, end), span in (
            *_whole(answer, region),
            *_values(answer, region),
            *_quotations(answer, region, in_a_hit),
        ):
            is_new = not set(terms(answer[start:end])) <= asked
            if is_new and not any(start < other_end and other_start < end for other_start, other_end in found):
                found[start, end] = span
    linked = [span.source(answer_span) for answer_span, span in found.items()]
    used = (hit for hit in hits if len(said) < _MIN_UNRELATED_TERMS or not said.isdisjoint(hit.passage.terms))
    return [*linked, *(hit.passage.span.source() for hit in used)][:_MAX_SOURCES]


def values_not_printed(answer: str, question: str, printed: str) -> list[str]:
    """Numbers of one digit are left out, as are the numbers of a list: they are more often counts than copies."""
    known = {value.meaning for value in values_in(f"{question}\n{printed}")}
    known |= set(re.findall(r"\d+", f"{question}\n{printed}"))
    text = re.sub(r"(?m)^\s*\d+[.)] ", "", answer)
    missing = (value for value in values_in(text) if len(value.text) > 1 and value.meaning not in known)
    found = [value.text for value in missing if not _is_restated(value, printed)]
    if identifiers := [each for each in _IDENTIFIER.findall(text) if not any(each in value for value in found)]:
        letters = folded(f"{question}\n{printed}")
        found += [each for each in identifiers if folded(each) not in letters]
    return list(dict.fromkeys(found))


def _is_restated(value: Value, printed: str) -> bool:
    """Whether it is printed with other spacing, or is a date whose day and year are printed on one line."""
    if value.kind == "date":
        numbers = {int(each) for each in re.findall(r"\d+", value.text)}
        return any(numbers <= {int(each) for each in re.findall(r"\d{1,4}", line)} for line in printed.splitlines())
    return value.kind not in ("money", "number") and folded(value.text) in folded(printed)


def _whole(answer: str, region: Span) -> Iterator[tuple[tuple[int, int], Span]]:
    whole = re.compile(rf"(?<!\w){re.escape(answer)}(?!\w)")
    if answer and (found := whole.search(region.page.text, region.start, region.end)):
        yield (0, len(answer)), Span(region.page, *found.span())


def _values(answer: str, region: Span) -> Iterator[tuple[tuple[int, int], Span]]:
    printed: dict[str, Value] = {}
    for value in values_in(region.page.text[region.start : region.end]):
        printed.setdefault(value.meaning, value)
    for value in values_in(answer):
        if (len(value.text) > 1 or len(answer) < 80) and (place := printed.get(value.meaning)):
            yield (value.start, value.end), Span(region.page, region.start + place.start, region.start + place.end)


def _quotations(answer: str, region: Span, in_a_hit: bool) -> Iterator[tuple[tuple[int, int], Span]]:
    """Runs of words that the two share. Away from the best passages, one must be long or be the whole answer."""
    said = list(_WORD.finditer(answer))
    printed = list(_WORD.finditer(region.page.text, region.start, region.end))
    one, other = ([word[0].casefold() for word in words] for words in (said, printed))
    matcher = SequenceMatcher(None, one, other, autojunk=False)
    for at, place, count in matcher.get_matching_blocks():
        while count > 1 and not terms(said[at][0]):  # it does not start with "is" or "the"
            at += 1
            place += 1
            count -= 1
        is_name = count and any(not word[0].islower() for word in said[max(at, 1) : at + count])
        if count and (count >= len(terms(answer)) > 0 or count >= 4 or (in_a_hit and (is_name or count >= 2))):
            span = Span(region.page, printed[place].start(), printed[place + count - 1].end())
            yield (said[at].start(), said[at + count - 1].end()), span
