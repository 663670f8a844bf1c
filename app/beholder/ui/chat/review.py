"""Checking and correcting the fields of one answer in a conversation."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QSplitter, QWidget

from beholder.services.history.attachments import Attachments
from beholder.services.history.records import StoredMessage
from beholder.services.review.stored import record_of
from beholder.ui.chat.provenance import attachment_with
from beholder.ui.controllers.chat import ChatController
from beholder.ui.controllers.preferences import Preferences
from beholder.ui.controllers.review import ReviewController
from beholder.ui.controllers.tasks import TaskManager
from beholder.ui.review.panel import ReviewPanel
from beholder.ui.review.table import ValueTable
from beholder.ui.review.values import GridModel
from beholder.ui.translation import tr
from beholder.ui.viewer.contents import Viewed
from beholder.ui.viewer.viewer import Viewer
from beholder.ui.widgets.controls import Button, column, label, row
from beholder_engine import Document, InputError, Media


class ReviewDialog(QDialog):
    """The answer's fields beside their page."""

    def __init__(
        self,
        parent: QWidget,
        answer: StoredMessage,
        *,
        chat: ChatController,
        attachments: Attachments,
        tasks: TaskManager,
        preferences: Preferences,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Check the fields"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._conversation = conversation = chat.conversation
        self._attachments = attachments
        with_pictures = (each.attachments for each in reversed(conversation.path(answer.id)) if each.attachments)
        self._attached = next(with_pictures, ())
        self._key = key = self._attached[0].name if self._attached else tr("Answer")
        self.review = ReviewController(
            tasks.disk,
            lambda each: record_of(answer.guide, answer.facts) if each else None,
            lambda _, name, correction: chat.correct(conversation, answer, name, correction),
        )
        fields = GridModel(self.review)
        fields.show_value(key, "")
        self.table = ValueTable(tr("Fields"), fields)
        self.table.horizontalHeader().hide()
        picture = Viewer(tasks, preferences)
        self.panel = ReviewPanel(self.table, picture, lambda: [key], self._source)
        split = QSplitter(childrenCollapsible=False)
        split.addWidget(self.table)
        split.addWidget(self.panel)
        split.setSizes([2000, 3000])
        keys = label(tr("Type to correct a value, or click other words on the picture."), "small", wrap=True)
        self.setLayout(column(split, row(keys, None, Button(tr("Done"), self.accept)), margins=(16, 14, 16, 12)))
        self.resize(parent.size() * 0.88)
        self.finished.connect(lambda: picture.show_file(None))
        self.finished.connect(self.review.reset)

    def show_first(self) -> None:
        """Opens at the first value that should be checked."""
        self.open()
        self.table.setFocus()
        self.panel.select(self._key, "")
        self.panel.go_to_next()

    def _source(self, key: str, digest: str) -> Viewed:
        def opened() -> list[Media | Document]:
            found = attachment_with(digest, self._attached, self._attachments) or next(iter(self._attached), None)
            if not found:
                raise InputError(tr("This answer has no picture."))
            return [self._attachments.part(found)]

        return Viewed(digest if len(self._attached) > 1 else key, opened, self._conversation.id)
