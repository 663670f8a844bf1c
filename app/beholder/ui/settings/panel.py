"""The settings panel."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QFormLayout,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QTabWidget,
    QWidget,
)

from beholder.ui.controllers.preferences import Preferences
from beholder.ui.models.page import ModelsPage
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import (
    Button,
    column,
    keep_on_screen,
    label,
    line_edit,
    row,
    scrolling,
    with_accessible_name,
)
from beholder.ui.widgets.setting_box import DETAIL_NAMES, choice_box
from beholder_engine import data_folder


class SettingsPanel(QDialog):
    """A dialog with a tab for each group of settings."""

    def __init__(self, parent: QWidget, preferences: Preferences, models: ModelsPage, shortcut: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Settings"))
        self._preferences = preferences
        self._shortcut = shortcut
        self.models = models
        self.tabs = with_accessible_name(QTabWidget(), tr("Settings"))
        self.tabs.addTab(models, tr("Models"))
        self.tabs.addTab(scrolling(self._answers()), tr("Answers"))
        self.tabs.addTab(scrolling(self._computer()), tr("This Computer"))
        self.tabs.addTab(scrolling(self._api()), tr("Local API"))
        self.setLayout(column(self.tabs, margins=(0, 6, 0, 0)))
        self.resize(680, 660)
        keep_on_screen(self)

    def _answers(self) -> QLayout:
        prompt = with_accessible_name(
            QPlainTextEdit(self._preferences.current.system_prompt, tabChangesFocus=True), tr("System prompt")
        )
        prompt.setFixedHeight(76)
        prompt.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        prompt.textChanged.connect(lambda: self._preferences.change(system_prompt=prompt.toPlainText()))
        self.read_text = with_accessible_name(QCheckBox(tr("Read the text on pictures and in documents")), tr("Print"))
        self.read_text.setChecked(self._preferences.current.read_text)
        self.read_text.toggled.connect(lambda on: self._preferences.change(read_text=on))
        return _form(
            (self.read_text, tr("Answers are then spelled as printed, and show where they came from.")),
            (
                choice_box(self._preferences, "detail", tr("Detail"), DETAIL_NAMES),
                tr("More shows the model smaller things, and is slower."),
            ),
            (self._number("max_tokens", tr("Longest answer"), 16, 32768, 128, tr(" tokens")), ""),
            (
                self._number("temperature", tr("Temperature"), 0, 2, 0.1),
                tr("At 0, the model always takes the likeliest word."),
            ),
            (self._number("top_k", "Top-k", 0, 1000, 5, lowest=tr("Off")), ""),
            (self._number("top_p", "Top-p", 0.01, 1, 0.05), ""),
            (self._number("min_p", "Min-p", 0, 1, 0.01, lowest=tr("Off")), ""),
            (self._number("repetition_penalty", tr("Repetition penalty"), 1, 2, 0.05, lowest=tr("Off")), ""),
            (prompt, tr("For new conversations. Optional.")),
        )

    def _computer(self) -> QLayout:
        preferences = self._preferences
        self._folder = line_edit(tr("Models folder"), str(data_folder() / "models"), preferences.current.models_folder)
        self._folder.setReadOnly(True)
        buttons = (Button(tr("Change…"), self._pick_folder), Button(tr("Reset"), lambda: self._set_folder("")))
        folder = with_accessible_name(QWidget(), tr("Models folder"))
        folder.setLayout(row(self._folder, *buttons))
        backends = {"auto": tr("Automatic")} | preferences.current.library().backends()
        looks = {"system": tr("Follow the system"), "light": tr("Light"), "dark": tr("Dark")}
        return _form(
            (choice_box(preferences, "appearance", tr("Appearance"), looks), ""),
            (
                self._switch(
                    "capture_shortcut",
                    tr("Shortcut"),
                    tr("{shortcut} captures the screen, from any program", shortcut=self._shortcut),
                ),
                "",
            ),
            (self._switch("tray_item", tr("Tray"), tr("Show Beholder in the tray or the menu bar")), ""),
            (
                self._number("context_length", tr("Context length"), 512, 262144, 1024, tr(" tokens")),
                tr("How much it remembers."),
            ),
            (
                choice_box(preferences, "backend", tr("Backend"), backends),
                tr("If it fails its first check, the processor is used."),
            ),
            *self._variant_row(),
            (self._number("threads", tr("Threads"), 0, 256, 1, lowest=tr("Every core")), ""),
            (
                self._number("cache_gb", tr("Cache size"), 0, 500, 0.5, " GB"),
                tr("Pictures and conversations already read."),
            ),
            (self._number("unload_minutes", tr("Unload when idle"), 0, 1440, 5, tr(" min"), lowest=tr("Never")), ""),
            (folder, tr("Models already installed stay in the old folder. Move them to keep them.")),
        )

    def _variant_row(self) -> list[tuple[QWidget, str]]:
        """Only on a Mac, unless settings that were brought from one name a variant."""
        current = self._preferences.current
        variants = {"auto": tr("Automatic")} | current.library().variants()
        variants.setdefault(current.variant, current.variant)
        hint = tr("Automatic tries each once, and keeps the fastest. None is yet tested on a real Mac.")
        return (
            [(choice_box(self._preferences, "variant", tr("Core ML runs on"), variants), hint)]
            if len(variants) > 1
            else []
        )

    def _api(self) -> QLayout:
        preferences = self._preferences
        self.api_on = switch = with_accessible_name(QCheckBox(), tr("Local API"))
        switch.toggled.connect(lambda on: preferences.change(api_on=on))
        key = line_edit(tr("API key"), tr("None"), preferences.current.api_key)
        key.setEchoMode(QLineEdit.EchoMode.PasswordEchoOnEdit)
        key.editingFinished.connect(lambda: preferences.change(api_key=key.text().strip()))

        def show() -> None:
            switch.setChecked(preferences.current.api_on)
            switch.setText(tr("Serve http://127.0.0.1:{api_port}/v1", api_port=preferences.current.api_port))

        show()
        preferences.changed.connect(show)
        return _form(
            (switch, tr("Lets other programs on this computer use your models, as they would OpenAI's or Ollama's.")),
            (self._number("api_port", tr("Port"), 1024, 65535, 1), ""),
            (key, tr("If there is one, programs must send it. Note it down: Beholder cannot show it again.")),
        )

    def _switch(self, setting: str, name: str, text: str) -> QCheckBox:
        box = with_accessible_name(QCheckBox(text), name)
        box.setChecked(getattr(self._preferences.current, setting))
        box.toggled.connect(lambda on: self._preferences.change(**{setting: on}))
        self._preferences.changed.connect(lambda: box.setChecked(getattr(self._preferences.current, setting)))
        return box

    def _number(
        self, setting: str, name: str, low: float, high: float, step: float, unit: str = "", lowest: str = ""
    ) -> QDoubleSpinBox:
        kind = type(step)
        box = QDoubleSpinBox(decimals=0 if kind is int else 2, suffix=unit)
        box.setSpecialValueText(lowest)
        box.setKeyboardTracking(False)
        box.setRange(low, high)
        box.setSingleStep(step)
        box.setValue(getattr(self._preferences.current, setting))
        box.valueChanged.connect(lambda value: self._preferences.change(**{setting: kind(value)}))
        return with_accessible_name(box, name)

    def _pick_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, tr("Keep models in"), str(Path.home())):
            self._set_folder(folder)

    def _set_folder(self, folder: str) -> None:
        self._folder.setText(folder)
        self._preferences.change(models_folder=folder)


def _form(*rows: tuple[QWidget, str]) -> QLayout:
    form = QFormLayout(horizontalSpacing=24, verticalSpacing=14, labelAlignment=Qt.AlignmentFlag.AlignLeft)
    form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
    form.setContentsMargins(24, 22, 24, 20)
    for widget, hint in rows:
        name = label(widget.accessibleName())
        name.setBuddy(widget)
        name.setFixedHeight(32)
        if isinstance(widget, QComboBox | QDoubleSpinBox):
            widget.setFixedWidth(200)
        widget.setAccessibleDescription(hint)
        form.addRow(name, column(widget, *([label(hint, "small", wrap=True)] if hint else []), spacing=4))
    return column(form, None)
