"""Keeps Tab going through widgets as they are laid out. Qt puts each new one last, wherever it stands."""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QSplitter, QWidget


def follow_layout(root: QWidget) -> None:
    for first, second in pairwise(_stops(root)):
        QWidget.setTabOrder(first, second)


def _stops(widget: QWidget) -> Iterator[QWidget]:
    if widget.isHidden() or widget.isWindow():
        return
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy():
        yield widget
    if isinstance(widget, QScrollArea) and (content := widget.widget()):
        children = [content]
    elif isinstance(widget, QSplitter):
        children = list(filter(None, map(widget.widget, range(widget.count()))))
    elif layout := widget.layout():
        children = list(_laid_out(layout))
    else:
        children = [each for each in widget.children() if isinstance(each, QWidget)]
    for child in children:
        yield from _stops(child)


def _laid_out(layout: QLayout) -> Iterator[QWidget]:
    for item in filter(None, map(layout.itemAt, range(layout.count()))):
        if inner := item.layout():
            yield from _laid_out(inner)
        elif widget := item.widget():
            yield widget
