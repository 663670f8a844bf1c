"""Selectable rich text that is as tall as its content, and loads nothing."""

import math
from collections.abc import Callable

from PySide6.QtCore import QEvent, QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QTextCursor
from PySide6.QtWidgets import QSizePolicy, QTextBrowser

from beholder.ui.widgets.theme import rich_text_style


class RichTextView(QTextBrowser):
    """A read-only text browser, sized to its content."""

    def __init__(self, name: str) -> None:
        super().__init__(openLinks=False)
        self.setObjectName("prose")
        self.setAccessibleName(name)
        self._html: Callable[[], str] = str
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setTextInteractionFlags(self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.horizontalScrollBar().rangeChanged.connect(self._fit)
        self.anchorClicked.connect(QDesktopServices.openUrl)  # the markup lets only web addresses be links
        self.highlighted.connect(lambda url: self.setToolTip(url.toString(QUrl.ComponentFormattingOption.FullyEncoded)))

    def show_html(self, html: Callable[[], str]) -> None:
        """A function, so that it can be called again for another theme."""
        self._html = html
        self.document().setDefaultStyleSheet(rich_text_style())
        self.setHtml(html())

    def append_text(self, text: str) -> None:
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        cursor.insertText(text)

    def loadResource(self, kind: int, name: QUrl | str) -> None:
        return None

    def minimumSizeHint(self) -> QSize:
        return QSize(40, 0)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self.document().defaultStyleSheet() not in (
            "",
            rich_text_style(),
        ):
            self.show_html(self._html)

    def _fit(self) -> None:
        bar = self.horizontalScrollBar()
        self.setFixedHeight(
            math.ceil(self.document().size().height()) + (bar.sizeHint().height() if bar.maximum() else 0)
        )
