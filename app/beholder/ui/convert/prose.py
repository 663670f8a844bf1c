"""A converted block of text, which can be corrected where it stands."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFocusEvent, QFont, QTextCharFormat, QTextFormat
from PySide6.QtWidgets import QTextEdit

from beholder.ui.translation import tr
from beholder.ui.widgets.theme import colour
from beholder_engine import Block, Span

_SAVED_MS = 500
_STYLE = QTextFormat.Property.UserProperty  # the index of the span whose style the letters have
_HEADING_PIXELS = {1: 22, 2: 18}


class ProseEditor(QTextEdit):
    """As tall as its text. What is typed takes the style of the words beside it."""

    edited = Signal(object)  # its spans
    entered = Signal()

    def __init__(self, block: Block) -> None:
        super().__init__(acceptRichText=False, tabChangesFocus=True)
        self.setObjectName("block")
        self.setAccessibleName(tr("Converted {kind}", kind=block.kind))
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAcceptDrops(False)
        self.setMinimumWidth(60)
        self.document().setDocumentMargin(2)
        self._spans: Sequence[Span] = block.spans or [Span("")]
        for at, span in enumerate(self._spans):
            self.textCursor().insertText(span.text, _format(span, at, block))
        self.document().clearUndoRedoStacks()
        self._timer = QTimer(self, singleShot=True, interval=_SAVED_MS)
        self._timer.timeout.connect(self._save)
        self.textChanged.connect(self._timer.start)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def flush(self) -> None:
        if self._timer.isActive():
            self._save()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.entered.emit()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.flush()

    def _save(self) -> None:
        self._timer.stop()
        runs = groupby(self._pieces(), lambda piece: piece[0])
        spans = (self._spans[at].with_text("".join(text for _, text in run)) for at, run in runs)
        self.edited.emit(tuple(replace(each, unsure=False) for each in spans))

    def _pieces(self) -> Iterator[tuple[int, str]]:
        line = self.document().begin()
        at = 0
        while line.isValid():
            if line.blockNumber():
                yield at, "\n"
            units = line.text().encode("utf-16-le")
            for each in line.textFormats():
                at = each.format.intProperty(_STYLE)
                yield (
                    at,
                    units[2 * each.start : 2 * (each.start + each.length)].decode("utf-16-le").replace("\u2028", "\n"),
                )
            line = line.next()

    def _fit(self) -> None:
        self.setFixedHeight(math.ceil(self.document().size().height()) + 2 * self.frameWidth())


def _format(span: Span, at: int, block: Block) -> QTextCharFormat:
    style = QTextCharFormat()
    style.setProperty(_STYLE, at)
    style.setFontWeight(
        QFont.Weight.DemiBold if span.style == "bold" or block.kind == "heading" else QFont.Weight.Normal
    )
    style.setFontItalic(span.style == "italic")
    style.setFontStrikeOut(span.struck)
    style.setFontUnderline(bool(span.link))
    if block.kind == "heading":
        style.setProperty(QTextFormat.Property.FontPixelSize, _HEADING_PIXELS.get(block.level, 15))
    if span.style in ("code", "math") or block.kind == "code":
        style.setFontFamilies(["Menlo", "Consolas", "DejaVu Sans Mono"])
    if span.unsure:
        style.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        style.setUnderlineColor(QColor(colour("doubt")))
    return style
