"""Converts pictures and documents, a page at a time."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from beholder_engine.base.errors import Cancelled, InputError
from beholder_engine.document.layout.figures import find_figures, with_figures
from beholder_engine.document.layout.headings import in_numbered_order
from beholder_engine.document.layout.joining import join_blocks
from beholder_engine.document.layout.margins import MarginFinder
from beholder_engine.document.layout.maths.display import join_steps
from beholder_engine.document.layout.page_layout import PageLayout
from beholder_engine.document.layout.segments import Segment
from beholder_engine.document.layout.upright_page import UprightPage
from beholder_engine.document.reader import TextReader
from beholder_engine.document.text.geometry import clip, coalesce
from beholder_engine.document.text.page import PageText
from beholder_engine.media.items import Box, Picture
from beholder_engine.models.catalogue import FORMULA_READER_ID
from beholder_engine.tasks.convert.doubtful_lines import doubtful_boxes, is_doubted, read_again
from beholder_engine.tasks.convert.formulas import ask_for_latex
from beholder_engine.types.blocks import Block, ConvertedPage, LeftOut, Span
from beholder_engine.types.document import Document
from beholder_engine.types.events import ENCODE_IMAGE, EXTRACT_TEXT, Progress

if TYPE_CHECKING:
    from beholder_engine.llm.model import LanguageModel


class Converter:
    """Turns pages into headings, paragraphs, lists, tables, code, formulas and figures. It needs no chat model.

    `helper` gives the loaded model `HELPER_ID`, or None. It is called only when a formula needs it.
    `chat_model` likewise, for the lines that OCR doubts. With `ocr`, a PDF's own text is ignored.
    """

    HELPER_ID = FORMULA_READER_ID

    def __init__(
        self,
        helper: Callable[[], LanguageModel | None] = lambda: None,
        *,
        chat_model: Callable[[], LanguageModel | None] = lambda: None,
        ocr: bool = False,
        cancel: threading.Event | None = None,
    ) -> None:
        self._chat_model = chat_model
        self._helper = helper
        self._cancel = cancel or threading.Event()
        self._reader = TextReader(cancelled=self._cancel.is_set, ignores_layers=ocr)

    def convert(self, source: Picture | Document) -> Iterator[Progress | ConvertedPage]:
        """Each page as it is done. Between them, `Progress` counts pages ("text") or a page's formulas ("looking").

        A refusal is raised here. Once `cancel` is set, iterating raises `Cancelled`.
        """
        if isinstance(source, Picture):
            return self._pages([source.page], lambda _: source)
        if not isinstance(source, Document):
            raise InputError(f"{source.name} is a clip. Only pictures and documents can be converted.")
        if source.picture is None:
            return (_from_section(number, source.sections[number - 1].blocks) for number in source.pages)
        return self._pages(source.pages, source.picture)

    def _check(self) -> None:
        if self._cancel.is_set():
            raise Cancelled

    def _pages(
        self, numbers: Sequence[int], picture_of: Callable[[int], Picture]
    ) -> Iterator[Progress | ConvertedPage]:
        margins = MarginFinder()
        for picture in map(picture_of, numbers[1:3]):  # so that the first page's running header is known as one
            if picture.pdf:
                margins.learn(list(map(Segment, self._reader.layer(picture).lines)), picture.size[1], picture.page)
        for done, number in enumerate(numbers):
            yield Progress(EXTRACT_TEXT, done, len(numbers))
            self._check()
            picture = picture_of(number)
            text = self._reader.read(picture)
            if doubtful_boxes(text) and (model := self._chat_model()):
                text = yield from read_again(model, picture, text, self._cancel)
            page = yield from self._page(picture, text, margins)
            yield replace(page, number=number)

    def _page(
        self, picture: Picture, text: PageText, margins: MarginFinder
    ) -> Generator[Progress, None, ConvertedPage]:
        upright = UprightPage(picture, text)
        left_out = margins.find(upright)
        layout = PageLayout(upright, left_out, self._check)
        blocks = layout.blocks()
        model = self._helper() if layout.unsure else None
        missed = 0
        for done, block in enumerate(layout.unsure):
            latex = ""
            if model:
                steps = ask_for_latex(model, upright.image, block.box, len(block.text), self._cancel)
                latex = yield from _reporting(steps, Progress(ENCODE_IMAGE, done, len(layout.unsure)))
            missed += not latex
            flat = Span(f"{block.text} ({block.label})" if block.label else block.text)
            read = replace(block, kind="formula", spans=(Span(latex, "math"),))
            blocks[blocks.index(block)] = read if latex else replace(block, spans=(flat,), label="")
        blocks = in_numbered_order(blocks)
        level = text.upright()
        figures = coalesce(
            _with_room(box, upright.size) for box in level.unreadable if _is_worth_telling(text) or not text.lines
        )
        if self._reader.may_have_figures(picture):
            printed = [line.box for line in level.lines] + list(level.unreadable)
            figures = coalesce([*figures, *find_figures(upright.image, printed, blocks)])
        blocks = with_figures(blocks, figures, upright.image) if figures else blocks
        blocks = _with_open_tables(join_steps(join_blocks(blocks, layout.vocabulary)))
        return ConvertedPage(
            number=picture.page,
            blocks=tuple(replace(block, box=upright.in_picture(block.box)) for block in blocks),
            left_out=tuple(LeftOut(each.text, why, upright.in_picture(each.box)) for each, why in left_out.items()),
            notes=tuple(_notes(text, missed, had_helper=model is not None)),
            needs_helper=missed > 0 and model is None,
        )


def _from_section(number: int, blocks: tuple[Block, ...]) -> ConvertedPage:
    lost = sum(each.kind == "figure" and not each.image for each in blocks)
    notes = [f"{lost} of its pictures could not be carried over."] * bool(lost)
    return ConvertedPage(number=number, blocks=blocks, notes=tuple(notes))


def _is_worth_telling(text: PageText) -> bool:
    """An icon or a stamp on a page of print is not."""
    return (
        any(right - left > 3 * (bottom - top) for left, top, right, bottom in text.unreadable)
        or text.is_partly_unreadable
    )


def _with_room(line: Box, size: tuple[int, int]) -> Box:
    room = min(line[2] - line[0], line[3] - line[1]) // 3
    return clip((line[0] - room, line[1] - room, line[2] + room, line[3] + room), size)


def _reporting(steps: Generator[None, None, str], progress: Progress) -> Generator[Progress, None, str]:
    while True:
        yield progress
        try:
            next(steps)
        except StopIteration as end:
            return str(end.value)


def _with_open_tables(blocks: list[Block]) -> list[Block]:
    """A table at the foot of a page goes on at the head of the next, if that has its columns."""
    if blocks and blocks[0].kind == "table":
        blocks[0] = replace(blocks[0], continues=True)
    if blocks and blocks[-1].kind == "table" and not any(each.unfinished for each in blocks[-2:]):
        blocks[-1] = replace(blocks[-1], unfinished=True)
    return blocks


def _notes(text: PageText, missed: int, *, had_helper: bool) -> Iterator[str]:
    if not text.lines and not text.unreadable:
        yield "No text was found."
    elif _is_worth_telling(text) or not text.lines:
        yield "Some print is faint, or in a script that cannot be read. It is kept as a picture."
    if text.hidden:
        yield f"{text.hidden} of its words cannot be seen on the page, and are left out."
    if unsure := sum(map(is_doubted, text.lines)):
        yield f"{unsure} of its lines are hard to read, so expect wrong words there."
    if missed:
        subject = "1 formula is" if missed == 1 else f"{missed} formulas are"
        reason = "the helper model could not read" if had_helper else "it takes the helper model to read"
        yield f"{subject} given as plain characters, not as LaTeX: {reason} {'it' if missed == 1 else 'them'}."
