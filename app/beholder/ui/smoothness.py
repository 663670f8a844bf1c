"""Keeps Python's own housekeeping from stalling the window."""

import gc
import importlib
import os
import sys
import threading

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QGuiApplication

from beholder.ui.lanes import Lanes

_COLLECT_MS = 250
_FULL_EVERY = 240  # ticks


def give_way() -> None:
    """For a thread that will keep every core busy. The runtime's threads, which it starts, inherit this."""
    if sys.platform == "linux":  # elsewhere the system favours the window's thread by itself
        thread = threading.get_native_id()
        os.setpriority(os.PRIO_PROCESS, thread, os.getpriority(os.PRIO_PROCESS, thread) + 5)


def load_for_chat() -> None:
    """Importing a library holds up every thread in bursts, so it is done ahead, while nothing on screen is moving."""
    importlib.import_module("beholder.markup").to_html("```python\npass\n```")
    for module in ("beholder_engine.media.raster", "psutil"):
        importlib.import_module(module)


def load_for_installs() -> None:
    for module in ("models.sources", "models.builds", "backends.onnx.lowering", "backends.onnx.decoder"):
        importlib.import_module(f"beholder_engine.{module}")
    importlib.import_module("huggingface_hub.hf_api")


class Smoothness(QObject):
    def __init__(self, parent: QObject, lanes: Lanes) -> None:
        super().__init__(parent)
        # Painting calls into Python many times a frame, and each call waits this long for a busy background thread.
        sys.setswitchinterval(0.0005)
        # A full collection takes over 100 ms, and on a background thread it could destroy a widget there.
        gc.disable()
        self._lanes, self._ticks = lanes, 0
        timer = QTimer(self, interval=_COLLECT_MS)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        self._ticks += 1
        unwatched = QGuiApplication.applicationState() != Qt.ApplicationState.ApplicationActive
        if unwatched and self._ticks > _FULL_EVERY and not (self._lanes.engine.busy or self._lanes.installs.busy):
            self._ticks = 0
            gc.collect()
        else:
            gc.collect(1)
