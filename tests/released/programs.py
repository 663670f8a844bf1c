"""What a program sees when it runs each command that prints JSON, and calls each route."""

import base64
import json
import subprocess
import sys

import httpx2

from tests.support.drawings import encoded, noise

SCHEMA = {"type": "object", "properties": {"paid": {"type": "boolean"}}, "required": ["paid"]}
BEHOLDER = [sys.executable, "-m", "beholder"]


def fields(value, path=""):
    """Each field's path, with the type of its value."""
    if isinstance(value, dict):
        return {field for key, each in value.items() for field in fields(each, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for each in value for field in fields(each, f"{path}[]")}
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


def run(scratch):
    """With a model installed and active in `BEHOLDER_HOME`."""
    return {name: sorted(fields(value)) for name, value in (commands(scratch) | routes()).items()}


def commands(scratch):
    def printed(*arguments):
        return subprocess.run([*BEHOLDER, *map(str, arguments)], check=True, capture_output=True).stdout

    (scratch / "folder").mkdir()
    picture, schema, out = scratch / "folder" / "1.png", scratch / "schema.json", scratch / "out.jsonl"
    noise(1).save(picture)
    schema.write_text(json.dumps(SCHEMA))
    printed("batch", picture.parent, "--prompt", "Paid?", "--schema", schema, "--out", out)
    return {
        "ask": json.loads(printed("ask", "-i", picture, "--schema", schema, "--json", "Paid?")),
        "decide": json.loads(printed("decide", "-i", picture, "--option", "a", "--option", "b", "--json", "Which?")),
        "models list": json.loads(printed("models", "list", "--json")),
        "batch": json.loads(out.read_text()),
    }


def routes():
    url = "data:image/png;base64," + base64.b64encode(encoded(noise(1))).decode()
    content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What?"}]
    chat = {"messages": [{"role": "user", "content": content}], "max_tokens": 4}
    stream = chat | {"stream": True, "stream_options": {"include_usage": True}}
    questions = {
        "a": {"type": "noul", "instructions": "Red?"},
        "b": {"type": "choice", "instructions": "Which?", "criteria": {"x": "one", "y": "other"}},
        "c": {"type": "score", "instructions": "How much?", "criteria": ["little", "much"]},
    }
    with subprocess.Popen(
        [*BEHOLDER, "serve", "--port", "0", "--key", ""], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            base = next(line for line in server.stderr if "Serving" in line).split()[-1].removesuffix("/v1")
            with httpx2.Client(base_url=base, trust_env=False, timeout=60) as http:
                chunks = http.post("/v1/chat/completions", json=stream).text.split("data: ")[1:-1]
                return {
                    "GET /v1/models": http.get("/v1/models").json(),
                    "POST /v1/chat/completions": http.post("/v1/chat/completions", json=chat).json(),
                    "POST /v1/chat/completions, streamed": [json.loads(chunk) for chunk in chunks],
                    "POST /v1/chat/completions, refused": http.post("/v1/chat/completions", json={}).json(),
                    "GET /companion/v1/info": http.get("/companion/v1/info").json(),
                    "POST /companion/v1/decide": http.post(
                        "/companion/v1/decide", json={"images": [url], "questions": questions}
                    ).json(),
                }
        finally:
            server.kill()
