"""Lines of one column to paragraphs, headings and the items of lists."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from beholder_engine.convert.blocks import Block, Span
from beholder_engine.convert.headings import BodyType, heading_level, is_all_bold
from beholder_engine.convert.hyphens import Vocabulary
from beholder_engine.convert.joining import join_spans
from beholder_engine.convert.segments import BULLETS, CAPTION, MARKER, Segment, box_of, merged
from beholder_engine.text.scripts import is_right_to_left

_SENTENCE_END = re.compile(r"[.!?:。！？؟□■∎][\"'”’)\]⁰¹²³⁴-⁹]*$")
_LEADERS = re.compile(r" ?(?:[.·] ?){5,}")
_LABEL = re.compile(r"[A-Z][\w .#/]{1,24}: ")
_NOTE = re.compile(r"[⁰¹²³⁴-⁹†‡]")


@dataclass(frozen=True)
class ProseWriter:
    """Knows what is usual on one page."""

    body: BodyType
    vocabulary: Vocabulary

    def blocks(self, lines: Sequence[Segment], width: float, *, opens_column: bool, ends_column: bool) -> Iterator[Block]:
        """`width` is the column's."""
        paragraphs = [each for run in self._runs(lines) for each in _paragraphs(run, width)]
        indents: list[float] = []
        texts = [at for at, (own, _) in enumerate(paragraphs) if self._is_body(own)]
        for at, (own, breaks) in enumerate(paragraphs):
            first = own[0]
            level = heading_level(own, self.body)
            spans = first.spans
            for line, is_break in zip(own[1:], breaks, strict=True):
                is_kept = is_break and not level
                spans = merged([*spans, Span("\n"), *line.spans]) if is_kept else join_spans(spans, line.spans, self.vocabulary)
            spans = tuple(each if each.style in ("math", "code") else Span(_LEADERS.sub(" … ", each.text), each.style) for each in spans)
            if level:
                plain = merged(each if each.style in ("math", "code") else Span(each.text) for each in spans)
                yield Block(kind="heading", box=box_of(own), spans=plain, level=level)
                continue
            is_open = at in texts and own[-1].is_prose and not _SENTENCE_END.search(own[-1].plain)
            is_open &= not _LEADERS.search(own[-1].text)
            unfinished = is_open and ((ends_column and at == texts[-1]) or (len(own) > 1 and own[-1].width > 0.9 * width))
            if label := marker(first):
                indents = [x for x in indents if x < first.left - 0.7 * first.height] + [first.left]
                yield Block(
                    kind="item",
                    box=box_of(own),
                    spans=_without(spans, label),
                    level=len(indents) - 1,
                    label="" if label in BULLETS else label,
                    unfinished=unfinished,
                )
                continue
            if indents and first.left < indents[0] + 0.5 * first.height:
                indents = []
            is_flush = len(own) > 1 and first.left < own[1].left + 0.5 * first.height and first.is_prose
            is_first = opens_column and at in texts[:1] and at == 0 and not is_all_bold(first)
            continues = at in texts and (first.text[0].islower() or (is_first and is_flush))
            yield Block(kind="paragraph", box=box_of(own), spans=spans, unfinished=unfinished, continues=continues)

    def _is_body(self, lines: Sequence[Segment]) -> bool:
        is_aside = CAPTION.match(lines[0].text) or _NOTE.match(lines[0].plain)
        return not is_aside and 0.87 < self.body.scale(lines[0]) < 1.2

    def _runs(self, lines: Sequence[Segment]) -> Iterator[list[Segment]]:
        """Lines of one type that are evenly spaced."""
        steps = [below.y - above.y for above, below in pairwise(lines)]
        run = [lines[0]]
        for at, (above, line) in enumerate(pairwise(lines)):
            height = max(above.height, line.height)
            nearby = sorted(step for step in steps[max(at - 4, 0) : at + 5] if step > 0.8 * min(above.height, line.height))
            usual = nearby[(len(nearby) - 1) // 4] if nearby else height
            is_exact = line.line.font_size is not None
            is_double = len(nearby) > 1 and above.is_prose
            limit = min(max(1.22 * usual, 1.3 * height), (2.9 if is_double else 1.9 if is_exact else 2.1) * height)
            small, large = sorted(map(self.body.scale, (above, line)))
            is_resized = large > small * (1.09 if is_exact else 1.3) and not (above.is_formula or line.is_formula)
            is_run_in = above.is_prose and not all(map(is_all_bold, run)) or (is_all_bold(above) and line.spans[0].style == "bold")
            is_reweighted = is_all_bold(above) != is_all_bold(line) and not is_run_in
            is_beside = line.left > above.right or line.right < above.left - 3 * height
            if not 0 < steps[at] <= limit or (is_resized and (is_exact or large > 1.22)) or is_reweighted or is_beside:
                yield run
                run = []
            run.append(line)
        yield run


def marker(line: Segment) -> str:
    """The bullet or the number that the line starts with, if any."""
    text = line.spans[0].text if line.spans[0].style != "math" else ""
    word = text.split(" ")[0]
    if MARKER.fullmatch(word) and len(line.plain) > len(word) + 1 and line.plain[len(word)] == " ":
        return word
    return text[0] if len(line.plain) > 1 and text[:1] and text[0] in BULLETS[:-4] else ""


def _paragraphs(run: Sequence[Segment], width: float) -> Iterator[tuple[list[Segment], list[bool]]]:
    """Each paragraph's lines, and between each two whether the break was meant."""
    mirror = is_right_to_left("".join(each.text for each in run))
    own = [run[0]]
    breaks: list[bool] = []
    for at, (above, line) in enumerate(pairwise(run)):
        near = run[max(at - 3, 0) : at + 4]
        left, _, right, _ = box_of(near)
        word = line.line.words[0].box
        room = above.left - left if mirror else right - above.right
        if abs((above.left - left) - (right - above.right)) < above.height:  # centred
            room = right - left - above.width
        is_justified = sum(right - each.right < 0.2 * each.height for each in near) > 2
        is_narrow = right - left < max(16 * above.height, min(22 * above.height, 0.6 * width)) and not is_justified
        is_narrow &= line.text[0].isupper() or line.text[0].isdigit() or not above.is_prose and " " not in line.text
        is_narrow |= all(_LABEL.match(each.text) for each in (above, line))
        is_short = is_narrow or room > word[2] - word[0] + 1.2 * above.height or bool(_LEADERS.search(above.text))
        has_ended = bool(_SENTENCE_END.search(above.plain))
        shift = 0 if mirror else (line.left - above.left) / line.height
        label = marker(line)
        is_item = label and (label in BULLETS[:-4] or is_short or has_ended or marker(own[0]))
        is_indented = has_ended and 0.7 < shift < 5 and (len(own) > 1 or is_short) and not (marker(own[0]) and len(own) == 1)
        hangs = len(own) > 1 and own[0].left < above.left - 0.7 * line.height
        is_outdented = shift < -0.7 and (hangs or (has_ended and marker(own[0])))
        is_new = is_short and ((has_ended and not line.text[0].islower()) or (marker(own[0]) and line.left <= own[0].left + 1))
        if is_item or is_indented or is_outdented or is_new or (_NOTE.match(line.plain) and has_ended):
            yield own, breaks
            own, breaks = [line], []
        else:
            own.append(line)
            breaks.append(is_short and not above.text.endswith("-") and not (above.is_prose and line.text[0].islower()))
    yield own, breaks


def _without(spans: Sequence[Span], label: str) -> tuple[Span, ...]:
    rest = merged([Span(spans[0].text.removeprefix(label).lstrip(), spans[0].style), *spans[1:]])
    return merged([Span(each.text.lstrip(), each.style) for each in rest[:1]] + list(rest[1:]))
