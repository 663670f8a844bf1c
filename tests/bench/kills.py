"""Kills writers at random moments: python -m tests.bench.kills [OF_CONVERSATIONS [OF_INSTALLS]]"""

import os
import sys
import tempfile
import traceback
from pathlib import Path

from beholder_engine import Library
from tests.support import kills, tiny
from tests.support.hub import FakeHub


def failures(count, check):
    failed = 0
    for seed in range(count):
        try:
            check(seed)
        except Exception:
            failed += 1
            print(f"Seed {seed}: {traceback.format_exc()}", flush=True)
    return failed


def main(of_conversations=300, of_installs=50):
    with tempfile.TemporaryDirectory() as scratch:

        def check_conversations(seed):
            os.environ["BEHOLDER_HOME"] = str(Path(scratch, str(seed // 20)))  # twenty kills to a folder
            kills.check_conversations_after_a_kill(seed)

        failed = failures(of_conversations, check_conversations)
        print(f"{of_conversations} kills while saving and deleting: {failed} failed", flush=True)
        os.environ["BEHOLDER_HOME"] = str(Path(scratch, "models"))
        hub = FakeHub({kills.MODEL: tiny.write_vision_model(Path(scratch, "tiny"))})
        (library := Library(endpoint=hub.endpoint)).install(kills.MODEL)
        fingerprint = kills.fingerprint_of(library)
        also_failed = failures(
            of_installs, lambda seed: kills.check_model_after_a_kill(seed, hub.endpoint, fingerprint)
        )
        print(f"{of_installs} kills while installing and removing: {also_failed} failed")
        hub.close()
    return failed + also_failed


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))
