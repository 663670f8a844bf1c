"""Starts the application."""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from beholder.core.log import start_log
from beholder.core.settings import Settings, load_settings
from beholder.export.errors import describe_error
from beholder.ui.shell.responsiveness import GcScheduler
from beholder.ui.shell.single_instance import SingleInstance
from beholder.ui.translation import install_translation
from beholder_engine import BeholderError, data_folder

if TYPE_CHECKING:
    from beholder.ui.shell.window import MainWindow


class Application(QApplication):
    """The QApplication, which turns the system's open-file events into a signal."""

    file_opened = Signal(str)  # how macOS delivers "Open with"

    def __init__(self) -> None:
        super().__init__(["Beholder", *_arguments_to_ignore()])
        self.setApplicationName("Beholder")
        self.setDesktopFileName("beholder")
        install_translation(self, data_folder() / "translations")

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit(event.file())
        return super().event(event)


def _arguments_to_ignore() -> list[str]:
    """macOS sends the process's arguments, Python's script among them, as files to open. Qt drops those in its argv."""
    given = [each for each in (*sys.orig_argv[1:], *sys.argv) if not each.startswith("-")]
    spellings = (spelling for each in given for spelling in (each, str(Path(each).absolute())))
    return [each.encode(errors="replace").decode() for each in spellings]


def has_screen() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))


def open_window() -> "MainWindow":
    from beholder.ui.shell.window import MainWindow  # once the translation is installed

    try:
        window = MainWindow(load_settings())
    except (BeholderError, OSError) as error:
        window = MainWindow(Settings(), save_settings=False)
        window.notice.report(error)
    GcScheduler(window, window.tasks)
    sys.excepthook = lambda _kind, error, _trace: window.notice.report(error)
    window.show()
    return window


def launch(files: Sequence[str], *, capture: bool = False) -> int:
    if not has_screen():
        raise BeholderError("There is no screen to open a window on. Try: beholder ask --help")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    app = Application()
    paths = [str(Path(file).absolute()) for file in files]
    try:
        instance = SingleInstance(data_folder())
        if not instance.claim(None if capture else paths):
            return 0
    except (BeholderError, OSError) as error:
        QMessageBox.critical(None, "Beholder", describe_error(error))  # started from an icon, it has no terminal
        raise
    with suppress(OSError):  # a full disk is reported when something of the user's cannot be saved
        start_log()
    window = open_window()
    window.capture_and_ask() if capture else window.open_files(paths)
    instance.capture_wanted.connect(window.capture_and_ask)
    instance.files_received.connect(window.open_files)
    app.file_opened.connect(lambda file: window.open_files([file]))
    app.aboutToQuit.connect(instance.stop_listening)
    app.aboutToQuit.connect(window.close)
    return app.exec()
