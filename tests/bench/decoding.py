"""What decoding in a child process adds to a photo's first token: python -m tests.bench.decoding PHOTO"""

import sys
import time
from pathlib import Path

import numpy as np
import psutil

from beholder_engine import Library, LoadOptions, Message, Options, read_media
from beholder_engine.media.decoders import formats

RUNS = 9


def seconds(work):
    """On the clock, and on the processor with the children's."""

    def now():
        children = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
        return np.array([time.perf_counter(), time.process_time() + children])

    started = now()
    work()
    return now() - started


def show(what, taken):
    clock, processor = 1000 * np.median(taken, 0)
    print(f"{what}: {clock:.0f} ms, and {processor:.0f} ms of processor time")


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
        show(f"Decoding {name}", taken)
    model = Library().load(None, LoadOptions(cache_bytes=0))
    question = [Message("user", *read_media(data), "What is this?")]
    taken = seconds(lambda: list(model.context().ask(question, Options(max_tokens=1))))
    show(f"From there to the first token, with {model.id}", [taken])


if __name__ == "__main__":
    main(sys.argv[1])
