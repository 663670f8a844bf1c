"""What a model thought before it answered, folded away until it is asked for."""

from PySide6.QtWidgets import QWidget

from beholder.ui.chat.prose import Prose
from beholder.ui.controls import Button, column, frame, row


class ThoughtView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.text, self.toggle = Prose("Thought"), Button("Show thinking", role="chip")
        self._box, self._thought, self._painted = frame(column(self.text, margins=(12, 2, 0, 2)), "thought"), "", 0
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
        self.toggle.set_text("Hide thinking" if unfolded else "Show thinking")
        self._box.setVisible(unfolded)
        if unfolded:
            self.text.append_text(self._thought[self._painted :])
            self._painted = len(self._thought)
