"""What an empty conversation shows: an invitation, or on first run the offer of a model."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QLabel, QWidget

from beholder.ui.controllers.models import ModelController
from beholder.ui.models.card import ModelCard
from beholder.ui.widgets.controls import Button, centred, clear, column, frame, label, row, scrolling
from beholder.ui.widgets.theme import app_icon


class Welcome(QWidget):
    """The placeholder page of an empty conversation."""

    offered = Signal()

    def __init__(self, models: ModelController, pick: Callable[[], object], manage: Callable[[], object]) -> None:
        super().__init__()
        self._models = models
        self.card: ModelCard | None = None
        self._offer = column()
        self._has_attachments = False
        self._mark = mark = QLabel(pixmap=app_icon().pixmap(QSize(64, 64), self.devicePixelRatio()))
        self._title = label(role="title")
        self._text = label(role="muted", wrap=True)
        for each in (mark, self._title, self._text):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pick = Button("Choose a picture…", pick, glyph="picture")
        self._others = Button("See other models", manage, "chip")
        middle = column(
            None,
            mark,
            self._title,
            self._text,
            self._offer,
            row(None, self._pick, self._others, None),
            None,
            spacing=12,
        )
        self.setLayout(column(scrolling(centred(frame(middle), 540))))
        models.changed.connect(self._refresh)
        self._refresh()

    def set_has_attachments(self, has_attachments: bool) -> None:
        self._has_attachments = has_attachments
        self._refresh()

    def _refresh(self) -> None:
        models = self._models
        first_run = models.listed and not models.active
        if first_run and not self.card:
            self.card = ModelCard(
                models, next(info for info in models.models if info.id == models.library.default_id), prominent=True
            )
            self._offer.addWidget(self.card)
            self.offered.emit()
        elif not first_run:
            self.card = None
            clear(self._offer)
        blind = models.unavailable_reason("pictures") if models.active else ""
        invitation = "What would you like to know?" if self._has_attachments else "Drop in a picture and ask"
        self._title.setText("Welcome to Beholder" if first_run else "Ask anything" if blind else invitation)
        self._text.setText(
            "It needs a model, which downloads once. After that it works offline, and your pictures stay here."
            if first_run
            else blind or "A photo, screenshot, scan, PDF or clip. It stays on this computer."
        )
        self._mark.setVisible(not (first_run and self._has_attachments))  # the room is needed for the offer
        self._text.setVisible(first_run or bool(blind) or not self._has_attachments)
        self._pick.setVisible(not first_run and not blind and not self._has_attachments)
        self._others.setVisible((first_run and not self._has_attachments) or bool(blind))
