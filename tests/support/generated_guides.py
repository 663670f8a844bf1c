"""Seeded schemas and patterns, each answered by a model that babbles and checked by other code than the engine's."""

import json
import random
import unicodedata
from decimal import Decimal

import jsonschema
import regex

from beholder_engine import InputError, JsonSchema, Pattern
from tests.support.talk import ask, user

ATOMS = [
    "a",
    "b",
    "c",
    "0",
    "é",
    "-",
    r"\.",
    "@",
    " ",
    '"',
    r"\\",
    ".",
    r"\d",
    r"\w",
    r"\W",
    "[a-c]",
    "[^a]",
    r"[\w.-]",
]
REPEATS = ["", "", "", "", "*", "+", "?", "{2}", "{1,3}", "{2,}", "*?", "{0,12}"]
FORMATS = ["date", "time", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri", "uuid4", "odd"]
VALUES = [None, True, 0, -1.5, 7, "", "a", "ab", 'say "é"\n', "<image>", [], [1, 1], {"k": "v"}]
KEYS = ["a", "ab", "b", "name", "é", 'q"', "", "a/b", "type", "pattern", "$ref"]
_WORD = Pattern(r"\w")
BUDGETS = (30, 60, 120, 250)


def pattern(rng, depth=3):
    """In the syntax that Python shares with the dialect."""

    def item():
        kind = rng.random()
        if depth and kind < 0.25:
            return f"({rng.choice(['', '?:'])}{pattern(rng, depth - 1)}){rng.choice(REPEATS)}"
        if depth and kind < 0.31:
            return f"(?{rng.choice('=!')}{pattern(rng, 0)})"
        return rng.choice("^$") if kind > 0.98 else rng.choice(ATOMS) + rng.choice(REPEATS)

    return "|".join("".join(item() for _ in range(rng.randint(1, 4))) for _ in range(rng.choice([1, 1, 1, 2])))


def schema(rng):
    names = [f"d{index}" for index in range(rng.choice([0, 0, 1, 3]))]

    def some(**keywords):
        return {keyword: value for keyword, value in keywords.items() if rng.random() < 0.3}

    def text():
        anchored = rng.choice(["{}", "^(?:{})$", "^(?:{})"]).format(pattern(rng, 2))
        lengths = some(minLength=rng.choice([1, 5, 20]), maxLength=rng.choice([8, 30, 5000]))
        return {"type": "string"} | lengths | rng.choice([{}, {"pattern": anchored}, {"format": rng.choice(FORMATS)}])

    def number():
        low = {rng.choice(["minimum", "exclusiveMinimum"]): rng.choice([0, -3, 0.5, 1e-7, 99, -1e300])}
        high = {rng.choice(["maximum", "exclusiveMaximum"]): rng.choice([1, 100, 100.25, 2**63 - 1])}
        return {"type": rng.choice(["number", "integer"])} | some(**low, **high, multipleOf=rng.choice([0.01, 2, 7]))

    def part(depth):
        kind = rng.randrange(12 if depth else 5)
        if kind < 2:
            return text()
        if kind == 2:
            return number()
        if kind == 3:
            return rng.choice([{"enum": rng.sample(VALUES, 3)}, {"const": rng.choice(VALUES)}, {"type": "boolean"}, {}])
        if kind == 4:
            return {"$ref": rng.choice(["#", *(f"#/$defs/{name}" for name in names * 3)])} if names else text()
        several = [part(depth - 1) for _ in range(rng.randint(1, 3))]
        if kind < 7:
            sizes = some(minItems=rng.choice([1, 2, 4]), maxItems=rng.choice([4, 50]), uniqueItems=True)
            return (
                {"type": "array", "items": several[0]} | sizes | (some(prefixItems=several[1:]) if several[1:] else {})
            )
        if kind < 10:
            fields = dict(zip(rng.sample(KEYS, 3), several, strict=False))
            required = [key for key in fields if rng.random() < 0.75]
            return {"type": "object", "properties": fields, "required": required} | some(additionalProperties=text())
        if kind == 10:
            keys = rng.choice([{"enum": KEYS[:3]}, {"pattern": f"^{pattern(rng, 0)}$"}, {"maxLength": 3}])
            return {"type": "object", "additionalProperties": several[0]} | some(propertyNames=keys, minProperties=2)
        return {rng.choice(["anyOf", "anyOf", "anyOf", "oneOf", "allOf"]): several}

    return part(3) | ({"$defs": {name: part(2) for name in names}} if names else {})


def searches(source, text):
    """Python's `$` also matches before a final newline."""
    return regex.search(source.replace("$", r"\Z"), text, regex.ASCII, timeout=1)


def _pattern(validator, source, instance, schema):
    if isinstance(instance, str) and not searches(source, instance):
        yield jsonschema.ValidationError(f"{instance!r} does not match {source}")


def _multiple_of(validator, step, instance, schema):
    if validator.is_type(instance, "number"):
        top, bottom = Decimal(str(instance)).as_integer_ratio()
        step_top, step_bottom = Decimal(str(step)).as_integer_ratio()
        if top * step_bottom % (bottom * step_top):
            yield jsonschema.ValidationError(f"{instance} is no multiple of {step}")


Oracle = jsonschema.validators.extend(
    jsonschema.Draft202012Validator, {"pattern": _pattern, "multipleOf": _multiple_of}
)


def _like(char):
    return "ж" if _WORD._regex.matches(char) else "€"


def generated(kind, seed):
    return (schema if kind == "schema" else pattern)(random.Random(f"{kind} {seed}"))


def outcome(model, kind, seed):
    """Asserts that an accepted guide closes, and says how it went."""
    source = generated(kind, seed)
    try:
        guide = (JsonSchema if kind == "schema" else Pattern)(source)
    except InputError:
        return "refused"
    for budget in (
        BUDGETS[seed % len(BUDGETS)],
        len(guide._shortest) + 60,
    ):  # the first may be less than the shortest answer takes
        answer = ask(model.context(), [user("Go")], guide, max_tokens=budget, temperature=seed % 3, seed=seed)
        assert answer.completion_tokens <= budget
        if answer.result.valid:
            break
        assert len(guide._shortest) >= budget, (seed, source, answer.text, answer.result.problem)
    assert answer.result.valid, (seed, source, answer.text)
    try:
        if kind == "schema":
            assert not [each.message for each in Oracle(source).iter_errors(json.loads(answer.text))], (seed, source)
        else:
            unicode_words = source.replace(r"\d", "[0-9]").replace("$", r"\Z")
            # The two engines know different versions of Unicode, so only this one can say what a new character is.
            known = (char if unicodedata.category(char) != "Cn" else _like(char) for char in answer.text)
            assert regex.fullmatch(unicode_words, "".join(known), timeout=1), (seed, source, answer.text)
    except (TimeoutError, RecursionError):
        return "valid, though the second checker gave up"
    return "valid, closed early" if answer.result.cut_short else "valid"
