"""What one page was converted to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLabel, QScrollArea, QWidget

from beholder.export.converted.cells import Rows
from beholder.ui.convert.prose import ProseEditor
from beholder.ui.convert.table import TableEditor
from beholder.ui.translation import tr
from beholder.ui.widgets.controls import Button, clear, column, frame, label, row, with_accessible_name
from beholder.ui.widgets.flow import flow

if TYPE_CHECKING:
    from beholder_engine import Block, ConvertedPage

_MAX_LISTED = 8
_FIGURE_SIZE = (260, 180)


class ResultView(QScrollArea):
    """A page's blocks, each in an editor, and what was left out."""

    corrected = Signal(int, object)  # a block's place, and the block as it is now
    entered = Signal(object)  # a block's box
    margins_wanted = Signal()
    undo_wanted = Signal()

    def __init__(self, *, save_table: Callable[[Rows], object], tell: Callable[[str], object]) -> None:
        super().__init__(widgetResizable=True)
        self._save_table = save_table
        self._tell = tell
        self._parts = column(spacing=4)
        self.tables: list[TableEditor] = []
        self.editors: list[ProseEditor] = []
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._undo = Button(tr("Discard my corrections…"), self.undo_wanted.emit, "chip")
        self.setWidget(frame(column(self._parts, flow(self._undo), None, margins=(10, 2, 6, 12)), "page"))

    def show_message(self, text: str, role: str = "muted") -> None:
        self._clear()
        self._parts.addWidget(label(text, role, wrap=True))

    def show_page(self, page: ConvertedPage, *, is_corrected: bool) -> None:
        self._clear()
        self._undo.setVisible(is_corrected)
        for note in page.notes:
            self._parts.addWidget(label(note, "doubt", wrap=True))
        for at, block in enumerate(page.blocks):
            self._parts.addWidget(self._table(at, block) if block.rows else self._prose(at, block))
        if page.left_out:
            listed = "\n".join(
                tr("Left out as a {reason}: {text}", reason=each.reason, text=each.text)
                for each in page.left_out[:_MAX_LISTED]
            )
            margins = label(listed + "\n…" * (len(page.left_out) > _MAX_LISTED), "small", wrap=True)
            margins.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self._parts.addWidget(
                frame(column(margins, flow(Button(tr("Put back"), self.margins_wanted.emit, "action"))))
            )

    def flush(self) -> None:
        """Hand on what has just been typed."""
        for each in self.editors:
            each.flush()

    def _correct(self, at: int, block: Block) -> None:
        self._undo.show()
        self.corrected.emit(at, block)

    def _prose(self, at: int, block: Block) -> QWidget:
        self.editors.append(editor := ProseEditor(block))
        editor.edited.connect(lambda spans: self._correct(at, replace(block, spans=spans)))
        editor.entered.connect(lambda: self.entered.emit(block.box))
        if block.kind == "figure":
            pixmap = QPixmap()
            pixmap.loadFromData(block.image)
            ratio = self.devicePixelRatio()
            width, height = (round(ratio * each) for each in _FIGURE_SIZE)
            if pixmap.width() > width or pixmap.height() > height:
                pixmap = pixmap.scaled(
                    width, height, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
                )
            pixmap.setDevicePixelRatio(ratio)
            editor.setPlaceholderText(tr("Caption"))
            return frame(
                column(with_accessible_name(QLabel(pixmap=pixmap), block.label or tr("Figure")), editor, spacing=2)
            )
        if block.kind != "item":
            return editor
        marker = label(block.label or "•")
        marker.setAlignment(Qt.AlignmentFlag.AlignTop)
        return frame(row(marker, editor, spacing=4, margins=(8 + 16 * block.level, 0, 0, 0)))

    def _table(self, at: int, block: Block) -> QWidget:
        self.tables.append(editor := TableEditor(block.rows, save=self._save_table, tell=self._tell))
        editor.grid.edited.connect(lambda: self._correct(at, replace(block, rows=tuple(map(tuple, editor.grid.rows)))))
        editor.grid.currentCellChanged.connect(lambda *_: self.entered.emit(block.box))
        return editor

    def _clear(self) -> None:
        clear(self._parts)
        self.tables, self.editors = [], []
        self._undo.hide()
        self.verticalScrollBar().setValue(0)
