"""The settings in force, saved whenever they change."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from beholder.settings import Settings, save_settings
from beholder.ui.lanes import Lane


class Preferences(QObject):
    changed = Signal(set)  # of names

    def __init__(self, settings: Settings, disk: Lane, *, saved: bool) -> None:
        """`saved` is false when the file could not be read, so that it is not written over."""
        super().__init__()
        self.now, self._disk, self._saved = settings, disk, saved

    def change(self, **values: Any) -> None:
        if names := {name for name, value in values.items() if getattr(self.now, name) != value}:
            self.now = settings = replace(self.now, **values)
            if self._saved:
                self._disk.run(lambda: save_settings(settings))
            self.changed.emit(names)
