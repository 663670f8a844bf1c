"""Finds tables: between rules of one width, or as rows whose gaps line up."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from beholder_engine.convert.segments import CAPTION, MARKER, Row, Segment, box_of, joined, rows_of, usual_height
from beholder_engine.convert.tables.columns import find_columns, is_value
from beholder_engine.convert.tables.rules import Rule, Rules

_MAX_PROSE_LINES = 14  # in one cell
_MIN_FILL = 0.4  # of the cells of a table with no rules
# In line heights.
_MIN_CELL_GAP = 0.6
_MAX_ROW_GAP = 2.6
_MAX_EMPTY_BAND = 4


def may_have_tables(segments: Sequence[Segment]) -> bool:
    """Whether it is worth drawing the page to look for rules."""
    return sum(len(row) > 1 and not all(each.is_prose for each in row) for row in rows_of(segments)) >= 2


def ruled_tables(segments: Sequence[Segment], rules: Rules) -> Iterator[list[Segment]]:
    height = usual_height(segments)
    free = list(segments)
    for stack in _stacks(rules.horizontal, height):
        left = min(rule.start for rule in stack) - height
        right = max(rule.end for rule in stack) + height
        groups: list[list[Segment]] = [[]]
        for upper, lower in pairwise(stack):
            band = [each for each in free if upper.at < each.y < lower.at and each.right > left and each.left < right]
            spanning = (rule for rule in rules.vertical if rule.start < upper.at + height and rule.end > lower.at - height)
            walls = [rule.at for rule in spanning if left < rule.at < right]
            if not _is_table_band(band, (left, right), (lower.at - upper.at) / height, walls):
                groups.append([])
            elif _clash(groups[-1], band):
                groups.append(band)
            else:
                groups[-1] += band
        for rows in (_without_titles(rows_of(group), rules) for group in groups):
            if sum(len(row) > 1 for row in rows) >= 2 and not _is_list(rows):
                table = _with_open_ends(rows, [each for each in free if left < each.left and each.right < right])
                table = [each for each in table if each in free]
                free = [each for each in free if each not in table]
                yield from [table] * bool(table)


def aligned_tables(rows: Sequence[Row]) -> Iterator[range]:
    """Among the rows of one column of the page."""
    start = 0
    while start < len(rows):
        end = start + 1
        if _has_cells(rows[start]):
            for at in range(start + 1, len(rows)):
                if not _may_follow(rows[start:end], rows[at - 1], rows[at]) or at - end > 5:
                    break
                if _has_cells(rows[at]) or (at == end and _is_wrapped_tail(rows[start:end], rows[at])):
                    end = at + 1
            if _is_table(rows[start:end]):
                yield range(start, end)
        start = end


def _stacks(rules: Sequence[Rule], height: float) -> list[list[Rule]]:
    """Rules with the same two ends, the widest first."""
    stacks: list[list[Rule]] = []
    for rule in rules:
        same = (each for each in stacks if max(abs(each[-1].start - rule.start), abs(each[-1].end - rule.end)) < height)
        if stack := next(same, None):
            stack.append(rule)
        elif rule.end - rule.start > 6 * height:
            stacks.append([rule])
    return sorted((each for each in stacks if len(each) > 1), key=lambda each: each[0].start - each[0].end)


def _is_table_band(band: Sequence[Segment], sides: tuple[float, float], depth: float, walls: Sequence[float]) -> bool:
    left, right = sides
    if not band:
        return depth < _MAX_EMPTY_BAND
    rows = rows_of(band)
    if any(each.left < left or each.right > right or each.block for each in band):
        return False
    prose = [row for row in rows if sum(each.is_prose for each in row) >= min(2, len(row))]
    if len(prose) > _MAX_PROSE_LINES or (CAPTION.match(rows[0][0].text) and len(rows[0]) <= 2):
        return False
    margin = 0.1 * (right - left)
    if any(left + margin < x < right - margin for x in walls) or (walls and len(rows) <= 3):
        return True
    if any(each.is_prose and each.width > 0.8 * (right - left) for each in band) or depth > 3 * len(rows) + 3:
        return False
    if len(rows) <= 2:
        return True
    is_code = all(each.line.monospace for each in band)
    return not is_code and len(prose) < 0.7 * len(rows) and sum(map(_has_cells, rows)) >= 0.25 * len(rows) and not any(
        max(each.height for each in row) > 1.4 * usual_height(band) or CAPTION.match(row[0].text) for row in rows
    )


def _clash(above: Sequence[Segment], band: Sequence[Segment]) -> bool:
    """Whether the two have different columns, as the boxes of a form do."""
    one, other = ([row for row in rows_of(part) if len(row) > 1] for part in (above, band))
    for rows, rest in ((one, other), (other, one)):
        if len(rows) >= 3 and rest:
            columns = find_columns(rest, Rules())
            crossing = [any(sum(column.overlaps(each) for column in columns) > 1 for each in row) for row in rows]
            if sum(crossing) > max(2, 0.6 * len(rows)):
                return True
    return False


def _without_titles(rows: list[Row], rules: Rules) -> list[Row]:
    """A table's frame can hold its title and its notes too."""
    full = [at for at, row in enumerate(rows) if len(row) > 1]
    if not full:
        return []
    columns = find_columns(rows, rules)

    def is_text(at: int) -> bool:
        return rows[at][0].is_prose and sum(column.overlaps(rows[at][0]) for column in columns) > 1

    start = max((at + 1 for at in range(full[0]) if is_text(at) and columns[0].overlaps(rows[at][0])), default=0)
    return rows[start : next((at for at in range(full[-1] + 1, len(rows)) if is_text(at)), len(rows))]


