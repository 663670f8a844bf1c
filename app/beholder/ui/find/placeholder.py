"""What the Find page shows in place of the grid: an invitation, the offer of its model, or that nothing fits."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from beholder.ui.controllers.find import FindController, Query
from beholder.ui.controllers.indexing import IndexController
from beholder.ui.controllers.models import ModelController
from beholder.ui.models.card import ModelCard
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, centred, clear, column, frame, label, row, scrolling


class Placeholder(QWidget):
    """A title, a sentence, and the one thing to do next."""

    def __init__(
        self, find: FindController, index: IndexController, models: ModelController, pick: Callable[[], object]
    ) -> None:
        super().__init__()
        self._find = find
        self._index = index
        self._models = models
        self.card: ModelCard | None = None
        self._offer = column()
        self.title = label(role="title")
        self.text = label(role="muted", wrap=True)
        for each in (self.title, self.text):
            each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pick = Button(tr("Choose a folder…"), pick, glyph="folder")
        self._closest = Button(tr("Show the closest"), find.show_closest)
        buttons = row(None, self._pick, self._closest, None)
        middle = column(None, self.title, self.text, self._offer, buttons, None, spacing=14)
        self.setLayout(column(scrolling(centred(frame(middle), 540))))
        index.changed.connect(self._refresh)
        find.found.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        index = self._index
        helper = index.helper
        if helper and not helper.installed and not self.card:
            self.card = ModelCard(self._models, helper, prominent=True)
            self._offer.addWidget(self.card)
        elif helper and helper.installed:
            self.card = None
            clear(self._offer)
        title, text = self._words()
        self.title.setText(title)
        self.text.setText(text)
        self._pick.setVisible(index.ready and not index.folders)
        asked = self._find.answered
        self._closest.setVisible(title == tr("Nothing fits") and asked is not None and not asked.closest)

    def _words(self) -> tuple[str, str]:
        index = self._index
        find = self._find
        invitation = tr("Find a picture by describing it")
        if problem := find.problem or ("" if index.store else index.problem):
            return tr("That could not be searched"), problem
        if self.card:
            return invitation, tr(
                "This needs one more model, which downloads once. Your pictures stay on this computer."
            )
        if not index.ready:
            return "", ""
        if not index.folders:
            return (
                invitation,
                tr("Choose the folders to search. Beholder only reads them, and nothing leaves this computer."),
            )
        unfinished = index.progress or index.paused
        if find.answered in (None, Query()):
            busy = unfinished or index.scanning or find.answered is None
            return ("", tr("Pictures appear here as they are looked at.")) if busy else (tr("No pictures here"), "")
        if unfinished:
            return tr("Nothing fits"), tr("Some files have not been looked at or read yet.")
        return tr("Nothing fits"), tr("No picture is like that one.") if find.query.like else tr(
            "Try other words, or fewer."
        )
