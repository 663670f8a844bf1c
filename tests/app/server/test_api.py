import http.client
import json
import math
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from pydantic import BaseModel

from beholder.server.api_server import ApiServer
from beholder.server.application import MAX_BYTES
from beholder.server.service import MAX_JOBS
from beholder_engine import InputError, Library
from tests.reference.cases import SAVED
from tests.support.drawings import disc, noise
from tests.support.served import about, data_url, until


def test_whole_and_streamed_answers_agree_and_a_follow_up_is_cached(api):
    messages = about(data_url(noise(1)))
    whole = api.chat(messages)
    *chunks, last = api.chat(messages, stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole.choices[0].message.content
    assert chunks[-1].choices[0].finish_reason == whole.choices[0].finish_reason == "length"
    assert (whole.usage.prompt_tokens_details.cached_tokens, last.usage.completion_tokens) == (0, 12)
    later = api.chat([*messages, whole.choices[0].message, {"role": "user", "content": "More"}])
    assert later.usage.prompt_tokens_details.cached_tokens > whole.usage.prompt_tokens
    assert [each.id for each in api.client.models.list()] == [whole.model]
    assert api.chat(about(data_url(noise(2)))).choices[0].message.content != whole.choices[0].message.content


def test_detail_stop_seed_and_logprobs(api):
    url = data_url(noise(1))
    sizes = [api.chat(about(url, detail=detail)).usage.prompt_tokens for detail in ("low", "auto", "high")]
    assert sizes[0] < sizes[1] < sizes[2]
    texts = [api.chat(about(url), temperature=1, seed=seed).choices[0].message.content for seed in (-1, -1, 2)]
    assert texts[0] == texts[1] != texts[2]
    stopped = api.chat(about(url), temperature=1, seed=-1, stop=texts[0][2]).choices[0]
    assert stopped.finish_reason == "stop" and texts[0][2] not in stopped.message.content
    scored = api.chat(about(url), logprobs=True, top_logprobs=3).choices[0].logprobs.content
    assert len(scored) == 12
    for each in scored:
        assert each.logprob == each.top_logprobs[0].logprob and sum(math.exp(t.logprob) for t in each.top_logprobs) <= 1


def test_parsed_response_format(api):
    class Bill(BaseModel):
        paid: bool

    reply = api.client.chat.completions.parse(model="default", messages=about(data_url(noise(1))), response_format=Bill)
    assert isinstance(reply.choices[0].message.parsed.paid, bool)


@pytest.mark.parametrize("stream", [False, True])
def test_errors_have_the_shape_the_client_expects(api, photo, stream):
    unenforceable = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"not": {}}}}
    hello = [{"role": "user", "content": "Hi"}]
    for messages, more, words in (
        (about(f"{api.listener.url}/a.png"), {}, "data URL"),
        (about(photo().as_uri()), {}, "data URL"),
        (about("data:image/png;base64,AAAA"), {}, "not a picture"),
        ([{"role": "user", "content": "x" * 5000}], {}, "context holds"),
        (hello, {"n": 200}, "n: "),
        (hello, {"temperature": -1}, "Temperature"),
        (hello, {"response_format": unenforceable}, "cannot be enforced"),
    ):
        with pytest.raises(openai.BadRequestError, match=words) as caught:
            api.chat(messages, stream=stream, **more)
        assert caught.value.type == "invalid_request_error"
    with pytest.raises(openai.NotFoundError):
        api.chat(hello, model="gpt")


