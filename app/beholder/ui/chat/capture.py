"""Chooses the part of the screen to capture."""

from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QScreen
from PySide6.QtWidgets import QDialog, QWidget

from beholder.ui.translation import tr
from beholder.ui.widgets.theme import colour

_MIN_EDGE = 6  # a smaller drag is a click
_HINT = tr("Drag over what to capture. Click or press Enter for the whole screen, or Esc to cancel.")


class CaptureOverlay(QDialog):
    """Covers a screen with its own frozen picture. Once it is accepted, `chosen` is the part that was dragged over."""

    def __init__(self, parent: QWidget, screen: QScreen, image: QImage) -> None:
        super().__init__(
            parent, Qt.WindowType.Window | Qt.WindowType.FramelessWindowHint | Qt.WindowType.WindowStaysOnTopHint
        )
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAccessibleName(_HINT)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setGeometry(screen.geometry())
        self._image = image
        self._anchor = QPoint()
        self._box = QRect()

    @property
    def chosen(self) -> QImage:
        return self._image.copy(self._in_pixels().toRect()) if self._is_dragged() else self._image

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawImage(self.rect(), self._image)
            painter.fillRect(self.rect(), QColor(0, 0, 0, 110))
            if self._is_dragged():
                painter.drawImage(QRectF(self._box), self._image, self._in_pixels())
                painter.setPen(QPen(QColor(colour("accent")), 2))
                painter.drawRect(self._box)
            else:
                band = QRect(0, 40, self.width(), 44)
                painter.fillRect(band, QColor(0, 0, 0, 170))
                painter.setPen(QColor("white"))
                painter.drawText(band, Qt.AlignmentFlag.AlignCenter, _HINT)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._anchor = event.position().toPoint()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._box = QRect(self._anchor, event.position().toPoint()).normalized().intersected(self.rect())
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.accept()
        else:
            super().keyPressEvent(event)

    def _is_dragged(self) -> bool:
        return min(self._box.width(), self._box.height()) >= _MIN_EDGE

    def _in_pixels(self) -> QRectF:
        scale = self._image.width() / self.width()
        return QRectF(self._box.topLeft().toPointF() * scale, self._box.size().toSizeF() * scale)
