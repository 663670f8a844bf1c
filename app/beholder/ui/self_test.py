"""`beholder self-test`: the real window and a real model, on a picture whose answer is known."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QColor, QDragEnterEvent, QDropEvent, QImage, QPainter
from PySide6.QtWidgets import QApplication, QWidget

from beholder.cli.shared import install_with_progress
from beholder.settings import Settings, load_settings
from beholder.ui.launch import has_screen
from beholder.ui.window import MainWindow
from beholder_engine.folders import data_folder
from beholder_engine.models.library import retry_backend, runnable_backend

_PATIENCE_S = 300


def drop(widget: QWidget, data: QMimeData) -> None:
    how = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(widget, QDragEnterEvent(QPoint(5, 5), *how))  # the Qt used under wine takes no QPointF
    QApplication.sendEvent(widget, QDropEvent(QPointF(5, 5), *how))


def run_self_test(model: str | None, backend: str | None) -> int:
    settings = load_settings()
    library, options = settings.library(), settings.load_options(backend)
    runnable_backend(options)
    seeing = [info for info in (library.active(), *library.models()) if info and info.capabilities.pictures]
    chosen = next((info for info in seeing if info.installed), min(seeing, key=lambda info: info.download_bytes))
    info = install_with_progress(library, library.find(model) if model else chosen, options)
    note = ""
    if runnable_backend(options) != "onnx" and (verdict := retry_backend(library, info.id, options)):
        if "speed" in verdict:
            click.echo(
                f"Against ONNX Runtime: mean KL {verdict['divergence']:.4f}, {verdict['speed']:.2f} times its speed."
            )
        if note := verdict["note"]:
            click.echo(note)
    fresh = Settings(
        backend=options.backend, max_tokens=24, models_folder=settings.models_folder or str(data_folder() / "models")
    )
    if not has_screen():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["BEHOLDER_HOME"] = scratch
        _app = QApplication.instance() or QApplication(["Beholder"])
        window = MainWindow(fresh, model=info.id)
        try:
            said = _ask(window, Path(scratch) / "drawn.png")
        finally:
            window.close()
    passed = "red" in said.lower().replace(".", " ").split() and not (backend and note)
    click.echo(f"{'Passed' if passed else 'Failed'}: asked the colour of a red circle, {info.name} gave: {said}")
    return 0 if passed else 1


def _ask(window: MainWindow, path: Path) -> str:
    def wait(condition: Callable[[], object]) -> None:
        while not (condition() or window.notice.message.text()) and time.monotonic() < deadline:
            QApplication.processEvents()
            time.sleep(0.01)

    deadline = time.monotonic() + _PATIENCE_S
    image, data = QImage(400, 400, QImage.Format.Format_RGB32), QMimeData()
    image.fill(QColor("white"))
    with QPainter(image) as painter:
        painter.setBrush(QColor("red"))
        painter.drawEllipse(40, 40, 320, 320)
    image.save(str(path))
    data.setUrls([QUrl.fromLocalFile(str(path))])
    window.show()
    drop(window, data)
    wait(lambda: window.chat.draft.attachments and window.keeper.active)
    window.page.composer.edit.setPlainText("What colour is the circle? Answer in one word.")
    window.page.composer.send.click()
    wait(lambda: window.chat.conversation.entries and not window.chat.busy)
    answers = window.chat.conversation.path()[1:]
    return (
        window.notice.message.text() or (answers and (answers[0].facts.get("error") or answers[0].text)) or "no answer"
    )