def test_guards(serve):
    api = serve(key="secret")
    key = {"Authorization": "Bearer secret"}
    for headers, status in (
        (key, 200),
        (key | {"Origin": "http://localhost:3000"}, 200),
        ({}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        (key | {"Host": "localhost.example"}, 403),
        (key | {"Origin": "http://localhost.example"}, 403),
        (key | {"Origin": "null"}, 403),
    ):
        assert api.http.get("/v1/models", headers=headers).status_code == status
    connection = http.client.HTTPConnection("127.0.0.1", api.port, timeout=30)
    connection.request("POST", "/v1/chat/completions", headers=key | {"Content-Length": str(MAX_BYTES + 1)})
    assert connection.getresponse().status == 413
    connection.close()
    with pytest.raises(InputError, match="cannot be used"):
        ApiServer(api.service, api.port)


def test_full_queue_answers_429(api, script):
    release = threading.Event()
    script.before_forward = lambda state: release.wait(30)
    with ThreadPoolExecutor(MAX_JOBS) as pool:
        waiting = [pool.submit(api.chat, [{"role": "user", "content": "Hi"}]) for _ in range(MAX_JOBS)]
        until(lambda: api.service.jobs == MAX_JOBS)
        with pytest.raises(openai.RateLimitError):
            api.chat([{"role": "user", "content": "Hi"}])
        release.set()
        assert all(each.result().usage.completion_tokens == 12 for each in waiting)


@pytest.mark.parametrize("stream", [False, True])
def test_client_that_leaves_cancels_its_job(api, script, stream):
    """The picture's one tile is held in the tower until the job's cancel flag is set."""
    held = []
    script.before_encode = lambda cancelled: (held.append(False), until(cancelled), held.append(True))
    body = json.dumps({"messages": about(data_url(noise(1)), detail="low"), "stream": stream})
    with socket.create_connection(("127.0.0.1", api.port)) as client:
        head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        client.sendall((head + body).encode())
        until(lambda: held)
    until(lambda: not api.service.jobs and len(held) == 2)
    script.forwards.clear()
    assert (
        api.chat([{"role": "user", "content": "Hi"}], max_tokens=1).usage.completion_tokens == len(script.forwards) == 1
    )


def test_companion_decisions(api):
    questions = {
        "a": {"type": "choice", "instructions": "Which?", "criteria": {"cat": "it purrs", "dog": None}},
        "b": {"type": "score", "instructions": "How sharp?", "criteria": ["blurry", "soft", "sharp"]},
        "c": {"type": "noul", "instructions": "Is it day?"},
    }
    reply = api.decide(state={"page": 1}, images=[data_url(noise(1))], questions=questions).json()
    assert reply.keys() == {"model", "provider", "usage", "diagnostics", "answers"}
    a, b, c = reply["answers"].values()
    assert a.keys() == {"type", "choice", "confidence", "probabilities"} and a["probabilities"][a["choice"]] >= 0.5
    assert b["legend"] == {"0": "blurry", "1": "soft", "2": "sharp"}
    assert b["score"] == pytest.approx(b["probabilities"]["1"] + 2 * b["probabilities"]["2"])
    assert c.keys() == {"type", "noul"} and reply["diagnostics"]["tiles_encoded"] == 5
    for bad in ({}, {"a": questions["a"] | {"criteria": ["x", "y"]}}, {str(n): questions["c"] for n in range(33)}):
        refused = api.decide(state="", questions=bad)
        assert refused.status_code == 400 and isinstance(refused.json()["error"], str)


def test_no_model_is_503(serve):
    api = serve()
    decision = {"endpoint": "/companion/v1/decide", "ready": False, "model": None, "installed": False}
    assert api.http.get("/companion/v1/info").json()["decision"] == decision
    assert api.decide(state="", questions={"a": {"type": "noul", "instructions": "?"}}).status_code == 503


def test_real_model(serve, real_models):
    api, url = serve(Library(real_models())), data_url(disc("green"))
    assert "green" in api.chat(about(url, "What colour is the circle?")).choices[0].message.content.lower()
    question = {"type": "choice", "instructions": "What colour is the circle?", "criteria": {"red": "", "green": ""}}
    assert api.decide(images=[url], questions={"q": question}).json()["answers"]["q"]["choice"] == "green"


def test_reasoning_comes_apart_from_the_answer(serve, library, script):
    library.install(SAVED / "qwen3_5")
    api, messages = serve(), [{"role": "user", "content": "Why?"}]
    script.reply("Hm.", "</think>", "So.")
    whole = api.chat(messages, reasoning_effort="low")
    assert (whole.choices[0].message.reasoning_content, whole.choices[0].message.content) == ("Hm.", "So.")
    assert whole.usage.completion_tokens == whole.usage.completion_tokens_details.reasoning_tokens + 3
    script.reply("Hm.", "</think>", "So.")
    deltas = [chunk.choices[0].delta for chunk in api.chat(messages, reasoning_effort="low", stream=True)]
    assert "".join(getattr(each, "reasoning_content", "") for each in deltas) == "Hm."
    assert "".join(each.content or "" for each in deltas) == "So."
