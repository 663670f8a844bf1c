"""The button in the header that names the active model and its device, and switches it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu

from beholder.export.models import DEVICES
from beholder.ui.controllers.models import ModelController
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button


class ModelPicker(Button):
    """A button with a menu of the installed models."""

    def __init__(self, models: ModelController, manage: Callable[[], object]) -> None:
        super().__init__(tr("Model"), role="quiet")
        self._models = models
        self._manage = manage
        self._menu = QMenu(self)
        self.setProperty("dropdown", True)
        self.setMenu(self._menu)
        self._menu.aboutToShow.connect(self._fill)
        models.changed.connect(self._refresh)
        models.progressed.connect(self._refresh)

    def _refresh(self) -> None:
        loading = next((info for info in self._models.models if info.id == self._models.loading), None)
        active = self._models.active
        device = f" · {DEVICES[model.backend].removeprefix('the ')}" if (model := self._models.loaded) else ""
        self.set_text(
            tr("Loading {name}…", name=loading.name) if loading else active.name + device if active else tr("No model")
        )
        self.setAccessibleName(tr("Model: {text}", text=self.text()))

    def _fill(self) -> None:
        self._menu.clear()
        for info in self._models.models:
            if info.installed:
                action = self._menu.addAction(info.name.replace("&", "&&"), partial(self._models.use, info))
                action.setCheckable(True)
                action.setChecked(info == self._models.active)
        self._menu.addSeparator()
        self._menu.addAction(tr("Manage Models…"), self._manage)
