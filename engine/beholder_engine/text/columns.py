"""A recursive XY-cut that cuts between independent columns, and never between the columns of a table."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from beholder_engine.text.rows import Placed, Row, group_rows, level

_MIN_LINES = 3  # on each side of a gutter
_MIN_ALIGNED = 0.75  # the share of a table's cells that are level with a cell across the gutter
_MAX_DEPTH = 40
# In line heights.
_MIN_PROSE_WIDTH = 9
_MAX_PROSE_LEADING = 1.9
_MIN_HEADER_STEP = 2.2


def xy_cut(items: Sequence[Placed], depth: int = 0) -> Iterator[list[Row]]:
    """The regions in reading order, each as rows that are read straight across."""
    rows = group_rows(items)
    if not rows:
        return
    height = median(item.height for item in items)
    gutters = sorted(_gutters(rows, height), key=lambda gutter: (gutter[1] - gutter[2], gutter[0]))  # tallest first
    for x, start, end in gutters if depth < _MAX_DEPTH else ():
        left = [cells for row in rows[start:end] if (cells := [item for item in row if item.left < x])]
        right = [cells for row in rows[start:end] if (cells := [item for item in row if item.left >= x])]
        if _are_independent(left, right, height):
            for part in (rows[:start], left, right, rows[end:]):
                yield from xy_cut([item for row in part for item in row], depth + 1)
            return
    yield rows


def _gutters(rows: Sequence[Row], height: float) -> Iterator[tuple[float, int, int]]:
    """White strips just before an edge where several lines start, as their x and their range of rows."""
    starts = defaultdict(list)
    for row in rows:
        for item in row:
            starts[item.left // height].append(item.left)
    for key, lefts in starts.items():
        if len(lefts) + len(starts.get(key + 1, ())) < _MIN_LINES:
            continue
        x = min(lefts) - 0.2 * height
        crossed = [any(item.left < x < item.right + 0.3 * height for item in row) for row in rows]
        for is_crossed, run in groupby(range(len(rows)), crossed.__getitem__):
            indices = list(run)
            if not is_crossed and len(indices) >= _MIN_LINES:
                yield x, *_without_headers(rows, indices[0], indices[-1] + 1, x, height)


def _without_headers(rows: Sequence[Row], start: int, end: int, x: float, height: float) -> tuple[int, int]:
    """A running header or a footer can share a gutter, but stands apart from the columns. So can a paragraph's end."""

    def step(index: int) -> float:
        return level(rows[index]) - level(rows[index - 1])

    if start and rows[start][-1].left < x and step(start) < 0.8 * step(start + 1):
        start += 1
    elif rows[start][0].left >= x and step(start + 1) > _MIN_HEADER_STEP * height:
        start += 1
    apart = max(_MIN_HEADER_STEP * height, 1.6 * median(map(step, range(start + 1, end))))
    if end - start > 2 * _MIN_LINES:
        start = next((index for index in (start + 2, start + 1) if step(index) > apart), start)
        end = next((index for index in (end - 2, end - 1) if step(index) > apart), end)
    return start, end


def _are_independent(left: Sequence[Row], right: Sequence[Row], height: float) -> bool:
    if min(len(left), len(right)) < _MIN_LINES:
        return False
    before = [row[-1] for row in left]
    after = [row[0] for row in right]
    if _is_prose(before, height) and _is_prose(after, height):
        return not all(item.line.monospace for item in before + after) or not _are_aligned(before, after, height)
    if _is_numeric(after) or (_is_tabular(left) and _is_tabular(right)):
        return False
    return not _are_aligned(before, after, height)


def _is_prose(items: Sequence[Placed], height: float) -> bool:
    """Most lines fill the column with words, and are set close."""
    widths = sorted(item.right - item.left for item in items)
    full = max(_MIN_PROSE_WIDTH * height, 0.75 * widths[len(widths) * 3 // 4])
    filled = [item for item in items if item.right - item.left >= full and len(item.line.words) >= 3]
    if len(filled) < max(2, 0.4 * len(items)) or _is_numeric(filled):
        return False
    return min(below.y - above.y for above, below in pairwise(filled)) <= _MAX_PROSE_LEADING * height


def _is_numeric(items: Sequence[Placed]) -> bool:
    texts = [item.line.text for item in items]
    return 2 * sum(sum(map(str.isdigit, text)) >= sum(map(str.isalpha, text)) for text in texts) > len(texts)


def _is_tabular(rows: Sequence[Row]) -> bool:
    return 2 * sum(len(row) > 1 for row in rows) >= len(rows)


def _are_aligned(one: Sequence[Placed], other: Sequence[Placed], height: float) -> bool:
    """Whether the sparser side's lines sit level with the other's, give or take one offset, as curled paper has."""
    fewer, more = sorted((one, other), key=len)
    levels = sorted([item.y for item in more] + list(_pair_centres(more)))
    offsets = []
    for item in fewer:
        at = bisect(levels, item.y)
        offsets.append(min((y - item.y for y in levels[max(at - 1, 0) : at + 1]), key=abs))
    usual = median(offsets)
    matched = sum(abs(offset - usual) < 0.22 * height for offset in offsets)
    return abs(usual) < 0.6 * height and matched >= _MIN_ALIGNED * len(fewer)


def _pair_centres(items: Sequence[Placed]) -> Iterator[float]:
    """A value is often centred on a label of two lines."""
    steps = [float("inf"), *(below.y - above.y for above, below in pairwise(items)), float("inf")]
    for index, item in enumerate(items[:-1]):
        if 1.2 * steps[index + 1] < min(steps[index], steps[index + 2]):
            yield item.y + steps[index + 1] / 2
