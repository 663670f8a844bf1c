"""Puts a person's corrections of converted blocks back among the words that OCR read."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from beholder_engine.document.text.geometry import holds_centre
from beholder_engine.document.text.line import Line, Word
from beholder_engine.document.text.page import PageText
from beholder_engine.document.text.scripts import WORD
from beholder_engine.types.blocks import Block


def with_corrections(text: PageText, blocks: Sequence[Block]) -> PageText:
    """New words take the places of those that they replace. A PDF's own text cannot be changed."""
    changed: dict[Word, str] = {}
    for block in blocks:
        lines = (line for row in text.rows() for line in row if line.font_size is None)
        old = [word for line in lines for word in line.words if holds_centre(block.box, word.box)]
        new = WORD.findall(" ".join([block.text, *(cell for row in block.rows for cell in row)]))
        steps = SequenceMatcher(None, [word.text for word in old], new, autojunk=False).get_opcodes()
        for kind, start, end, first, last in steps if old else ():
            if kind == "insert":
                beside = old[max(0, start - 1)]
                around = [changed.get(beside, beside.text), " ".join(new[first:last])]
                changed[beside] = " ".join(around if start else around[::-1])
            elif kind == "replace":
                shares = [*new[first:last][: end - start - 1], " ".join(new[first:last][end - start - 1 :])]
                changed |= dict(zip(old[start:end], [*shares, *[""] * (end - start)], strict=False))

    def corrected(line: Line) -> Line:
        words = tuple(replace(word, text=new) for word in line.words if (new := changed.get(word, word.text)))
        return line if words == line.words else replace(line, words=words, text=" ".join(e.text for e in words))

    return replace(text, lines=tuple(line for line in map(corrected, text.lines) if line.words))
