"""Displayed formulas: from their glyphs where those tell enough, and otherwise left for the helper model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from beholder_engine.convert.blocks import Block, Span
from beholder_engine.convert.maths import symbols
from beholder_engine.convert.maths.atoms import atoms_of
from beholder_engine.convert.maths.gather import EQUATION_NUMBER
from beholder_engine.convert.maths.latex import FormulaWriter
from beholder_engine.convert.segments import Row, Segment, box_of, joined
from beholder_engine.convert.tables.columns import is_value
from beholder_engine.text.pdf.glyphs import Bar

_MAX_WORDS_BESIDE = 4  # such as "for all", or "otherwise"
_WORD = re.compile(r"[^\W\d_]{2,}")
_GOES_ON = re.compile(r"[=<>+-]|\\(leq|geq|approx|equiv|sim|simeq|times|cdot|leqslant|geqslant|subset|subseteq) ")
_ALIGNED = "\\begin{aligned}&%s\\end{aligned}"


@dataclass(frozen=True)
class Formula:
    """A displayed formula. If it is not `sure`, its block is a paragraph of the characters that were read."""

    block: Block
    sure: bool


def is_display(row: Row, above: Row | None) -> bool:
    """A paragraph's last line can be all formula too, but starts at the margin, close under the line before."""
    parts = _without_number(row)[0]
    rest = [each for each in parts if not each.is_formula]
    if len(rest) == len(parts) or sum(len(_WORD.findall(each.text)) for each in rest) > _MAX_WORDS_BESIDE:
        return False
    if any(each.block for each in row) or (len(row) > 2 and sum(is_value(each.text) for each in rest) > 1):
        return False
    if rest and (rest[0] is parts[0] or len(parts) == 2 and is_value(rest[0].text)):
        return False
    whole = joined(parts)
    if above and len(parts) == len(row) and (before := joined(above)).is_prose and not before.is_formula:
        return not (whole.left < before.left + 0.5 * whole.height and whole.top - before.bottom < 0.6 * whole.height)
    return len(whole.text) > 2


def read_formula(row: Row, bars: Sequence[Bar]) -> Formula:
    parts, label = _without_number(row)
    whole = joined(parts)
    box = box_of(parts)
    if all(each.glyphs for each in parts):
        glyphs = whole.glyphs
        top = min(box[1], *(round(each.top) for each in glyphs))
        bottom = max(box[3], *(round(each.bottom) for each in glyphs))
        hung = [each for each in glyphs if symbols.is_extension_font(each.font)]
        box = (box[0], round(min(each.top for each in glyphs)) if hung else top, box[2], bottom)
        writer = FormulaWriter(atoms_of(glyphs), bars)
        if writer.sure and writer.latex:
            return Formula(Block(kind="formula", box=box, spans=(Span(writer.latex, "math"),), label=label), True)
    text = " ".join(whole.plain.replace("?", "").split())
    return Formula(Block(kind="paragraph", box=box, spans=(Span(text),), label=label), False)


def join_steps(blocks: Sequence[Block]) -> list[Block]:
    """A formula that starts with a relation or an operator is the next line of the one before."""
    done: list[Block] = []
    for block in blocks:
        last = done[-1] if done else None
        if last and last.kind == block.kind == "formula" and _GOES_ON.match(block.text) and not (last.label and block.label):
            start, end = _ALIGNED.split("%s")
            steps = f"{last.text.removeprefix(start).removesuffix(end) if last.text.startswith(start) else last.text}\\\\&{block.text}"
            box = (min(last.box[0], block.box[0]), last.box[1], max(last.box[2], block.box[2]), block.box[3])
            done[-1] = replace(last, box=box, spans=(Span(_ALIGNED % steps, "math"),), label=last.label or block.label)
        else:
            done.append(block)
    return done


def _without_number(row: Row) -> tuple[list[Segment], str]:
    for end in (row[-1], row[0]):
        if len(row) > 1 and (found := EQUATION_NUMBER.fullmatch(end.text)):
            return [each for each in row if each is not end], found[1]
    return row, ""
