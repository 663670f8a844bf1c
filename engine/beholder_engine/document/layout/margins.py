"""Finds running headers, footers, page numbers and line numbers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from beholder_engine.document.layout.segments import (
    CAPTION,
    MARKER,
    NOTE_MARK,
    Row,
    Segment,
    box_of,
    rows_of,
    usual_height,
)
from beholder_engine.document.layout.upright_page import UprightPage
from beholder_engine.types.blocks import Reason

# Shares of the page's height, from its edge.
_MARGIN = 0.095
_WIDE_MARGIN = 0.16  # for what is known by a page number, or from other pages
_NUMBER_MARGIN = 0.25  # for a number on its own
_MAX_ROWS = 4
_MIN_LINE_NUMBERS = 10
_MIN_LINES_OF_A_PUBLICATION = 35
_PAGE_NUMBER = re.compile(
    r"(?i)[-–—\[(| ]*((p\w{0,5}|s|seite|sida|side|str\w*|blz|стр)\.? )?"
    r"([a-z]?-?\d{1,4}|[ivxlc]{1,6})( ?(/|\w{2,3}) ?\d{1,4})?[-–—\])| ]*"
)
_PUBLISHED = re.compile(r"(?i)©|\(c\)|copyright|\b(doi|is[sb]n|et al)\b|\bvol(ume)?\b\.? ?\d|download|https?:|arxiv")


class MarginFinder:
    """Goes through one document's pages. What stands at the edge of other pages is known when it comes again."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, int], set[int]] = defaultdict(set)  # the pages that have each

    def learn(self, segments: Sequence[Segment], height: int, page: int) -> None:
        rows = rows_of(segments)
        for segment in (each for row in (*rows[:_MAX_ROWS], *rows[-_MAX_ROWS:]) for each in row):
            self._seen[_mark(segment, height, page)].add(page)

    def find(self, upright: UprightPage) -> dict[Segment, Reason]:
        if not upright.is_paper or not upright.segments:
            return {}
        width, height = upright.size
        numbers = _line_numbers(upright.segments)
        rows = rows_of(each for each in upright.segments if each not in numbers)
        body = usual_height(upright.segments)
        edges = [each for row in (*rows[:2], *rows[-2:]) for each in row]
        # A letter, a bill or a form has no running text, and what is at its edge matters.
        is_published = any(_PUBLISHED.search(each.text) or _is_later_page(each.text) for each in edges)
        is_published = is_published or sum(each.is_prose for each in upright.segments) >= _MIN_LINES_OF_A_PUBLICATION
        found: dict[Segment, Reason] = {}
        for at_top in (True, False):
            groups = _groups(rows if at_top else rows[::-1], body)
            for at, group in enumerate(groups[:-1][:3]):
                if not self._is_running(
                    group, body, upright, at_top=at_top, is_outermost=not at, is_published=is_published
                ):
                    break
                for each in (each for row in group for each in row):
                    found[each] = (
                        "page number" if _PAGE_NUMBER.fullmatch(each.text) else "header" if at_top else "footer"
                    )
        self.learn(upright.segments, height, upright.number)
        beside = [each for each in upright.slanted if not 0.1 * width < each.x < 0.9 * width]
        found |= dict.fromkeys(beside, "note in the margin")
        found |= dict.fromkeys(numbers, "line number")
        return found

    def _is_running(
        self,
        group: Sequence[Row],
        body: float,
        upright: UprightPage,
        *,
        at_top: bool,
        is_outermost: bool,
        is_published: bool,
    ) -> bool:
        height = upright.size[1]
        segments = [each for row in group for each in row]
        _, top, _, bottom = box_of(segments)
        depth = (bottom if at_top else height - top) / height
        main = max(segments, key=lambda each: len(each.text))
        if len(group) > _MAX_ROWS or any(each.is_formula for each in segments):
            return False
        if len(segments) == 1 and _PAGE_NUMBER.fullmatch(main.text) and main.height < 1.3 * body:
            is_folio = is_outermost and not at_top and main.text.isdigit()
            return depth < (
                _NUMBER_MARGIN if is_folio else _WIDE_MARGIN if is_outermost or main.text.isdigit() else _MARGIN
            )
        if depth > _WIDE_MARGIN or CAPTION.match(main.text) or any(map(_is_footnote, group)):
            return False
        is_exact = main.line.font_size is not None
        if main.height > (1.15 if is_exact else 1.4) * body:
            return False
        own = (each for each in segments if not _PAGE_NUMBER.fullmatch(each.text))
        if len(segments) <= 6 and all(
            self._seen[_mark(each, height, upright.number)] - {upright.number} for each in own
        ):
            return True
        if not is_published:
            return False
        ends = [each for row in group if len(row) > 1 for each in (row[0], row[-1])]
        is_numbered = len(group) <= 2 and any(_PAGE_NUMBER.fullmatch(each.text) for each in ends)
        words = main.text.split()
        is_numbered |= len(segments) == 1 and depth < _MARGIN and not at_top and words[-1].isdecimal()
        if is_outermost and is_numbered and len(segments) <= 4 and not _is_numbered_heading(group[0], body):
            return True
        if at_top and len(group) == 1 and len(segments) <= 3 and _is_ruled_off(segments, upright):
            return True
        return depth < _MARGIN and not _is_body(group, main, body, at_top)


