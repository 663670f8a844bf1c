import itertools
import re

import pytest

from beholder_engine import InputError, JsonSchema, Pattern
from tests.support.generated_guides import generated, outcome, searches
from tests.support.talk import ask, user


def fits(pattern, text):
    return JsonSchema({"type": "string", "pattern": pattern})._validator.is_valid(text)


def test_a_pattern_that_would_backtrack_is_checked_when_its_answer_is_stopped(model, script):
    script.dictate("words and more words and yet more words again " * 4)
    context = model.context()
    written = ""
    for event in context.ask([user("Go")], guide=Pattern(r"(\w+ ?)+\.")):
        written += getattr(event, "text", "")
        if 100 < len(written) < 150:
            context.rewind(context.length)
    assert event.finish_reason == "cancelled" and len(event.text) > 100 and not event.result.valid


def test_patterns_for_values_and_for_keys_are_checked_in_linear_time():
    slow, text = "^(a+)+$", "a" * 5000 + "!"
    node = {"patternProperties": {slow: {"$ref": "#"}}, "additionalProperties": False, "pattern": slow}
    validator = JsonSchema(node | {"$schema": "https://json-schema.org/draft/2020-12/schema"})._validator
    assert [validator.is_valid(each) for each in (text, {text: 1}, {"a": text}, {"a": "aa"})] == [False] * 3 + [True]


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\p{L}+$", "Željko張", "a1"),
        (r"^(?<year>\d{4})\/[\w-.]$", "2024/-", "٢٠٢٤/a"),
        (r"^\u00e9\ud83d\ude00\x41$", "é😀A", "e😀A"),
        (r"^[[&~]{2}[^]$", "[&\n", "a&b"),
        (r"(?i)^inv(?-i:X)$", "InVX", "invx"),
        (r"^a{,2}{x}$", "aa{x}", "aaa{x}"),
        (r"^a$", "a", "a\n"),
        (r"^(?=.*[A-Z])(?=.*\d)(?!.*\s).{8,}$", "pässW0rd", "pass W0rd"),
        (r"(^|,)b($|,)", "a,b", "ab"),
    ],
)
def test_the_dialect_reads_what_python_javascript_and_rust_write(pattern, good, bad):
    assert fits(pattern, good) and not fits(pattern, bad)


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("a{99999999999}", "repeats"),
        ("(" * 600 + "a" + ")" * 600, "nested"),
        ("((a{1000}){1000}){1000}", "shortest match"),
        ("(?<=a)b", "look-behind"),
        (r"(a)\1", "back-reference"),
        (r"\bword", "word boundary"),
        ("a*+", "possessive"),
        (r"\p{Nonsense}", "property"),
        ("[b-a]", "backwards"),
        ("x(?!(a|b)*a(a|b){30}).*", "too intricate"),
    ],
    ids=lambda value: value[:20],
)
def test_what_the_dialect_lacks_is_refused_first_and_by_name(pattern, reason):
    for guide in (lambda: Pattern(pattern), lambda: JsonSchema({"type": "string", "pattern": pattern})):
        with pytest.raises(InputError, match=reason):
            guide()


def test_generated_patterns_match_what_another_engine_matches():
    texts = ["".join(each) for length in range(4) for each in itertools.product("ab0. é", repeat=length)]
    compared = 0
    for seed in range(40):
        pattern = generated("pattern", seed)
        try:
            validator = JsonSchema({"pattern": pattern})._validator
        except InputError:
            continue
        compared += 1
        assert [text for text in texts if validator.is_valid(text) != bool(searches(pattern, text))] == [], pattern
    assert compared > 25


@pytest.mark.parametrize(("kind", "count"), [("schema", 60), ("pattern", 40)])
def test_every_generated_guide_is_refused_or_closes(load, tiny_text, kind, count):
    model = load(tiny_text)
    outcomes = [outcome(model, kind, seed) for seed in range(100, 100 + count)]
    assert outcomes.count("valid") > count / 4 and outcomes.count("valid, closed early") > count / 10


def test_a_look_ahead_steers(model, script):
    script.dictate("a..b")
    answer = ask(model.context(), [user("Go")], Pattern(r"(?!.*\.\.)[a-z.]{4}"))
    assert answer.result.valid and re.fullmatch(r"a\.[a-z].", answer.text)
