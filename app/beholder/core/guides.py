"""A guide as it is chosen, stored and edited. The engine's `Guide` is built from it when a question is asked."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from beholder_engine import InputError, read_record, write_record

if TYPE_CHECKING:
    from beholder_engine import Guide

Kind = Literal["free", "yes_no", "choice", "score", "fields", "pattern"]
TABLE = "Table"
FIELD_TYPES: dict[str, dict[str, Any]] = {
    "Text": {"type": "string"},
    "Number": {"type": ["number", "null"]},
    "Amount of money": {"type": ["number", "null"], "x-unit": "money"},
    "Whole number": {"type": ["integer", "null"]},
    "Yes or no": {"type": "boolean"},
    "Date": {"type": ["string", "null"], "format": "date"},
}
# As version 1 of the editor wrote them. They could not be empty, and an amount was text.
_FIRST_TYPES: dict[str, dict[str, Any]] = {
    "Number": {"type": "number"},
    "Amount of money": {"type": "string", "pattern": '^[^0-9.,"]{0,4}[0-9][0-9.,]{0,14}$'},
    "Whole number": {"type": "integer"},
    "Date": {"type": "string", "format": "date"},
}
DOCUMENT = "x-document"  # a schema's mark that its pictures are print: trim their margins, and look closely
_FORMAT = 1
_QUOTED = r'(?<![^,，、\n]) *"(?:[^"]|"")*"'


@dataclass(frozen=True)
class GuideSpec:
    """The stored, editable form of a guide."""

    kind: Kind = "free"
    source: str = ""  # as typed: the options, the levels, the schema's JSON or the pattern
    name: str = ""

    @property
    def is_for_documents(self) -> bool:
        return self.kind == "fields" and bool(re.search(rf'"{DOCUMENT}":\s*true', self.source))

    @staticmethod
    def listing(kind: Literal["choice", "score"], options: Sequence[str]) -> GuideSpec:
        """A choice or a score among exactly these options."""
        if not all(option.strip() for option in options):
            raise InputError(f"One of the {'options' if kind == 'choice' else 'levels'} is empty.")
        return GuideSpec(kind, join_options(options))

    def build(self) -> Guide | None:
        if self.kind == "free":
            return None
        from beholder_engine import Choice, JsonSchema, Pattern, Score, YesNo

        if self.kind in ("choice", "score"):
            return (Choice if self.kind == "choice" else Score)(split_options(self.source))
        if self.kind == "yes_no":
            return YesNo()
        return JsonSchema(self.source) if self.kind == "fields" else Pattern(self.source)


def split_options(text: str) -> list[str]:
    """Options go between commas, and one that holds a comma goes in quotes."""
    with_plain_commas = re.sub(f"({_QUOTED})|[，、]", lambda found: found[1] or ",", text)
    rows = csv.reader(io.StringIO(with_plain_commas, newline=None), skipinitialspace=True)
    return [option.strip() for row in rows for option in row if option.strip()]


def join_options(options: Sequence[str]) -> str:
    return ", ".join(
        '"' + each.replace('"', '""') + '"' if re.search('[,，、"\r\n]', each) else each for each in options
    )


@dataclass(frozen=True)
class Field:
    """One row of the field editor."""

    name: str
    type: str = "Text"
    description: str = ""
    is_list: bool = False
    optional: bool = False
    columns: tuple[Field, ...] = ()  # of a table


def schema_of(fields: Sequence[Field], *, document: bool = False) -> dict[str, Any]:
    return _object_of(fields, FIELD_TYPES) | ({DOCUMENT: True} if document else {})


def fields_of(schema: Any) -> list[Field] | None:
    """The editor's view of a schema, or None if the editor cannot show all of it."""
    for types in (FIELD_TYPES, FIELD_TYPES | _FIRST_TYPES):
        with suppress(KeyError, TypeError, AttributeError, StopIteration, InputError):
            fields = _fields_in(schema, types)
            if _object_of(fields, types) | ({DOCUMENT: True} if DOCUMENT in schema else {}) == schema:
                return fields
    return None


def _object_of(fields: Sequence[Field], types: dict[str, dict[str, Any]], of: str = "") -> dict[str, Any]:
    properties: dict[str, Any] = {}
    for field in fields:
        if not field.name or field.name in properties:
            raise InputError(f"Two fields are called {field.name!r}." if field.name else "Every field needs a name.")
        one = _object_of(field.columns, types, field.name) if field.type == TABLE else types[field.type]
        schema: dict[str, Any] = {"type": "array", "items": one} if field.is_list or field.type == TABLE else one
        properties[field.name] = schema | ({"description": field.description} if field.description else {})
    if not properties:
        raise InputError(f"Add at least one column to {of}." if of else "Add at least one field.")
    return {"type": "object", "properties": properties, "required": [each.name for each in fields if not each.optional]}


def _fields_in(schema: Any, types: dict[str, dict[str, Any]], *, may_nest: bool = True) -> list[Field]:
    fields = []
    for name, each in schema["properties"].items():
        one = {key: value for key, value in each.get("items", each).items() if key != "description"}
        field = Field(name, description=each.get("description", ""), optional=name not in schema["required"])
        if "properties" in one and may_nest:
            fields.append(replace(field, type=TABLE, columns=tuple(_fields_in(one, types, may_nest=False))))
        else:
            kind = next(label for label, known in types.items() if known == one)
            fields.append(replace(field, type=kind, is_list="items" in each))
    return fields


def presets() -> list[GuideSpec]:
    paths = sorted(files("beholder_resources").joinpath("presets").iterdir(), key=lambda path: path.name)
    schemas = [json.loads(path.read_bytes()) for path in paths]
    return [
        GuideSpec("fields", json.dumps(schema, indent=2), name) for schema in schemas if (name := schema.pop("title"))
    ]


def find_guide(folder: Path, name: str) -> GuideSpec:
    """A preset or a saved guide, in any case and with hyphens for spaces. A name as it is saved comes first."""

    def plain(text: str) -> str:
        return " ".join(re.split(r"[\s_-]+", text.strip().casefold()))

    saved = load_guides(folder)
    guides = [*presets(), *saved]
    found = [each for each in saved if each.name == name] + [each for each in guides if plain(each.name) == plain(name)]
    if not found:
        raise InputError(f"There is no guide called {name!r}. There are: {', '.join(each.name for each in guides)}.")
    return found[0]


def load_guides(folder: Path) -> list[GuideSpec]:
    return [GuideSpec(**each) for each in (read_record(folder / "guides.json", _FORMAT) or {}).get("guides", [])]


def store_guide(folder: Path, name: str, guide: GuideSpec | None) -> list[GuideSpec]:
    """Add, replace or (with None) delete one of the user's guides, and return them all."""
    guides = [each for each in load_guides(folder) if each.name != name] + ([guide] if guide else [])
    write_record(folder / "guides.json", _FORMAT, {"guides": [asdict(each) for each in guides]})
    return guides
