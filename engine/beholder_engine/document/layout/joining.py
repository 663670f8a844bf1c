"""Joins what a column's or a page's end has parted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from beholder_engine.document.layout.hyphens import Vocabulary
from beholder_engine.document.layout.segments import merged
from beholder_engine.document.layout.tables.columns import is_value
from beholder_engine.types.blocks import Block, ConvertedPage, Span

_NO_WORDS = Vocabulary()


def join_spans(before: Sequence[Span], after: Sequence[Span], vocabulary: Vocabulary) -> tuple[Span, ...]:
    if not before or not after:
        return (*before, *after)
    last = before[-1]
    cut, gap = (0, " ") if last.style == "math" else vocabulary.seam(last.text, after[0].text)
    return merged([*before[:-1], last.with_text(last.text[: len(last.text) - cut]), Span(gap), *after])


def join_blocks(blocks: Iterable[Block], vocabulary: Vocabulary = _NO_WORDS) -> list[Block]:
    """Within a page. A table, a caption or a footnote may stand between the two parts of a paragraph."""
    done: list[Block] = []
    for block in blocks:
        if block.kind == "table" or not _absorb(done, block, vocabulary):
            done.append(block)
    return done


def join_pages(pages: Iterable[ConvertedPage]) -> Iterator[Block]:
    """The blocks of a whole document, as soon as each is complete. Paragraphs and tables run on over pages."""
    waiting: list[Block] = []
    previous = 0
    for page in pages:
        blocks = list(page.blocks)
        first = next((block for block in blocks if block.continues), None)
        if first and page.number == previous + 1 and _absorb(waiting, first, _NO_WORDS):
            blocks.remove(first)
        if blocks:
            yield from waiting
            kept = max((at for at, block in enumerate(blocks) if block.unfinished), default=len(blocks))
            yield from blocks[:kept]
            waiting = blocks[kept:]
        previous = page.number
    yield from waiting


def _joined_tables(start: Block, rest: Block) -> Block | None:
    """The rest repeats the header, or has none and figures in the same columns. A row may be parted too."""

    def figures(row: Sequence[str]) -> list[bool]:
        return list(map(is_value, row))

    is_headed = rest.rows[0] == start.rows[0]
    if not is_headed and not (figures(rest.rows[0]) == figures(start.rows[-1]) and any(figures(rest.rows[0]))):
        return None
    head, body = start.rows, rest.rows[is_headed:]
    is_parted = bool(body) and not body[0][0] and not any(figures(body[0])) and len(head) > 1
    if is_parted:
        head, body = (*head[:-1], tuple(map(_NO_WORDS.join, head[-1], body[0]))), body[1:]
    skipped = len(rest.rows) - len(body)
    moved = ((y + len(head) - skipped, x, down, across) for y, x, down, across in rest.merges if y >= skipped)
    return replace(start, rows=head + body, merges=(*start.merges, *moved), unfinished=rest.unfinished)


def _absorb(done: list[Block], block: Block, vocabulary: Vocabulary) -> bool:
    at = next((at for at in reversed(range(len(done))) if done[at].unfinished), None)
    if at is None or not block.continues or any(each.kind in ("heading", "formula") for each in done[at:]):
        return False
    start = done[at]
    if "table" in (start.kind, block.kind):
        if not (start.rows and block.rows and (whole := _joined_tables(start, block))):
            return False
        done[at] = whole
    else:
        done[at] = replace(start, spans=join_spans(start.spans, block.spans, vocabulary), unfinished=block.unfinished)
    return True
