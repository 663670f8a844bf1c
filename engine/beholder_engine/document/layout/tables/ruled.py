"""Finds tables between rules of one width."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from beholder_engine.document.layout.segments import CAPTION, Row, Segment, box_of, joined, rows_of, usual_height
from beholder_engine.document.layout.tables.aligned import has_cells, is_list
from beholder_engine.document.layout.tables.columns import find_columns
from beholder_engine.document.layout.tables.rules import Rule, Rules

_MAX_PROSE_LINES = 14  # in one cell
_MAX_EMPTY_BAND = 4  # line heights


def may_have_tables(segments: Sequence[Segment]) -> bool:
    """Whether it is worth drawing the page to look for rules."""
    return sum(len(row) - 1 for row in rows_of(segments) if not all(each.is_prose for each in row)) >= 2


def ruled_tables(segments: Sequence[Segment], rules: Rules) -> Iterator[list[Segment]]:
    height = usual_height(segments)
    free = list(segments)
    for stack in _stacks(rules.horizontal, height):
        left = min(rule.start for rule in stack) - height
        right = max(rule.end for rule in stack) + height
        groups: list[list[Segment]] = [[]]
        for upper, lower in pairwise(stack):
            band = [each for each in free if upper.at < each.y < lower.at and each.right > left and each.left < right]
            spanning = (
                rule for rule in rules.vertical if rule.start < upper.at + height and rule.end > lower.at - height
            )
            walls = [rule.at for rule in spanning if left < rule.at < right]
            if not _is_table_band(band, (left, right), (lower.at - upper.at) / height, walls):
                groups.append([])
            elif _clash(groups[-1], band):
                groups.append(band)
            else:
                groups[-1] += band
        for rows in (_without_titles(rows_of(group), rules) for group in groups):
            is_walled = (
                len(rows) > 1 and sum(left < e.at < right and e.covers(rows[-1][0].y) for e in rules.vertical) > 2
            )
            if sum(len(row) > 1 for row in rows) >= 2 - is_walled and not is_list(rows):
                table = _with_open_ends(rows, [each for each in free if left < each.left and each.right < right])
                table = [each for each in table if each in free]
                free = [each for each in free if each not in table]
                yield from [table] * bool(table)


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
    margin = 0.1 * (right - left)
    inner = [x for x in walls if left + margin < x < right - margin]
    is_a_grid = len(inner) > 1 or (inner and len(walls) > 2) or sum(len(row) > 3 for row in rows) >= 3
    if (len(prose) > _MAX_PROSE_LINES and not is_a_grid) or (CAPTION.match(rows[0][0].text) and len(rows[0]) <= 2):
        return False
    if inner or (walls and len(rows) <= 3):
        return True
    if any(each.is_prose and each.width > 0.8 * (right - left) for each in band) or depth > 3 * len(rows) + 3:
        return False
    if len(rows) <= 2:
        return True
    is_code = all(each.line.monospace for each in band)
    return (
        not is_code
        and (len(prose) < 0.7 * len(rows) or bool(is_a_grid))
        and sum(map(has_cells, rows)) >= 0.25 * len(rows)
        and not any(
            max(each.height for each in row) > 1.4 * usual_height(band) or CAPTION.match(row[0].text) for row in rows
        )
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
            is_near = max(box[1] - own[3], own[1] - box[3]) < (2.8 if counts == [1] * len(columns) else 1.6) * height
            fits = counts.count(1) >= 2 or (
                own[3] < box[3]
                and len(row) < len(columns)
                and not joined(row).text.endswith(".")
                and not any(each.is_prose for each in row)
            )
            if not is_near or not has_cells(row) or not fits or CAPTION.match(row[0].text):
                break
            table += row
    return table
