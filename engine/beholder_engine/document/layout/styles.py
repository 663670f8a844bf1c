"""Gives a PDF's lines their bold, italics, superscripts and inline formulas, from their glyphs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from beholder_engine.document.layout.maths.atoms import Atom, atoms_of
from beholder_engine.document.layout.maths.inline import formula_ranges, is_script, main_atom
from beholder_engine.document.layout.maths.latex import FormulaWriter
from beholder_engine.document.layout.maths.symbols import is_math
from beholder_engine.document.layout.segments import BOXES, Segment, merged
from beholder_engine.document.pdf.glyphs import Bar
from beholder_engine.document.pdf.lines import MONOSPACE_NAME
from beholder_engine.document.pdf.verdict import BROKEN
from beholder_engine.document.pdf.words import tidy
from beholder_engine.document.text.scripts import RIGHT_TO_LEFT
from beholder_engine.types.blocks import Span, Style

_RAISED = dict(zip("0123456789+-−=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱ", strict=True))
_LOWERED = dict(zip("0123456789+-−=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", strict=True))


def styled(segment: Segment, bars: Sequence[Bar], *, page_has_maths: bool) -> Segment:
    glyphs = segment.glyphs
    is_whole = len(glyphs) >= 0.9 * len(segment.text.replace(" ", ""))
    if not is_whole or segment.line.monospace or {*BOXES} & {*segment.text} or RIGHT_TO_LEFT.search(segment.text):
        return segment
    atoms = atoms_of(glyphs)
    formulas = list(formula_ranges(atoms, italics_count=page_has_maths))
    if not formulas and len({(glyph.font, round(glyph.size)) for glyph in glyphs}) == 1:
        return replace(segment, spans=(Span(segment.text, _style(atoms[0])),))
    main = main_atom(atoms)
    spans: list[Span] = []
    done = 0
    for found in formulas:
        spans += _prose(atoms[done : found.start], main)
        spans.append(Span(" " * atoms[found.start].spaced))
        spans.append(Span(FormulaWriter(atoms[found.start : found.stop], bars).latex, "math"))
        done = found.stop
    spans += _prose(atoms[done:], main)
    if not (plain := "".join(span.text for span in _prose(atoms, main)).strip()):
        return segment
    bullet = [Span("•")] if segment.text.startswith("•") and not plain.startswith("•") and len(atoms) > 1 else []
    return replace(segment, spans=merged(bullet + spans), plain=plain)


def _prose(atoms: Sequence[Atom], main: Atom) -> Iterator[Span]:
    def shift(atom: Atom) -> int:
        return is_script(atom, main) * (1 if atom.baseline < main.baseline else -1)

    before = ""
    for (level, style), group in groupby(atoms, lambda atom: (shift(atom), _style(atom))):
        run = list(group)
        text = BROKEN.sub("", tidy("".join(" " * atom.spaced + atom.text for atom in run)))
        yield Span(" " * run[0].spaced)
        text = text.strip()
        if level:
            text = _script(text, level > 0, after_digit=before[-1:].isdigit() and not run[0].spaced)
        yield Span(text, style if any(map(str.isalnum, text)) else "plain")
        before = text


def _script(text: str, is_raised: bool, *, after_digit: bool) -> str:
    """In Unicode's own raised and lowered figures, so that 10³ never becomes 103."""
    forms = _RAISED if is_raised else _LOWERED
    if any(map(str.isalpha, text)) and len(text) > 1:
        return ("^" if is_raised else "_") * (after_digit and text[0].isdigit()) + text
    return "".join(forms.get(each, each) for each in text)


def _style(atom: Atom) -> Style:
    font = atom.font
    if MONOSPACE_NAME.search(font.name):
        return "code"
    return "bold" if font.bold else "italic" if font.italic and not is_math(atom.glyphs[0]) else "plain"