def _with_open_ends(rows: list[Row], around: Sequence[Segment]) -> list[Segment]:
    """A table need not have a rule over its header, or under its last row."""
    table = [each for row in rows for each in row]
    columns = find_columns(rows, Rules())
    height = usual_height(table)
    others = rows_of(each for each in around if each not in table)
    middle = table[0].y
    for side in ([row for row in others if row[0].y < middle][::-1], [row for row in others if row[0].y > middle]):
        for row in side:
            box, own = box_of(table), box_of(row)
            counts = [sum(column.overlaps(each) for column in columns) for each in row]
            is_near = max(box[1] - own[3], own[1] - box[3]) < 1.6 * height
            fits = counts.count(1) >= 2 or (own[3] < box[3] and len(row) < len(columns) and not joined(row).text.endswith(".") and not any(each.is_prose for each in row))
            if not is_near or not _has_cells(row) or not fits or CAPTION.match(row[0].text):
                break
            table += row
    return table


def _has_cells(row: Row) -> bool:
    """A list's marker, a heading's number and the wide spaces of justified prose make none."""
    if len(row) < 2 or any(each.block for each in row):
        return False
    gaps = [max(b.left - a.right, a.left - b.right) / min(a.height, b.height) for a, b in pairwise(row)]
    if len(row) == 2 and (MARKER.fullmatch(row[0].text) or CAPTION.match(row[0].text)) and gaps[0] < 3:
        return False
    return max(gaps) > (1.3 if any(each.is_prose for each in row) else _MIN_CELL_GAP)


def _may_follow(table: Sequence[Row], above: Row, row: Row) -> bool:
    whole = joined(row)
    if whole.block or whole.top - box_of(above)[3] > _MAX_ROW_GAP * whole.height or CAPTION.match(whole.text):
        return False
    columns = find_columns(table, Rules())
    crossed = [sum(column.overlaps(each) for column in columns) for each in row]
    if _has_cells(row):
        is_apart = whole.top - box_of(above)[3] > 1.2 * whole.height
        return not (is_apart and len(table) > 1 and (max(crossed) > 1 or crossed.count(0) > 1))
    is_heading = whole.height > 1.25 * usual_height(table[-1])
    return not is_heading and not (whole.is_prose and sum(column.overlaps(whole) for column in columns) > 1)


def _is_wrapped_tail(table: Sequence[Row], row: Row) -> bool:
    whole = joined(row)
    columns = find_columns(table, Rules())
    met = [at for at, column in enumerate(columns) if column.overlaps(whole)]
    is_close = whole.top - box_of(table[-1])[3] < 0.6 * whole.height
    return is_close and len(met) == 1 and (met[0] > 0 or not whole.text[0].isupper())


def _is_list(rows: Sequence[Row]) -> bool:
    return all(len(row) == 1 or (len(row) == 2 and MARKER.fullmatch(row[0].text)) for row in rows)


def _is_table(rows: Sequence[Row]) -> bool:
    full = [row for row in rows if _has_cells(row)]
    if len(full) < 2 or _is_list(rows):
        return False
    columns = find_columns(rows, Rules())
    filled = sum(len(column.rows) for column in columns)
    steady = [column for column in columns if len(column.rows) >= max(2, len(full) / 2)]
    if len(steady) < 2 or filled < _MIN_FILL * len(columns) * len(full):
        return False
    segments = [each for row in full for each in row]
    if 2 * sum(each.is_prose for each in segments) > len(segments) + 1:
        return False
    has_figures = 2 * sum(any(is_value(each.text) for each in row[1:]) for row in full) >= len(full)
    has_labels = all(row[0].text.endswith(":") for row in full)
    return len(full) >= 3 or has_figures or has_labels or len(steady) >= 3
