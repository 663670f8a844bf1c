"""Answers a JSON Schema from a document: printed fields are chosen from the page, and the model writes the rest."""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any, cast

from jsonpointer import set_pointer

from beholder_engine.base.errors import Cancelled, InputError
from beholder_engine.document.page import Page
from beholder_engine.document.reader import TextReader
from beholder_engine.llm.generation import Generation
from beholder_engine.llm.guides.grammars import JsonSchema
from beholder_engine.media.detail import Detail
from beholder_engine.media.items import Picture
from beholder_engine.media.margins import trim_margins
from beholder_engine.tasks.answer.documents import answer_from_evidence
from beholder_engine.tasks.fields.choosing import Chosen, choose
from beholder_engine.tasks.fields.filled_in import SURELY_LABELLED
from beholder_engine.tasks.fields.layout import Layout
from beholder_engine.tasks.fields.ranking import FieldRanker, is_a_bills_own
from beholder_engine.tasks.fields.rendering import ABSENT, UNFIT, render
from beholder_engine.tasks.fields.specs import FieldSpec, root_spec
from beholder_engine.tasks.fields.splitting import split_bills
from beholder_engine.tasks.fields.stated import e_invoice_of, payment_code_of
from beholder_engine.tasks.fields.tables import is_for_items, read_table
from beholder_engine.tasks.steps.glance import at_a_glance
from beholder_engine.tasks.steps.material import Material
from beholder_engine.tasks.steps.toolkit import Toolkit
from beholder_engine.types.events import Answer, Event, FieldEvidence, Piece, Progress, Source, Structured
from beholder_engine.types.messages import Message
from beholder_engine.types.options import Options

Ask = Callable[[JsonSchema], Iterator[Event]]  # has the model write to a schema, looking at the pictures
_MAX_PAGES = 500
_MAX_BILL_CHARACTERS = 2000
_DOUBTFUL = 0.5  # the confidence that is reported for a value that needs review
_LOOSE_ROLES = ("text", "number", "title", "person", "job", "judgement")  # a photo's caption may have these too


def extract_fields(host: Generation, toolkit: Toolkit, material: Material, guide: JsonSchema) -> Iterator[Event]:
    """The model writes it all where the attachments are not mostly print, or no field is of a kind that is printed."""
    bills = yield from toolkit.reading(host, lambda reader: _rankers(reader, material, guide, host.options))
    if not bills or not FieldExtraction(host, guide, bills[0]).applies:
        if guide.schema.get("x-document") is True:
            material = replace(material, messages=_trimmed(material, host.options.detail))
        yield from answer_from_evidence(host, toolkit, material, guide)
        return
    glanced = replace(material, messages=at_a_glance(material.messages, host.options.detail))
    answers = []
    for ranker in bills:
        shown = glanced if len(bills) == 1 else _only(glanced, ranker.layout)
        for event in FieldExtraction(host, guide, ranker).answer(partial(answer_from_evidence, host, toolkit, shown)):
            if isinstance(event, Answer):
                answers.append(event)
            elif not answers or isinstance(event, Progress):
                yield event
        if answers[-1].finish_reason == "cancelled":
            raise Cancelled
    first = answers[0]
    if len(bills) > 1 and all(isinstance(each.result, Structured) for each in answers):
        places = (tuple(dict.fromkeys(page.number for page in each.layout.pages)) for each in bills)
        results = [replace(cast(Structured, e.result), pages=pages) for e, pages in zip(answers, places, strict=True)]
        first = replace(first, result=replace(results[0], others=tuple(results[1:])))
        material.notes.append(f"This is the first of {len(bills)} bills. A folder run gives a row for each.")
    yield replace(first, notes=tuple(material.notes))


def _only(material: Material, layout: Layout) -> Material:
    """For a judgement about one bill of several."""
    message = Message("user", f"{layout.text[:_MAX_BILL_CHARACTERS]}\n\n{material.question}")
    return Material(material.question, material.query, messages=[message])


def _rankers(reader: TextReader, material: Material, guide: JsonSchema, options: Options) -> list[FieldRanker]:
    """One for each bill. A schema with no total is about the whole file."""
    if not (pages := _pages(reader, material, guide)):
        return []
    if stated := e_invoice_of(pages):
        return [FieldRanker(Layout(pages), options, stated)]
    is_about_a_bill = any(is_a_bills_own(each) and each.role == "amount" for each in root_spec(guide.schema).children)
    if not is_about_a_bill:
        return [FieldRanker(Layout(pages), options)]
    return [FieldRanker(Layout(each), options, payment_code_of(reader, each)) for each in split_bills(pages)]


def _trimmed(material: Material, usual: Detail) -> list[Message]:
    """The model is to read the latest pictures itself, so it gets them in full detail, and without their margins."""
    pictures = [each for each in material.latest if isinstance(each, Picture)]
    closer = {
        each.digest: trim_margins(each.with_detail("full") if (each.detail or usual) == "auto" else each)
        for each in pictures
    }
    return [
        m.with_parts(closer.get(p.digest, p) if isinstance(p, Picture) else p for p in m.parts)
        for m in material.messages
    ]


def _pages(reader: TextReader, material: Material, guide: JsonSchema) -> list[Page]:
    pages = list(material.latest_pages)
    for document in material.latest_documents:
        numbers = document.pages
        if len(numbers) > _MAX_PAGES:
            numbers = numbers[: _MAX_PAGES - 2] + numbers[-2:]
            material.notes.append(
                f"Fields were looked for in the first {_MAX_PAGES - 2} and last 2 pages of {document.name}."
            )
        pages += [reader.page(document, number, with_figures=False) for number in numbers]
    is_marked = guide.schema.get("x-document") is True
    readable = (page for page in pages if page.read.unreadable_share < 0.5)
    return pages if any(page.is_mostly_print or page.section or (is_marked and page.text) for page in readable) else []


