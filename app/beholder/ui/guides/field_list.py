"""The controls for a list of fields. A field that is a table has such a list for its columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from beholder.core.guides import FIELD_TYPES, TABLE, Field
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import (
    Button,
    IconButton,
    column,
    discard,
    line_edit,
    row,
    set_tooltip,
    with_accessible_name,
)

_USUAL_COLUMNS = (Field("description"), Field("quantity", "Number"), Field("amount", "Amount of money"))


class FieldRow(QWidget):
    """The controls of one field."""

    def __init__(self, field: Field, remove: Callable[[FieldRow], object], *, is_column: bool) -> None:
        super().__init__()
        self.name = line_edit(tr("Field name"), tr("Name"), field.name)
        self.name.setFixedWidth(140)
        self.kind = with_accessible_name(QComboBox(), tr("Field type"))
        self.kind.addItems(list(FIELD_TYPES) if is_column else [*FIELD_TYPES, TABLE])
        self.kind.setCurrentText(field.type)
        self.description = line_edit(tr("Field description"), tr("What to look for"), field.description)
        self.description.setCursorPosition(0)
        self.is_list = with_accessible_name(QCheckBox(tr("List")), tr("List"))
        self.is_list.setChecked(field.is_list)
        set_tooltip(self.is_list, tr("It can have several values."))
        self.optional = with_accessible_name(QCheckBox(tr("Optional")), tr("Optional"))
        self.optional.setChecked(field.optional)
        set_tooltip(self.optional, tr("It is left out where it does not apply."))
        removal = IconButton("close", tr("Remove this field"), lambda: remove(self))
        layout = column(row(self.name, self.kind, self.description, self.is_list, self.optional, removal))
        self.columns = None if is_column else FieldList(are_columns=True)
        self.setLayout(layout)
        if self.columns:
            self.columns.set_fields(field.columns)
            layout.addWidget(self.columns)
            self.kind.currentTextChanged.connect(self._refresh)
            self._refresh()

    def field(self) -> Field:
        texts = (self.name.text().strip(), self.kind.currentText(), self.description.text().strip())
        if self.columns and self.kind.currentText() == TABLE:
            return Field(*texts, optional=self.optional.isChecked(), columns=tuple(self.columns.fields()))
        return Field(*texts, is_list=self.is_list.isChecked(), optional=self.optional.isChecked())

    def _refresh(self) -> None:
        assert self.columns
        is_table = self.kind.currentText() == TABLE
        if is_table and not self.columns.rows:
            self.columns.set_fields(_USUAL_COLUMNS)
        self.columns.setVisible(is_table)
        self.is_list.setEnabled(not is_table)


class FieldList(QWidget):
    """A row for each field, and the button that adds one."""

    def __init__(self, *, are_columns: bool = False) -> None:
        super().__init__()
        self.rows: list[FieldRow] = []
        self._are_columns = are_columns
        self._list = column()
        text, role = (tr("Add column"), "chip") if are_columns else (tr("Add field"), "")
        add = Button(text, lambda: self.add_field(Field("")).name.setFocus(), role, "plus")
        self.setLayout(column(self._list, row(add, None), margins=(28 * are_columns, 0, 0, 0)))

    def fields(self) -> list[Field]:
        """Without the rows that were left blank."""
        return [field for each in self.rows if (field := each.field()).name or field.description]

    def set_fields(self, fields: Sequence[Field]) -> None:
        for each in list(self.rows):
            self._remove(each)
        for field in fields:
            self.add_field(field)

    def add_field(self, field: Field) -> FieldRow:
        self.rows.append(added := FieldRow(field, self._remove, is_column=self._are_columns))
        self._list.addWidget(added)
        return added

    def _remove(self, field: FieldRow) -> None:
        self.rows.remove(field)
        discard(field)
