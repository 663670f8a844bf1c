"""One page's segments to blocks, in reading order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, pairwise

from beholder_engine.convert.blocks import Block, Span
from beholder_engine.convert.bullets import with_bullets
from beholder_engine.convert.headings import BodyType
from beholder_engine.convert.hyphens import Vocabulary
from beholder_engine.convert.maths.display import equation_numbers, is_display, read_formula, with_scanned_formulas
from beholder_engine.convert.prose import ProseWriter
from beholder_engine.convert.segments import MARKER, Row, Segment, box_of, joined, rows_of
from beholder_engine.convert.sheet import Sheet
from beholder_engine.convert.tables.finding import aligned_tables, may_have_tables, ruled_tables
from beholder_engine.convert.tables.grid import Grid
from beholder_engine.convert.tables.rules import Rules, find_rules
from beholder_engine.text.columns import xy_cut
from beholder_engine.text.line import Line, Word
from beholder_engine.text.plain import plain_text
from beholder_engine.text.rows import Placed
from beholder_engine.text.scripts import is_right_to_left

_MIN_CODE_CONFIDENCE = 0.92  # handwriting can pass for monospaced
_CODE = re.compile(r"[{};=<>_\\]|\w\(|^\s*[$#>] |/\w+/")


class PageLayout:
    """Lays out a sheet. `unsure` is the blocks that stand in for formulas that could not be written."""

    def __init__(self, sheet: Sheet, left_out: Sequence[Segment]) -> None:
        self._sheet = sheet
        self._segments = [each for each in sheet.segments if each not in left_out]
        self._slanted = [each for each in sheet.slanted if each not in left_out]
        self.unsure: list[Block] = []
        self.vocabulary = Vocabulary((each.text for each in self._segments), hyphenates=_hyphenates(self._segments))

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        if self._segments:
            for rows in self._regions(self._with_ruled_tables()):
                blocks += self._region(rows)
        return blocks + [Block(kind="paragraph", box=each.box, spans=each.spans) for each in self._slanted]

    @cached_property
    def _prose(self) -> ProseWriter:
        return ProseWriter(BodyType(self._segments), self.vocabulary)

    @cached_property
    def _rules(self) -> Rules:
        if not may_have_tables(self._segments):
            return Rules()
        return find_rules(self._sheet.image, self._segments + self._slanted, self._prose.body.height)

    @cached_property
    def _is_typewritten(self) -> bool:
        """A letter or a receipt can be monospaced throughout, and is no listing."""
        typed = [each for each in self._segments if each.line.monospace]
        return len(typed) > 0.5 * len(self._segments) and sum(bool(_CODE.search(e.text)) for e in typed) < 0.2 * len(typed)

    def _with_ruled_tables(self) -> list[Segment]:
        """Each table's segments give way to blank lines that hold its place among the columns."""
        segments = self._segments + self._slanted
        height = self._prose.body.height
        for table in ruled_tables(segments, self._rules):
            block = self._table(table)
            left, top, right, bottom = block.box
            self._slanted = [each for each in self._slanted if each not in table]
            segments = [each for each in segments if each not in table]
            for y in range(top, max(top + 1, bottom - round(height)), round(1.3 * height) + 1):
                box = (left, y, right, y + round(height))
                segments.append(Segment(Line("a b c", box, (Word("a", box),) * 3, 1.0, height), block=block))
        return [each for each in segments if each not in self._slanted]

    def _regions(self, segments: Sequence[Segment]) -> Iterator[list[Row]]:
        side = -1 if is_right_to_left("".join(each.text for each in segments)) else 1
        numbers = equation_numbers(segments)
        owners = {}
        for each in segments:
            if each not in numbers.values():
                own = [each, numbers[each]] if each in numbers else [each]
                left, right = sorted(side * edge for edge in box_of(own)[::2])
                owners[Placed(joined(own).line, left, right, each.y, each.height)] = own
        for region in xy_cut(list(owners)):
            yield [[each for item in row for each in owners[item]] for row in region]

    def _region(self, rows: list[Row]) -> list[Block]:
        rows = with_scanned_formulas(_tables_apart(rows))
        kinds = [self._kind(row, rows[at - 1] if at else None) for at, row in enumerate(rows)]
        for found in aligned_tables([row if kind == "prose" else [joined(row)] for row, kind in zip(rows, kinds, strict=True)]):
            kinds[found.start : found.stop] = [f"table {found.start}"] * len(found)
        left, _, right, _ = box_of(each for row in rows for each in row)
        blocks: list[Block] = []
        for kind, group in groupby(range(len(rows)), kinds.__getitem__):
            places = list(group)
            own = rows[places[0] : places[-1] + 1]
            if kind == "prose":
                for lines in _side_by_side(own):
                    is_last = places[-1] == len(rows) - 1
                    lines = with_bullets(lines, left, lambda: self._sheet.image)
                    blocks += self._prose.blocks(lines, right - left, opens_column=not places[0], ends_column=is_last)
            elif kind == "formula":
                formulas = [read_formula(row, self._sheet) for row in own]
                self.unsure += [each.block for each in formulas if not each.sure]
                blocks += [each.block for each in formulas]
            elif kind == "code":
                lines = [replace(e.line, block=0, row=at, monospace=True) for at, row in enumerate(own) for e in row]
                blocks.append(Block(kind="code", box=box_of(e for row in own for e in row), spans=(Span(plain_text(lines), "code"),)))
            elif kind == "placed":
                blocks += [row[0].block for row in own if row[0].block and row[0].top == row[0].block.box[1]]
            else:
                blocks.append(self._table([each for row in own for each in row]))
        return blocks

    def _kind(self, row: Row, above: Row | None) -> str:
        if row[0].block:
            return "placed"
        if is_display(row, above):
            return "formula"
        typed = sum(len(each.text) for each in row if each.line.monospace and each.line.confidence > _MIN_CODE_CONFIDENCE)
        if 2 * typed <= sum(len(each.text) for each in row) or self._is_typewritten:
            return "prose"
        is_wrapped = above and above[-1].is_prose and not above[-1].line.monospace and above[-1].text[-1] not in ".:"
        return "prose" if is_wrapped and above and row[0].top - above[-1].bottom < 0.4 * row[0].height else "code"

    def _table(self, segments: Sequence[Segment]) -> Block:
        box = box_of(segments)
        rows = Grid(segments, self._rules).rows(self.vocabulary)
        if is_right_to_left("".join(each.text for each in segments)):
            rows = tuple(row[::-1] for row in rows)
        return Block(kind="table", box=box, rows=rows)


