"""What decoding in a child process adds to a photo's first token: python -m tests.bench.decoding PHOTO"""

import statistics
import sys
import time
from pathlib import Path

import psutil

from beholder_engine import Library, LoadOptions, Message, Options, read_media
from beholder_engine.media.decoders import formats

RUNS = 9


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main(photo):
    data = Path(photo).read_bytes()
    times = {"in this process": [], "in a child that must start": [], "in a running child": []}
    for _ in range(RUNS):
        children = psutil.Process().children()
        for child in children:
            child.kill()
        psutil.wait_procs(children)
        times["in this process"].append(seconds(lambda: formats.open_decoder("common", data, "").page(0, None)))
        for name in list(times)[1:]:
            times[name].append(seconds(lambda: read_media(data)))
    for name, taken in times.items():
        print(f"Decoding {name}: {1000 * statistics.median(taken):.0f} ms")
    model = Library().load(None, LoadOptions(cache_bytes=0))
    *_, answer = model.context().ask([Message("user", *read_media(data), "What is this?")], Options(max_tokens=1))
    print(f"From there to the first token, with {model.id}: {1000 * answer.first_token_s:.0f} ms")


if __name__ == "__main__":
    main(sys.argv[1])
