"""A combo box that shows and changes one setting."""

from PySide6.QtWidgets import QComboBox

from beholder.ui.controllers.preferences import Preferences
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import with_accessible_name

DETAIL_NAMES = {
    "auto": tr("Auto detail"),
    "low": tr("Low detail"),
    "medium": tr("Medium detail"),
    "full": tr("Full detail"),
}
DETAIL_HINT = tr("How closely the model looks. More shows it smaller things, and is slower.")


def combo_box(name: str, choices: dict[str, str]) -> QComboBox:
    box = with_accessible_name(QComboBox(), name)
    for value, text in choices.items():
        box.addItem(text, value)
    return box


def choice_box(preferences: Preferences, setting: str, name: str, choices: dict[str, str]) -> QComboBox:
    box = combo_box(name, choices)

    def show() -> None:
        box.setCurrentIndex(max(0, box.findData(getattr(preferences.current, setting))))

    show()
    box.currentIndexChanged.connect(lambda: preferences.change(**{setting: box.currentData()}))
    preferences.changed.connect(show)
    return box
