"""A picture up close: zoom, pan, and drag a rectangle to ask about it."""

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPen,
    QPixmap,
    QWheelEvent,
)
from PySide6.QtWidgets import QDialog, QGraphicsScene, QGraphicsView, QWidget

from beholder.formatting.previews import shrunk
from beholder.history.attachments import Attachments, region_of
from beholder.history.records import Attachment
from beholder.ui.controllers.tasks import TaskQueue
from beholder.ui.widgets.controls import Button, ElidedLabel, IconButton, column, row, with_accessible_name
from beholder.ui.widgets.theme import colour

_SHOWN_EDGE = 6000  # a larger picture is shown reduced, and still cut from the original
_STEP = 1.25
_MIN_REGION_EDGE = 4


class Canvas(QGraphicsView):
    """The scene is measured in the picture's own pixels."""

    selected = Signal()

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__(renderHints=QPainter.RenderHint.SmoothPixmapTransform)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._scene = QGraphicsScene(0, 0, *size, self)
        self.setScene(self._scene)
        self.setBackgroundBrush(QColor(colour("side")))
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorUnderMouse)
        self._picture = self._scene.addPixmap(QPixmap())
        self._picture.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        pen = QPen(QColor(colour("accent")), 2)
        pen.setCosmetic(True)
        self._box = self._scene.addRect(QRectF(), pen, QColor(90, 100, 240, 40))
        self._anchor = QPointF()
        self._last = QPoint()

    @property
    def has_selection(self) -> bool:
        return min(self._box.rect().width(), self._box.rect().height()) >= _MIN_REGION_EDGE

    def region(self) -> QRectF:
        """What is selected, or else what is in view, so that the keyboard can choose a region too."""
        chosen = self._box.rect() if self.has_selection else self.mapToScene(self.viewport().rect()).boundingRect()
        return chosen.intersected(self.sceneRect())

    def set_image(self, image: QImage) -> None:
        self._picture.setPixmap(QPixmap.fromImage(image))
        self._picture.setScale(self.sceneRect().width() / image.width())

    def fit(self) -> None:
        self.fitInView(self.sceneRect(), Qt.AspectRatioMode.KeepAspectRatio)

    def zoom(self, factor: float) -> None:
        if 0.01 < self.transform().m11() * factor < 64:
            self.scale(factor, factor)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.zoom(1 + event.value())
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.phase() == Qt.ScrollPhase.NoScrollPhase:  # a wheel zooms; a trackpad pans
            self.zoom(_STEP ** (event.angleDelta().y() / 120))
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if factor := {"+": _STEP, "=": _STEP, "-": 1 / _STEP}.get(event.text()):
            self.zoom(factor)
        elif event.text() == "0":
            self.fit()
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = event.position().toPoint()
        self._anchor = self.mapToScene(self._last)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        if event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers():
            self._box.setRect(QRectF(self._anchor, self.mapToScene(at)).normalized().intersected(self.sceneRect()))
            self.selected.emit()
        elif event.buttons():
            for bar, shift in (
                (self.horizontalScrollBar(), (at - self._last).x()),
                (self.verticalScrollBar(), (at - self._last).y()),
            ):
                bar.setValue(bar.value() - shift)
        self._last = at
        super().mouseMoveEvent(event)


class Viewer(QDialog):
    """A dialog that shows one attachment on a `Canvas`."""

    region_chosen = Signal(object)

    def __init__(self, parent: QWidget, attachment: Attachment, attachments: Attachments, queue: TaskQueue) -> None:
        super().__init__(parent)
        self.setWindowTitle(attachment.name)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._attachment = attachment
        self.canvas = canvas = with_accessible_name(Canvas(attachment.size), attachment.name)
        self._hint = ElidedLabel("muted")
        self.ask = Button("Ask about this region", self._choose, "primary")
        self.ask.setDefault(True)
        self.ask.setVisible(attachment.seconds is None)
        zooms = (
            IconButton("minus", "Zoom out", lambda: canvas.zoom(1 / _STEP)),
            IconButton("plus", "Zoom in", lambda: canvas.zoom(_STEP)),
            Button("Fit", canvas.fit, "quiet"),
        )
        footer = row(*zooms, self._hint, Button("Close", self.reject), self.ask, margins=(12, 10, 12, 10))
        self.setLayout(column(canvas, footer, spacing=0))
        self.resize(parent.size() * 0.88)
        canvas.selected.connect(self._describe)
        self._describe()

        def read() -> QImage:
            image = shrunk(attachments.media(attachment), _SHOWN_EDGE)
            data = image.tobytes()
            return QImage(data, *image.size, 3 * image.width, QImage.Format.Format_RGB888).convertToFormat(
                QImage.Format.Format_RGB32
            )

        jobs = [
            queue.run(each, canvas.set_image)
            for each in (lambda: QImage.fromData(attachments.thumbnail(attachment)), read)
        ]
        for job in jobs:
            self.finished.connect(lambda _, job=job: queue.drop(job))

    def open(self) -> None:
        super().open()
        self.canvas.fit()

    def _describe(self) -> None:
        region = self.canvas.region().toAlignedRect()
        if self._attachment.seconds is not None:
            self._hint.setText("The middle frame. The model sees frames from the whole clip.")
        elif self.canvas.has_selection:
            self._hint.setText(f"{region.width()}×{region.height()} pixels, at full resolution")
        else:
            self._hint.setText("Drag a rectangle to ask about it. Scroll to zoom, right-drag to move.")

    def _choose(self) -> None:
        box = self.canvas.region().toAlignedRect()
        self.region_chosen.emit(region_of(self._attachment, (box.left(), box.top(), box.right() + 1, box.bottom() + 1)))
        self.accept()
