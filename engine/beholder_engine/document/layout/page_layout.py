"""One page's segments to blocks, in reading order."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, pairwise

from beholder_engine.document.layout.bullets import with_bullets
from beholder_engine.document.layout.headings import BodyType
from beholder_engine.document.layout.hyphens import Vocabulary
from beholder_engine.document.layout.joining import join_blocks
from beholder_engine.document.layout.maths.display import (
    equation_numbers,
    is_display,
    read_formula,
    with_scanned_formulas,
)
from beholder_engine.document.layout.prose import ProseWriter
from beholder_engine.document.layout.regions import side_by_side, tables_apart
from beholder_engine.document.layout.segments import Row, Segment, box_of, joined
from beholder_engine.document.layout.tables.aligned import aligned_tables
from beholder_engine.document.layout.tables.grid import Grid
from beholder_engine.document.layout.tables.ruled import may_have_tables, ruled_tables
from beholder_engine.document.layout.tables.rules import Rules, find_rules
from beholder_engine.document.layout.upright_page import UprightPage
from beholder_engine.document.text.columns import xy_cut
from beholder_engine.document.text.line import Line, Word
from beholder_engine.document.text.page import PageText
from beholder_engine.document.text.plain import plain_text
from beholder_engine.document.text.rows import Placed, is_slanted
from beholder_engine.document.text.scripts import is_right_to_left
from beholder_engine.media.items import Picture
from beholder_engine.types.blocks import Block, Span

_MIN_CODE_CONFIDENCE = 0.92  # handwriting can pass for monospaced
_CODE = re.compile(r"[{};=<>_\\]|\w\(|^\s*[$#>] |/\w+/")


def lay_out(picture: Picture, text: PageText) -> list[Block]:
    """All of a page's print as blocks, with their boxes in the picture's own pixels."""
    page = UprightPage(picture, text)
    layout = PageLayout(page, ())
    return [replace(each, box=page.in_picture(each.box)) for each in join_blocks(layout.blocks(), layout.vocabulary)]


class PageLayout:
    """Lays out a page. `unsure` is the blocks that stand in for formulas that could not be written."""

    def __init__(
        self, upright: UprightPage, left_out: Collection[Segment], check: Callable[[], None] = lambda: None
    ) -> None:
        """`check` is called often, and may raise to stop the work."""
        self._check = check
        self._upright = upright
        self._segments = [each for each in upright.segments if each not in left_out]
        self._slanted = [each for each in upright.slanted if each not in left_out]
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
        return find_rules(self._upright.image, self._segments + self._slanted, self._prose.body.height)

    @cached_property
    def _is_typewritten(self) -> bool:
        """A letter or a receipt can be monospaced throughout, and is no listing."""
        typed = [each for each in self._segments if each.line.monospace]
        if sum(each.is_prose and bool(each.glyphs) and not each.line.monospace for each in self._segments) > 1:
            return False
        coded = sum(bool(_CODE.search(each.text)) for each in typed)
        return len(typed) > 0.5 * len(self._segments) and coded < 0.2 * len(typed)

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
        rows = with_scanned_formulas(tables_apart(rows))
        kinds = [self._kind(row, rows[at - 1] if at else None) for at, row in enumerate(rows)]
        kinds = ["prose" if _is_stray_code(rows, kinds, at) else kind for at, kind in enumerate(kinds)]
        for found in aligned_tables(
            [row if kind == "prose" else [joined(row)] for row, kind in zip(rows, kinds, strict=True)], self._check
        ):
            kinds[found.start : found.stop] = [f"table {found.start}"] * len(found)
        left, _, right, _ = box_of(each for row in rows for each in row)
        blocks: list[Block] = []
        for kind, group in groupby(range(len(rows)), kinds.__getitem__):
            self._check()
            places = list(group)
            own = rows[places[0] : places[-1] + 1]
            if kind == "prose":
                for lines in side_by_side(own):
                    is_last = places[-1] == len(rows) - 1
                    lines = with_bullets(lines, left, lambda: self._upright.image)
                    blocks += self._prose.blocks(lines, right - left, opens_column=not places[0], ends_column=is_last)
            elif kind == "formula":
                formulas = [read_formula(row, self._upright.bars, lambda: self._upright.image) for row in own]
                self.unsure += [each.block for each in formulas if not each.sure]
                blocks += [each.block for each in formulas]
            elif kind == "code":
                blocks.append(_listing(own))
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
        typed = sum(
            len(each.text) for each in row if each.line.monospace and each.line.confidence > _MIN_CODE_CONFIDENCE
        )
        if 2 * typed <= sum(len(each.text) for each in row) or self._is_typewritten:
            return "prose"
        is_wrapped = above and above[-1].is_prose and not above[-1].line.monospace and above[-1].text[-1] not in ".:"
        return "prose" if is_wrapped and above and row[0].top - above[-1].bottom < 0.4 * row[0].height else "code"

    def _table(self, segments: Sequence[Segment]) -> Block:
        box = box_of(segments)
        height = round(self._prose.body.height)
        level = [_on_one_line(each, height) if is_slanted(each.line, 0) else each for each in segments]
        grid = Grid(level, self._rules)
        rows, merges = grid.rows(self.vocabulary), grid.merges()
        if is_right_to_left("".join(each.text for each in segments)):
            rows = tuple(row[::-1] for row in rows)
            merges = tuple((y, len(rows[0]) - x - across, down, across) for y, x, down, across in merges)
        return Block(kind="table", box=box, rows=rows, merges=merges)


def _is_stray_code(rows: Sequence[Row], kinds: Sequence[str], at: int) -> bool:
    """OCR can take one line of figures for monospaced, in the middle of a paragraph or at the head of a table."""
    beside = [each for each in (at - 1, at + 1) if 0 <= each < len(rows)]
    if kinds[at] != "code" or rows[at][0].glyphs or any(kinds[each] == "code" for each in beside):
        return False
    return len(rows[at]) > 1 or any(abs(rows[each][0].y - rows[at][0].y) < 1.7 * rows[at][0].height for each in beside)


def _on_one_line(heading: Segment, height: int) -> Segment:
    """A column's heading that is turned on end, as if it stood level at its foot."""
    box = (heading.left, heading.bottom - height, heading.right, heading.bottom)
    return Segment(replace(heading.line, box=box, words=(Word(heading.text, box),), angle=0.0))


def _listing(rows: Sequence[Row]) -> Block:
    lines = [replace(each.line, block=0, row=at, monospace=True) for at, row in enumerate(rows) for each in row]
    box = box_of(each for row in rows for each in row)
    return Block(kind="code", box=box, spans=(Span(plain_text(lines), "code"),))


def _hyphenates(segments: Sequence[Segment]) -> bool:
    """Justified text does, and ragged text if it has several broken lines."""
    prose = [each for each in segments if each.is_prose]
    flush = sum(abs(one.right - other.right) < 0.15 * one.height for one, other in pairwise(prose))
    return flush > 0.3 * len(prose) or sum(bool(re.search(r"[^\W\d]-$", each.text)) for each in prose) > 1
