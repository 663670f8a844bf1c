"""The bar that tells the user something. It floats over the window, so that nothing else moves."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from beholder.export.errors import describe_error
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, IconButton, announce, label, row
from beholder.ui.widgets.desktop import displayable, open_file, show_in_file_manager

Action = tuple[str, Callable[[], object]]
_MAX_WIDTH = 640
_TOP = 78  # below the window's menus and header
_SHOWN_MS = 10_000
_MAX_LINES = 4


class NotificationBar(QFrame):
    """Shows a message with an optional action, or errors that stay until they are dismissed."""

    def __init__(self, window: QWidget | None = None) -> None:
        """Without a window to float over, it is laid out like any widget."""
        super().__init__(window)
        self._floats = window is not None
        if window:
            window.installEventFilter(self)
        self.setObjectName("notice")
        self.hide()
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._actions: Sequence[Action] = ()
        self.buttons = [Button(tr("Open"), partial(self._act, at)) for at in range(2)]
        self._timer = QTimer(self, singleShot=True, interval=_SHOWN_MS)
        self._timer.timeout.connect(self.dismiss)
        layout = row(
            self.message, *self.buttons, IconButton("close", tr("Dismiss"), self.dismiss), margins=(14, 6, 6, 6)
        )
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def tell(self, text: str, *actions: Action | None) -> None:
        self._show(text, list(filter(None, actions)))
        self._timer.start()

    def tell_saved(self, path: Path, remark: str = "") -> None:
        path = path.absolute()
        reveal = (tr("Show in Folder"), partial(show_in_file_manager, path))
        self.tell(
            tr("Saved {name}. {remark}", name=displayable(path.name), remark=remark).strip(),
            (tr("Open"), partial(open_file, path)),
            reveal,
        )

    def offer(self, text: str, action: Action) -> None:
        """It stays until it is taken or dismissed."""
        self._timer.stop()
        self._show(text, [action])

    def report(self, error: BaseException) -> None:
        """Problems stay until they are dismissed, and several in a row are listed together."""
        earlier = self.message.text().splitlines() if self.property("problem") else []
        lines = list(dict.fromkeys([*earlier, describe_error(error)]))
        self._timer.stop()
        self._show("\n".join(lines[-_MAX_LINES:]), problem=True)

    def withdraw(self, problem: str) -> None:
        """It has been put right."""
        if problem in (lines := self.message.text().splitlines()):
            lines.remove(problem)
            self._show("\n".join(lines), problem=True) if lines else self.dismiss()

    def dismiss(self) -> None:
        self.message.clear()
        self.hide()

    def eventFilter(self, window: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _show(self, text: str, actions: Sequence[Action] = (), *, problem: bool = False) -> None:
        self.message.setText(text)
        self._actions = actions
        for at, button in enumerate(self.buttons):
            button.setVisible(at < len(actions))
            button.set_text(actions[at][0] if at < len(actions) else "")
        self.setProperty("problem", problem)
        self.style().polish(self)
        self.show()
        self.raise_()
        self._place()
        announce(self, text)

    def _place(self) -> None:
        if not self._floats:
            return
        room = self.window().width()
        buttons = sum(each.sizeHint().width() + 8 for each in self.buttons if not each.isHidden())
        needed = self.message.fontMetrics().size(0, self.message.text()).width() + buttons + 70
        width = min(needed, _MAX_WIDTH, room - 24)
        self.setGeometry(room - width - 12, _TOP, width, self.heightForWidth(width))

    def _act(self, at: int) -> None:
        self.dismiss()
        self._actions[at][1]()
