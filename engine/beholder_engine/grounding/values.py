"""Finds the values in a text that must be exact: addresses, codes, dates, amounts and numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, cast

from beholder_engine.grounding.terms import terms

Kind = Literal["email", "url", "ip", "date", "time", "phone", "money", "code", "number"]

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NUMBER = r"\d+(?:[.,]\d+)*"
_PATTERNS: dict[Kind, str] = {  # the first that matches decides
    "email": r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    "url": r"(?:https?://|www\.)[^\s\"'<>`]*[\w/]",
    "ip": r"\d{1,3}(?:\.\d{1,3}){3}",
    "date": rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?(?![-.]\d)"
    rf"|\d\d?(?:st|nd|rd|th)? {_MONTH},? \d{{4}}|{_MONTH}\.? \d\d?(?:st|nd|rd|th)?,? \d{{4}}",
    "time": r"\d\d?:\d\d(?::\d\d)?",
    "phone": r"(?:\+\d{1,3}[ -]?|\(\d{2,4}\) ?)\d{1,4}(?:[ -]?\d{2,4}){1,4}",
    "money": rf"[$€£¥₹₩] ?{_NUMBER}|\d+(?:,\d{{3}})*\.\d\d(?![.,]?\d)",
    "code": r"(?=[\w./-]{0,80}\d)(?=[\w./-]{0,80}[^\W\d_]|\d+[-/]\d)(?!\d+(?:st|nd|rd|th|s)\b)\w+(?:[-_./]\w+)*",
    "number": _NUMBER,
}
_VALUE = re.compile(
    r"(?<![A-Za-z0-9_])(?:" + "|".join(f"(?P<{kind}>{each})" for kind, each in _PATTERNS.items()) + ")(?![A-Za-z0-9_])",
    re.IGNORECASE | re.ASCII,
)
# The words by which a question asks for each kind, although the page may not print them.
_ASKED_BY: dict[Kind, str] = {
    "email": "email e-mail address",
    "url": "url link website address",
    "ip": "ip address",
    "date": "date day",
    "time": "time",
    "phone": "phone telephone number",
    "money": "amount price cost pay paid total",
    "code": "number code id reference",
    "number": "number",
}
_KIND_TERMS = {kind: frozenset(terms(words)) for kind, words in _ASKED_BY.items()}
_EXCEPTION = re.compile(r"\w(?:Error|Exception): ")
_EXCEPTION_TERMS = frozenset(terms("error exception message raised thrown"))


@dataclass(frozen=True)
class Value:
    """One value, and where it is in its text."""

    kind: Kind
    text: str
    start: int
    end: int

    @property
    def meaning(self) -> str:
        """Equal for two spellings of one value: a quantity loses its currency, its grouping and its trailing zeros."""
        if self.kind not in ("money", "number"):
            return self.text.casefold()
        digits = re.sub(r"^\D+|,(?=\d{3}\b)", "", self.text).replace(",", ".")
        return digits.rstrip("0").rstrip(".") if "." in digits else digits


def values_in(text: str) -> Iterator[Value]:
    for found in _VALUE.finditer(text):
        yield Value(cast(Kind, found.lastgroup), found[0], *found.span())


def kind_terms(text: str) -> set[str]:
    """The terms that ask for the kinds of value in a text."""
    found = {term for value in values_in(text) for term in _KIND_TERMS[value.kind]}
    return found | _EXCEPTION_TERMS if _EXCEPTION.search(text) else found


def with_kind_asked_for(question: str) -> str:
    """The question, with a word for the kind of value that "when" or "how much" asks for."""
    return (
        question + " date" * bool(re.search(r"(?i)^\W*when\b", question)) + " amount" * ("how much" in question.lower())
    )
