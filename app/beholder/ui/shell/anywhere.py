"""Capturing the screen while another program is in front: a shortcut, and an item in the tray or the menu bar."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon, QWidget

from beholder.ui.controllers.preferences import Preferences
from beholder.ui.shell import hotkey
from beholder.ui.translation import tr
from beholder.ui.widgets.theme import app_icon
from beholder_engine import BeholderError


class Anywhere(QObject):
    """Follows the two settings, which are off until the user turns them on."""

    def __init__(
        self,
        window: QWidget,
        preferences: Preferences,
        *,
        capture: Callable[[], object],
        open_window: Callable[[], object],
        report: Callable[[Exception], object],
    ) -> None:
        super().__init__(window)
        self._window = window
        self._preferences = preferences
        self._commands = {
            tr("Capture and Ask"): capture,
            tr("Open Beholder"): open_window,
            tr("Quit"): QApplication.quit,
        }
        self._capture = capture
        self._report = report
        self._release: hotkey.Release | None = None
        self.tray: QSystemTrayIcon | None = None
        preferences.changed.connect(self._follow)
        QTimer.singleShot(0, self, self._follow)

    def close(self) -> None:
        if self._release:
            self._release()
            self._release = None

    def _follow(self) -> None:
        settings = self._preferences.current
        if not settings.capture_shortcut:
            self.close()
        elif not self._release:
            try:
                self._release = hotkey.register(lambda: QTimer.singleShot(0, self, self._capture))
            except BeholderError as error:
                self._preferences.change(capture_shortcut=False)
                self._report(error)
        if settings.tray_item and not self.tray:
            self.tray = QSystemTrayIcon(app_icon(), self, toolTip="Beholder")
            self.tray.setContextMenu(menu := QMenu(self._window))
            for name, command in self._commands.items():
                menu.addAction(name).triggered.connect(lambda _=False, command=command: command())
        if self.tray:
            self.tray.setVisible(settings.tray_item)
