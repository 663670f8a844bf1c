"""Installs and runs a checkpoint of random weights with a published model's shapes: python -m tests.bench.sized ID"""

import argparse
import math
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from beholder_engine import Library, LoadOptions, Message, Options, picture_from_image
from tests.support.drawings import landscape
from tests.support.published import CONFIGS, write_settings

SHARD_VALUES = 1_000_000_000


def write(model_id, folder, layers):
    pool, shard = np.random.default_rng(0).standard_normal(1_000_003, "f4"), {}
    for number, (name, shape) in enumerate((shapes := write_settings(model_id, folder, layers)).items(), 1):
        values = pool / math.prod(shape[1:]) ** 0.5 if len(shape) > 1 else 1 + pool / 10 if shape else [9, -9]
        values = values[number if shape else name.endswith("_min") :]  # so that no two are alike
        shard[name] = np.resize(np.asarray(values, ml_dtypes.bfloat16), shape)
        if sum(each.size for each in shard.values()) > SHARD_VALUES or number == len(shapes):
            save_file(shard, folder / f"model-{number:05}.safetensors")
            shard = {}


def peak():
    """Linux's count of this process's most resident memory, mapped files included."""
    return f"peak {int(Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0]) * 1024 / 1e9:.2f} GB"


def install(scratch, precision):
    started, library = time.perf_counter(), Library(scratch / "models")
    info = library.install(scratch / "checkpoint", LoadOptions(precision=precision))
    assert "it answered" in info.flaw  # so the check ran
    sizes = f"{info.parameters / 1e9:.2f}B parameters, build {library.disk_bytes(info.id) / 1e9:.2f} GB"
    return f"install {time.perf_counter() - started:.0f} s, {sizes}, {peak()}"


def run(scratch, precision):
    photo = picture_from_image(landscape())  # first, since drawing it takes a gigabyte for a moment
    model = Library(scratch / "models", cache=scratch / "cache").load(
        scratch / "checkpoint", LoadOptions(precision=precision)
    )
    context, lines = model.context("bench"), []
    for step, text in (("new picture", "What is this?"), ("edit", "What might this be?")):
        shown = [photo] if model.capabilities.pictures else []
        *_, answer = context.ask([Message("user", *shown, text)], Options(max_tokens=64))
        lines.append(
            f"{step}: {answer.prompt_tokens} tokens, {answer.reused_tokens} reused, first token "
            f"{answer.first_token_s:.1f} s, {answer.completion_tokens} tokens at {answer.tokens_per_s:.1f} a second"
        )
    return "\n".join([*lines, f"context {context.nbytes / 1e6:.0f} MB, {peak()}"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=CONFIGS)
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--layers", type=int, help="fewer decoder layers, for a model too large for this computer")
    parser.add_argument("--install-only", action="store_true")
    arguments, spawn = parser.parse_args(), multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
        fresh.submit(write, arguments.model, Path(scratch, "checkpoint"), arguments.layers).result()
        for step in (install,) if arguments.install_only else (install, run):
            print(fresh.submit(step, Path(scratch), arguments.precision).result(), flush=True)


if __name__ == "__main__":
    main()
