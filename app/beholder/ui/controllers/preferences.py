"""The settings in force, saved whenever they change."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from beholder.core.settings import Settings, save_settings
from beholder.ui.controllers.tasks import TaskQueue


class Preferences(QObject):
    """Holds the current `Settings`, and signals each change."""

    changed = Signal(set)  # of names

    def __init__(self, settings: Settings, disk: TaskQueue, *, saved: bool) -> None:
        """`saved` is false when the file could not be read, so that it is not written over."""
        super().__init__()
        self.current = settings
        self._disk = disk
        self._saved = saved

    def change(self, **values: Any) -> None:
        if names := {name for name, value in values.items() if getattr(self.current, name) != value}:
            self.current = settings = replace(self.current, **values)
            if self._saved:
                self._disk.run(lambda: save_settings(settings))
            self.changed.emit(names)
