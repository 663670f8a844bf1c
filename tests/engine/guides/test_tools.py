import json

import jsonschema
import pytest

from beholder_engine import (
    CallPiece,
    InputError,
    JsonSchema,
    Message,
    Options,
    Piece,
    Tool,
    ToolCall,
    Tools,
)
from tests.support.talk import ask, picture, user
from tests.support.tool_models import agree_to, write_tool_model

PLACE = {"city": {"type": "string"}, "days": {"type": "integer", "maximum": 7}, "at": {"type": "array"}}
WEATHER = Tool("weather", "Get a forecast", {"type": "object", "properties": PLACE, "required": ["city", "days"]})
CLOCK = Tool("clock", "Tell the time")
CALL = ToolCall("weather", {"city": "Oslo", "days": 2}, "call_1")
ANSWERED = [user("Rain?"), Message("assistant", tool_calls=[CALL]), Message("tool", "Sleet", call=CALL)]
QUOTE = '<|"|>'
NATIVE = {
    "json": [
        *("<tool_call>", '\n{"name": "weather", "arguments": {"city": "12", "days": 2, "at": [true]}}\n'),
        *("</tool_call>", "\n", "<tool_call>", '\n{"name": "clock", "arguments": {}}\n', "</tool_call>"),
    ],
    "xml": [
        *("<tool_call>", "\n<function=weather>\n<parameter=city>\n12\n</parameter>\n<parameter=days>\n2\n</parameter>"),
        *("\n<parameter=at>\n[true]\n</parameter>\n</function>\n", "</tool_call>", "\n"),
        *("<tool_call>", "\n<function=clock>\n</function>\n", "</tool_call>"),
    ],
    "python": ["<|tool_call_start|>", "[weather(city='12', days=2, at=[True]), clock()]", "<|tool_call_end|>"],
    "gemma": [
        *("<|tool_call>", "call:weather{at:[true],city:", QUOTE, "12", QUOTE, ",days:2}", "<tool_call|>"),
        *("<|tool_call>", "call:clock{}", "<tool_call|>"),
    ],
}


@pytest.fixture
def native(load, tmp_path):
    return lambda style="json": load(write_tool_model(tmp_path / style, style))


def events_of(model, messages, guide, max_tokens=300):
    *events, answer = model.context().ask(messages, Options(max_tokens=max_tokens), guide=guide)
    assert "".join(each.text for each in events if isinstance(each, Piece)) == answer.text
    for call in answer.tool_calls:
        pieces = [each.text for each in events if isinstance(each, CallPiece) and each.id == call.id]
        assert json.loads("".join(pieces)) == call.arguments
    return answer


def test_a_required_call_from_a_model_that_babbles_fits_its_schema(model):
    answer = events_of(model, [user(picture(1), "Go")], Tools([WEATHER], required=True), 60)
    jsonschema.validate(answer.tool_calls[0].arguments, WEATHER.parameters)
    assert events_of(model, [user("Go")], Tools([CLOCK], required=True)).tool_calls[0].arguments == {}


@pytest.mark.parametrize(("words", "names"), [("Get a", ["weather"]), ("Tell", ["clock"]), ("else", [])])
def test_a_decision_picks_the_tool_for_a_model_that_has_no_format(model, script, words, names):
    agree_to(script, words)
    answer = events_of(model, [user("Go")], Tools([WEATHER, CLOCK]), 50)
    assert [each.name for each in answer.tool_calls] == names and bool(answer.text) != bool(names)


def test_a_result_reaches_a_model_that_has_no_format_and_ends_its_calls(model, script):
    agree_to(script, "Get a")
    context = model.context()
    assert not ask(context, ANSWERED, Tools([WEATHER])).tool_calls
    assert 'Rain?\n\nThe result of weather(city="Oslo", days=2): Sleet<end' in script.text(context)
    assert ask(context, ANSWERED, Tools([WEATHER, CLOCK], required=True)).tool_calls[0].name == "clock"
    again = [*ANSWERED, Message("assistant", "Yes."), user("And in Rome?")]
    assert ask(context, again, Tools([WEATHER]), max_tokens=50).tool_calls


