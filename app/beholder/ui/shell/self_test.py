"""The window's half of `beholder self-test`: the real window and a real model, on a picture whose answer is known."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QColor, QDragEnterEvent, QDropEvent, QImage, QPainter
from PySide6.QtWidgets import QApplication, QWidget

from beholder.core.settings import Settings
from beholder.ui.shell.launch import has_screen
from beholder.ui.shell.window import MainWindow

_TIMEOUT_S = 300


def drop(widget: QWidget, data: QMimeData) -> None:
    how = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(widget, QDragEnterEvent(QPoint(5, 5), *how))  # the Qt used under wine takes no QPointF
    QApplication.sendEvent(widget, QDropEvent(QPointF(5, 5), *how))


def ask_about_a_red_circle(settings: Settings, model: str) -> str:
    """What the window showed: the answer, or what went wrong. It runs in an empty data folder."""
    if not has_screen():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, _data_folder_at(scratch):
        _app = QApplication.instance() or QApplication(["Beholder"])
        window = MainWindow(settings, model=model)
        try:
            return _ask(window, Path(scratch) / "drawn.png")
        finally:
            window.close()


@contextmanager
def _data_folder_at(folder: str) -> Iterator[None]:
    usual = os.environ.get("BEHOLDER_HOME", "")
    os.environ["BEHOLDER_HOME"] = folder
    try:
        yield
    finally:
        os.environ["BEHOLDER_HOME"] = usual


def _ask(window: MainWindow, path: Path) -> str:
    def wait(condition: Callable[[], object]) -> None:
        while not (condition() or window.notice.message.text()) and time.monotonic() < deadline:
            QApplication.processEvents()
            time.sleep(0.01)

    deadline = time.monotonic() + _TIMEOUT_S
    image = QImage(400, 400, QImage.Format.Format_RGB32)
    data = QMimeData()
    image.fill(QColor("white"))
    with QPainter(image) as painter:
        painter.setBrush(QColor("red"))
        painter.drawEllipse(40, 40, 320, 320)
    image.save(str(path))
    data.setUrls([QUrl.fromLocalFile(str(path))])
    window.show()
    drop(window, data)
    wait(lambda: window.chat.draft.attachments and window.models.active)
    window.page.composer.edit.setPlainText("What colour is the circle? Answer in one word.")
    window.page.composer.send.click()
    wait(lambda: window.chat.conversation.entries and not window.chat.busy)
    answers = window.chat.conversation.path()[1:]
    return (
        window.notice.message.text() or (answers and (answers[0].facts.get("error") or answers[0].text)) or "no answer"
    )
