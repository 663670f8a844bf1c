"""What a guide says about each value of its answer: its type, its options, and how to show it."""

import json
from functools import lru_cache
from typing import Any, Literal

from jsonpointer import resolve_pointer

from beholder.core.guides import GuideSpec, split_options
from beholder.export.tables import format_value, pointer_steps

Schema = dict[str, Any]
DateOrder = Literal["DMY", "MDY"]
ANSWER = "answer"  # the one field of an answer that is not an object
_MAX_HOPS = 8


@lru_cache(16)
def schema_for(guide: GuideSpec) -> Schema:
    """Any guide's answer, described as an object of fields."""
    if guide.kind == "fields":
        schema = json.loads(guide.source.removeprefix("\ufeff"))
        is_object = "properties" in _resolved(schema, schema) or schema.get("type") == "object"
        return dict(schema if is_object else schema | {"type": "object", "properties": {ANSWER: schema}})
    if guide.kind in ("free", "pattern"):
        return {"properties": {ANSWER: {"type": "string"}}}
    options = ["yes", "no"] if guide.kind == "yes_no" else split_options(guide.source)
    score = {"score": {"type": "number"}} if guide.kind == "score" else {}
    return {"properties": {"choice": {"type": "string", "enum": options}} | score}


def field_names(schema: Schema) -> list[str]:
    return list(_resolved(schema, schema).get("properties", {}))


def schema_at(schema: Schema, pointer: str) -> Schema:
    """That of the value at a JSON Pointer, or an empty one where the schema does not say."""
    found = _resolved(schema, schema)
    for step in pointer_steps(pointer):
        inner = found.get("properties", {}).get(step) or (step.isdecimal() and found.get("items"))
        found = _resolved(inner, schema)
    return found


def types_of(column: Schema) -> set[str]:
    stated = column.get("type", [])
    return {stated} if isinstance(stated, str) else set(stated)


def options_of(column: Schema) -> list[str]:
    values = column.get("enum") or ([True, False] if "boolean" in types_of(column) else [])
    return [format_value(each) for each in values]


def is_money(column: Schema) -> bool:
    return column.get("x-unit") == "money"


def fits(value: Any, column: Schema) -> bool:
    """By its type and its options alone."""
    names: dict[type, set[str]] = {bool: {"boolean"}, int: {"integer", "number"}, float: {"number"}, str: {"string"}}
    names |= {list: {"array"}, dict: {"object"}, type(None): {"null"}}
    return value in column.get("enum", [value]) and bool(names[type(value)] & types_of(column) or not types_of(column))


def display(value: Any, column: Schema) -> str:
    if not (is_money(column) and isinstance(value, int | float)):
        return format_value(value)
    return f"{value:.2f}" if round(value, 2) == value else f"{value:.3f}"


def _resolved(schema: Any, root: Schema, hops: int = 0) -> Schema:
    """What is behind a reference, or beside null in a choice of schemas."""
    if not isinstance(schema, dict) or hops > _MAX_HOPS:
        return {}
    if f"{schema.get('$ref')}/".startswith("#/"):
        target = resolve_pointer(root, schema["$ref"][1:], None)
        return _resolved(target, root, hops + 1) | {key: each for key, each in schema.items() if key != "$ref"}
    branches = [_resolved(each, root, hops + 1) for each in schema.get("anyOf", ())]
    real = [each for each in branches if types_of(each) != {"null"}]
    if len(real) == 1:
        return real[0] | {"type": sorted(set().union(*map(types_of, branches)))}
    return schema
