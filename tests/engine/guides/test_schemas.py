import datetime
import enum
import json
from typing import Annotated, Literal

import pydantic
import pytest

from beholder_engine import InputError, JsonSchema, read_document
from tests.support.talk import ask, user


def record(**fields):
    return {"type": "object", "properties": fields, "required": list(fields)}


def text(pattern, **more):
    return {"type": "string", "pattern": pattern, **more}


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Cat(pydantic.BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(pydantic.BaseModel):
    kind: Literal["dog"] = "dog"
    tricks: int


class Sum(pydantic.BaseModel):
    a: "Sum | Product | Leaf"
    b: "Sum | Product | Leaf"


class Product(pydantic.BaseModel):
    by: "Sum | Product | Leaf"
    of: "Sum | Product | Leaf"


class Leaf(pydantic.BaseModel):
    value: int


PYDANTIC = [
    (set[str], ["a", "ab", "b"]),
    (Annotated[frozenset[Colour], pydantic.Field(min_length=2)], ["blue", "red"]),
    (Annotated[set[int], pydantic.Field(min_length=4)], [1, 12, 10, 2]),
    (dict[Colour, int], {"blue": 1}),
    (dict[Annotated[str, pydantic.Field(max_length=3)], bool], {"abc": True}),
    (Annotated[Cat | Dog, pydantic.Field(discriminator="kind")], {"kind": "dog", "tricks": 3}),
    (tuple[int, str], [1, "a"]),
    (datetime.date, "2024-02-29"),
    (datetime.datetime, "2024-12-31T23:59:59Z"),
    (pydantic.UUID4, "123e4567-e89b-42d3-a456-426614174000"),
    (pydantic.IPvAnyAddress, "10.0.0.1"),
    (pydantic.PositiveFloat, 0.05),
    (Sum, {"a": {"value": 1}, "b": {"by": {"value": 2}, "of": {"value": 3}}}),
]
# As pydantic 2.12 writes Decimal, and as zod 4 writes its types.
ADDRESS = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"
DURATION = r"^P(?:(\d+W)|(?!.*W)(?=\d|T\d)(\d+Y)?(\d+M)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+([.,]\d+)?S)?)?)$"
HOST = r"^(?=.{1,253}\.?$)[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?(?:\.[a-zA-Z0-9](?:[-0-9a-zA-Z]{0,61}[0-9a-zA-Z])?)*\.?$"  # noqa: E501
WRITTEN = [
    (text(r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"), "-12.50", "."),
    (text(r"^(?!^[-+.]*$)[+-]?0*(?:\d{0,3}|(?=[\d.]{1,6}0*$)\d{0,3}\.\d{0,2}0*$)"), "123.45", "+"),
    (text(ADDRESS, format="email"), "ann.lee@mail.example.org", "ann..lee@example.org"),
    (text(DURATION, format="duration"), "P1DT2H", "P"),
    (text(HOST, format="hostname"), "mail.example.org", "-a"),
    ({"type": "string", "allOf": [{"pattern": "^a-b.*"}, {"pattern": r".*\.z$"}, {"pattern": "q"}]}, "a-bq.z", "a-b.z"),
    ({"type": "object", "propertyNames": {"type": "string"}, "additionalProperties": {"type": "number"}}, {"a": 1}, []),
    ({"type": "object", "propertyNames": text(r"^x\d$"), "additionalProperties": {}}, {"x1": 1}, {"y": 1}),
    ({"type": "number", "minimum": -1.7976931348623157e308, "maximum": 1.7976931348623157e308}, 1.5, "a"),
    ({"type": "number", "multipleOf": 0.01}, 0.07, 0.075),
    ({"type": "object", "properties": {"a": {"not": {}}, "b": {"type": "null"}}}, {"b": None}, {"a": 1}),
]


def answered(model, script, schema, wanted, **options):
    script.dictate(wanted if isinstance(wanted, str) else json.dumps(wanted))
    return ask(model.context(), [user("Go")], JsonSchema(schema), **{"max_tokens": 200} | options).result


@pytest.mark.parametrize(("kind", "value"), PYDANTIC, ids=range(len(PYDANTIC)))
def test_pydantics_types_take_a_right_answer_as_it_is_and_close_on_one_that_it_parses(model, script, kind, value):
    holder = pydantic.create_model("Holder", note=(str, ...), value=(kind, ...))
    whole = answered(model, script, holder.model_json_schema(), {"note": "", "value": value})
    assert whole.value["value"] == value and not whole.cut_short
    closed = answered(model, script, holder.model_json_schema(), {"note": "on and " * 40})
    assert closed.cut_short and holder.model_validate_json(json.dumps(closed.value))


@pytest.mark.parametrize(("schema", "good", "bad"), WRITTEN, ids=range(len(WRITTEN)))
def test_schemas_with_look_aheads_and_key_rules_are_enforced(model, script, schema, good, bad):
    assert answered(model, script, record(a=schema), {"a": good}).value == {"a": good}
    steered = answered(model, script, record(a=schema), {"a": bad}, max_tokens=40)
    assert steered.valid and steered.value != {"a": bad}


def test_an_address_that_rambles_is_closed(model, script):
    schema = record(to=text(ADDRESS, format="email"), cc=text(ADDRESS, format="email"))
    for ramble in ("a" * 99, "a." * 50, "a@" + "b-" * 50):
        result = answered(model, script, schema, {"to": ramble}, max_tokens=60)
        assert result.valid and result.cut_short and result.value["to"].startswith(ramble[:20])


@pytest.mark.parametrize(
    ("items", "wanted"), [({"type": "string"}, ["a", "a"]), ({"enum": ["a", "b"]}, ["a"] * 3), ({}, [[1], [1.0]])]
)
def test_a_model_that_repeats_itself_gets_unique_items(model, script, items, wanted):
    value = answered(model, script, {"type": "array", "items": items, "uniqueItems": True}, wanted, max_tokens=40).value
    assert len(value) > 1 and all(value.count(each) == 1 for each in value)


@pytest.mark.parametrize(
    ("schema", "wanted"),
    [
        ({"type": "number", "exclusiveMaximum": 1}, "0." + "9" * 30),
        ({"type": "number"}, "1e999"),
        ({"type": "array"}, "[" * 150),
        ({"type": "object", "minProperties": 2}, '{"a": 1, "a": 1}'),
    ],
    ids=["rounds to its bound", "overflows", "too deep", "one key twice"],
)
def test_what_the_grammar_allows_and_the_schema_does_not_is_steered_round(model, script, schema, wanted):
    assert answered(model, script, schema, wanted).valid


def test_a_number_that_is_whole_is_ended_when_more_digits_could_not_be_closed(model, script):
    result = answered(model, script, {"type": "integer", "multipleOf": 97}, "97" * 4 + "1" * 9, max_tokens=9)
    assert result.valid and result.value % 97 == 0


def levels(count, level, last):
    definitions = {f"d{n}": level({"$ref": f"#/$defs/d{n + 1}"}) for n in range(count)}
    return {"$ref": "#/$defs/d0", "$defs": definitions | {f"d{count}": last}}


def thirty(inner):
    return record(**{f"f{n}": inner for n in range(30)})


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        (levels(6, thirty, {"type": "string"}), "no answer that fits"),
        (record(again={"$ref": "#"}), "no answer that fits"),
        ({"type": "array", "minItems": 10**9}, "no answer that fits"),
        (levels(3000, lambda inner: record(a=inner), {}), "nested over"),
        (record(**{f"f{n}": {} for n in range(6000)}), "over 5,000 parts"),
        ({"type": "object", "propertyNames": {"format": "email"}}, "propertyNames"),
        ({"minimum": float("nan")}, "not JSON"),
    ],
    ids=range(7),
)
def test_a_schema_that_could_not_close_is_refused(schema, reason):
    with pytest.raises(InputError, match=reason):
        JsonSchema(schema)


@pytest.mark.parametrize(
    "schema",
    [
        levels(6, lambda inner: thirty(inner) | {"required": []}, {}) | {"x-document": True},
        levels(30, lambda inner: {"allOf": [inner, inner]}, {"const": 1}),
        levels(30, lambda inner: {"anyOf": [inner, inner]}, {"const": 1}),
    ],
    ids=range(3),
)
def test_references_that_multiply_are_answered(model, schema):
    guide = JsonSchema(schema)
    bill = read_document(b"Total 6.50", name="bill.txt")
    assert ask(model.context(), [user(bill, "Go")], guide, max_tokens=30).result.valid
    assert not guide._validator.is_valid("neither")
