"""Asks which pages of a document to attach."""

from PySide6.QtWidgets import QDialog, QWidget

from beholder.ui.widgets.controls import Button, column, label, line_edit, row
from beholder_engine import InputError, parse_pages

_ALL_UP_TO = 4


class PageChooser(QDialog):
    """A dialog that takes a list of page numbers."""

    def __init__(self, parent: QWidget, name: str, count: int) -> None:
        super().__init__(parent)
        self.setWindowTitle("Choose pages")
        self._count = count
        self.pages: list[int] = []
        self.entry = line_edit("Pages", "1, 3-5", f"1-{count}" if count <= _ALL_UP_TO else "1")
        self.entry.selectAll()
        self._hint = label("For example 1, 3-5. Each page counts as one picture.", "small", wrap=True)
        attach = Button("Attach", self.accept, "primary")
        attach.setDefault(True)
        question = label(f"{name} has {count} pages. Which should the model see?", wrap=True)
        buttons = row(None, Button("Cancel", self.reject), attach)
        self.setLayout(column(question, self.entry, self._hint, buttons, spacing=10, margins=(22, 20, 22, 18)))
        self.setMinimumWidth(420)

    def accept(self) -> None:
        try:
            self.pages = parse_pages(self.entry.text())
            if max(self.pages) > self._count:
                raise InputError(f"There are only {self._count} pages.")
        except InputError as error:
            self._hint.setText(str(error))
        else:
            super().accept()
