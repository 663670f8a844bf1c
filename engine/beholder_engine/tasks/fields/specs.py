"""A schema's fields, each with the role that its name, description and type give it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from jsonpointer import escape

from beholder_engine.llm.guides.schemas import Schema, resolve
from beholder_engine.tasks.fields.concepts import concepts_in, is_kind_of_number, plain_words

Role = Literal[
    "object", "table", "judgement", "amount", "number", "date", "currency", "document_number", "issuer", "person",
    "job", "title", "address", "phone", "email", "url", "time", "text",
]  # fmt: skip
# Of the kinds of amount, a field is the first that fits.
AMOUNTS = ("subtotal", "tax", "change", "discount", "rounding", "tip", "deposit", "charge", "paid", "total")
_PLAIN_ROLES: tuple[Role, ...] = ("currency", "email", "phone", "url", "address", "time")
_FORMATS: dict[str, Role] = {"date": "date", "email": "email", "uri": "url"}
_MAX_DEPTH = 4
_MAX_VISITS = 2000


@dataclass(frozen=True, kw_only=True)
class FieldSpec:
    """One property. The `children` of an object are its properties, and those of a table its columns."""

    name: str
    pointer: str
    description: str
    given: Any  # its schema as it was written
    schema: Schema  # with references followed, and without its null branch
    types: frozenset[str]
    required: bool
    role: Role
    concepts: frozenset[str]
    children: tuple["FieldSpec", ...] = ()

    @property
    def words(self) -> str:
        return " ".join(plain_words(self.name))

    @property
    def needs_a_filler(self) -> bool:
        """Whether it would be 0 where nothing is printed."""
        return self.required and not self.types & {"null", "string"}

    @property
    def amount_kind(self) -> str | None:
        """Which of a bill's amounts it is, if it is one. In "total tax" and "total paid", total is said loosely."""
        if "deadline" in self.concepts and "total" not in plain_words(self.name):
            return "due"
        if (
            "total" in self.concepts
            and self.concepts & {"final", "inclusive", "paid"}
            and not self.concepts & {"subtotal"}
        ):
            return "total"
        return next((kind for kind in AMOUNTS if kind in self.concepts), None)


def root_spec(schema: Schema) -> FieldSpec:
    """A schema whose references multiply beyond `_MAX_VISITS` has no fields here, and is left to the model."""
    try:
        return _spec(schema, schema, iter(range(_MAX_VISITS)), name="", pointer="", required=True)
    except StopIteration:
        return root_spec({})


def _spec(given: Any, root: Schema, visits: Iterator[int], *, name: str, pointer: str, required: bool) -> FieldSpec:
    schema, types = _unwrapped(given, root, visits)
    description = str(schema.get("description", ""))
    children: tuple[FieldSpec, ...] = ()
    holder = _unwrapped(schema.get("items"), root, visits)[0] if "array" in types else schema
    if isinstance(properties := holder.get("properties"), Mapping) and pointer.count("/") < _MAX_DEPTH:
        needed = holder.get("required") if isinstance(holder.get("required"), list) else ()
        for key, each in properties.items():
            inner = f"{pointer}/{escape(key)}"
            children += (_spec(each, root, visits, name=key, pointer=inner, required=key in (needed or ())),)
    concepts = concepts_in(name)
    if not concepts - {"person", "number"} and len(plain_words(name)) <= 1:  # a bare "name" or "id" says little
        concepts |= concepts_in(description) | (concepts_in(pointer.rpartition("/")[0]) & {"issuer", "customer"})
    role: Role = ("table" if "array" in types else "object") if children else _role(schema, types, name, concepts)
    return FieldSpec(
        name=name,
        pointer=pointer,
        description=description,
        given=given,
        schema=schema,
        types=types,
        required=required,
        role=role,
        concepts=concepts,
        children=children,
    )


def _role(schema: Schema, types: frozenset[str], name: str, concepts: frozenset[str]) -> Role:
    is_numeric = bool(types & {"number", "integer"})
    if "currency" in concepts and not is_numeric:
        return "currency"
    if not (is_numeric or "string" in types) or schema.keys() & {"enum", "const"} or "judgement" in concepts:
        return "judgement"
    if by_format := _FORMATS.get(schema.get("format", "")):
        return by_format
    if not is_numeric and ("date" in concepts or ("deadline" in concepts and "total" not in concepts)):
        return "date"
    if "number" in concepts and ("document" in concepts or _is_bare_number(name, concepts)):
        return "document_number"
    if not is_numeric and (plain := next((role for role in _PLAIN_ROLES if role in concepts), None)):
        return plain
    is_counted = bool(concepts & {"number", "quantity"}) or {"rate", "percent", "method"} & set(plain_words(name))
    if schema.get("x-unit") == "money" or (concepts & {*AMOUNTS, "money", "final"} and not is_counted):
        return "amount"
    if is_numeric:
        return "number"
    if concepts & {"customer", "number"}:
        return "text"
    named: tuple[Role, ...] = ("issuer", "job", "title")
    is_person = "person" in concepts and set(plain_words(name)) <= {"name", "full", "person", "contact"}
    return next((role for role in named if role in concepts), "person" if is_person else "text")


def _is_bare_number(name: str, concepts: frozenset[str]) -> bool:
    words = plain_words(name)
    return len(words) == 1 and "customer" not in concepts and not is_kind_of_number(words[0])


def _unwrapped(schema: Any, root: Schema, visits: Iterator[int], depth: int = 0) -> tuple[Schema, frozenset[str]]:
    """The schema behind a reference or an optional, and the JSON types that it allows."""
    next(visits)
    if not isinstance(schema, dict) or depth > _MAX_DEPTH:
        return {}, frozenset()
    branches = [resolve(root, schema["$ref"])] if isinstance(schema.get("$ref"), str) else []
    branches += [each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, ())]
    stated = schema.get("type", ["object"] if "properties" in schema else [])
    types = frozenset([stated] if isinstance(stated, str) else stated)
    found = [_unwrapped(each, root, visits, depth + 1) for each in branches]
    first = next((each for each, kinds in found if kinds != {"null"}), {})
    return first | schema, types.union(*(kinds for _, kinds in found))
