"""Answers a request with the help of the print on its pictures and documents."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from beholder_engine.cache.disk import DiskCache
from beholder_engine.cache.no_disk import NoDiskCache
from beholder_engine.errors import Cancelled, InputError
from beholder_engine.generation.generation import Generation
from beholder_engine.generation.guide import Guide
from beholder_engine.grounding import glance, intent
from beholder_engine.grounding.background import with_progress
from beholder_engine.grounding.evidence import Evidence, EvidenceGatherer
from beholder_engine.grounding.pages import Page, Span
from beholder_engine.grounding.sources import find_sources, values_not_printed
from beholder_engine.grounding.spelling import Speller
from beholder_engine.guides.candidates import CandidateConstraint
from beholder_engine.guides.grammars import JsonSchema
from beholder_engine.guides.tools import Tools, as_call
from beholder_engine.media.detail import Detail
from beholder_engine.media.document import Document
from beholder_engine.media.items import Picture
from beholder_engine.prompt.builder import PromptBuilder
from beholder_engine.prompt.tokenizer import Tokenizer
from beholder_engine.text.reader import OnProgress, TextReader
from beholder_engine.types.events import Answer, Event, Piece, Progress
from beholder_engine.types.messages import Message

if TYPE_CHECKING:
    from beholder_engine.grounding.fields.extraction import FieldExtraction

_MAX_FIELD_PAGES = 30
_MAX_PIXELS_AHEAD = 25_000_000  # OCR and the tower may each hold a copy of them


@dataclass(frozen=True)
class _Reading:
    """All that was read for one request."""

    evidence: Evidence
    printed: str  # every picture's and document's text
    transcript: list[Page] | None  # the pages to copy, if that is what was asked
    document: list[Page]  # the pages to take a schema's fields from, if there is one and they are mostly print
    unread: list[str]  # what of those was not read


class PrintGrounder:
    """The `Grounder` of a loaded model."""

    def __init__(self, disk: DiskCache, tokenizer: Tokenizer, prompt_builder: PromptBuilder) -> None:
        self._disk = disk
        self._tokenizer = tokenizer
        self._prompt_builder = prompt_builder

    def in_memory_only(self) -> PrintGrounder:
        return PrintGrounder(NoDiskCache(), self._tokenizer, self._prompt_builder)

    def as_shown(self, picture: Picture, detail: Detail) -> Picture:
        return glance.glanced(picture, Page(picture, picture.page, TextReader(self._disk).read(picture)), detail)

    def with_print(self, host: Generation, messages: Sequence[Message]) -> Generator[Progress, None, list[Message]]:
        try:
            return (yield from self._read(host, messages, is_draft=True)).evidence.messages
        except Cancelled:
            return [message.without_documents() for message in messages]

    def answer(self, host: Generation, messages: Sequence[Message], guide: Guide | None) -> Iterator[Event]:
        if isinstance(guide, Tools) and (forced := guide._forced):  # its arguments are fields like any others
            yield from as_call(forced[0], self.answer(host, messages, forced[1]))
            return
        try:
            reading = yield from self._read(host, messages, guide=guide)
        except Cancelled:
            yield host.answer_with("", "cancelled")
            return
        evidence = reading.evidence
        if (
            isinstance(guide, JsonSchema)
            and reading.document
            and (fields := _extraction(host, guide, reading.document))
        ):
            glanced = [_glanced(message) for message in evidence.messages]
            for event in fields.answer(
                lambda rest: self._ask(host, replace(evidence, messages=glanced), messages, rest)
            ):
                yield replace(event, notes=tuple(reading.unread)) if isinstance(event, Answer) else event
        elif guide is None and evidence.refusal:
            yield from _said(host, evidence.refusal)
        elif reading.transcript is not None:
            yield from _transcript(host, reading.transcript, evidence.notes)
        elif not reading.printed.strip() and not evidence.notes:
            yield from self._ask(host, evidence, messages, guide)
        else:
            yield from _checked(self._ask(host, evidence, messages, guide), reading, messages[-1].text, guide)

    def _ask(
        self, host: Generation, evidence: Evidence, given: Sequence[Message], guide: Guide | None
    ) -> Iterator[Event]:
        try:
            if evidence.candidates and guide is None and not host.options.answer_prefix:
                constraint = CandidateConstraint(self._tokenizer, evidence.candidates, " " * host.needs_leading_space)
                return host.generate(evidence.messages, constraint)
            return host.answer(evidence.messages, guide)
        except InputError:
            if any(message.documents for message in given):
                raise
            return host.answer(given, guide)  # the pictures fit, and their text does not

    def _read(
        self, host: Generation, messages: Sequence[Message], *, guide: Guide | None = None, is_draft: bool = False
    ) -> Generator[Progress, None, _Reading]:
        question = messages[-1].text
        copies = guide is None and intent.wants_transcript(question)

        def read(cancelled: Callable[[], bool], on_progress: OnProgress) -> _Reading:
            gatherer = EvidenceGatherer(
                reader=TextReader(self._disk, host.conversation, cancelled),
                on_progress=on_progress,
                tokenizer=self._tokenizer,
                context_length=self._prompt_builder.context_length,
                can_see=self._prompt_builder.capabilities.pictures,
            )
            evidence = gatherer.gather(messages, host.options.detail, is_draft=is_draft)
            texts = [evidence.worked_out, *(page.text for page in evidence.pages)]
            texts += [gatherer.search.index(each).text for each in evidence.documents]
            return _Reading(
                evidence,
                "\n".join(texts),
                _pages_to_copy(gatherer, evidence, question) if copies else None,
                *_pages_for_fields(gatherer, evidence, guide),
            )

        def encode_ahead(reading: Future[_Reading]) -> None:
            """OCR leaves much of the processor idle. A transcript or a page's fields may not need the model at all."""
            pictures = [part for part in messages[-1].parts if isinstance(part, Picture)]
            is_small = len(pictures) == 1 and math.prod(pictures[0].size) <= _MAX_PIXELS_AHEAD
            if is_small and not copies and not isinstance(guide, JsonSchema):
                guess = glance.expected(pictures[0], host.options.detail)
                host.encode_ahead(guess, lambda: reading.done() and not _shows(reading, guess))

        return with_progress(read, host.cancelled, encode_ahead)


