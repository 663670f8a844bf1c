"""Real clients with their own defaults, each pointed at the test's server."""

import base64
import io
import json

import instructor
import ollama
import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter

from tests.reference.cases import SAVED
from tests.support.drawings import encoded, noise
from tests.support.served import about, data_url
from tests.support.tool_models import agree_to, write_tool_model

HELLO = [{"role": "user", "content": "Hi"}]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "Get a forecast", "parameters": CITY}
TOOLS = [{"type": "function", "function": WEATHER}]
OSLO = '{"city": "Oslo"}'


class Place(BaseModel):
    city: str


def prompt(script):
    return script.decoder.spell([key for key in script.state.keys if key >= 0])


def test_tool_calls_whole_and_streamed_and_their_results(api, script):
    script.dictate(OSLO)
    agree_to(script, "Get a")
    whole = api.chat(HELLO, tools=TOOLS, max_tokens=40).choices[0]
    with api.client.chat.completions.stream(model="default", messages=HELLO, tools=TOOLS) as stream:
        streamed = stream.get_final_completion().choices[0]
    for choice in (whole, streamed):
        (call,) = choice.message.tool_calls
        assert (choice.finish_reason, call.function.name, call.function.arguments) == ("tool_calls", "weather", OSLO)
    script.dictate("Wet.")
    later = [*HELLO, streamed.message, {"role": "tool", "tool_call_id": call.id, "content": "Sleet"}]
    assert api.chat(later, tools=TOOLS).choices[0].message.content == "Wet."
    assert 'weather(city="Oslo"): Sleet' in prompt(script)
    assert api.chat(HELLO, tools=TOOLS, tool_choice="none").choices[0].message.content == "Wet."


def test_parallel_calls_in_a_models_own_format(serve, library, script, tmp_path):
    library.install(write_tool_model(tmp_path / "model", "python"))
    api, written = serve(), ("<|tool_call_start|>", "[weather(city='A'), weather(city='B')]", "<|tool_call_end|>")
    script.reply(*written)
    with api.client.chat.completions.stream(model="default", messages=HELLO, tools=TOOLS) as stream:
        calls = stream.get_final_completion().choices[0].message.tool_calls
    assert [json.loads(each.function.arguments)["city"] for each in calls] == ["A", "B"]
    script.reply(*written)
    output = api.client.responses.create(model="default", input="Hi", tools=[{"type": "function"} | WEATHER]).output
    assert [json.loads(each.arguments)["city"] for each in output] == ["A", "B"]


def test_the_older_functions(api, script):
    script.dictate(OSLO)
    choice = api.chat(HELLO, functions=[WEATHER], function_call={"name": "weather"}, max_tokens=40).choices[0]
    assert (choice.finish_reason, choice.message.function_call.arguments) == ("function_call", OSLO)
    api.chat([*HELLO, choice.message, {"role": "function", "name": "weather", "content": "Sleet"}], functions=[WEATHER])
    assert 'weather(city="Oslo"): Sleet' in prompt(script)


def test_instructor(api, script):
    script.dictate(OSLO)
    client = instructor.from_openai(api.client)
    asked = {"model": "default", "messages": about(data_url(noise(1))), "response_model": Place}
    assert client.chat.completions.create(**asked).city == "Oslo"
    partial = [each.city for each in client.chat.completions.create_partial(**asked)]
    assert partial[-1] == "Oslo" and "Os" in partial


@pytest.mark.parametrize("kind", ["OpenAIChatModel", "OpenAIResponsesModel"])
def test_pydantic_ai_calls_a_tool_and_then_gives_its_output(api, script, kind, monkeypatch):
    monkeypatch.setenv("PYDANTIC_AI_NO_BANNER", "1")
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    from pydantic_ai import Agent, BinaryContent
    from pydantic_ai.models import openai as models
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=f"{api.listener.url}/v1", api_key="none")
    agent, asked = Agent(getattr(models, kind)("default", provider=provider), output_type=Place), []

    @agent.tool_plain
    def weather(city: str) -> str:
        """Get a forecast"""
        asked.append(city)
        return "Sleet"

    script.dictate(OSLO)
    agree_to(script, "Get a")
    result = agent.run_sync(["Where?", BinaryContent(encoded(noise(1)), media_type="image/png")])
    assert (result.output, asked) == (Place(city="Oslo"), ["Oslo"])
    assert "Sleet" in prompt(script) and min(script.state.keys) < 0


def test_responses_with_pictures_files_and_a_schema(api, script):
    noise(2).save(pdf := io.BytesIO(), "PDF")
    content = [
        {"type": "input_image", "image_url": data_url(noise(1)), "detail": "low"},
        {
            "type": "input_file",
            "filename": "a.pdf",
            "file_data": base64.b64encode(pdf.getvalue()).decode(),
            "detail": "low",
        },
        {"type": "input_text", "text": "Where?"},
    ]
    script.dictate(OSLO)
    parsed = api.client.responses.parse(
        model="default", instructions="Be brief.", input=[{"role": "user", "content": content}], text_format=Place
    )
    assert parsed.output_parsed == Place(city="Oslo") and "System: Be brief." in prompt(script)
    assert len({key for key in script.state.keys if key < 0}) == 2 * 4
    cut = api.http.post("/v1/responses", json={"input": "Hi", "max_output_tokens": 3}).json()
    assert Response.model_validate(cut).incomplete_details.reason == "max_output_tokens"


