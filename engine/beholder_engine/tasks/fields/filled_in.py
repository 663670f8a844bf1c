"""Finds what is filled in on a form, where a field is named just as its label is printed."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from beholder_engine.document.page import PageSpan
from beholder_engine.tasks.fields.layout import Candidate, Cell, Layout, Row

SURELY_LABELLED = 6  # in score: it is plain where the label ends, and something follows it
_MIN_LIKENESS = 85  # of 100. OCR misreads a letter of a label often enough.
_MIN_FUZZY_LENGTH = 7
_MAX_LINES = 4
_FILLER = re.compile(r"(?:[\s:：#=_…%)?]|\.(?!\d))*")
# Words in capitals may run to several, and otherwise the last word before a colon is taken for the next label.
_NEXT_LABEL = re.compile(r"(?:(?<=[^A-Z\s])\s*[A-Z]{2,}(?: [A-Z]{2,})+|\s+[^\W\d]\S*) ?[:：](?!\d|//)")


def find_filled_in(layout: Layout, name: str) -> Iterator[Candidate]:
    """What follows the label: in its cell, in the next one, or under it. A blank on the form has an empty span."""
    wanted = "".join(filter(str.isalnum, name)).lower()
    for row, cell in layout.cells() if wanted else ():
        kept = [at for at, letter in enumerate(cell.text) if letter.isalnum()]
        letters = "".join(cell.text[at].lower()[0] for at in kept)
        cutoff = _MIN_LIKENESS if len(wanted) >= _MIN_FUZZY_LENGTH else 100
        found = fuzz.partial_ratio_alignment(wanted, letters, score_cutoff=cutoff)
        if not found or fuzz.ratio(wanted, letters[found.dest_start : found.dest_end]) < cutoff:
            continue
        start, end = kept[found.dest_start], kept[found.dest_end - 1] + 1
        before, gap = cell.text[:start].rstrip(), _FILLER.match(cell.text, end)
        assert gap
        is_marked = bool(re.search("[:：#=_]", gap[0]))
        is_within_a_word = cell.text[start - 1 : start].isalpha() or (not gap[0] and cell.text[end : end + 1].islower())
        # After other words, it may be the end of a longer label.
        is_apart = not before or (is_marked and re.search(r"[\d:]", before))
        if is_apart and not (is_within_a_word and (before or len(wanted) < _MIN_FUZZY_LENGTH or not is_marked)):
            value = _value(layout, row, cell, gap.end(), is_marked=is_marked)
            score = 3 + 2 * (is_marked or gap.end() == len(cell.text)) + 2 * bool(value.text) - row.number / 1000
            yield Candidate(value.text.replace("_", " ").strip(), value, row, score, cell.text[start:end])


def _value(layout: Layout, row: Row, cell: Cell, start: int, *, is_marked: bool) -> PageSpan:
    following = row.cells[row.cells.index(cell) + 1 :]
    below = layout.below(row, cell)
    under = layout.row_of(below).cells if below else ()
    is_a_heading = (
        len(row.cells) > 2 and len(under) == len(row.cells) and not is_marked and not re.search(r"\d", row.text)
    )
    if start == len(cell.text):
        if following and not is_a_heading and not _is_a_label(following[0]):
            cell = following[0]
        elif below and (is_a_heading or (not _is_a_label(below) and (below is under[-1] or below is not under[0]))):
            return _with_further_lines(layout, below)
        else:
            return cell.part(0, 0)
        start = len(cell.text) - len(cell.text.lstrip(" :：_"))
    next_label = _NEXT_LABEL.search(cell.text, start + 1)
    return cell.part(start, next_label.start() if next_label else len(cell.text))


def _is_a_label(cell: Cell) -> bool:
    return bool(re.match(r"[^\d:]+[:：]", cell.text))


def _with_further_lines(layout: Layout, first: Cell) -> PageSpan:
    """A sentence that wraps goes on in lower case."""
    last = first
    for _ in range(_MAX_LINES):
        below = layout.below(layout.row_of(last), last)
        if not below or not below.text[0].islower() or below.span.start != last.span.end + 1:
            break
        last = below
    return PageSpan(first.span.page, first.span.start, last.span.end)
