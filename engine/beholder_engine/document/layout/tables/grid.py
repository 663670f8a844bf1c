"""Puts a table's segments into cells: wrapped lines are joined, and a heading is repeated over the columns it spans."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from beholder_engine.document.layout.hyphens import Vocabulary
from beholder_engine.document.layout.segments import Row, Segment, joined, rows_of, usual_height
from beholder_engine.document.layout.tables.columns import Column, find_columns, is_value, split_cells
from beholder_engine.document.layout.tables.rules import Rules, without_misread_rules
from beholder_engine.document.layout.tables.spans import SpanFinder
from beholder_engine.types.blocks import Merge

Cells = dict[int, list[Segment]]  # by column
_MAX_HEADER_LINES = 5


@dataclass(eq=False)
class _TableLine:
    """The segments that are level with each other, by column."""

    cells: Cells
    spans: dict[int, range]  # of those that cover several columns

    def __post_init__(self) -> None:
        self.segments = [each for cell in self.cells.values() for each in cell]
        self.top = min(each.top for each in self.segments)
        self.bottom = max(each.bottom for each in self.segments)
        self.y = median(each.y for each in self.segments)
        self.values = {at for at, cell in self.cells.items() if is_value(" ".join(each.text for each in cell))}


class Grid:
    """The cells of one table. Every character in them is one that was read inside it."""

    def __init__(self, segments: Sequence[Segment], rules: Rules) -> None:
        self._rules = rules
        self._height = usual_height(segments)
        segments = [kept for each in segments if (kept := without_misread_rules(each, rules))] or segments
        rows = [split_cells(row, rules) for row in rows_of(segments)]
        rough = find_columns(rows, rules)
        rows = [split_cells(row, rules, rough) for row in rows]
        self._columns = find_columns(rows, rules)
        self._lines = [self._placed(row, is_head=at < _MAX_HEADER_LINES) for at, row in enumerate(rows)]
        self._ruled = [self._is_ruled(*pair) for pair in pairwise(self._lines)]
        self._head = self._header_lines()
        self._groups = self._grouped()

    def rows(self, vocabulary: Vocabulary) -> tuple[tuple[str, ...], ...]:
        rows = []
        for group in self._groups:
            texts = [""] * len(self._columns)
            for line in group:
                for at, cell in line.cells.items():
                    is_head = self._lines.index(line) < self._head - 1 and len(self._groups) > 1
                    for column in line.spans.get(at, [at]) if is_head else [at]:
                        texts[column] = vocabulary.join(texts[column], " ".join(each.plain for each in cell))
            rows.append(tuple(texts))
        return tuple(rows)

    def merges(self) -> tuple[Merge, ...]:
        """Across, by the headings that span columns. Down, where the rule between two rows stops short of a cell."""
        found = {
            (y, at): (1, len(span))
            for y, group in enumerate(self._groups)
            for line in group
            for at, span in line.spans.items()
            if not any(column in each.cells for each in group for column in span[1:])
        }
        for x in range(len(self._columns)) if self._rules.vertical else ():
            start = 0
            for y, (above, group) in enumerate(pairwise(self._groups), 1):
                levels = (above[-1].y, group[0].y)
                ruled = [self._rules.between_rows(*levels, (each.left + each.right) / 2) for each in self._columns]
                filled = sum(any(x in line.cells for line in each) for each in self._groups[start : y + 1])
                is_spanned = any(
                    row in (start, y) and at <= x < at + wide for (row, at), (_, wide) in found.items() if wide > 1
                )
                if any(ruled) and not ruled[x] and filled <= 1 and not is_spanned:
                    found[start, x] = (y - start + 1, 1)
                else:
                    start = y
        return tuple((*cell, *size) for cell, size in sorted(found.items()))

    def _placed(self, row: Row, *, is_head: bool) -> _TableLine:
        cells: Cells = {}
        spans = {}
        finder = SpanFinder(self._columns, self._rules, self._height)
        for segment, span in zip(row, finder.spans(row, is_head=is_head), strict=True):
            cells.setdefault(span.start, []).append(segment)
            if len(span) > 1:
                spans[span.start] = span
        return _TableLine(cells, spans)

    def _is_ruled(self, above: _TableLine, line: _TableLine) -> bool:
        ruled = sum(self._rules.between_rows(above.y, line.y, each.x) for each in line.segments)
        return 2 * ruled >= len(line.segments)

    def _header_lines(self) -> int:
        """Down to the first rule that crosses the table, or else to the first figures."""
        lines = self._lines[: _MAX_HEADER_LINES + 1]
        figures = next((at for at, line in enumerate(lines) if at and line.values - {0} and not lines[at - 1].spans), 0)
        for at in range(1, figures + 1 if figures else len(lines)):
            if self._ruled[at - 1] and not lines[at - 1].spans:
                return at
        return next((at for at, line in enumerate(lines[:-1], 1) if not line.spans), 1)

    def _grouped(self) -> list[list[_TableLine]]:
        lines = self._lines
        gaps = [line.top - above.bottom for above, line in pairwise(lines)]
        starts = [gap for gap, line in zip(gaps, lines[1:], strict=True) if 0 in line.cells and len(line.cells) > 1]
        row_gap = median(starts) if starts else 0.0
        body_rules = sum(self._ruled[self._head :])
        is_lattice = (
            body_rules >= max(1 if self._rules.vertical else 2, 0.3 * len(starts) - 1)
            and not self._has_stacked_values()
        )
        is_one_row = sum(0 in line.cells or bool(line.values) for line in lines[self._head :]) <= 1
        is_lattice = is_lattice or (is_one_row and bool(self._rules.vertical))
        groups = [[lines[0]]]
        for at, line in enumerate(lines[1:], 1):
            group = groups[-1]
            if at < self._head:
                spanned = {column for each in group for span in each.spans.values() for column in span}
                goes_on = spanned.isdisjoint(line.cells.keys() - line.spans.keys())
            elif self._ruled[at - 1] or any(each.values & line.values for each in group):
                goes_on = False
            else:
                is_own_row = len(line.cells) == len(self._columns) and all(e.text[0].isupper() for e in line.segments)
                goes_on = (is_lattice and not is_own_row) or self._is_wrapped(group, line, gaps[at - 1], row_gap)
            if goes_on:
                group.append(line)
            else:
                groups.append([line])
        return groups

    @cached_property
    def _is_keyed(self) -> bool:
        """Whether each entry with figures starts in the first column, as a statement's do with their dates."""
        return all(0 in line.cells for line in self._lines[self._head :] if line.values)

    def _has_stacked_values(self) -> bool:
        """Whether rules part only groups of rows."""
        pairs = zip(pairwise(self._lines), self._ruled, strict=True)
        return any(
            not ruled and len(above.values & line.values) > 0 and len(line.cells) > 1 for (above, line), ruled in pairs
        )

    def _is_wrapped(self, group: Sequence[_TableLine], line: _TableLine, gap: float, row_gap: float) -> bool:
        if gap < -0.3 * self._height or gap < row_gap - max(0.22 * self._height, 0.4 * row_gap):
            return True
        above = {at: joined(cell) for each in group for at, cell in each.cells.items()}
        if line.spans or gap > row_gap + 0.3 * self._height or not set(line.cells) <= set(above):
            return False
        if len(line.cells) >= len(above):
            return False
        if self._is_keyed and 0 not in line.cells and not line.values:
            return True
        return all(self._runs_on(above[at], cell[0], self._columns[at]) for at, cell in line.cells.items())

    def _runs_on(self, above: Segment, segment: Segment, column: Column) -> bool:
        if segment.line.font_size and segment.height < 0.9 * above.height:
            return True
        if segment.line.bold != above.line.bold or is_value(segment.text) or is_value(above.text):
            return False
        first = segment.line.words[0].box
        is_full = above.width + first[2] - first[0] > column.right - column.left and len(above.line.words) > 1
        is_lower = (segment.text[0].islower() and not above.text[0].islower()) or segment.text[0] == "("
        return is_lower or above.text.endswith(("-", ",")) or (is_full and not segment.text.endswith(":"))
