"""How long the window ever stalls, and how its memory grows, while a long PDF is scrolled from end to end, twice.

    python -m tests.bench.viewer FILE.pdf [--pages 300]

The file's pages are repeated up to that number. Run it on a screen, or under xvfb-run.
"""

import argparse
import os
import resource
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import pypdfium2
from PySide6.QtCore import QEventLoop, QTimer

from beholder.ui.shell.launch import Application, open_window


def run_until(condition, step=lambda: None):
    """The times of a timer that is due every 8 ms."""
    ticks, loop, timer = [], QEventLoop(), QTimer(interval=8)
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), loop.quit() if condition() else step()))
    timer.start()
    loop.exec()
    return ticks


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("file")
    parser.add_argument("--pages", type=int, default=300)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BEHOLDER_HOME"] = folder
        source, long = pypdfium2.PdfDocument(given.file), pypdfium2.PdfDocument.new()
        while len(long) < given.pages:
            long.import_pages(source, list(range(min(len(source), given.pages - len(long)))))
        long.save(path := Path(folder) / "long.pdf")
        _app = Application()
        window = open_window()
        window.open_files([str(path)])
        canvas = window.page.pane.viewer.canvas
        run_until(lambda: canvas.images)
        bar = canvas.verticalScrollBar()
        for end, by in ((bar.maximum(), 90), (bar.minimum(), -90)):
            ticks = run_until(lambda end=end: bar.value() == end, lambda by=by: bar.setValue(bar.value() + by))
            gaps = sorted(1000 * (later - earlier) for earlier, later in pairwise(ticks))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
            print(f"{len(gaps)} steps: longest {gaps[-1]:.0f} ms, {sum(e > 50 for e in gaps)} over 50; {peak:.0f} MB")
        window.close()


if __name__ == "__main__":
    main()
