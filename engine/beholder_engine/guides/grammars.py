"""Answers that fit a JSON Schema or a regular expression."""

import json
import math
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import jsonschema
import referencing
from llguidance import LLMatcher, regex_to_lark

from beholder_engine.errors import InputError
from beholder_engine.generation.guide import Guide, GuideHost, with_instruction
from beholder_engine.guides.confidence import confidence_between, confidence_by_value
from beholder_engine.guides.constraint import GrammarConstraint, lark
from beholder_engine.guides.schemas import Schema, closed, enforceable, field_notes, parse_schema
from beholder_engine.types.events import Answer, Event, Structured
from beholder_engine.types.messages import Message


class _GrammarGuide(Guide):
    """Constrained decoding: the answer is generated under a grammar, and then validated."""

    _grammar: str  # a Lark rule called `body`

    @abstractmethod
    def _instructions(self) -> str: ...

    @abstractmethod
    def _read(self, text: str) -> Any:
        """The value, checked by other means than the grammar. Raises ValueError with the reason."""

    def _answer(self, host: GuideHost, messages: Sequence[Message]) -> Iterator[Event]:
        is_json = isinstance(self, JsonSchema)
        constraint = GrammarConstraint(host.tokenizer, self._grammar, " " * host.needs_leading_space, is_json=is_json)
        events = host.generate(with_instruction(messages, self._instructions()), constraint)

        def checked(answer: Answer) -> Answer:
            cut_short = constraint.cut_short or answer.finish_reason != "stop"
            value = None
            problem = ""
            confidence = {}
            try:
                value = self._read(answer.text)
                confidence = confidence_by_value(constraint.text, constraint.spans) if is_json else {}
                confidence[""] = min(
                    confidence.values(), default=confidence_between(constraint.spans, 0, len(constraint.text))
                )
            except ValueError as error:
                problem = "It ended before it was complete." if answer.finish_reason != "stop" else str(error)
            result = Structured(
                value=value, valid=not problem, cut_short=cut_short, problem=problem, confidence=confidence
            )
            return replace(
                answer, result=result, finish_reason="length" if constraint.cut_short else answer.finish_reason
            )

        return (checked(event) if isinstance(event, Answer) else event for event in events)


class JsonSchema(_GrammarGuide):
    """JSON that fits `schema`, a dictionary or its JSON text. One that cannot be enforced is refused here."""

    def __init__(self, schema: Schema | str | bytes) -> None:
        self._schema = schema if isinstance(schema, dict) else parse_schema(schema)
        try:
            kind: Any = jsonschema.validators.validator_for(self._schema, _dialect(self._schema))
            kind.check_schema(self._schema, format_checker=None)
        except jsonschema.SchemaError as error:
            where = "/".join(map(str, error.path)) or "its top"
            raise InputError(f"This is not a valid JSON Schema, at {where}: {error.message}.") from error
        except (TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"This is not a valid JSON Schema: {error}.") from error
        # An empty registry, so that a reference is never fetched.
        self._validator = kind(self._schema, registry=referencing.Registry())
        # Fixed separators: no whitespace is left to the model, so none can run on.
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        # The schema as given is checked too: closing could hide that the branches of a oneOf overlap.
        for each in (given := enforceable(self._schema), closed(given)):
            self._grammar = f"body: %json {json.dumps(each | {'x-guidance': layout})}"
            if problem := LLMatcher.validate_grammar(lark(self._grammar)):
                reason = "oneOf has branches that overlap. Use anyOf." if "oneOf" in problem else _reason(problem)
                raise InputError(f"This schema cannot be enforced: {reason}")

    @property
    def schema(self) -> Schema:
        return self._schema

    def accepts(self, text: str) -> bool:
        """Whether some JSON is valid."""
        try:
            self._read(text)
        except ValueError:
            return False
        return True

    def _instructions(self) -> str:
        about = self._schema.get("description")
        notes = field_notes(self._schema)
        lines = [str(about)] if about else []
        return "\n".join([*lines, "Answer in JSON with these fields:" if notes else "Answer in JSON.", *notes])

    def _read(self, text: str) -> Any:
        value = json.loads(text, parse_float=_finite)
        try:
            error = jsonschema.exceptions.best_match(self._validator.iter_errors(value))
        except re.error as unusable:
            raise ValueError(f"A pattern in the schema could not be checked: {unusable}.") from unusable
        if error:
            raise ValueError(f"{error.json_path}: {error.message}")
        return value


class Pattern(_GrammarGuide):
    """The whole answer matches this regular expression. Look-around and back-references cannot be enforced."""

    def __init__(self, regex: str) -> None:
        try:
            self._regex = re.compile(regex)
        except re.error as error:
            raise InputError(f"This is not a regular expression: {error}.") from error
        if not regex:
            raise InputError("The pattern is empty.")
        body = re.sub(r"^\^|(?<!\\)\$$", "", regex)  # the whole answer is matched anyway
        self._grammar = f"body: /{regex_to_lark(body)}/"
        if problem := LLMatcher.validate_grammar(lark(self._grammar)):
            raise InputError(f"This pattern cannot be enforced: {_reason(problem)}")

    def _instructions(self) -> str:
        return "Answer briefly."

    def _read(self, text: str) -> str:
        if not self._regex.fullmatch(text):
            raise ValueError("It does not match the pattern.")
        return text


def _reason(problem: str) -> str:
    """The line of llguidance's report that says why, without its place in a grammar that the user never saw."""
    lines = problem.splitlines()
    return re.sub(
        r"^(error: |at \d+\(\d+\): )", "", next((line for line in lines if line.startswith("error")), lines[0])
    )


def _dialect(schema: Schema) -> Any:
    """For a schema that names none: the newest that it is valid in."""
    drafts = (jsonschema.Draft202012Validator, jsonschema.Draft7Validator, jsonschema.Draft4Validator)
    return next((draft for draft in drafts if draft(draft.META_SCHEMA).is_valid(schema)), drafts[0])


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is too large a number.")
    return number