def _hyphenates(segments: Sequence[Segment]) -> bool:
    """Justified text does, and ragged text if it has several broken lines."""
    prose = [each for each in segments if each.is_prose]
    flush = sum(abs(one.right - other.right) < 0.15 * one.height for one, other in pairwise(prose))
    return flush > 0.3 * len(prose) or sum(bool(re.search(r"[^\W\d]-$", each.text)) for each in prose) > 1


def _tables_apart(rows: Sequence[Row]) -> list[Row]:
    """What stands beside a table, in no column of its own, follows it."""
    done: list[Row] = []
    beside: list[Row] = []
    for row in rows:
        tables = [[each] for each in row if each.block]
        rest = [each for each in row if not each.block]
        if tables:
            done += tables
            beside += [rest] * bool(rest)
        else:
            done += [*beside, rest]
            beside = []
    return done + beside


def _side_by_side(rows: Sequence[Row]) -> Iterator[list[Segment]]:
    """Runs of lines. Short blocks that face each other, such as two addresses, are read one after the other."""

    def gap_in(row: Row) -> tuple[int, int] | None:
        gaps = [(a.right, b.left) for a, b in pairwise(row) if b.left - a.right > 2 * a.height and not MARKER.fullmatch(a.text)]
        return max(gaps, key=lambda gap: gap[1] - gap[0], default=None)

    lines: list[Segment] = []
    at = 0
    while at < len(rows):
        end = at + 1
        if gap := gap_in(rows[at]):
            x = gap[1] - 0.5 * rows[at][0].height
            while end < len(rows) and not any(each.left < x < each.right for each in rows[end]) and (
                rows[end][0].top - rows[end - 1][0].bottom < 1.2 * rows[end][0].height
            ):
                end += 1
        if gap and sum(bool(gap_in(row)) for row in rows[at:end]) > 1:
            yield from [lines] * bool(lines)
            lines = []
            for is_left in (True, False):
                yield from _side_by_side([part for row in rows[at:end] if (part := [e for e in row if (e.x < x) == is_left])])
        else:
            end = at + 1
            lines.append(joined(rows[at]))
        at = end
    yield from [lines] * bool(lines)
