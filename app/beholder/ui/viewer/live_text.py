"""Selecting the words on a picture."""

from PySide6.QtCore import QPointF, QRectF

from beholder_engine import Box, PageText


def rect_of(box: Box) -> QRectF:
    return QRectF(box[0], box[1], box[2] - box[0], box[3] - box[1])


class LiveText:
    """A page's words in reading order, and the run of them that is selected. A barcode counts as one word."""

    def __init__(self, page: PageText) -> None:
        self._page = page
        self._words = [(line, word) for row in page.rows() for line in row for word in line.words]
        self.rects = [rect_of(word.box) for _, word in self._words] + [rect_of(code.box) for code in page.barcodes]
        self.selected = range(0)
        self._anchor = 0

    def word_at(self, point: QPointF) -> int | None:
        for index, rect in enumerate(self.rects):
            margin = min(rect.width(), rect.height()) / 4
            if rect.adjusted(-margin, 0, margin, 0).contains(point):
                return index
        return None

    def begin(self, index: int) -> None:
        self._anchor = index
        self.selected = range(index, index + 1)

    def extend_to(self, point: QPointF) -> None:
        def distance(index: int) -> float:
            rect = self.rects[index]
            across = max(rect.left() - point.x(), point.x() - rect.right(), 0)
            down = max(rect.top() - point.y(), point.y() - rect.bottom(), 0)
            return across + 4 * down  # the end of the same line is nearer than the line above

        nearest = min(range(len(self.rects)), key=distance)
        self.selected = range(min(self._anchor, nearest), max(self._anchor, nearest) + 1)

    def select_all(self) -> None:
        self.selected = range(len(self.rects))

    @property
    def bounds(self) -> QRectF:
        bounds = QRectF()
        for index in self.selected:
            bounds |= self.rects[index]
        return bounds

    @property
    def text(self) -> str:
        """Laid out as Copy text lays out a whole page."""
        first_code = len(self._words)
        words = [word for _, word in self._words[self.selected.start : self.selected.stop]]
        codes = [self._page.barcodes[index - first_code].text for index in self.selected if index >= first_code]
        return "\n".join(filter(None, [self._page.keeping(words).text, *codes]))
