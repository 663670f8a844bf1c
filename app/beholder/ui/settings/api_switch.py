"""Starts and stops the local API as the settings say."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from beholder.ui.lanes import Lanes
from beholder.ui.models.keeper import ModelKeeper
from beholder.ui.notice import describe_error
from beholder.ui.settings.preferences import Preferences

if TYPE_CHECKING:
    from beholder.server.listener import Listener


class ApiSwitch(QObject):
    def __init__(self, lanes: Lanes, keeper: ModelKeeper, preferences: Preferences) -> None:
        super().__init__()
        self._lanes, self._keeper, self._preferences = lanes, keeper, preferences
        self.listener: Listener | None = None
        preferences.changed.connect(self._on_settings)
        if preferences.now.api_on:
            self._on_settings({"api_on"})

    def close(self) -> None:
        if self.listener:
            self.listener.close()
            self.listener = None

    def _on_settings(self, names: set[str]) -> None:
        if names & {"api_on", "api_port", "api_key"}:
            self._lanes.files.run(self._restart, failed=self._on_failure)

    def _restart(self) -> None:
        self.close()
        if (now := self._preferences.now).api_on:
            from beholder.server.listener import Listener
            from beholder.server.service import Service

            keeper = self._keeper
            service = Service(
                self._lanes.engine.worker, lambda: keeper.active, keeper.load_now, lambda: self._preferences.now.detail
            )
            self.listener = Listener(service, now.api_port, now.api_key)

    def _on_failure(self, error: Exception) -> None:
        self._preferences.change(api_on=False)
        self._keeper.told.emit(describe_error(error))
