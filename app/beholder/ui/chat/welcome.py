"""What an empty conversation shows: an invitation, or on first run the offer of two models."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QLabel, QWidget

from beholder.ui.controllers.models import ModelController
from beholder.ui.models.card import ModelCard
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, centred, clear, column, frame, label, row, scrolling
from beholder.ui.widgets.theme import app_icon

_INTRODUCTION = tr(
    "Ask about your photos, screenshots and PDFs, privately, on this computer.\n"
    "Choose a model to answer. It downloads once, and then works offline."
)


class Welcome(QWidget):
    """The placeholder page of an empty conversation."""

    offered = Signal()

    def __init__(self, models: ModelController, pick: Callable[[], object], manage: Callable[[], object]) -> None:
        super().__init__()
        self._models = models
        self.cards: dict[str, ModelCard] = {}
        self._offer = column()
        self._has_attachments = False
        self._mark = mark = QLabel(pixmap=app_icon().pixmap(QSize(64, 64), self.devicePixelRatio()))
        self._title = label(role="title", wrap=True)
        self._text = label(role="muted", wrap=True)
        self.status = label(role="doubt", wrap=True)
        for each in (mark, self._title, self._text, self.status):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pick = Button(tr("Choose a picture…"), pick, glyph="picture")
        self._others = Button(tr("See other models"), manage, "chip")
        middle = column(
            None,
            mark,
            self._title,
            self._text,
            self.status,
            self._offer,
            row(None, self._pick, self._others, None),
            None,
            spacing=12,
        )
        self.setLayout(column(scrolling(centred(frame(middle), 660))))
        models.changed.connect(self._refresh)
        self._refresh()

    def set_has_attachments(self, has_attachments: bool) -> None:
        self._has_attachments = has_attachments
        self._refresh()

    def _refresh(self) -> None:
        models = self._models
        first_run = models.listed and not models.active
        advice = models.recommendation
        offers = [models.library.default_id] if advice.problem else [*advice.offers()]
        self._show_cards(list(dict.fromkeys([*offers, *self._installing()])) if first_run else [])
        waiting = "" if advice.current else tr("Finding the best model for this computer…")
        self.status.setText(advice.problem or advice.setback or waiting)
        self.status.setVisible(first_run and bool(self.status.text()))
        blind = models.unavailable_reason("pictures") if models.active else ""
        invitation = tr("What would you like to know?") if self._has_attachments else tr("Drop in a picture and ask")
        self._title.setText(tr("Welcome to Beholder") if first_run else tr("Ask anything") if blind else invitation)
        self._text.setText(
            _INTRODUCTION
            if first_run
            else blind or tr("A photo, screenshot, scan, PDF or clip. It stays on this computer.")
        )
        self._mark.setVisible(not first_run and not self._has_attachments)  # the room is needed
        self._text.setVisible(first_run or bool(blind) or not self._has_attachments)
        self._pick.setVisible(not first_run and not blind and not self._has_attachments)
        self._others.setVisible((first_run and not self._has_attachments) or bool(blind))

    def _installing(self) -> list[str]:
        return [info.id for info in self._models.models if info.id in self._models.installs.running]

    def _show_cards(self, wanted: list[str]) -> None:
        if wanted != list(self.cards):
            clear(self._offer)
            listed = {info.id: info for info in self._models.models}
            self.cards = {
                key: ModelCard(self._models, listed[key], prominent=True, primary=key == wanted[0]) for key in wanted
            }
            for card in self.cards.values():
                self._offer.addWidget(card)
            if wanted:
                self.offered.emit()
