"""Lines of one column to paragraphs, headings and the items of lists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from beholder_engine.document.layout.headings import BodyType, heading_level, is_all_bold
from beholder_engine.document.layout.hyphens import Vocabulary
from beholder_engine.document.layout.joining import join_spans
from beholder_engine.document.layout.paragraphs import LEADERS, Paragraph, ends_sentence, marker, paragraphs_of
from beholder_engine.document.layout.segments import BOXES, BULLETS, CAPTION, NOTE_MARK, Segment, box_of, merged
from beholder_engine.types.blocks import TICKED, UNTICKED, Block, Span

_VERBATIM = ("math", "code")


@dataclass(frozen=True)
class ProseWriter:
    """Writes the blocks of one page's prose, given what is usual on it."""

    body: BodyType
    vocabulary: Vocabulary

    def blocks(
        self, lines: Sequence[Segment], width: float, *, opens_column: bool, ends_column: bool
    ) -> Iterator[Block]:
        """`width` is the column's."""
        paragraphs = list(paragraphs_of(lines, self.body, width))
        texts = [at for at, each in enumerate(paragraphs) if self._is_body(each.lines[0])]
        indents: list[float] = []  # of the open lists' markers
        for at, paragraph in enumerate(paragraphs):
            own = paragraph.lines
            first = own[0]
            if level := heading_level(own, self.body):
                spans = self._spans(Paragraph(own, [False] * len(paragraph.breaks)))
                plain = merged(each if each.style in _VERBATIM else replace(each, style="plain") for each in spans)
                yield Block(kind="heading", box=box_of(own), spans=plain, level=level)
                continue
            unfinished = at in texts and _is_cut_off(own, width, is_last=ends_column and at == texts[-1])
            block = Block(kind="paragraph", box=box_of(own), spans=self._spans(paragraph), unfinished=unfinished)
            if label := marker(first):
                indents = [*(x for x in indents if x < first.left - 0.7 * first.height), first.left]
                spans = _without(block.spans, label)
                yield replace(block, kind="item", spans=spans, level=len(indents) - 1, label=_kept(label))
                continue
            if indents and first.left < indents[0] + 0.5 * first.height:
                indents = []
            yield replace(block, continues=at in texts and _starts_midway(own, is_first=opens_column and not at))

    def _is_body(self, line: Segment) -> bool:
        is_aside = CAPTION.match(line.text) or NOTE_MARK.match(line.plain)
        return not is_aside and 0.87 < self.body.scale(line) < 1.2

    def _spans(self, paragraph: Paragraph) -> tuple[Span, ...]:
        spans = paragraph.lines[0].spans
        for line, is_break in zip(paragraph.lines[1:], paragraph.breaks, strict=True):
            if is_break:
                spans = merged([*spans, Span("\n"), *line.spans])
            else:
                spans = join_spans(spans, line.spans, self.vocabulary)
        return tuple(
            each if each.style in _VERBATIM else each.with_text(LEADERS.sub(" … ", each.text)) for each in spans
        )


def _is_cut_off(lines: Sequence[Segment], width: float, *, is_last: bool) -> bool:
    last = lines[-1]
    is_open = last.is_prose and not ends_sentence(last) and not LEADERS.search(last.text)
    return is_open and (is_last or (len(lines) > 1 and last.width > 0.9 * width))


def _starts_midway(lines: Sequence[Segment], *, is_first: bool) -> bool:
    """With a small letter, or at the head of a column with no indent."""
    first = lines[0]
    is_flush = len(lines) > 1 and first.is_prose and first.left < lines[1].left + 0.5 * first.height
    return first.text[0].islower() or (is_first and is_flush and not is_all_bold(first))


def _kept(marker: str) -> str:
    return (UNTICKED if marker == UNTICKED else TICKED) if marker in BOXES else marker.lstrip(BULLETS)


def _without(spans: Sequence[Span], label: str) -> tuple[Span, ...]:
    rest = merged([spans[0].with_text(spans[0].text.removeprefix(label).lstrip()), *spans[1:]])
    return merged([*(each.with_text(each.text.lstrip()) for each in rest[:1]), *rest[1:]])
