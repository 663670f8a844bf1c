"""LaTeX from the places of a formula's glyphs: scripts, fractions, roots, limits and accents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from beholder_engine.convert.maths import symbols
from beholder_engine.convert.maths.atoms import AXIS, Atom, is_hung
from beholder_engine.text.pdf.glyphs import Bar

_MAX_DEPTH = 8


@dataclass(eq=False)
class _Node:
    """A part of a formula that has been written."""

    latex: str
    left: float
    right: float
    top: float
    bottom: float
    baseline: float
    size: float
    text: str = ""  # if it is one atom
    is_tall: bool = False

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2


class FormulaWriter:
    """Writes one formula. It is not `sure` of a matrix, of cases, or of anything else that it could only flatten."""

    def __init__(self, atoms: Sequence[Atom], bars: Sequence[Bar]) -> None:
        self.sure = not any("?" in atom.text or not atom.text.isprintable() for atom in atoms)
        nodes = [_node(atom, after) for atom, after in zip_longest(atoms, atoms[1:]) if atom.text != "?"]
        self._size = _main_size(nodes)
        self.latex = symbols.composed(self._write(nodes, _bars_among(nodes, bars), 0)) if nodes else ""

    def _write(self, nodes: list[_Node], bars: Sequence[Bar], depth: int) -> str:
        if depth > _MAX_DEPTH:
            self.sure = False
            return "".join(node.latex for node in nodes)
        for at, bar in enumerate(bars):
            nodes = self._with_bar(nodes, bar, bars[at + 1 :], depth + 1)
        for node in [each for each in nodes if each.text in symbols.BIG_OPERATORS | symbols.WITH_LIMITS]:
            if node in nodes:
                nodes = self._with_limits(nodes, node, depth + 1)
        return self._in_a_row(sorted(nodes, key=lambda node: node.left), depth + 1)

    def _with_bar(self, nodes: list[_Node], bar: Bar, narrower: Sequence[Bar], depth: int) -> list[_Node]:
        within = [node for node in nodes if bar.left < node.x < bar.right]
        above = [node for node in within if node.top + node.bottom < 2 * bar.y]
        below = [node for node in within if node not in above]
        if not below or min(node.top - bar.y for node in below) > max(node.size for node in below):
            return nodes

        def inside(part: list[_Node]) -> str:
            return self._write(part, _bars_among(part, narrower), depth)

        largest = max(below, key=lambda node: node.size)
        if root := next((node for node in nodes if node.text == "√" and _meets(node, bar)), None):
            below = [node for node in below if node.top < root.bottom] or below
            index = [node for node in nodes if root.left < node.x < root.right and node.size < 0.7 * largest.size]
            index = [node for node in index if root.top - node.size < node.top and node.bottom < root.bottom]
            parts = [root, *index, *below]
            latex = f"\\sqrt{f'[{inside(index)}]' if index else ''}{{{inside(below)}}}"
            whole = _around(parts, latex, _baseline(below, narrower), largest.size)
        elif above and _is_centred(above, bar) and _is_centred(below, bar):
            parts = above + below
            whole = _around(parts, f"\\frac{{{inside(above)}}}{{{inside(below)}}}", 0, largest.size)
            whole.baseline = bar.y + AXIS * largest.size
        else:
            parts = [node for node in below if node.top < bar.y + node.size] or below
            whole = _around(parts, f"\\overline{{{inside(parts)}}}", largest.baseline, largest.size)
        return [node for node in nodes if node not in parts] + [whole]

    def _with_limits(self, nodes: list[_Node], operator: _Node, depth: int) -> list[_Node]:
        size = _main_size(nodes)
        small = [node for node in nodes if node.size < 0.92 * size and node is not operator]
        lower = _limit([node for node in small if node.top > operator.bottom - 0.05 * node.size], operator)
        upper = _limit([node for node in small if node.bottom < operator.top + 0.05 * node.size], operator)
        parts = [operator, *lower, *upper]
        whole = _around(parts, operator.latex + self._scripts(lower, upper, depth), operator.baseline, operator.size)
        whole.is_tall = operator.is_tall
        return [node for node in nodes if node not in parts] + [whole]

    def _in_a_row(self, nodes: list[_Node], depth: int) -> str:
        size = _main_size(nodes)
        baseline = _main_baseline(nodes, size)
        is_nested = size < 0.8 * self._size  # the smallest size has scripts of the same size
        written: list[str] = []
        opened: list[int] = []
        off: list[_Node] = []
        last = None
        for node in (*nodes, None):
            if node and _is_script(node, baseline, size, is_nested=is_nested, after_script=bool(off)):
                off.append(node)
                continue
            lower = [each for each in off if _owner(each, off).baseline > baseline]
            upper = [each for each in off if each not in lower]
            if node and last and (last.text, node.text) == ("(", ")") and _is_binomial(upper, lower):
                written[-1] = f"\\binom{{{self._write(upper, (), depth)}}}{{{self._write(lower, (), depth)}}}"
                del opened[len(opened) - last.is_tall :]
            else:
                self.sure &= is_nested or all(each.size < 0.92 * size for each in off)
                written += ["{}" * (not last) + self._scripts(lower, upper, depth)] if off else []
                if node and last and not off and node.left - last.right > 0.8 * size:
                    written.append("\\quad ")
                if node:
                    _append(written, opened, node)
            off = []
            last = node
        return "".join(written)

    def _scripts(self, lower: list[_Node], upper: list[_Node], depth: int) -> str:
        below = f"_{{{self._write(lower, (), depth)}}}" if lower else ""
        if upper and all(node.text == "′" for node in upper):
            return "'" * len(upper) + below
        return below + (f"^{{{self._write(upper, (), depth)}}}" if upper else "")


def _node(atom: Atom, after: Atom | None) -> _Node:
    glyphs = atom.glyphs
    if atom.text == "mod":
        latex = "\\operatorname{mod}"
    elif atom.text in symbols.FUNCTIONS:
        latex = f"\\{atom.text} "
    elif atom.is_word and atom.text.isascii() and len(glyphs) > (3 if atom.font.italic or atom.font.bold else 1):
        is_prose = atom.spaced and atom.text.islower() and (not after or after.spaced)
        latex = f"\\text{{ {atom.text} }}" if is_prose else f"\\mathrm{{{atom.text}}}"
    else:
        latex = "".join(
            f"\\{symbols.ACCENTS[symbols.character(mark)][0]}{{{symbols.latex_of(each)}}}"
            if (mark := atom.accents.get(each))
            else symbols.latex_of(each)
            for each in glyphs
        )
    top = min(each.top for each in glyphs)
    bottom = max(each.bottom for each in glyphs)
    is_tall = is_hung(glyphs[0]) or bottom - top > 1.15 * atom.size
    return _Node(latex, glyphs[0].left, glyphs[-1].right, top, bottom, atom.baseline, atom.size, atom.text, is_tall)


def _append(written: list[str], opened: list[int], node: _Node) -> None:
    """Tall brackets get \\left and \\right, but only in pairs."""
    if node.is_tall and node.text in symbols.OPENING:
        opened.append(len(written))
    if node.is_tall and node.text in symbols.CLOSING and opened:
        at = opened.pop()
        written[at] = "\\left" + written[at]
        written.append("\\right" + node.latex)
    else:
        written.append(node.latex)


def _around(parts: Sequence[_Node], latex: str, baseline: float, size: float) -> _Node:
    return replace(
        parts[0],
        latex=latex,
        left=min(node.left for node in parts),
        right=max(node.right for node in parts),
        top=min(node.top for node in parts),
        bottom=max(node.bottom for node in parts),
        baseline=baseline,
        size=size,
        text="",
        is_tall=False,
    )


def _bars_among(nodes: Sequence[_Node], bars: Sequence[Bar]) -> list[Bar]:
    """The widest first."""
    whole = _around(nodes, "", 0, max(node.size for node in nodes))
    reach = 0.4 * whole.size
    near = (bar for bar in bars if whole.top - reach < bar.y < whole.bottom)
    own = (bar for bar in near if whole.left - reach < bar.left and bar.right < whole.right + reach)
    return sorted(own, key=lambda bar: bar.left - bar.right)


def _baseline(nodes: Sequence[_Node], bars: Sequence[Bar]) -> float:
    first = min(nodes, key=lambda node: (-round(node.size), node.left))
    fraction = next((bar for bar in _bars_among(nodes, bars) if bar.left < first.x < bar.right), None)
    return fraction.y + AXIS * first.size if fraction else first.baseline


def _meets(root: _Node, bar: Bar) -> bool:
    return abs(root.right - bar.left) < 0.3 * root.size and abs(root.top - bar.y) < 0.3 * root.size


def _is_centred(nodes: Sequence[_Node], bar: Bar) -> bool:
    whole = _around(nodes, "", 0, nodes[0].size)
    return abs(whole.x - (bar.left + bar.right) / 2) < 0.3 * whole.size


def _is_binomial(upper: Sequence[_Node], lower: Sequence[_Node]) -> bool:
    return all(part and len(_chain(part, part[0])) == len(part) for part in (upper, lower)) and (
        len({round(node.baseline) for node in (*upper, *lower) if node.size >= upper[0].size}) == 2
    )


def _main_size(nodes: Sequence[_Node]) -> float:
    """Big symbols may be scaled up, so they count only where all else is their scripts."""
    ordinary = max((node.size for node in nodes if not node.is_tall), default=0.0)
    tall = min((node.size for node in nodes if node.is_tall), default=0.0)
    is_scripts = all(node.is_tall or node.size < 0.8 * tall for node in nodes)
    return tall if is_scripts and len({round(node.size) for node in nodes if not node.is_tall}) < 2 else ordinary


def _main_baseline(nodes: Sequence[_Node], size: float) -> float:
    full = [node for node in nodes if node.size > 0.9 * size]
    guide = next((node for node in full if node.is_tall), full[0])
    exact = (node for node in full if not node.is_tall and abs(node.baseline - guide.baseline) < 0.3 * size)
    return next(exact, guide).baseline


def _is_script(node: _Node, baseline: float, size: float, *, is_nested: bool, after_script: bool) -> bool:
    offset = abs(node.baseline - baseline) / size
    if node.is_tall and node.size > 0.8 * size:
        return offset > 0.5
    if node.size > 0.9 * size:
        return offset > (0.12 if is_nested else 0.3)
    return offset > 0.1 or (after_script and node.size < 0.65 * size)


def _owner(node: _Node, scripts: Sequence[_Node]) -> _Node:
    """A script's own script can be back on the baseline, and belongs with the one that it follows."""
    larger = [each for each in scripts if 0.9 * each.size > node.size and each.left < node.left]
    return min(larger, key=lambda each: abs(each.right - node.left) + abs(each.baseline - node.baseline), default=node)


def _limit(nodes: Sequence[_Node], operator: _Node) -> list[_Node]:
    """It is centred, which parts it from the next operator's."""
    found = _chain(nodes, operator)
    reach = min(max((node.right - operator.x for node in found), default=0), max((operator.x - node.left for node in found), default=0))
    return [node for node in found if abs(node.x - operator.x) < reach + 0.1 * node.size]


def _chain(nodes: Sequence[_Node], start: _Node) -> list[_Node]:
    """Those that are over or under `start`, and those that follow on from them to either side."""
    found = [node for node in nodes if start.left < node.x < start.right]
    while found and (
        more := [
            node
            for node in nodes
            if node not in found
            and any(max(node.left - each.right, each.left - node.right) < 0.4 * node.size for each in found)
        ]
    ):
        found += more
    return found
