"""Puts a table's segments into cells: wrapped lines are joined, and a heading is repeated over the columns it spans."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from beholder_engine.convert.hyphens import Vocabulary
from beholder_engine.convert.segments import Row, Segment, rows_of, usual_height
from beholder_engine.convert.tables.columns import Column, find_columns, is_value, share_columns, split_cells
from beholder_engine.convert.tables.rules import Rules, without_misread_rules

Cells = dict[int, list[Segment]]  # by column
_MAX_HEADER_LINES = 5


@dataclass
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

    def _placed(self, row: Row, *, is_head: bool) -> _TableLine:
        cells: Cells = {}
        spans = {}
        shares = share_columns(row, self._columns) if is_head else []
        for at, segment in enumerate(row):
            span = shares[at] if shares else self._span(segment, row, is_head=is_head)
            cells.setdefault(span.start, []).append(segment)
            if len(span) > 1:
                spans[span.start] = span
        return _TableLine(cells, spans)

    def _span(self, segment: Segment, row: Row, *, is_head: bool) -> range:
        columns = self._columns
        met = [at for at, column in enumerate(columns) if column.overlaps(segment)]
        near = met or [min(range(len(columns)), key=lambda at: _distance(columns[at], segment))]
        own = range(near[0], near[-1] + 1)
        if not is_head or len(row) >= len(columns):
            return own
        taken = {at for at, column in enumerate(columns) for each in row if each is not segment and column.overlaps(each)}
        if len(ruled := self._span_by_rules(segment)) > 1 and taken.isdisjoint(ruled) and own.start in ruled:
            return ruled
        if len(met) == 1 and _is_aligned(segment, columns[met[0]]):
            return own
        options = [
            range(start, stop)
            for start in range(own.start + 1)
            for stop in range(own.stop, len(columns) + 1)
            if taken.isdisjoint(range(start, stop))
            and abs((columns[start].left + columns[stop - 1].right) / 2 - segment.x) < 0.8 * self._height
        ]
        return max(options, key=len, default=own)

    def _span_by_rules(self, segment: Segment) -> range:
        """The columns between the rules to either side, or along a short rule under it."""
        centres = [(column.left + column.right) / 2 for column in self._columns]
        under = [r for r in self._rules.horizontal if 0 < r.at - segment.y < 1.3 * self._height and r.covers(segment.x)]
        walls = [rule.at for rule in self._rules.vertical if rule.covers(segment.y)]
        left = max([rule.start for rule in under[:1]] + [x for x in walls if x < segment.x], default=0)
        right = min([rule.end for rule in under[:1]] + [x for x in walls if x > segment.x], default=centres[-1] + 1)
        inside = [at for at, x in enumerate(centres) if left < x < right]
        if not 1 < len(inside) < len(centres):
            return range(0)
        middle = (self._columns[inside[0]].left + self._columns[inside[-1]].right) / 2
        is_walled = any(left < rule.at < right and rule.start > segment.y for rule in self._rules.vertical)
        is_centred = abs(middle - segment.x) < 1.5 * self._height
        return range(inside[0], inside[-1] + 1) if is_walled or is_centred or not walls else range(0)

    def _is_ruled(self, above: _TableLine, line: _TableLine) -> bool:
        return 2 * sum(self._rules.between_rows(above.y, line.y, each.x) for each in line.segments) >= len(line.segments)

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
        is_lattice = body_rules >= 1 and body_rules + 1 >= 0.3 * len(starts) and not self._has_stacked_values()
        groups = [[lines[0]]]
        for at, line in enumerate(lines[1:], 1):
            group = groups[-1]
            if at < self._head:
                goes_on = not any(column in span for each in group for span in each.spans.values() for column in line.cells if column not in line.spans)
            elif at == self._head and self._ruled[at - 1]:
                goes_on = False
            elif self._ruled[at - 1] or any(each.values & line.values for each in group):
                goes_on = False
            else:
                goes_on = is_lattice or self._is_wrapped(group, line, gaps[at - 1], row_gap)
            if goes_on:
                group.append(line)
            else:
                groups.append([line])
        return groups

    def _has_stacked_values(self) -> bool:
        """Whether rules part only groups of rows."""
        pairs = zip(pairwise(self._lines), self._ruled, strict=True)
        return any(not ruled and len(above.values & line.values) > 0 and len(line.cells) > 1 for (above, line), ruled in pairs)

    def _is_wrapped(self, group: Sequence[_TableLine], line: _TableLine, gap: float, row_gap: float) -> bool:
        if gap < -0.3 * self._height or gap < row_gap - max(0.22 * self._height, 0.4 * row_gap):
            return True
        above = {at: cell[-1] for each in group for at, cell in each.cells.items()}
        if line.spans or gap > row_gap + 0.3 * self._height or not set(line.cells) <= set(above):
            return False
        if len(line.cells) >= len(above):
            return False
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


def _distance(column: Column, segment: Segment) -> float:
    return max(column.left - segment.right, segment.left - column.right)


def _is_aligned(segment: Segment, column: Column) -> bool:
    offsets = (segment.left - column.left, segment.right - column.right, segment.x - (column.left + column.right) / 2)
    return min(map(abs, offsets)) < 0.4 * segment.height
