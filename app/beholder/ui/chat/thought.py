"""What a model thought before it answered, folded away until it is asked for."""

from PySide6.QtWidgets import QWidget

from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, column, frame, row
from beholder.ui.widgets.rich_text import RichTextView


class ThoughtView(QWidget):
    """A collapsible block of reasoning text."""

    def __init__(self) -> None:
        super().__init__()
        self.text = RichTextView(tr("Thought"))
        self.toggle = Button(tr("Show thinking"), role="chip")
        self._box = frame(column(self.text, margins=(12, 2, 0, 2)), "thought")
        self._thought = ""
        self._painted = 0
        self.toggle.setCheckable(True)
        self.toggle.toggled.connect(self._paint)
        self.setLayout(column(row(self.toggle, None), self._box, spacing=4, margins=(0, 0, 0, 4)))
        self.show_thought("")

    def show_thought(self, thought: str) -> None:
        """A thought only ever grows."""
        self._thought = thought
        self.setVisible(bool(thought))
        self._paint()

    def _paint(self) -> None:
        unfolded = self.toggle.isChecked()
        self.toggle.set_text(tr("Hide thinking") if unfolded else tr("Show thinking"))
        self._box.setVisible(unfolded)
        if unfolded:
            self.text.append_text(self._thought[self._painted :])
            self._painted = len(self._thought)
