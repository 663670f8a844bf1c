"""How soon the built Linux program has a usable window.

    xvfb-run -a -s "-noreset -screen 0 1280x900x24" python -m tests.bench.launch [--models FOLDER] [PROGRAM]

The clock runs from starting the process until it has drawn its window and acted on a key press: Ctrl+Q, sent once the
window is painted, makes it hide. It needs xdotool. With --models, the active model there loads meanwhile, as it would.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from PIL import ImageGrab

from beholder.core.settings import Settings, save_settings

RUNS = 9


def windows():
    search = ["xdotool", "search", "--onlyvisible", "--name", "^Beholder$"]
    return subprocess.run(search, capture_output=True, text=True).stdout.split()


def wait(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "the window did not respond"
        time.sleep(0.02)
    return found


def has_quit(window):
    """The key is pressed again at each look, since one that arrives before the focus does is lost."""
    press = ["xdotool", "windowfocus", window, "key", "--delay", "0", "ctrl+q"]
    subprocess.run(press, capture_output=True)
    return not windows()


def launch_seconds(program):
    started = time.perf_counter()
    with subprocess.Popen([program]) as process:
        try:
            window = wait(windows)[0]
            wait(lambda: ImageGrab.grab((0, 0, 600, 400)).getcolors(8) is None)  # text is drawn in many shades
            wait(lambda: has_quit(window))
            return time.perf_counter() - started
        finally:
            process.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="?", default="dist/beholder/beholder")
    parser.add_argument("--models", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["BEHOLDER_HOME"]:
        save_settings(Settings(models_folder=str(given.models.resolve())) if given.models else Settings())
        times = [launch_seconds(given.program) for _ in range(RUNS)]
    print(f"first {times[0]:.2f} s, median {statistics.median(times):.2f} s, worst {max(times):.2f} s of {RUNS}")
