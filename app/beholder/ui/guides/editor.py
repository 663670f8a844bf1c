"""Describe the fields of an answer, in a table or as a JSON Schema."""

import json
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QCheckBox, QDialog, QFileDialog, QPlainTextEdit, QTabWidget, QWidget

from beholder.core.guides import Field, GuideSpec, fields_of, schema_of
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.guides.field_list import FieldList
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import (
    Button,
    column,
    frame,
    keep_on_screen,
    label,
    line_edit,
    row,
    scrolling,
    with_accessible_name,
)
from beholder.ui.widgets.notifications import NotificationBar
from beholder_engine import InputError, parse_schema


class FieldsEditor(QDialog):
    """A dialog that edits a JSON Schema, as a table of fields or as text."""

    chosen = Signal(object)

    def __init__(self, parent: QWidget, spec: GuideSpec, queue: TaskQueue) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Fields"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._queue = queue
        self._job = 0
        self._shown: list[Field] | None = None  # the table as last filled from the schema
        self.fields = FieldList()
        self.notice = NotificationBar()
        self._too_rich = label(tr("This schema says more than the table can show. Edit it as JSON Schema."), "muted")
        self.document = with_accessible_name(
            QCheckBox(tr("These pictures are documents: take the fields from what is printed")), tr("For documents")
        )
        self.schema = with_accessible_name(QPlainTextEdit(spec.source, tabChangesFocus=True), "JSON Schema")
        self.schema.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.tabs = with_accessible_name(QTabWidget(), tr("Way of editing"))
        self.tabs.addTab(
            scrolling(column(self._too_rich, self.fields, self.document, None, margins=(0, 14, 0, 0))),
            tr("Fields"),
        )
        opening = row(Button(tr("Open a file…"), self._open), None)
        self.tabs.addTab(frame(column(self.schema, opening, margins=(0, 14, 0, 0))), "JSON Schema")
        self.name = line_edit(tr("Guide name"), tr("Name it, to keep it among your guides"), spec.name)
        self.use = Button(tr("Use these fields"), self._use, "primary")
        footer = row(self.name, Button(tr("Cancel"), self.reject), self.use)
        self.setLayout(column(self.tabs, self.notice, footer, spacing=12, margins=(20, 8, 20, 18)))
        self.resize(860, 560)
        keep_on_screen(self)
        self._fill_table()
        self.tabs.setCurrentIndex(self._shown is None)
        self.tabs.currentChanged.connect(lambda index: self._read_table() if index else self._fill_table())
        self.finished.connect(lambda: queue.drop(self._job))

    def _fill_table(self) -> None:
        text = self.schema.toPlainText()
        try:
            fields = fields_of(parse_schema(text)) if text.strip() else []
        except InputError:
            fields = None
        self._too_rich.setVisible(fields is None)
        self.fields.setVisible(fields is not None)
        self.document.setVisible(fields is not None)
        self.document.setChecked(GuideSpec("fields", text).is_for_documents)
        if fields != self._shown:  # else the table may hold edits that were not yet a valid schema
            self._shown = fields
            self.fields.set_fields([Field("")] if fields == [] else fields or [])

    def _read_table(self) -> bool:
        fields = self.fields.fields()
        was_for_documents = GuideSpec("fields", self.schema.toPlainText()).is_for_documents
        if self._shown is not None and (fields, self.document.isChecked()) != (self._shown, was_for_documents):
            try:
                self.schema.setPlainText(
                    json.dumps(schema_of(fields, document=self.document.isChecked()), indent=2, ensure_ascii=False)
                )
            except InputError as error:
                self.notice.report(error)
                return False
            self._shown = fields
        return True

    def _open(self) -> None:
        def read() -> str:
            return json.dumps(parse_schema(Path(file).read_bytes(), Path(file).name), indent=2, ensure_ascii=False)

        if file := QFileDialog.getOpenFileName(self, tr("Open a JSON Schema"), "", "JSON (*.json);;All files (*)")[0]:
            self._job = self._queue.run(read, self.schema.setPlainText, self.notice.report)

    def _use(self) -> None:
        self.notice.dismiss()
        if self.tabs.currentIndex() == 0 and not self._read_table():
            return
        spec = GuideSpec("fields", self.schema.toPlainText(), self.name.text().strip())
        if not spec.source.strip():
            self.notice.report(InputError(tr("Add at least one field.")))
            return

        def accepted(_: object) -> None:
            self.chosen.emit(spec)
            self.accept()

        self._queue.drop(self._job)
        self._job = self._queue.run(spec.build, accepted, self.notice.report)
