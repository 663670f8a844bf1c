"""The messages of the open conversation. Only the latest are built at first, so a long one opens at once."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QScrollArea

from beholder.services.history.records import StoredMessage
from beholder.ui.chat.messages import AnswerView, MessageView, QuestionView
from beholder.ui.chat.thumbnails import ThumbnailLoader
from beholder.ui.controllers.chat import ChatController
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, centred, column, discard, frame

_AT_A_TIME = 10


class TranscriptView(QScrollArea):
    """A scrolling list of message views, which follows the end as an answer grows."""

    source_clicked = Signal(object, object)  # a message, and one of its sources
    review_wanted = Signal(object)  # a message

    def __init__(self, chat: ChatController, previews: ThumbnailLoader) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName(tr("Conversation"))
        self._chat = chat
        self._previews = previews
        self.views: list[MessageView] = []
        self._showing = ""
        self._first = 0
        self._from_end: int | None = 0  # the distance to keep from the end as the content grows
        self._list = column(spacing=12)
        self.earlier = Button(tr("Show earlier messages"), self._show_earlier, "chip")
        self.setWidget(
            frame(
                centred(frame(column(self.earlier, self._list, None, margins=(6, 14, 6, 12))), margins=(12, 0, 6, 0)),
                "page",
            )
        )
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().rangeChanged.connect(self._keep_place)
        self.verticalScrollBar().actionTriggered.connect(self._on_scroll)
        chat.changed.connect(self._refresh)
        chat.sent.connect(self._follow)
        chat.generation.entry_updated.connect(self._on_growth)

    def _refresh(self) -> None:
        conversation = self._chat.conversation
        path = conversation.path()
        if conversation.id != self._showing or self._first >= len(path):
            self._showing = conversation.id
            self._first = max(0, len(path) - _AT_A_TIME)
            self._follow()
        built = {id(view.entry): view for view in self.views}
        self.views = [
            built.pop(id(entry)) if id(entry) in built else self._build(entry) for entry in path[self._first :]
        ]
        for view in built.values():
            self._list.removeWidget(view)
            discard(view)
        for index, view in enumerate(self.views):
            if self._list.indexOf(view) != index:
                self._list.insertWidget(index, view)
            view.refresh()
        self.earlier.setVisible(self._first > 0)

    def _build(self, entry: StoredMessage) -> MessageView:
        if entry.role == "user":
            return QuestionView(entry, self._chat, self._previews)
        view = AnswerView(entry, self._chat)
        view.source_clicked.connect(self.source_clicked)
        view.review_wanted.connect(self.review_wanted)
        return view

    def _show_earlier(self) -> None:
        self._from_end = self.verticalScrollBar().maximum() - self.verticalScrollBar().sliderPosition()
        self._first = max(0, self._first - _AT_A_TIME)
        self._refresh()

    def _follow(self) -> None:
        self._from_end = 0
        self._keep_place()

    def _keep_place(self) -> None:
        if self._from_end is not None:
            self.verticalScrollBar().setValue(self.verticalScrollBar().maximum() - self._from_end)

    def _on_scroll(self) -> None:
        bar = self.verticalScrollBar()
        self._from_end = 0 if bar.sliderPosition() >= bar.maximum() else None
        if bar.sliderPosition() == 0 and self._first and not bar.isSliderDown():
            self._show_earlier()

    def _on_growth(self, entry: StoredMessage) -> None:
        if self.views and isinstance(last := self.views[-1], AnswerView) and last.entry is entry:
            last.entry_updated()