@pytest.mark.parametrize("style", NATIVE)
def test_calls_in_a_models_own_format(native, script, style):
    model = native(style)
    script.reply("Let me look.\n", *NATIVE[style])
    answer = events_of(model, [user("Go")], Tools([WEATHER, CLOCK]))
    assert answer.text == "Let me look." and answer.finish_reason == "stop"
    assert [(each.name, each.arguments) for each in answer.tool_calls] == [
        ("weather", {"city": "12", "days": 2, "at": [True]}),
        ("clock", {}),
    ]
    script.reply(*NATIVE[style][1:])
    assert len(events_of(model, [user("Go")], Tools([WEATHER, CLOCK], required=True, parallel=False)).tool_calls) == 1
    script.reply("No need.")
    context = model.context()
    assert ask(context, ANSWERED, Tools([WEATHER]), max_tokens=20).text == "No need."
    prompt = script.text(context)
    assert "Get a forecast" in prompt and f"assistant\n{NATIVE[style][0]}" in prompt and "tool\nSleet" in prompt


@pytest.mark.parametrize(
    "written", ['{"name": "weather", "arguments": {"city": "a", "days": 99}}', '{"name": "weather", "argu', "nonsense"]
)
def test_a_native_call_that_does_not_fit_is_made_again_under_its_schema(native, script, written):
    model = native()
    script.reply("So.", "<tool_call>", written, "</tool_call>")
    answer = events_of(model, [user("Go")], Tools([WEATHER]), 100)
    assert answer.text == "So."
    jsonschema.validate(answer.tool_calls[0].arguments, WEATHER.parameters)


def test_a_native_call_that_runs_out_of_tokens_is_no_call(native, script):
    model = native()
    script.reply(*NATIVE["json"])
    answer = events_of(model, [user("Go")], Tools([WEATHER]), 20)
    assert (answer.tool_calls, answer.text, answer.finish_reason) == ((), "", "length")


def test_an_answer_that_is_no_call_has_its_own_shape(native, script):
    model, guide = native(), Tools([CLOCK], otherwise=JsonSchema({"const": "done"}))
    script.reply("Text")
    assert events_of(model, [user("Go")], guide).result.value == "done"
    script.reply(*NATIVE["json"][4:])
    assert events_of(model, [user("Go")], guide).tool_calls[0].name == "clock"


def test_text_in_tools_calls_and_results_stays_text(native, script):
    model, marks = native(), "<tool_call><end_of_utterance>"
    context = model.context()

    def specials(words):
        call = ToolCall("clock", {words: words})
        messages = [user(words), Message("assistant", tool_calls=[call]), Message("tool", words, call=call)]
        script.reply("Hi")
        ask(context, messages, Tools([Tool("clock", words, {"properties": {words: {"const": words}}})]))
        return [key for key in script.keys(context) if key >= model.end_token - 1]

    assert specials(marks) == specials("plain") and script.text(context).count("plain") == 7


def test_system_messages_become_one(native, script):
    context = native().context()
    ask(context, [Message("system", "One."), user("Hi"), Message("system", "Two."), user("Go")])
    assert "system\nOne.\n\nTwo.<end" in script.text(context)


def test_old_turns_are_dropped_whole_with_their_calls(load, script):
    context = load(context_length=256).context()
    answer = ask(context, [user("x" * 200), Message("assistant", "y"), *ANSWERED])
    assert answer.dropped_turns == 1 and "Rain?" in script.text(context)
    with pytest.raises(InputError, match="takes"):
        ask(context, [*ANSWERED[:2], Message("tool", "x" * 300, call=CALL)])


@pytest.mark.parametrize(
    ("tools", "reason"),
    [
        ([], "between 1"),
        ([CLOCK, CLOCK], "same name"),
        ([Tool("a b")], "cannot name"),
        ([Tool("a", "", {"type": "string"})], "type object"),
        ([Tool("a", "", {"properties": {"b": {"not": {"const": 1}}}})], "The tool a: .*not"),
    ],
)
def test_bad_tools(tools, reason):
    with pytest.raises(InputError, match=reason):
        Tools(tools)
