"""Works out the sum, difference or average that a question asks of a chart's or a table's figures.

A small model cannot do arithmetic, so the result is the answer.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import mean, median

from beholder_engine.grounding.passages import Passage
from beholder_engine.grounding.terms import terms

_OPERATIONS: dict[str, tuple[str, Callable[[list[Decimal]], Decimal]]] = {  # the first that matches decides
    "difference": (
        r"difference|gap between|how (?:much|many) (?:more|less|fewer|higher|lower)",
        lambda n: max(n) - min(n),
    ),
    "ratio": ("ratio", lambda numbers: numbers[0] / numbers[1]),
    "average": (r"average|the mean\b", mean),
    "median": ("median", median),
    "sum": (r"sum|combined|together|add up|total of|total\b.+\band\b", lambda numbers: sum(numbers, Decimal())),
}
_COUNTS = {"two": 2, "three": 3, "four": 4, "five": 5}
_ORDINALS = {"second": 1, "third": 2, "fourth": 3}
_COUNT = f"(?:{'|'.join(_COUNTS)}|[2-9])"
_RANK = re.compile(
    rf"\b(?:(?P<ordinal>{'|'.join(_ORDINALS)})[ -]|(?P<before>{_COUNT}) )?"
    r"(?:(?P<top>highest|largest|biggest|greatest|longest|maximum|top)|lowest|smallest|shortest|minimum|bottom)"
    rf"(?: (?P<after>{_COUNT}))?\b"
)
_RELATION = re.compile(
    r"(?i)\b(?:(?P<gt>greater|more|higher|larger)|(?P<lt>less|lower|smaller)|(?P<eq>equal)) (?:than|to)\b"
)
_FIGURE = re.compile(r"[$€£¥]?\s?(-?\d+(?:,\d{3})*(?:\.\d+)?)(?![\d/:.,-])")


@dataclass(frozen=True)
class Figure:
    """A number, and the label of its row."""

    label: str
    number: Decimal
    passage: Passage


@dataclass(frozen=True)
class Calculation:
    """A result in words, the answer that it gives, and the passages that its figures come from."""

    text: str
    answer: str
    passages: list[Passage]


def calculate(question: str, passages: Sequence[Passage]) -> Calculation | None:
    """A question for yes or no may compare the result with a number, or with another figure."""
    if not re.match(r"(?i)\W*(?:is|are|was|were|does|do|did)\b", question):
        return _calculation(question, passages)
    if not (relation := _RELATION.search(question)):
        return None
    left = _calculation(question[: relation.start()], passages)
    rest = question[relation.end() :]
    operands = _operands(rest, _figures(set(terms(question)), passages))
    stated = _FIGURE.match(rest.strip(" ?."))
    if not left or not (stated or len(operands) == 1):
        return None
    other = Decimal(stated[1].replace(",", "")) if stated else operands[0].number
    holds = getattr(operator, relation.lastgroup or "")(Decimal(left.answer), other)
    return replace(left, answer="Yes" if holds else "No")


def _calculation(question: str, passages: Sequence[Passage]) -> Calculation | None:
    asked = question.casefold()
    name = next((name for name, (words, _) in _OPERATIONS.items() if re.search(rf"\b(?:{words})", asked)), None)
    figures = _figures(set(terms(question)), passages) if name else []
    # "The average price in Oslo" names one printed figure, and asks for no average of others.
    operands = _operands(question, figures) or (figures if re.search(r"\b(?:all|of the)\b", asked) else [])
    if not name or len(operands) < 2 or (name == "ratio" and not operands[1].number):
        return None
    result = round(_OPERATIONS[name][1]([each.number for each in operands]), 4).normalize()
    labels = " and ".join(each.label for each in operands) if len(operands) <= 3 else f"all {len(operands)}"
    return Calculation(f"The {name} of {labels} is {result:f}.", f"{result:f}", [each.passage for each in operands])


def _figures(asked: set[str], passages: Sequence[Passage]) -> list[Figure]:
    """From each row that starts with a label: the number under a heading that the question names, or its only one."""
    figures = []
    for passage in passages:
        label, *cells = passage.cells
        numeric = [(cell, found[1]) for cell in cells if (found := _FIGURE.match(cell.span.text))]
        chosen = [each for each in numeric if not asked.isdisjoint(terms(each[0].heading))] or numeric
        if len(chosen) == 1 and not _FIGURE.fullmatch(label.span.text.rstrip("%")):
            figures.append(Figure(label.span.text, Decimal(chosen[0][1].replace(",", "")), passage))
    return figures


def _operands(question: str, figures: list[Figure]) -> list[Figure]:
    """Those that the question names, in its order, and those that it picks by rank."""
    asked = terms(question)
    named = [each for each in figures if (own := set(terms(re.sub(r"\(.*", "", each.label)))) and own <= set(asked)]
    operands = sorted(named, key=lambda each: asked.index(terms(each.label)[0]))
    for rank in _RANK.finditer(question.casefold()):
        ranked = sorted(figures, key=lambda each: each.number, reverse=bool(rank["top"]))
        first = _ORDINALS.get(rank["ordinal"], 0)
        count = rank["before"] or rank["after"] or "1"
        operands += ranked[first : first + (_COUNTS.get(count) or int(count))]
    return operands
