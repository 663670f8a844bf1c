"""Selectable rich text that is as tall as its content, and loads nothing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape as html_escape

from PySide6.QtCore import QEvent, QRegularExpression, QSize, Qt, QUrl, Signal
from PySide6.QtGui import QColor, QDesktopServices, QTextCharFormat, QTextCursor, QTextDocument
from PySide6.QtWidgets import QSizePolicy, QTextBrowser

from beholder.ui.widgets.theme import colour, rich_text_style

_WEB = ("http", "https")


@dataclass(frozen=True)
class Mark:
    """Words to make into a link, or with no `href` to underline as doubtful."""

    text: str
    href: str
    tooltip: str


class RichTextView(QTextBrowser):
    """A read-only text browser, sized to its content."""

    link_clicked = Signal(str, str)  # the scheme and the rest, of a link that is no web address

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
        self._marks: Sequence[Mark] = ()
        self.anchorClicked.connect(self._follow_link)
        self.highlighted.connect(self._show_address)

    def show_html(self, html: Callable[[], str], marks: Sequence[Mark] = ()) -> None:
        """A function, so that it can be called again for another theme."""
        self._html = html
        self.document().setDefaultStyleSheet(rich_text_style())
        self._marks = marks
        self.setHtml(html())
        for mark in marks:
            self._apply(mark)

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
            self.show_html(self._html, self._marks)

    def _apply(self, mark: Mark) -> None:
        style = QTextCharFormat()
        style.setToolTip(f"<qt>{html_escape(mark.tooltip)}</qt>")
        style.setForeground(QColor(colour("link" if mark.href else "doubt")))
        style.setAnchor(bool(mark.href))
        style.setAnchorHref(mark.href)
        style.setUnderlineStyle(QTextCharFormat.UnderlineStyle["DotLine" if mark.href else "WaveUnderline"])
        whole = QRegularExpression(rf"(?<![A-Za-z0-9]){QRegularExpression.escape(mark.text)}(?![A-Za-z0-9])")
        self.document().find(whole, 0, QTextDocument.FindFlag.FindCaseSensitively).mergeCharFormat(style)

    def _follow_link(self, url: QUrl) -> None:
        if url.scheme() in _WEB:
            QDesktopServices.openUrl(url)
        else:  # one of ours: the markup lets a writer link only to web addresses
            self.link_clicked.emit(url.scheme(), url.path())

    def _show_address(self, url: QUrl) -> None:
        self.setToolTip(url.toString(QUrl.ComponentFormattingOption.FullyEncoded) if url.scheme() in _WEB else "")

    def _fit(self) -> None:
        bar = self.horizontalScrollBar()
        self.setFixedHeight(
            math.ceil(self.document().size().height()) + (bar.sizeHint().height() if bar.maximum() else 0)
        )
