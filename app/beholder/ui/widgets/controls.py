"""The small controls that every screen is made of. All show plain text, and all have a name for screen readers."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QIcon, QImage, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from beholder.ui.widgets.theme import colour, icon

W = TypeVar("W", bound=QWidget)
Item = QWidget | QLayout | None  # None stretches
Margins = tuple[int, int, int, int]
COLUMN_WIDTH = 780


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    result = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    result.setProperty("role", role)
    return result


def with_accessible_name(widget: W, name: str) -> W:
    widget.setAccessibleName(name)
    return widget


def set_tooltip(widget: QWidget, text: str) -> None:
    """A tooltip, which Qt would otherwise read as HTML if it looked like it."""
    widget.setToolTip(f"<qt>{html.escape(text)}</qt>" if text else "")
    widget.setAccessibleDescription(text)


def announce(widget: QWidget, text: str) -> None:
    """Has a screen reader say it."""
    QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(widget, text))


def line_edit(name: str, hint: str = "", text: str = "") -> QLineEdit:
    return with_accessible_name(QLineEdit(text, placeholderText=hint), name)


def progress_bar(name: str) -> QProgressBar:
    return with_accessible_name(QProgressBar(textVisible=False, maximum=1000), name)


class Button(QPushButton):
    """A push button with plain text and an optional icon in the theme's colour."""

    def __init__(self, text: str, clicked: Callable[[], object] | None = None, role: str = "", glyph: str = "") -> None:
        super().__init__(text.replace("&", "&&"), autoDefault=False)
        self._glyph = glyph
        self.setProperty("role", role)
        self.setAccessibleName(text)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setIconSize(QSize(18, 18))
        if clicked:
            self.clicked.connect(lambda: clicked())
        self._tint()

    def set_text(self, text: str) -> None:
        self.setText(text.replace("&", "&&"))
        self.setAccessibleName(text)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._tint()
        super().changeEvent(event)

    def _tint(self) -> None:
        if self._glyph:
            self.setIcon(icon(self._glyph, colour("muted")))


class IconButton(QToolButton):
    """A tool button that shows only an icon. Its name is its tooltip."""

    def __init__(self, glyph: str, name: str, clicked: Callable[[], object], role: str = "") -> None:
        super().__init__()
        self.setProperty("role", role)
        self.setIconSize(QSize(18, 18))
        self.clicked.connect(lambda: clicked())
        self.set_icon(glyph, name)

    def set_icon(self, glyph: str, name: str) -> None:
        self._glyph = glyph
        self.setIcon(icon(glyph, "white" if self.property("role") == "primary" else colour("muted")))
        self.setAccessibleName(name)
        set_tooltip(self, name)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self.set_icon(self._glyph, self.accessibleName())
        super().changeEvent(event)


class ElidedLabel(QLabel):
    """One line that gives way, so that a long title never widens the window."""

    def __init__(self, role: str) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.contentsRect().width())
        with QPainter(self) as painter:
            painter.drawText(self.contentsRect(), self.alignment(), text)


def row(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, spacing, margins)


def column(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, spacing, margins)


def frame(layout: QLayout, name: str = "") -> QFrame:
    result = QFrame()
    result.setObjectName(name)
    result.setLayout(layout)
    return result


def centred(widget: QWidget, width: int = COLUMN_WIDTH, margins: Margins = (24, 0, 24, 0)) -> QBoxLayout:
    widget.setMaximumWidth(width)
    layout = row(None, widget, None, spacing=0, margins=margins)
    layout.setStretch(1, 1000)
    return layout


def invitation(text: str, *buttons: QWidget) -> QFrame:
    """What an empty view is for, and the first things to try."""
    said = label(text, "muted", wrap=True)
    said.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return frame(column(None, said, row(None, *buttons, None), None, spacing=14, margins=(24, 0, 24, 0)))


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(frame(layout, "page"))
    return area


def keep_on_screen(window: QWidget) -> None:
    """Shrink a window to what its screen has room for, with its title bar."""
    window.resize(window.size().boundedTo(window.screen().availableSize() - QSize(0, 40)))


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            discard(widget)


def discard(widget: QWidget) -> None:
    widget.hide()
    widget.deleteLater()


def confirm(parent: QWidget, question: str, detail: str, verb: str, then: Callable[[], object]) -> None:
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Beholder", f"{question}\n\n{detail}", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole).clicked.connect(lambda: then())
    box.open()


def _filled(layout: QBoxLayout, items: tuple[Item, ...], spacing: int, margins: Margins) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item, 1 if isinstance(item, ElidedLabel) else 0)
        else:
            layout.addLayout(item)
    return layout


def untinted_icon(image: QImage) -> QIcon:
    """Qt would colour that of a selected row."""
    shown = QIcon(pixmap := QPixmap.fromImage(image))
    shown.addPixmap(pixmap, QIcon.Mode.Selected)
    return shown
