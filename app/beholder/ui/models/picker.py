"""The button in the header that names the active model and switches it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu

from beholder.ui.controls import Button
from beholder.ui.models.keeper import ModelKeeper


class ModelPicker(Button):
    def __init__(self, keeper: ModelKeeper, manage: Callable[[], object]) -> None:
        super().__init__("Model", role="quiet")
        self._keeper, self._manage, self._menu = keeper, manage, QMenu(self)
        self.setProperty("dropdown", True)
        self.setMenu(self._menu)
        self._menu.aboutToShow.connect(self._fill)
        keeper.changed.connect(self._show)

    def _show(self) -> None:
        loading = next((info for info in self._keeper.models if info.id == self._keeper.loading), None)
        active = self._keeper.active
        self.set_text(f"Loading {loading.name}…" if loading else active.name if active else "No model")
        self.setAccessibleName(f"Model: {self.text()}")

    def _fill(self) -> None:
        self._menu.clear()
        for info in self._keeper.models:
            if info.installed:
                action = self._menu.addAction(info.name.replace("&", "&&"), partial(self._keeper.use, info))
                action.setCheckable(True)
                action.setChecked(info == self._keeper.active)
        self._menu.addSeparator()
        self._menu.addAction("Manage Models…", self._manage)
