"""Lexical ranking: how much of a question a text covers, with rare terms counting for more."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import pairwise

from beholder_engine.grounding.passages import Passage
from beholder_engine.grounding.terms import terms
from beholder_engine.grounding.values import kind_terms, with_kind_asked_for

_CONTEXT_WEIGHT = 0.4  # of a term that is only implied
_KIND_WEIGHT = 0.5
_PHRASE_BONUS = 0.25  # for two of the question's terms side by side, as a share of their mean weight
_LENGTH_PENALTY = 0.04  # for each doubling of a passage's length
_POINTER_WEIGHT = 0.75  # of a passage that points to the answer and does not hold it, such as a bare label
_POINTER = re.compile(r"(?:\. ?){6}|\w \w+:$")  # a line of contents, or one that introduces a list
_MIN_COVERAGE = 0.35
_MIN_SHARED_START = 4  # letters by which two forms of a word are taken for one, where stemming fails


@dataclass(frozen=True)
class Hit:
    """A passage and how well it matches. `coverage` is the weighted share of the question's terms that it has."""

    passage: Passage
    score: float
    coverage: float
    shared_terms: int


class Query:
    """A question's terms, weighted by inverse document frequency over `corpus`, a set of terms for each text."""

    def __init__(self, question: str, corpus: Sequence[Collection[str]], *, ignoring: Collection[str] = ()) -> None:
        self.terms = [term for term in terms(with_kind_asked_for(question)) if term not in ignoring]
        self._kind_terms = set(self.terms) - set(terms(question))
        vocabulary = set[str]().union(*corpus)
        self.forms = {term: {term} if term in vocabulary else _other_forms(term, vocabulary) for term in self.terms}
        counts = Counter(term for text in corpus for term, forms in self.forms.items() if not forms.isdisjoint(text))
        self.weights = {term: math.log(1 + (len(corpus) + 1) / (counts[term] + 1)) for term in self.forms}
        for term in self._kind_terms:  # a hint, which the page need not print
            self.weights[term] = _KIND_WEIGHT * min(self.weights.values())

    def matched(self, text_terms: Iterable[str]) -> set[str]:
        present = text_terms if isinstance(text_terms, Set) else set(text_terms)
        return {term for term, forms in self.forms.items() if not forms.isdisjoint(present)}

    def coverage(self, matched: Iterable[str]) -> float:
        return sum(self.weights[term] for term in matched) / (sum(self.weights.values()) or 1)

    def misses_its_subject(self, passage: Passage) -> bool:
        """Whether the passage lacks half of the question's rarest printed terms, as a chart's title lacks a country."""
        printed = {
            term: self.weights[term] for term, forms in self.forms.items() if forms and term not in self._kind_terms
        }
        rarest = {term for term, weight in printed.items() if weight == max(printed.values())}
        has = self.matched({*passage.terms, *passage.implied_terms})
        return bool(rarest) and 2 * len(rarest - has) >= len(rarest)

    def narrowed(self, passage: Passage) -> Passage:
        """A table's row with only the cells that the question names, if it names a row and another column."""
        keys = [cell for cell in passage.cells if self.matched(terms(cell.span.text))]
        named = [
            cell
            for cell in passage.cells
            if self.matched(terms(cell.heading)) or self.forms.keys() & kind_terms(cell.span.text) - {"number"}
        ]
        if not keys or not set(named) - set(keys) or not all(cell.heading for cell in passage.cells):
            return passage
        return replace(passage, cells=tuple(cell for cell in passage.cells if cell in keys or cell in named))

    def is_answered_by(self, hits: Sequence[Hit]) -> bool:
        """Whether the best passages bear on the question. The more of it is found nowhere, the more they must cover."""
        unknown = {term for term, forms in self.forms.items() if not forms}
        absent = self.coverage(unknown)
        enough = min(2, len(self.forms.keys() - unknown - self._kind_terms))
        return any(hit.coverage >= _MIN_COVERAGE + absent / 2 and hit.shared_terms >= enough for hit in hits[:3])

    def rank(self, passages: Iterable[Passage]) -> list[Hit]:
        """Best first, without those that share no term with the question."""
        hits = []
        label: set[str] = set()  # the terms of the passage before, if it held nothing else, and so only names this one
        for passage in passages:
            own = self.matched(passage.terms)
            implied = self.matched(passage.implied_terms) | (self.forms.keys() & passage.implied_terms)
            is_label = all(self.matched({term}) for term in passage.terms)
            score = self.coverage(own | label) + _CONTEXT_WEIGHT * self.coverage(implied - own - label)
            side_by_side = set(pairwise(passage.terms)) & set(pairwise(self.terms))
            score += _PHRASE_BONUS * sum(self.coverage(pair) / 2 for pair in side_by_side)
            score *= 1 - _LENGTH_PENALTY * math.log2(1 + len(passage.terms))
            score *= _POINTER_WEIGHT if is_label or _POINTER.search(passage.text) else 1
            if score:
                hits.append(Hit(passage, score, self.coverage(own | implied), len(own | label)))
            label = own if is_label else set()
        return sorted(hits, key=lambda hit: -hit.score)


def _other_forms(term: str, vocabulary: Collection[str]) -> set[str]:
    """Terms that begin with this one, or with which it begins: inflections, and abbreviations."""
    if len(term) < _MIN_SHARED_START or not term.isalpha():
        return set()
    return {
        other
        for other in vocabulary
        if len(other) >= _MIN_SHARED_START and abs(len(other) - len(term)) <= 4
        if other.startswith(term) or term.startswith(other)
    }