class FieldExtraction:
    """One schema being filled from one document."""

    def __init__(self, host: Generation, guide: JsonSchema, ranker: FieldRanker) -> None:
        self._host = host
        self._guide = guide
        self._root = root_spec(guide.schema)
        self._ranker = ranker
        self._evidence: dict[str, FieldEvidence] = {}
        self._sources: list[Source] = []
        self._for_the_model: list[FieldSpec] = []

    @property
    def applies(self) -> bool:
        """Not to a schema about the picture itself, none of whose fields is printed or is of a kind that would be."""

        def is_printed(spec: FieldSpec) -> bool:
            if spec.role in ("object", "table"):
                return is_for_items(spec) if spec.role == "table" else any(map(is_printed, spec.children))
            is_identifier = spec.role == "text" and "number" in spec.concepts
            return (
                spec.role not in _LOOSE_ROLES
                or is_identifier
                or (self._is_labelled(spec) if spec.role == "judgement" else bool(self._ranker.rank(spec)))
            )

        return is_printed(self._root) or (
            self._root.role == "object"
            and self._guide.schema.get("x-document") is True
            and any(each.role != "judgement" for each in self._root.children)
        )

    def answer(self, ask: Ask) -> Iterator[Event]:
        try:
            value = yield from self._fill(self._root)
            confidence = {at: _DOUBTFUL if each.needs_review else 1.0 for at, each in self._evidence.items()}
            written = (yield from self._written(ask)) if self._for_the_model else None
        except Cancelled:
            yield self._host.answer_with("", "cancelled")
            return
        for number, spec in enumerate(self._for_the_model):
            if written and written.valid:
                set_pointer(value, spec.pointer, written.value[_key(spec, number, self._for_the_model)])
                confidence[spec.pointer] = written.confidence[""]
        text = json.dumps(value, ensure_ascii=False)
        if not self._guide.accepts(text):  # the schema relates its fields in some way that choosing did not meet
            yield from ask(self._guide)
            return
        result = Structured(
            value=value,
            valid=True,
            cut_short=bool(written and written.cut_short),
            problem="",
            confidence=confidence | {"": min(confidence.values(), default=1.0)},
            evidence=self._evidence,
        )
        yield Piece(text)
        yield replace(
            self._host.answer_with(text, "length" if result.cut_short else "stop"),
            result=result,
            sources=tuple(self._sources),
        )

    def _fill(self, spec: FieldSpec) -> Generator[Progress, None, Any]:
        if spec.role == "object":
            fields = {}
            for child in spec.children:
                fields[child.name] = yield from self._fill(child)
            return {name: each for name, each in fields.items() if each is not ABSENT}
        value = UNFIT
        if spec.role == "table" and is_for_items(spec):
            value = self._table(spec)
        elif spec.role not in ("table", "judgement") or self._is_labelled(spec):
            chosen = yield from choose(self._host, spec, self._ranker)
            if (value := self._rendered(spec, spec.pointer, chosen)) is UNFIT:
                self._evidence[spec.pointer] = FieldEvidence(
                    needs_review=True, reason="The model wrote it: nothing printed fits."
                )
        if value is UNFIT:
            self._for_the_model.append(spec)
            return None
        return value

    def _is_labelled(self, spec: FieldSpec) -> bool:
        """A form may ask for a "Reason" or a "Colour", which elsewhere is for the model to judge."""
        return any(each.value and each.score > SURELY_LABELLED for each in self._ranker.filled_in(spec))

    def _table(self, spec: FieldSpec) -> Any:
        table = read_table(self._ranker, spec)
        self._evidence[spec.pointer] = FieldEvidence(needs_review=bool(table.doubt), reason=table.doubt)
        rows = []
        for number, cells in enumerate(table.rows):
            row: dict[str, Any] = {}
            for column, chosen in zip(spec.children, cells, strict=True):
                pointer = f"{spec.pointer}/{number}{column.pointer.removeprefix(spec.pointer)}"
                if (value := self._rendered(column, pointer, chosen)) is UNFIT:
                    self._evidence = {
                        at: each for at, each in self._evidence.items() if not at.startswith(spec.pointer)
                    }
                    return UNFIT
                row |= {} if value is ABSENT else {column.name: value}
            rows.append(row)
        return rows

    def _rendered(self, spec: FieldSpec, pointer: str, chosen: Chosen) -> Any:
        evidence = chosen.evidence()
        if chosen.candidate:
            self._sources += [chosen.candidate.span.source()] if chosen.candidate.span.text else []
            if spec.role == "amount" and isinstance(chosen.candidate.value, Decimal) and self._ranker.currency:
                evidence = replace(evidence, currency=self._ranker.currency)
        self._evidence[pointer] = evidence
        return render(spec, chosen.candidate)

    def _written(self, ask: Ask) -> Generator[Progress, None, Structured | None]:
        specs = self._for_the_model
        properties = {_key(spec, number, specs): spec.given for number, spec in enumerate(specs)}
        definitions = {key: each for key, each in self._guide.schema.items() if key in ("$defs", "definitions")}
        try:
            guide = JsonSchema(
                {"type": "object", "properties": properties, "required": list(properties), **definitions}
            )
        except InputError:
            return None
        for event in ask(guide):
            if isinstance(event, Progress):
                yield event
            elif isinstance(event, Answer) and event.finish_reason != "cancelled":
                assert isinstance(event.result, Structured)
                return event.result
        raise Cancelled


def _key(spec: FieldSpec, number: int, specs: Sequence[FieldSpec]) -> str:
    return spec.name if [each.name for each in specs].count(spec.name) == 1 else f"{spec.name}_{number}"
