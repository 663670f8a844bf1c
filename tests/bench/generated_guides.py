"""Generated schemas and patterns, under a cap on memory and on the time for each.

python -m tests.bench.generated_guides --schemas 5000 --patterns 2000
"""

import argparse
import faulthandler
import resource
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from beholder_engine import Library, LoadOptions
from tests.support import tiny
from tests.support.generated_guides import outcome

MAX_BYTES = 4 << 30  # of address space
MAX_SECONDS = 30  # of processor time, after which the run ends with a traceback


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schemas", type=int, default=5000)
    parser.add_argument("--patterns", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    faulthandler.register(signal.SIGPROF, chain=True)
    with tempfile.TemporaryDirectory() as scratch:
        library = Library(Path(scratch, "models"), cache=Path(scratch, "cache"))
        options = LoadOptions(precision="fp32", threads=1)
        model = library.load(library.install(tiny.write_text_model(Path(scratch, "tiny")), options).id, options)
        for kind, count in (("schema", given.schemas), ("pattern", given.patterns)):
            counts, times = Counter(), []
            for seed in range(given.first_seed, given.first_seed + count):
                signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
                started = time.process_time()
                try:
                    counts[outcome(model, kind, seed)] += 1
                except Exception as error:
                    counts["FAILED"] += 1
                    print(kind, seed, repr(error)[:1500], flush=True)
                times.append((round(time.process_time() - started, 2), seed))
                if times[-1][0] > MAX_SECONDS / 5 or seed % 500 == 499:
                    print(kind, "seed", seed, "took", times[-1][0], "s", flush=True)
            times.sort()
            print(kind, dict(counts), "median", times[count // 2 :][:1], "slowest (s, seed)", times[-5:], flush=True)
    print("peak memory", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, "MB")


if __name__ == "__main__":
    main()