def _groups(rows: Sequence[Row], body: float) -> list[list[Row]]:
    """Rows that are set close together."""
    groups = [[rows[0]]] if rows else []
    for before, row in pairwise(rows):
        one, other = box_of(before), box_of(row)
        if max(one[1] - other[3], other[1] - one[3]) > 0.8 * body:
            groups.append([])
        groups[-1].append(row)
    return groups


def _is_footnote(row: Row) -> bool:
    is_marked = (
        len(row) > 1 and row[0].height < 0.85 * row[1].height and row[1].left - row[0].right < 1.5 * row[1].height
    )
    return is_marked or bool(NOTE_MARK.match(row[0].plain))


def _is_ruled_off(row: Row, upright: UprightPage) -> bool:
    """By a line across the page, close under it, and with none over it as a table's header has."""
    long = [bar.y for bar in upright.bars if bar.right - bar.left > 0.5 * upright.size[0]]
    return bool(long) and 0 < min(long) - row[0].y < 1.5 * row[0].height and not any(each.line.bold for each in row)


def _is_numbered_heading(row: Row, body: float) -> bool:
    return len(row) == 2 and row[1].line.bold and row[1].height > 0.97 * body and row[1].left - row[0].right < 2 * body


def _is_body(group: Sequence[Row], main: Segment, body: float, at_top: bool) -> bool:
    """Where margins are narrow, the text itself starts or ends near the edge."""
    if main.height < 0.93 * body:
        return False
    is_sentence = main.is_prose and (len(group) > 1 or main.text[0].islower() or main.text.endswith((".", ":")))
    is_heading = at_top and main.line.bold and len(group[0]) == 1
    is_item = bool(MARKER.fullmatch(group[0][0].text.split()[0]))
    return is_sentence or is_heading or is_item or max(map(len, group)) > 3 or _is_numbered_heading(group[0], body)


def _is_later_page(text: str) -> bool:
    return bool(_PAGE_NUMBER.fullmatch(text)) and not re.match(r"\D*1(?!\d)", text)


def _mark(segment: Segment, height: int, page: int) -> tuple[str, int]:
    """Of its numbers, only the page's own may differ."""
    return re.sub(rf"\b{page}\b", "#", segment.text, count=1), round(50 * segment.y / height)


def _line_numbers(segments: Sequence[Segment]) -> list[Segment]:
    """A manuscript's: they count up in the left margin, beside prose and not beside a table's other cells."""
    rest = [each for each in segments if not each.text.isdecimal()]
    edge = min((each.left for each in rest), default=0)
    numbers = sorted((each for each in segments if each.text.isdecimal() and each.right < edge), key=lambda n: n.y)
    counting = sum(len(one.text) < 6 and other.text == str(int(one.text) + 1) for one, other in pairwise(numbers))
    is_prose = 2 * sum(each.is_prose for each in rest) > len(rest)
    return numbers if is_prose and counting >= max(_MIN_LINE_NUMBERS, 0.8 * len(numbers)) else []
