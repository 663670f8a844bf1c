"""Attached pictures: one thumbnail, and the strip of them in the message box."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QApplication, QScrollArea

from beholder.services.history.attachments import Attachments
from beholder.services.history.records import Attachment
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import IconButton, clear, frame, label, row, set_tooltip
from beholder.ui.widgets.theme import colour

_STRIP_EDGE = 56
_MAX_STRIP_WIDTH = 170


class ThumbnailLoader:
    """Makes thumbnails whose pixels arrive later, and shows one in the viewer when it is clicked."""

    def __init__(self, attachments: Attachments, queue: TaskQueue, view: Callable[[Attachment], object]) -> None:
        self._attachments = attachments
        self._queue = queue
        self._view = view

    def thumbnail(self, attachment: Attachment, size: QSize) -> "Thumbnail":
        made = Thumbnail(attachment, size)
        made.clicked.connect(lambda: self._view(attachment))
        job = self._queue.run(lambda: QImage.fromData(self._attachments.thumbnail(attachment)), made.set_image)
        made.destroyed.connect(lambda: self._queue.drop(job))
        return made


class Thumbnail(QAbstractButton):
    """A button that shows an attachment. In the composer it can be dragged to another place."""

    moved = Signal(int)  # by so many places
    removed = Signal()

    def __init__(self, attachment: Attachment, size: QSize) -> None:
        super().__init__()
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.attachment = attachment
        self.image = QImage()
        self.movable = self._is_current = False
        self._pressed_at: int | None = None
        self.setFixedSize(size)
        self.setAccessibleName(attachment.name)
        set_tooltip(
            self, attachment.name if attachment.pages else "{}, {}×{}".format(attachment.name, *attachment.size)
        )

    def set_current(self, is_current: bool) -> None:
        self._is_current = is_current
        self.update()

    def set_image(self, image: QImage) -> None:
        fill = Qt.AspectRatioMode.KeepAspectRatioByExpanding
        smooth = Qt.TransformationMode.SmoothTransformation
        self.image = image if image.isNull() else image.scaled(self.size() * self.devicePixelRatio(), fill, smooth)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        box = QRectF(self.rect())
        outline = QPainterPath()
        outline.addRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 10, 10)
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setClipPath(outline)
            font = painter.font()
            font.setPixelSize(11)
            painter.setFont(font)
            painter.fillRect(box, QColor(colour("bubble")))
            target = QRectF(
                box.topLeft(),
                self.image.size().toSizeF().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatioByExpanding),
            )
            target.moveCenter(box.center())
            painter.drawImage(target, self.image)
            if self.attachment.is_text:
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWrapAnywhere
                painter.drawText(box.adjusted(4, 4, -4, -4), flags, self.attachment.name)
            elif (caption := _caption(self.attachment)) and painter.fontMetrics().horizontalAdvance(
                caption
            ) < box.width():
                band = box.adjusted(0, box.height() - 20, 0, 0)
                painter.fillRect(band, QColor(0, 0, 0, 140))
                painter.setPen(QColor("white"))
                painter.drawText(band, Qt.AlignmentFlag.AlignCenter, caption)
            painter.setClipping(False)
            tone, width = ("text", 5) if self.hasFocus() else ("link", 3) if self._is_current else ("line", 1)
            painter.strokePath(outline, QPen(QColor(colour(tone)), width))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        by = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if by and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.moved.emit(by)
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.removed.emit()
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.globalPosition().toPoint().x()
        self._home = self.pos()
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.movable and self._pressed_at is not None:
            shift = event.globalPosition().toPoint().x() - self._pressed_at
            if abs(shift) > QApplication.startDragDistance() or not self.isDown():
                self.setDown(False)  # so that letting go is no click
                self.raise_()
                self.move(self._home.x() + shift, self._home.y())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if self._pressed_at is not None:
            places = round((self.x() - self._home.x()) / self.width())
            self._pressed_at = None
            self.move(self._home)
            if places:
                self.moved.emit(places)


def _caption(attachment: Attachment) -> str:
    if attachment.seconds is not None:
        return str(timedelta(seconds=round(attachment.seconds))).removeprefix("0:")
    if attachment.chosen:
        return tr("{chosen} of {pages}", chosen=len(attachment.chosen), pages=attachment.pages)
    if attachment.pages:
        return tr("{pages} pages", pages=attachment.pages)
    return tr("Page {page}", page=attachment.page) if attachment.name.endswith(f", page {attachment.page}") else ""


class AttachmentStrip(QScrollArea):
    """The draft's thumbnails, which can be reordered and removed."""

    rearranged = Signal(object)  # the attachments, in their new order

    def __init__(self, previews: ThumbnailLoader) -> None:
        super().__init__(widgetResizable=True)
        self.hide()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._previews = previews
        self._row = row()
        self._shown: tuple[tuple[Attachment, ...], int] = ((), 0)
        self.thumbnails: list[Thumbnail] = []
        self.setWidget(frame(row(self._row, None)))
        self.setStyleSheet("QScrollArea, QScrollArea > QWidget > QFrame { background: transparent; }")
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(_STRIP_EDGE + 10)

    def show_attachments(self, attachments: Sequence[Attachment], waiting: int) -> None:
        if self._shown == (shown := (tuple(attachments), waiting)):
            return
        self._shown = shown
        self.thumbnails = []
        clear(self._row)
        for index, attachment in enumerate(attachments):
            made = self._previews.thumbnail(attachment, QSize(_STRIP_EDGE, _STRIP_EDGE))
            made.movable = True
            made.moved.connect(partial(self._move, index))
            made.removed.connect(partial(self._move, index, None))
            removal = IconButton("close", tr("Remove {name}", name=attachment.name), made.removed.emit, "floating")
            removal.setParent(made)
            removal.setGeometry(_STRIP_EDGE - 22, 4, 18, 18)
            self._row.addWidget(made)
            self.thumbnails.append(made)
        if waiting:
            self._row.addWidget(
                label(tr("Opening…") if waiting == 1 else tr("Opening {waiting} files…", waiting=waiting), "small")
            )
        self.setFixedWidth(min(_MAX_STRIP_WIDTH, len(attachments) * (_STRIP_EDGE + 8) + 110 * bool(waiting)))
        self.setVisible(bool(attachments or waiting))

    def _move(self, index: int, by: int | None) -> None:
        attachments = list(self._shown[0])
        had_focus = self.thumbnails[index].hasFocus()
        taken = attachments.pop(index)
        place = max(0, index + (by or 0))
        if by is not None:
            attachments.insert(place, taken)
        self.rearranged.emit(tuple(attachments))
        if had_focus and self.thumbnails:
            self.thumbnails[min(place, len(self.thumbnails) - 1)].setFocus()
