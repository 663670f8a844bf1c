"""Beholder against llama.cpp, through the same API, on the same checkpoint, picture, tiles and threads.

    python -m tests.bench.peer LLAMA_SERVER TEXT_GGUF VISION_GGUF [--model ID] [--pairs N]

The two take turns, each as a new process with empty caches. A ratio is the median over pairs, and above 1 is in
Beholder's favour. Linux only, for the peak memory.
"""

import argparse
import base64
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
import psutil

from beholder_engine import Library
from beholder_engine.folders import data_folder
from tests.support.drawings import encoded, landscape

CHOICES = {
    "main_subject": ["house", "car", "person"],
    "roof_colour": ["red", "green", "blue"],
    "sky_colour": ["red", "green", "blue"],
    "weather": ["sunny", "rainy", "snowy"],
    "time_of_day": ["day", "night"],
    "style": ["photo", "drawing"],
}
FIELDS = {name: {"enum": values} for name, values in CHOICES.items()}
FIELDS |= {name: {"type": "boolean"} for name in ("has_people", "has_text", "is_outdoors")}
FIELDS |= {"number_of_doors": {"type": "integer", "minimum": 0, "maximum": 9}}
SCHEMA = {"type": "object", "properties": FIELDS, "required": list(FIELDS), "additionalProperties": False}


def turn(client, messages, **more):
    body = {"model": "default", "messages": messages, "max_tokens": 64, "temperature": 0, "stream": True}
    content = json.dumps(body | {"stream_options": {"include_usage": True}} | more)
    started, stamps, text, usage = time.perf_counter(), [], "", {}
    with client.stream("POST", "/v1/chat/completions", content=content) as reply:
        for line in reply.raise_for_status().iter_lines():
            if line.startswith("data: {"):
                event = json.loads(line[6:])
                usage = event.get("usage") or usage
                if event["choices"] and (piece := event["choices"][0]["delta"].get("content")):
                    stamps.append(time.perf_counter() - started)
                    text += piece
    return stamps, text, usage


def converse(client, url):
    picture = {"type": "image_url", "image_url": {"url": url}}
    chat = [{"role": "user", "content": [picture, {"type": "text", "text": "Describe this image in detail."}]}]
    stamps, text, usage = turn(client, chat)
    assert usage["prompt_tokens"] in (876, 877) and usage["completion_tokens"] >= 32, usage
    chat.append({"role": "assistant", "content": text})
    follow_up, _, _ = turn(client, [*chat, {"role": "user", "content": "What colours stand out?"}], max_tokens=4)
    form = {"type": "json_schema", "json_schema": {"name": "picture", "schema": SCHEMA}}
    guided, text, _ = turn(
        client, [*chat, {"role": "user", "content": "Describe it in JSON."}], response_format=form, max_tokens=300
    )
    assert json.loads(text).keys() == FIELDS.keys()
    return {
        "first token, new picture (s)": stamps[0],
        "first token, follow-up (s)": follow_up[0],
        "decode (ms a token)": 1000 * (stamps[-1] - stamps[0]) / (usage["completion_tokens"] - 1),
        "ten-field JSON (s)": guided[-1],
    }


def measure(command, url):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        tempfile.TemporaryDirectory() as home,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        Path(home, "models").symlink_to(data_folder() / "models")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            [*command, "--port", str(port)], env=os.environ | {"BEHOLDER_HOME": home}, **quiet
        ) as server:
            try:
                while not ready(client):
                    assert server.poll() is None, f"{command[0]} did not start"
                    time.sleep(0.1)
                figures = converse(client, url)
                peak = Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]
                return figures | {"peak memory (MB)": int(peak) * 1024 / 1e6}
            finally:
                server.kill()


def ready(client):
    try:
        return client.get("/health").status_code != 503
    except httpx2.TransportError:
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("server", "text", "vision"):
        parser.add_argument(name)
    parser.add_argument("--model", default="smolvlm-256m")
    parser.add_argument("--pairs", type=int, default=5)
    given = parser.parse_args()
    Library().install(given.model)
    ours = [sys.executable, "-m", "beholder", "serve", "--model", given.model, "--detail", "full"]
    peer = [given.server, "-m", given.text, "--mmproj", given.vision, "-c", "8192", "--host", "127.0.0.1"]
    peer += ["-t", str(psutil.cpu_count(logical=False))]
    url = "data:image/jpeg;base64," + base64.b64encode(encoded(landscape(), "JPEG", quality=92)).decode()
    pairs = [(measure(ours, url), measure(peer, url)) for _ in range(given.pairs)]
    print("| | Beholder | llama.cpp | ratio | range |\n|---|---|---|---|---|")
    for name in pairs[0][0]:
        ratios = [theirs[name] / mine[name] for mine, theirs in pairs]
        middles = (
            statistics.median(each)
            for each in (*([side[name] for side in sides] for sides in zip(*pairs, strict=True)), ratios)
        )
        print(
            f"| {name} | " + " | ".join(f"{each:.4g}" for each in middles) + f" | {min(ratios):.2f}-{max(ratios):.2f} |"
        )


if __name__ == "__main__":
    main()
