"""Answers a JSON Schema from a document: printed fields are chosen from the page, and the model writes the rest."""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from beholder_engine.errors import Cancelled, InputError
from beholder_engine.generation.generation import Generation
from beholder_engine.grounding.fields.choosing import Chosen, choose
from beholder_engine.grounding.fields.layout import Layout
from beholder_engine.grounding.fields.ranking import FieldRanker
from beholder_engine.grounding.fields.rendering import ABSENT, UNFIT, render
from beholder_engine.grounding.fields.specs import FieldSpec, root_spec
from beholder_engine.grounding.fields.tables import is_for_items, read_table
from beholder_engine.grounding.pages import Page
from beholder_engine.guides.grammars import JsonSchema
from beholder_engine.types.events import Answer, Event, FieldEvidence, Piece, Progress, Source, Structured

Ask = Callable[[JsonSchema], Iterator[Event]]  # has the model write to a schema, looking at the pictures
_DOUBTFUL = 0.5  # the confidence that is reported for a value that needs review
_LOOSE_ROLES = ("text", "number", "title", "person", "job", "judgement")  # a photo's caption may have these too


class FieldExtraction:
    """One schema being filled from one document."""

    def __init__(self, host: Generation, guide: JsonSchema, pages: Sequence[Page]) -> None:
        self._host = host
        self._guide = guide
        self._root = root_spec(guide.schema)
        self._ranker = FieldRanker(Layout(pages), host.options.date_order)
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
                or (spec.role != "judgement" and bool(self._ranker.rank(spec)))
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
                _put(value, spec.pointer, written.value[_key(spec, number, self._for_the_model)])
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
        elif spec.role not in ("table", "judgement"):
            chosen = yield from choose(self._host, spec, self._ranker.rank(spec))
            if (value := self._rendered(spec, spec.pointer, chosen)) is UNFIT:
                self._evidence[spec.pointer] = FieldEvidence(
                    needs_review=True, reason="The model wrote it: nothing printed fits."
                )
        if value is UNFIT:
            self._for_the_model.append(spec)
            return None
        return value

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
            self._sources.append(chosen.candidate.span.source())
            if spec.role == "amount" and isinstance(chosen.candidate.value, Decimal) and self._ranker.currency:
                evidence = replace(evidence, currency=str(self._ranker.currency.value))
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


def _put(value: Any, pointer: str, found: Any) -> None:
    *parents, last = (step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
    for step in parents:
        value = value[step]
    value[last] = found
