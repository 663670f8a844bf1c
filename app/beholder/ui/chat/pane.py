"""The conversation's attachments, beside it: a strip of them, over a viewer of one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QWidget

from beholder.services.history.attachments import Attachments, region_of
from beholder.services.history.records import Attachment
from beholder.ui.chat.thumbnails import Thumbnail, ThumbnailLoader
from beholder.ui.controllers.chat import ChatController
from beholder.ui.translation import tr
from beholder.ui.viewer.contents import Place, Viewed
from beholder.ui.viewer.viewer import Viewer
from beholder.ui.widgets.controls import Button, clear, column, row, scrolling, set_tooltip
from beholder.ui.widgets.flow import flow
from beholder_engine import Document, Media

_STRIP_EDGE = 44
_MAX_IN_STRIP = 40


class AttachmentPane(QWidget):
    """Shows the newest attachment, until another is chosen."""

    changed = Signal()  # whether there is anything to show
    region_chosen = Signal(object, object)  # an attachment, and a part of it
    convert_wanted = Signal(object)

    def __init__(
        self, chat: ChatController, attachments: Attachments, viewer: Viewer, previews: ThumbnailLoader
    ) -> None:
        super().__init__()
        self._chat = chat
        self._attachments = attachments
        self._previews = previews
        self.viewer = viewer
        self.shown: Attachment | None = None
        self._listed: tuple[str, list[Attachment]] = ("", [])
        self.thumbnails: list[Thumbnail] = []
        self._row = row(spacing=6)
        self._strip = scrolling(row(self._row, None))
        self._strip.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._strip.setFixedHeight(_STRIP_EDGE + 10)
        self.ask = Button(tr("Ask about this part"), self._choose, "action")
        set_tooltip(
            self.ask, tr("Drag a rectangle over the picture, or zoom in. That part is seen at its full resolution.")
        )
        self.copy = Button(tr("Copy text"), viewer.canvas.copy, "action")
        self.convert = Button(tr("Convert"), self._convert, "action")
        # They float, since a bar that grew would move the picture under the mouse.
        viewer.canvas.setLayout(column(None, flow(self.ask, self.copy, self.convert), margins=(8, 8, 16, 16)))
        self.setLayout(column(self._strip, viewer, spacing=0, margins=(12, 2, 0, 12)))
        viewer.changed.connect(self._refresh_buttons)
        for signal in (chat.changed, chat.draft_changed):
            signal.connect(self._follow)

    def show_attachment(self, attachment: Attachment | None, place: Place | None = None) -> None:
        self.shown = attachment
        owner = self._chat.conversation.id
        opened = Viewed((owner, attachment.key), partial(self._open, attachment), owner) if attachment else None
        self.viewer.show_file(opened, place)
        for each in self.thumbnails:
            each.set_current(bool(attachment and each.attachment.key == attachment.key))

    def _open(self, attachment: Attachment) -> Sequence[Media | Document]:
        return [self._attachments.part(replace(attachment, chosen=None))]

    def _follow(self) -> None:
        conversation = self._chat.conversation
        every = [*(each for entry in conversation.path() for each in entry.attachments), *self._chat.draft.attachments]
        listed = list({each.key: each for each in every}.values())[-_MAX_IN_STRIP:]
        known = [each.key for each in self._listed[1]] if self._listed[0] == conversation.id else None
        keys = [each.key for each in listed]
        if keys == known:
            return
        self._listed = (conversation.id, listed)
        clear(self._row)
        self.thumbnails = [
            self._previews.thumbnail(e, QSize(_STRIP_EDGE, _STRIP_EDGE)) for e in listed * (len(listed) > 1)
        ]
        for each in self.thumbnails:
            self._row.addWidget(each)
        self._strip.setVisible(len(listed) > 1)
        new = [each for each in listed if each.key not in (known or ())]
        is_further_page = known and new and self.shown and self.shown.file == new[-1].file and not new[-1].region
        is_kept = known and self.shown and self.shown.key in keys and (not new or is_further_page)
        self.show_attachment(self.shown if is_kept else next(reversed(new or listed), None))
        self.changed.emit()

    def _refresh_buttons(self) -> None:
        viewer, canvas = self.viewer, self.viewer.canvas
        is_marked = canvas.has_region or bool(canvas.selected_text)
        picture, box = viewer.region() if viewer.contents.pictures and canvas.pages else (None, (0, 0, 0, 0))
        is_zoomed = picture and len(canvas.pages) == 1 and box != (0, 0, *picture.size)
        self.ask.setVisible(bool(picture) and (is_marked or bool(is_zoomed) or len(canvas.pages) > 1))
        self.copy.setVisible(bool(canvas.selected_text))
        self.convert.setVisible(bool(picture) and (viewer.has_words or is_marked))
        self.convert.set_text(tr("Convert this part") if is_marked else tr("Convert"))

    def _region(self) -> Attachment:
        picture, box = self.viewer.region()
        assert self.shown
        page = Attachment(self.shown.file, picture.name, picture.size, picture.page) if self.shown.pages else self.shown
        return region_of(page, box)

    def _choose(self) -> None:
        self.region_chosen.emit(self.shown, self._region())

    def _convert(self) -> None:
        canvas = self.viewer.canvas
        self.convert_wanted.emit([self._region() if canvas.has_region or canvas.selected_text else self.shown])


def place_of(sources: Sequence[dict[str, Any]], *, zooms: bool) -> Place:
    """Of the first, with those that are on its page."""
    first = sources[0]
    boxes = [each["box"] for each in sources if each["box"] and each["page"] == first["page"]]
    return Place(first["page"] or 1, boxes, first.get("seconds"), first.get("text") or "", zooms)
