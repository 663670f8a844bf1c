"""Pages, one below another, that can be zoomed and panned, with words or a rectangle selected on one of them."""

from bisect import bisect_right
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QGuiApplication,
    QImage,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPainterPath,
    QPen,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsScene, QGraphicsView

from beholder.ui.viewer.live_text import LiveText, rect_of
from beholder.ui.widgets.theme import colour
from beholder_engine import Box

_STEP = 1.25
_MIN_REGION_EDGE = 4
_LINES_IN_VIEW = 26  # around a highlight
_GAP = 0.02  # between pages, of their width
_MAX_PAGES_IN_VIEW = 12
_MAX_FITTED_ZOOM = 3


class Canvas(QGraphicsView):
    """A graphics view whose scene is in the pages' own pixels. Its owner fills `images` and `words`, by page index."""

    moved = Signal()  # other pages are in view, or at another size
    selected = Signal()
    words_picked = Signal()  # the mouse has let go of a selection

    def __init__(self) -> None:
        super().__init__(renderHints=QPainter.RenderHint.SmoothPixmapTransform)
        self._scene = QGraphicsScene(self)
        self.setScene(self._scene)
        self.setMouseTracking(True)
        # Scroll bars that come and go would resize the view, and so change the fit that made them.
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorUnderMouse)
        pen, ring = QPen(QColor(colour("accent")), 2), QPen(QColor(240, 150, 0), 2)
        for each in (pen, ring):
            each.setCosmetic(True)
        self._box = self._scene.addRect(QRectF(), pen, QColor(90, 100, 240, 40))
        self._words = self._scene.addPath(QPainterPath(), QPen(Qt.PenStyle.NoPen), QColor(70, 110, 255, 90))
        self.highlighted = self._scene.addPath(QPainterPath(), ring, QColor(255, 200, 0, 45))
        self.images: dict[int, QImage] = {}
        self.words: dict[int, LiveText] = {}
        self.pages: list[QRectF] = []
        self._tops: list[float] = []
        self._chosen = 0  # the page that the selection is on
        self._pinned: int | None = None
        self._in_view = QRectF()  # what is kept in view as the widget is resized, until the user zooms or scrolls
        self._fits_width = False
        self._anchor = QPointF()
        self._last = QPoint()
        self.verticalScrollBar().actionTriggered.connect(self._on_scrolled)

    @property
    def has_region(self) -> bool:
        return min(self._box.rect().width(), self._box.rect().height()) >= _MIN_REGION_EDGE

    @property
    def selected_text(self) -> str:
        return self._live.text if self._live and self._live.selected else ""

    @property
    def current(self) -> int:
        """The page that was last gone to or clicked, and after a scroll the one in the middle of the view."""
        bar = self.verticalScrollBar()
        if self._pinned is not None and self._pinned in self.in_view:
            return self._pinned
        if bar.minimum() < bar.maximum() and bar.value() in (bar.minimum(), bar.maximum()):
            return 0 if bar.value() == bar.minimum() else max(0, len(self.pages) - 1)
        return self._page_at(self._seen().center())

    @property
    def in_view(self) -> range:
        first = self._page_at(self._seen().topLeft())
        return range(
            first, min(self._page_at(self._seen().bottomLeft()) + 1, first + _MAX_PAGES_IN_VIEW, len(self.pages))
        )

    def drawn_edge(self, page: int) -> float:
        """The page's longer edge, in the screen's pixels."""
        size = self.pages[page]
        return max(size.width(), size.height()) * self.transform().m11() * self.devicePixelRatio()

    def region(self) -> tuple[int, Box]:
        """A page, and on it the selected rectangle or words, or else what is in view, so that keys can choose too."""
        if self._live and self._live.selected:
            page, chosen = self._chosen, self._live.bounds.translated(self.pages[self._chosen].topLeft())
        else:
            page, chosen = (self._chosen, self._box.rect()) if self.has_region else (self.current, self._seen())
        box = chosen.intersected(self.pages[page]).translated(-self.pages[page].topLeft()).toAlignedRect()
        return page, (box.left(), box.top(), box.right() + 1, box.bottom() + 1)

    def show_pages(self, sizes: Sequence[tuple[int, int]]) -> None:
        widest = max((width for width, _ in sizes), default=1)
        self.pages, self.images, self.words = [], {}, {}
        top = 0
        for width, height in sizes:
            self.pages.append(QRectF((widest - width) // 2, top, width, height))
            top += height + round(_GAP * widest)
        self._tops = [each.top() for each in self.pages]
        self._chosen = 0
        self._scene.setSceneRect(0, 0, widest, self.pages[-1].bottom() if self.pages else 1)
        self._box.setRect(QRectF())
        self.highlight(0, ())
        self.go_to(0)

    def highlight(self, page: int, boxes: Sequence[Box], *, zooms: bool = True) -> None:
        """Ring the boxes, and bring them into view."""
        self.clear_selection()
        path = QPainterPath()
        line = 0.0
        for rect in (rect_of(box).translated(self.pages[page].topLeft()) for box in boxes):
            line = min(rect.width(), rect.height(), self.pages[page].height() / _LINES_IN_VIEW)
            path.addRect(rect.adjusted(-line / 5, -line / 5, line / 5, line / 5))
        path.setFillRule(Qt.FillRule.WindingFill)
        self.highlighted.setPath(path)
        reach = line * _LINES_IN_VIEW / 2
        self._pinned = page if boxes else self._pinned
        if boxes and zooms:
            self._fits_width = False
            self._show(path.boundingRect().adjusted(-reach, -reach, reach, reach).intersected(self.pages[page]))
        elif boxes:
            self._let_go()
            self.ensureVisible(path.boundingRect(), 20, self.viewport().height() // 4)
        self.viewport().update()

    def go_to(self, page: int) -> None:
        """A lone picture is shown whole. A document's page fills the width."""
        self._pinned = page
        self._fits_width = len(self.pages) > 1
        if self._fits_width:
            self._let_go()
            self._fit_width(self.pages[page].top())
        else:
            self._show(self.sceneRect())

    def clear_selection(self) -> None:
        self._box.setRect(QRectF())
        if self._live:
            self._live.selected = range(0)
        self._paint_selection()

    def selectAll(self) -> None:
        self.clear_selection()
        self._chosen = self.current
        if self._live:
            self._live.select_all()
            self._paint_selection()

    def copy(self) -> None:
        if text := self.selected_text:
            QGuiApplication.clipboard().setText(text)

    def fit(self) -> None:
        self.go_to(self.current)

    def zoom(self, factor: float) -> None:
        self._let_go()
        self._fits_width = False
        if 0.01 < self.transform().m11() * factor < 64:
            self.scale(factor, factor)
            self.moved.emit()

    def zoom_in(self) -> None:
        self.zoom(_STEP)

    def zoom_out(self) -> None:
        self.zoom(1 / _STEP)

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.fillRect(rect, QColor(colour("bubble")))
        for page in self.in_view:
            if image := self.images.get(page):
                painter.drawImage(self.pages[page], image)
            else:
                painter.fillRect(self.pages[page], QColor(colour("card")))

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.moved.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        top = self.mapToScene(0, 0).y()
        super().resizeEvent(event)
        if not self._in_view.isEmpty():
            self._show(self._in_view)
        elif self._fits_width:
            self._fit_width(top)
        self.moved.emit()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.zoom(1 + event.value())
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        is_a_wheel = event.phase() == Qt.ScrollPhase.NoScrollPhase  # and no trackpad
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier or (is_a_wheel and len(self.pages) == 1):
            self.zoom(_STEP ** (event.angleDelta().y() / 120))
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if factor := {"+": _STEP, "=": _STEP, "-": 1 / _STEP}.get(event.text()):
            self.zoom(factor)
        elif event.text() == "0":
            self.fit()
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self.selectAll()
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._last = event.position().toPoint()
        self._anchor = self.mapToScene(self._last)
        if _is_selecting(event):
            self.clear_selection()
            self._chosen = self._pinned = self._page_at(self._anchor)
            self.moved.emit()
            if self._live and (word := self._word_at(self._anchor)) is not None:
                self._live.begin(word)
                self._paint_selection()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.selected_text:
            self.words_picked.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        if not event.buttons():
            is_on_a_word = self._word_at(self.mapToScene(at)) is not None
            self.viewport().setCursor(Qt.CursorShape.IBeamCursor if is_on_a_word else Qt.CursorShape.CrossCursor)
        elif _is_selecting(event) and self._live and self._live.selected:
            self._live.extend_to(self.mapToScene(at) - self.pages[self._chosen].topLeft())
            self._paint_selection()
        elif _is_selecting(event) and self.pages:
            dragged = QRectF(self._anchor, self.mapToScene(at)).normalized()
            self._box.setRect(dragged.intersected(self.pages[self._chosen]))
            self.selected.emit()
        else:
            self._on_scrolled()
            for bar, shift in (
                (self.horizontalScrollBar(), (at - self._last).x()),
                (self.verticalScrollBar(), (at - self._last).y()),
            ):
                bar.setValue(bar.value() - shift)
        self._last = at
        super().mouseMoveEvent(event)

    @property
    def _live(self) -> LiveText | None:
        return self.words.get(self._chosen)

    def _word_at(self, point: QPointF) -> int | None:
        live = self.words.get(page := self._page_at(point))
        return live.word_at(point - self.pages[page].topLeft()) if live else None

    def _page_at(self, point: QPointF) -> int:
        return max(0, bisect_right(self._tops, point.y()) - 1)

    def _seen(self) -> QRectF:
        return self.mapToScene(self.viewport().rect()).boundingRect()

    def _on_scrolled(self) -> None:
        self._pinned = None
        self._let_go()

    def _let_go(self) -> None:
        self._in_view = QRectF()

    def _show(self, rect: QRectF) -> None:
        self._in_view = rect
        room = self.viewport().size()
        self._set_scale(min(room.width() / rect.width(), room.height() / rect.height(), _MAX_FITTED_ZOOM))
        self.centerOn(rect.center())
        self.moved.emit()

    def _fit_width(self, top: float) -> None:
        self._set_scale(self.viewport().width() / self.sceneRect().width())
        self.centerOn(self.sceneRect().center().x(), top + self._seen().height() / 2)
        self.moved.emit()

    def _set_scale(self, scale: float) -> None:
        self.setTransform(QTransform.fromScale(*[max(0.99 * scale, 0.001)] * 2))

    def _paint_selection(self) -> None:
        path = QPainterPath()
        path.setFillRule(Qt.FillRule.WindingFill)
        for rect in (self._live.rects[index] for index in self._live.selected) if self._live else ():
            gap = min(rect.width(), rect.height()) / 5
            path.addRect(rect.adjusted(-gap, 0, gap, 0))
        self._words.setPath(path.translated(self.pages[self._chosen].topLeft()) if self.pages else path)
        self.selected.emit()


def _is_selecting(event: QMouseEvent) -> bool:
    return event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers()
