"""A viewer beside what it is about, or above that where the window is narrow."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

_MIN_WIDTH_SIDE_BY_SIDE = 740


class Panes(QSplitter):
    """Two widgets, whose shares of the room are kept as it changes."""

    def __init__(self, first: QWidget, second: QWidget, share: float) -> None:
        """`share` is the first one's, until the user drags the handle."""
        super().__init__(childrenCollapsible=False, handleWidth=6)
        self._share = share
        self.addWidget(first)
        self.addWidget(second)
        self.splitterMoved.connect(self._remember)

    def share_out(self) -> None:
        self.setSizes([round(10_000 * self._share), round(10_000 * (1 - self._share))])

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() >= min(_MIN_WIDTH_SIDE_BY_SIDE, 1.3 * self.height())
        self.setOrientation(Qt.Orientation.Horizontal if is_wide else Qt.Orientation.Vertical)
        super().resizeEvent(event)
        self.share_out()

    def _remember(self) -> None:
        self._share = self.sizes()[0] / max(1, sum(self.sizes()))
