"""The part of a model's card that trades memory and disk space: its precision, and freeing its download."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QWidget

from beholder.core.memory_fit import at_best_precision, fits
from beholder.export.models import PRECISION_NAMES, describe_freeing, describe_shortage
from beholder.export.text import readable_size
from beholder.ui.controllers.models import ModelController
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, confirm, label, row, with_accessible_name
from beholder_engine import ModelInfo


class _PrecisionBox(QComboBox):
    """A combo box that lets the page scroll past it."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class StorageRow(QWidget):
    """A choice of precision, the disk space that the model takes, and a button to free some."""

    picked = Signal()

    def __init__(self, models: ModelController, info: ModelInfo) -> None:
        super().__init__()
        self._models = models
        self._info = info
        best = at_best_precision(info)
        self._picked = info.precision if info.status != "available" else best.precision  # until it is installed
        self.precision = with_accessible_name(_PrecisionBox(), tr("Precision of {name}", name=info.name))
        self.precision.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.precision.setToolTip(tr("4-bit takes less memory, and makes more mistakes. Small models suffer most."))
        for each in info.precisions:
            self.precision.addItem(
                PRECISION_NAMES[each] + " (recommended)" * (each == best.precision and fits(best)), each
            )
        self.precision.activated.connect(self._on_pick)
        self._disk = label(role="small")
        self.free = Button(tr("Free Up Space…"), self._ask_to_free)
        self.free.setAccessibleName(tr("Free up space used by {name}", name=info.name))
        self.setLayout(row(self.precision, self.free, self._disk, None))
        self.precision.setVisible(len(info.precisions) > 1)

    @property
    def wanted(self) -> ModelInfo:
        return self._info if self._info.installed else replace(self._info, precision=self._picked)

    def show_model(self, info: ModelInfo, *, is_busy: bool) -> None:
        self._info = info
        is_installing = info.id in self._models.installs.running
        self.precision.setCurrentIndex(
            self.precision.findData(self._picked if is_installing else self.wanted.precision)
        )
        self.precision.setEnabled(not is_busy)
        self.free.setEnabled(not is_busy)
        self.free.setVisible(info.can_be_freed)
        size = (
            tr("Takes {size} on disk", size=readable_size(self._models.sizes.get(info.id, 0)))
            + tr(", download freed") * info.freed
        )
        self._disk.setText(size if info.installed and not info.helper else "")
        self.setVisible(len(info.precisions) > 1 or info.can_be_freed or bool(self._disk.text()))

    def if_it_fits(self, info: ModelInfo, verb: str, then: Callable[[ModelInfo], object]) -> None:
        """Or if the user will have it so."""
        if shortage := describe_shortage(info):
            confirm(self.window(), f"{verb} {info.name}?", shortage, tr("{verb} Anyway", verb=verb), lambda: then(info))
        else:
            then(info)

    def download_again(self, info: ModelInfo) -> None:
        detail = tr(
            "Its download was freed, so this needs {size} from the internet.", size=readable_size(info.download_bytes)
        )
        confirm(
            self.window(),
            tr("Download {name} again?", name=info.name),
            detail,
            tr("Download"),
            lambda: self._models.install(info),
        )

    def _on_pick(self) -> None:
        info = self._info
        self._picked = self.precision.currentData()
        if info.installed and self._picked != info.precision:
            build = self.download_again if info.freed else self._models.install
            self.if_it_fits(replace(info, precision=self._picked), tr("Switch"), build)
        self.picked.emit()

    def _ask_to_free(self) -> None:
        info = self._info
        detail = tr(
            "This deletes the part of its download that it no longer needs. {describe_freeing}",
            describe_freeing=describe_freeing(info),
        )
        question = tr("Free up space used by {name}?", name=info.name)
        confirm(self.window(), question, detail, tr("Free Up Space"), lambda: self._models.free_download(info))
