"""The About box, and the third-party notices."""

from importlib.metadata import version
from importlib.resources import files

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLabel, QPlainTextEdit, QWidget

from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, column, label, row, with_accessible_name
from beholder.ui.widgets.theme import app_icon

_NOTICES = files("beholder_resources") / "notices.txt"  # written as a package is built
_NOT_PACKAGED = tr(
    "This Beholder runs from source and bundles nothing. Each library was installed with its own licence."
)
_CREDIT = tr("Built with Qt and FFmpeg, under the LGPL.")


class About(QDialog):
    """The About dialog."""

    def __init__(self, parent: QWidget, queue: TaskQueue) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("About Beholder"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._queue = queue
        self._title = label("Beholder", "heading")
        picture = QLabel(pixmap=app_icon().pixmap(72))
        self._notices = with_accessible_name(QPlainTextEdit(readOnly=True), tr("Third-party licences"))
        self._notices.setMinimumSize(680, 380)
        self._notices.hide()
        self._more = Button(tr("Third-party licences"), self._show_notices)
        credit = label(_CREDIT, "muted", wrap=True)
        credit.setMinimumWidth(360)
        words = column(self._title, label(tr("Talk about pictures, on your own computer.")), credit)
        heading = row(picture, words, spacing=18)
        buttons = row(self._more, None, Button(tr("Close"), self.accept))
        heading.setStretch(1, 1)
        layout = column(heading, self._notices, buttons, spacing=18, margins=(24, 24, 24, 18))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._jobs = [queue.run(lambda: f"Beholder {version('beholder')}", self._title.setText)]

    def done(self, result: int) -> None:
        for job in self._jobs:
            self._queue.drop(job)
        super().done(result)

    def _show_notices(self) -> None:
        self._more.hide()
        self._notices.show()
        self._notices.setFocus()
        centre = self.geometry().center()
        self.adjustSize()
        self.move(self.pos() + centre - self.geometry().center())  # or it would grow off the bottom of the screen
        self._jobs.append(self._queue.run(_read_notices, self._notices.setPlainText))


def _read_notices() -> str:
    return _NOTICES.read_text(encoding="utf-8") if _NOTICES.is_file() else _NOT_PACKAGED
