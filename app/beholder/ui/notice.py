"""The bar that tells the user something without getting in the way."""

import logging
from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent
from PySide6.QtWidgets import QFrame

from beholder.ui.controls import Button, IconButton, label, row
from beholder_engine.errors import BeholderError

_log = logging.getLogger(__name__)
_SHOWN_MS = 10_000
_MOST_LINES = 4


def describe_error(error: BaseException) -> str:
    if isinstance(error, BeholderError):
        _log.info("%s", error)
        return str(error)
    _log.error("Unexpected error", exc_info=error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'A file'} could not be used: {error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Lower the detail, or choose a smaller model."
    return f"Something unexpected went wrong ({type(error).__name__}). Help > Copy Diagnostics has the details."


class Notice(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.hide()
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._action: Callable[[], object] | None = None
        self.button = Button("Undo", self._act)
        self._timer = QTimer(self, singleShot=True, interval=_SHOWN_MS)
        self._timer.timeout.connect(self.dismiss)
        layout = row(self.message, self.button, IconButton("close", "Dismiss", self.dismiss), margins=(14, 6, 6, 6))
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def tell(self, text: str, action: tuple[str, Callable[[], object]] | None = None) -> None:
        self._show(text, problem=False, action=action)
        self._timer.start()

    def report(self, error: BaseException) -> None:
        """Problems stay until they are dismissed, and several in a row are listed together."""
        earlier = self.message.text().splitlines() if self.property("problem") else []
        lines = list(dict.fromkeys([*earlier, describe_error(error)]))
        self._timer.stop()
        self._show("\n".join(lines[-_MOST_LINES:]), problem=True, action=None)

    def dismiss(self) -> None:
        self.message.clear()
        self.hide()

    def _show(self, text: str, problem: bool, action: tuple[str, Callable[[], object]] | None) -> None:
        self.message.setText(text)
        self.button.setVisible(action is not None)
        if action:
            self.button.set_text(action[0])
            self._action = action[1]
        self.setProperty("problem", problem)
        self.style().polish(self)
        self.show()
        QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, text))

    def _act(self) -> None:
        self.dismiss()
        if self._action:
            self._action()
