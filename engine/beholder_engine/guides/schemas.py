"""Reading a JSON Schema: its text, what llguidance is given of it, and what the model is told of it."""

import json
from collections.abc import Iterator
from typing import Any

from beholder_engine.errors import InputError

Schema = dict[str, Any]

ENFORCED_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri")
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "definitions", "$defs", "dependentSchemas")
_HOLD_VALUES = ("const", "enum", "default", "examples", "example")
_COMBINERS = ("allOf", "anyOf", "oneOf", "$ref")
_OBJECT_KEYWORDS = {"properties", "required", "patternProperties", "minProperties", "items"}
_IDENTIFIERS = ("$id", "id", "$anchor")
_MAX_DESCRIBED = 60
_MAX_NOTE_LENGTH = 200


def parse_schema(source: str | bytes, name: str = "The schema") -> Schema:
    """From a file's bytes in any Unicode encoding, or from pasted text."""
    try:
        schema = json.loads(source.removeprefix("\ufeff") if isinstance(source, str) else source)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name} is not valid JSON: {error.msg}, at line {error.lineno}, column {error.colno}."
        ) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name} has a character at line {line} that is not UTF-8. Save it as UTF-8.") from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply.") from error
    if not isinstance(schema, dict):
        raise InputError(f'{name} should be a JSON object, such as {{"type": "object", "properties": ...}}.')
    return schema


def enforceable(schema: Any) -> Any:
    """A copy without unknown formats, which are only annotations, or settings addressed to the grammar engine."""
    if isinstance(schema, list):
        return [enforceable(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for keyword, value in schema.items():
        if keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            kept[keyword] = {name: enforceable(each) for name, each in value.items()}
        elif keyword == "$ref" and isinstance(value, str) and not value.startswith("#"):
            raise InputError(
                f"This schema's $ref points outside it, to {value}. Paste that part in: nothing is fetched."
            )
        elif keyword != "x-guidance" and not (keyword == "format" and value not in ENFORCED_FORMATS):
            kept[keyword] = value if keyword in _HOLD_VALUES else enforceable(value)
    return kept


def closed(root: Schema) -> Schema:
    """A copy whose objects take no fields but the ones they name: left open, a small model keeps inventing more.

    What it allows, the original allows. Parts that are intersected (allOf, or a $ref beside properties) stay open,
    since each may name only some of the fields. So a definition is left as it is, and gains a closed twin.
    """
    twins: dict[str, Any] = {}
    names: dict[str, str] = {}

    def twin_of(reference: str) -> str:
        if reference == "#" or not reference.startswith("#/") or not (target := resolve(root, reference)):
            return reference
        if reference not in names:
            names[reference] = f"closed-{len(names)}"
            twins[names[reference]] = close({key: each for key, each in target.items() if key not in _IDENTIFIERS})
        return f"#/$defs/{names[reference]}"

    def close(schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        result = dict(schema)
        combiners = [key for key in _COMBINERS if key in schema]
        if len(combiners) == 1 and not schema.keys() & _OBJECT_KEYWORDS and len(schema.get("allOf", ())) <= 1:
            value = schema[combiners[0]]
            result[combiners[0]] = twin_of(value) if isinstance(value, str) else list(map(close, value))
        if combiners:
            return result
        if named := schema.get("properties"):
            result["properties"] = {name: close(field) for name, field in named.items()}
            required = schema.get("required")
            if "minProperties" not in schema and (not isinstance(required, list) or named.keys() >= set(required)):
                result.setdefault("additionalProperties", False)
        for key in schema.keys() & {"items", "prefixItems", "additionalProperties"}:
            result[key] = list(map(close, schema[key])) if isinstance(schema[key], list) else close(schema[key])
        return result

    result: Schema = close(root)
    return result | {"$defs": root.get("$defs", {}) | twins} if twins else result


def field_notes(schema: Schema) -> list[str]:
    """A line for each field, with its description. Told an enum's values, a small model just takes the first."""
    lines = [f"- {path}: {note}" if note else f"- {path}" for path, note in _fields(schema, schema, "", ())]
    return list(dict.fromkeys(lines))[:_MAX_DESCRIBED]


def _fields(schema: Any, root: Schema, path: str, followed: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if not isinstance(schema, dict) or len(followed) > 4:
        return
    if isinstance(reference := schema.get("$ref"), str) and reference not in followed:
        yield from _fields(resolve(root, reference), root, path, (*followed, reference))
    for each in (*schema.get("allOf", ()), *schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")):
        yield from _fields(each, root, path, followed)
    for name, field in schema.get("properties", {}).items():
        facts = (resolve(root, field.get("$ref", "")) | field) if isinstance(field, dict) else {}
        note = " ".join(str(facts.get("description", "")).split())[:_MAX_NOTE_LENGTH]
        yield path + name, note
        yield from _fields(field, root, f"{path}{name}.", followed)


def resolve(root: Schema, reference: str) -> Schema:
    found: Any = root if reference.startswith("#") else None
    for step in reference.split("/")[1:]:
        found = found.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else {}