def _shows(reading: Future[_Reading], picture: Picture) -> bool:
    return not reading.exception() and picture in reading.result().evidence.messages[-1].parts


def _extraction(host: Generation, guide: JsonSchema, pages: list[Page]) -> FieldExtraction | None:
    from beholder_engine.grounding.fields.extraction import FieldExtraction  # its parsers are slow to import

    extraction = FieldExtraction(host, guide, pages)
    return extraction if extraction.applies else None


def _glanced(message: Message) -> Message:
    """Once the print has been read, one tile is enough to judge the rest by."""
    return message.with_parts(p.with_detail("low") if isinstance(p, Picture) else p for p in message.parts)


def _pages_for_fields(
    gatherer: EvidenceGatherer, evidence: Evidence, guide: Guide | None
) -> tuple[list[Page], list[str]]:
    """The latest pages if they are a document, and a note for each that was too long to take whole."""
    if not isinstance(guide, JsonSchema):
        return [], []
    pages = []
    notes = []
    for part in evidence.latest:
        if isinstance(part, Document):
            numbers = list(gatherer.search.index(part).texts)
            if len(numbers) > _MAX_FIELD_PAGES:
                numbers = numbers[: _MAX_FIELD_PAGES - 2] + numbers[-2:]
                notes.append(
                    f"Fields were looked for in the first {_MAX_FIELD_PAGES - 2} and last 2 pages of {part.name}."
                )
            pages += [gatherer.search.page(part, number) for number in numbers]
        else:
            pages += [page for page in evidence.pages if page.part is part][:1]
    is_marked = guide.schema.get("x-document") is True
    readable = (page for page in pages if page.read.unreadable_share < 0.5)
    return (pages, notes) if any(page.is_mostly_print or (is_marked and page.text) for page in readable) else ([], [])


def _pages_to_copy(gatherer: EvidenceGatherer, evidence: Evidence, question: str) -> list[Page] | None:
    """None where no print was found, or most of it cannot be read: a model may do better."""
    named = intent.pages_named(question)
    pages = []
    for part in evidence.latest:
        if isinstance(part, Document):
            numbers = [number for number in gatherer.search.index(part).texts if number in named or not named]
            pages += [gatherer.search.page(part, number, with_figures=True) for number in numbers]
        else:
            pages += [page for page in evidence.pages if page.part is part and (page.number in named or not named)][:1]
    if any(page.text and page.read.unreadable_share < 0.5 for page in pages):
        return [page for page in pages if page.text]
    evidence.notes.append("No print could be read exactly, so this is the model's own reading. Check it.")
    return None


def _said(host: Generation, text: str, **facts: object) -> Iterator[Event]:
    yield Piece(text)
    yield replace(host.answer_with(text, "stop"), **facts)  # type: ignore[arg-type]


def _transcript(host: Generation, pages: list[Page], notes: list[str]) -> Iterator[Event]:
    sources = tuple(replace(Span(page, 0, len(page.text)).source(), text=page.read.transcript) for page in pages)
    text = "\n\n".join(source.text for source in sources)
    return _said(host, text, verbatim=True, sources=sources, notes=tuple(notes))


def _checked(events: Iterator[Event], reading: _Reading, question: str, guide: Guide | None) -> Iterator[Event]:
    """The same events, with free text respelled, and with the answer's sources."""
    evidence = reading.evidence
    shown = "\n".join(hit.passage.text for hit in evidence.hits)
    speller = Speller("\n".join(page.text for page in evidence.pages), shown, question)
    text = ""
    for event in events:
        if isinstance(event, Piece) and guide is None:
            text += (piece := speller.push(event.text))
            if piece or event.scores:
                yield replace(event, text=piece)
        elif isinstance(event, Answer):
            if rest := speller.flush():
                yield Piece(rest)
            text = event.text if guide else text + rest
            has_print = evidence.documents or any(page.has_print for page in evidence.pages) or evidence.hits
            yield replace(
                event,
                text=text,
                sources=tuple(find_sources(text, question, evidence.hits, evidence.pages)),
                not_found=tuple(values_not_printed(text, question, reading.printed) if has_print else ()),
                notes=(
                    *evidence.notes,
                    *([f"Worked out from the page: {evidence.worked_out}"] if evidence.worked_out else ()),
                ),
            )
        else:
            yield event
