"""The toggles beside the message box, and the line that goes with each."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QButtonGroup, QMenu, QWidget

from beholder.core.guides import GuideSpec, Kind, load_guides, presets, store_guide
from beholder.ui.controllers.models import ModelController
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.guides.editor import FieldsEditor
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, column, frame, line_edit, row, set_tooltip
from beholder.ui.widgets.flow import flow
from beholder_engine import data_folder

KINDS: dict[Kind, tuple[str, str]] = {
    "free": (tr("Free text"), tr("The model answers in its own words.")),
    "yes_no": (tr("Yes/No"), tr("Yes or no, and how sure.")),
    "choice": (tr("Choice"), tr("Options, with commas between: cat, dog, bird")),
    "score": (tr("Score"), tr("Levels from lowest to highest: blurry, soft, sharp")),
    "fields": (tr("Fields"), tr("Named fields, as a form or a table.")),
    "pattern": (tr("Pattern"), tr(r"A regular expression for the whole answer: \d{4}-\d\d")),
}

_PURPOSES: dict[Kind, str] = {
    "choice": tr("The answer is one of the options that you list."),
    "score": tr("The answer is a place on a scale whose levels you list."),
    "fields": tr("Fill in named fields, such as a receipt's total and date, from what is printed."),
    "pattern": tr("The answer has exactly the form that you give, as a regular expression."),
}


class GuideBar(QWidget):
    """Chooses the kind of guide, and edits its options, fields or pattern."""

    changed = Signal()

    def __init__(self, models: ModelController, disk: TaskQueue) -> None:
        super().__init__()
        self._models = models
        self._disk = disk
        self._kind: Kind = "free"
        self._specs = {kind: GuideSpec(kind) for kind in KINDS}  # each toggle keeps what was typed for it
        self._presets: list[GuideSpec] = []
        self._saved: list[GuideSpec] = []
        self.toggles = {kind: Button(text, partial(self._choose, kind), "chip") for kind, (text, _) in KINDS.items()}
        group = QButtonGroup(self)
        for toggle in self.toggles.values():
            toggle.setCheckable(True)
            group.addButton(toggle)
        self.source = line_edit(tr("Options"))
        self.source.textEdited.connect(lambda text: self.set_spec(replace(self.spec, source=text)))
        self._picker = Button(tr("Choose fields"))
        self.menu = QMenu(self)
        self._picker.setProperty("dropdown", True)
        self._picker.setMenu(self.menu)
        self.menu.aboutToShow.connect(self._fill_menu)
        self._fields = frame(row(self._picker, Button(tr("Edit fields…"), lambda: self.edit_fields(self.spec)), None))
        self.setLayout(column(flow(*self.toggles.values(), spacing=2), self.source, self._fields, spacing=6))
        models.changed.connect(self._refresh)
        disk.run(presets, self._presets.extend)
        self._refresh()

    @property
    def spec(self) -> GuideSpec:
        return self._specs[self._kind]

    def set_spec(self, spec: GuideSpec) -> None:
        self._kind = spec.kind
        self._specs[spec.kind] = spec
        self._refresh()
        self.changed.emit()

    def showEvent(self, event: QShowEvent) -> None:
        """The other view's bar may have saved a guide."""
        self._disk.run(lambda: load_guides(data_folder()), self._set_saved)

    def edit_fields(self, spec: GuideSpec) -> FieldsEditor:
        editor = FieldsEditor(self.window(), spec, self._disk)
        editor.chosen.connect(self._on_edited)
        editor.open()
        return editor

    def _choose(self, kind: Kind) -> None:
        spec = self._specs[kind]
        self.set_spec(self._presets[0] if kind == "fields" and not spec.source and self._presets else spec)
        if self.source.isVisible():
            self.source.setFocus()

    def _refresh(self) -> None:
        reason = self._models.unavailable_reason("guided")
        for kind, toggle in self.toggles.items():
            toggle.setEnabled(kind == "free" or not reason)
            set_tooltip(toggle, _PURPOSES.get(kind, KINDS[kind][1]) if toggle.isEnabled() else reason)
        self.toggles[self._kind].setChecked(True)
        typed = self._kind in ("choice", "score", "pattern")
        self.source.setVisible(typed)
        if typed:
            self.source.setPlaceholderText(KINDS[self._kind][1])
            self.source.setAccessibleName(KINDS[self._kind][1].partition(":")[0])
            if self.source.text() != self.spec.source:
                self.source.setText(self.spec.source)
        self._fields.setVisible(self._kind == "fields")
        self._picker.set_text(self._specs["fields"].name or tr("Your fields"))

    def _fill_menu(self) -> None:
        self.menu.clear()
        for group in (self._presets, self._saved):
            for spec in group:
                self.menu.addAction(spec.name.replace("&", "&&"), partial(self.set_spec, spec))
            self.menu.addSeparator()
        self.menu.addAction(tr("New Fields…"), lambda: self.edit_fields(GuideSpec("fields")))
        if self.spec in self._saved:
            self.menu.addAction(tr("Delete This Guide"), lambda: self._store(self.spec.name, None))

    def _on_edited(self, spec: GuideSpec) -> None:
        self.set_spec(spec)
        if spec.name and spec not in self._presets:
            self._store(spec.name, spec)

    def _store(self, name: str, spec: GuideSpec | None) -> None:
        self._disk.run(lambda: store_guide(data_folder(), name, spec), self._set_saved)

    def _set_saved(self, guides: list[GuideSpec]) -> None:
        self._saved = guides