def test_responses_stream_and_take_their_own_output_back(api, script):
    script.dictate(OSLO)
    asked = {"model": "default", "tools": [{"type": "function", "strict": True} | WEATHER]}
    with api.client.responses.stream(input=HELLO, tool_choice="required", **asked) as stream:
        deltas = [each.delta for each in stream if each.type == "response.function_call_arguments.delta"]
        (call,) = stream.get_final_response().output
    assert "".join(deltas) == call.arguments == OSLO
    script.dictate("Wet.")
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Sleet"}
    with api.client.responses.stream(input=[*HELLO, call, result], **asked) as stream:
        assert "".join(each.delta for each in stream if each.type == "response.output_text.delta") == "Wet."
        final = stream.get_final_response()
    assert final.output_text == "Wet." and "Sleet" in prompt(script)
    api.client.responses.create(model="default", input=[*HELLO, *final.output, *HELLO])
    assert "Wet.<end_of_utterance>\nUser: Hi" in prompt(script)


def test_every_event_of_a_response_has_the_clients_type(serve, library, script):
    library.install(SAVED / "qwen3_5")
    api = serve()
    script.reply("Hm.", "</think>", "So.")
    body = {"input": "Why?", "stream": True, "reasoning": {"effort": "low"}}
    lines = api.http.post("/v1/responses", json=body).text.splitlines()
    events = [TypeAdapter(ResponseStreamEvent).validate_json(line[6:]) for line in lines if line.startswith("data: ")]
    assert [each.sequence_number for each in events] == list(range(len(events)))
    assert [item.content[0].text for item in events[-1].response.output] == ["Hm.", "So."]


def test_ollama_chat_and_generate(api, script):
    client, image = api.ollama(), encoded(noise(1))
    asked = {"model": "default", "options": {"num_predict": 12, "temperature": 1, "seed": 3, "num_thread": 2}}
    messages = [{"role": "user", "content": "What?", "images": [image]}]
    whole = client.chat(messages=messages, **asked)
    *pieces, last = client.chat(messages=messages, stream=True, **asked)
    same = api.chat(about(data_url(noise(1))), temperature=1, seed=3).choices[0].message.content
    assert whole.message.content == "".join(each.message.content for each in pieces) == same
    assert (last.done, last.done_reason, last.eval_count) == (True, "length", 12) and last.eval_duration > 0
    assert (
        "".join(each.response for each in client.generate(prompt="What?", images=[image], stream=True, **asked)) == same
    )
    script.dictate(OSLO)
    for shape in ("json", Place.model_json_schema()):
        first = client.generate("default", "Where?", format=shape)
        assert first.response == OSLO
    client.generate("default", "Sure?", system="Be brief.", context=first.context)
    assert all(words in prompt(script) for words in ("Be brief.", "Where?", OSLO, "Sure?"))
    assert client.generate("default").done_reason == client.chat("default").done_reason == "load"
    for more in ({"raw": True}, {"context": [1, 999]}, {"context": client.generate("default", images=[image]).context}):
        with pytest.raises(ollama.ResponseError, match=r"Send|/api/chat"):
            client.generate("default", "Hi", **more)


@pytest.mark.parametrize("stream", [False, True])
def test_ollama_tools_from_python_functions(api, script, stream):
    def weather(city: str | int):
        """Get a forecast"""

    script.dictate(OSLO)
    agree_to(script, "Get a")
    reply = api.ollama().chat("default", HELLO, tools=[weather], stream=stream)
    message = (next(reply) if stream else reply).message
    assert message.tool_calls[0].function.arguments == {"city": "Oslo"}
    api.ollama().chat("default", [*HELLO, message, {"role": "tool", "content": "Sleet"}], tools=[weather])
    assert 'weather(city="Oslo"): Sleet' in prompt(script)


def test_every_installed_model_is_listed_and_can_be_named(api, library, tiny_text):
    seeing, other = library.active().id, library.install(tiny_text).id
    library.use(seeing)
    client = api.ollama()
    assert [each.id for each in api.client.models.list()] == [each.model for each in client.list().models]
    assert [each.id for each in api.client.models.list()] == [seeing, other]
    assert api.client.models.retrieve(other).id == api.chat(HELLO, model=f"{other}:latest").model == other
    assert "vision" in client.show(seeing).capabilities and "vision" not in client.show(other).capabilities
    with pytest.raises(openai.BadRequestError, match="cannot see"):
        api.chat(about(data_url(noise(1))), model=other)
    assert library.active().id == seeing and client.pull(other).status == "success"
    with pytest.raises(ollama.ResponseError, match=other) as caught:
        client.pull("smolvlm-256m")
    assert caught.value.status_code == 404 and api.http.get("/api/version").json()["version"]


def test_a_forced_calls_arguments_are_chosen_from_a_documents_print(api):
    class Bill(BaseModel):
        model_config = {"json_schema_extra": {"x-document": True}}
        total: float

    bill = base64.b64encode(b"Tea 2.50\nCake 4.00\nTotal 6.50\n").decode()
    part = {"type": "file", "file": {"filename": "bill.txt", "file_data": bill}}
    parsed, reply = instructor.from_openai(api.client).chat.completions.create_with_completion(
        model="default", messages=[{"role": "user", "content": [part]}], response_model=Bill
    )
    assert reply.evidence["/total"]["printed"] == f"{parsed.total:.2f}"
