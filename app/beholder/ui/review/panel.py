"""What stands beside a table of values: the selected one on its page, and the means to accept or replace it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QSplitter, QWidget

from beholder.export.errors import describe_error
from beholder.export.tables import child_pointer, format_value, pointer_steps
from beholder.services.review.columns import schema_at
from beholder.services.review.record import Evidence, Record, field_of
from beholder.ui.review.table import ValueTable
from beholder.ui.review.values import GridModel, describe_value, is_compound
from beholder.ui.translation import tr
from beholder.ui.viewer.contents import Place, Viewed
from beholder.ui.viewer.viewer import Viewer
from beholder.ui.widgets.controls import Button, IconButton, column, frame, label, row, set_tooltip
from beholder.ui.widgets.flow import flow
from beholder_engine import Box

Source = Callable[[str, str], Viewed]  # from a record's key and an evidence's digest
_READINGS = {"DMY": tr("Day first"), "MDY": tr("Month first"), ",": tr("Thousands"), ".": tr("Decimals")}
_HOW = tr("Type to correct it, or click other words on the picture.")


class ReviewPanel(QWidget):
    """Follows the current cell of `table`, whose rows' keys `keys` gives in the order on show."""

    def __init__(self, table: ValueTable, picture: Viewer, keys: Callable[[], Sequence[str]], source: Source) -> None:
        super().__init__()
        self.picture = picture
        self._table = table
        self._review = review = table.values.review
        self._keys = keys
        self._source = source
        self.key = ""
        self.pointer = ""  # of the selected value; empty while only a file is selected
        self._is_selecting = False
        self._grid = GridModel(review)
        self.details = ValueTable(tr("Rows of the selected value"), self._grid)
        self._row_buttons = frame(
            row(
                Button(tr("Add a row"), self._add_row, "chip"),
                Button(tr("Remove this row"), self._remove_row, "chip"),
                None,
                spacing=2,
            )
        )
        self._lower = frame(column(self.details, self._row_buttons, spacing=2))
        self.remark = label(wrap=True)
        self.remark.setMinimumHeight(36)
        self.remark.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.accept = Button(tr("Accept"), self.accept_current)
        self.next = Button(tr("Next"), self.go_to_next, "primary")
        set_tooltip(self.accept, tr("This value is right. Go on to the next one. (Enter)"))
        set_tooltip(self.next, tr("Go to the next value that should be checked. (Space)"))
        self.settle = Button(tr("Settle for all"))
        self.settle.setProperty("dropdown", True)
        self.settle.setMenu(QMenu(self.settle))
        set_tooltip(self.settle, tr("Read it the same way in every file that leaves it open."))
        self.undo = IconButton("undo", tr("Undo the last correction"), review.undo)
        split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        split.addWidget(picture)
        split.addWidget(self._lower)
        split.setSizes([3000, 2400])
        layout = column(flow(self.next, self.accept, self.settle, self.undo), self.remark, split, spacing=4)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        for each in (table, self.details):
            each.next_wanted.connect(self.go_to_next)
            each.accept_wanted.connect(self.accept_current)
        for keys_of, act in (("Undo", review.undo), ("Redo", review.redo)):
            for widget in (table, self):
                action = widget.addAction(keys_of, act)
                action.setShortcuts(QKeySequence.StandardKey[keys_of])
                action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        table.current_changed.connect(lambda: self._follow(table))
        self.details.current_changed.connect(lambda: self._follow(self.details))
        self._grid.modelReset.connect(self._size_details)
        picture.words_picked.connect(self._replace)
        review.changed.connect(self.select)
        review.refused.connect(lambda error: self._say(describe_error(error), "problem"))
        self.refresh()

    def select(self, key: str, pointer: str) -> None:
        self.key = key
        self.pointer = pointer
        self._is_selecting = True
        if (index := self._table.values.index_of(key, pointer)).isValid():
            self._table.setCurrentIndex(index)
        self.refresh()
        self.details.setCurrentIndex(self._grid.index_of(key, pointer))
        self._is_selecting = False

    def go_to_next(self) -> None:
        """From the selected value onwards, and then from the top."""
        keys = list(self._keys())
        start = keys.index(self.key) if self.key in keys else 0
        for step, key in enumerate([*keys[start:], *keys[: start + 1]]):
            record = self._review.find(key)
            for pointer in record.doubtful if record else ():
                if step or key != self.key or (record and record.place_of(pointer) > record.place_of(self.pointer)):
                    self.select(key, pointer)
                    self._focus_table()
                    return
        self._say(tr("Nothing is left to check."), "small")

    def accept_current(self) -> None:
        if (record := self._review.find(self.key)) and self.pointer and record.doubts(self.pointer):
            self._review.accept(self.key, self.pointer)
        self.go_to_next()

    def refresh(self) -> None:
        record = self._review.find(self.key)
        pointer = self.pointer if record else ""
        whole = child_pointer("", field_of(pointer)) if pointer else ""
        has_details = bool(record and whole and is_compound(record.value_at(whole), schema_at(record.schema, whole)))
        self._grid.show_value(self.key if has_details else "", whole)
        self._lower.setVisible(has_details)
        self._row_buttons.setVisible(bool(record) and not isinstance(record and record.value_at(whole), dict))
        steps = (
            tr("row {number}", number=int(step) + 1) if step.isdecimal() else step for step in pointer_steps(pointer)
        )
        named = ", ".join([self.key.rpartition("/")[2], *steps])
        self.undo.setEnabled(self._review.can_undo)
        self.accept.setEnabled(bool(record and pointer and record.doubts(pointer)))
        self._offer_readings(record.evidence.get(pointer, {}) if record else {})
        if record and pointer:
            said = describe_value(record, pointer)
            self._say(f"{named}: {said or _HOW}", "doubt" if record.doubts(pointer) else "small")
        else:
            self._say(tr("Select a value to see where it is printed."), "small")
        place = _place_of(record, pointer) if record and pointer else {}
        page = place.get("page") or (record and _place_of(record, "").get("page")) or 1
        shown = Place(page, [place["box"]] if place else ())
        self.picture.show_file(self._source(self.key, place.get("digest", "")) if self.key else None, shown)

    def _offer_readings(self, evidence: Evidence) -> None:
        readings = evidence.get("readings", {}) if evidence.get("needs_review") else {}
        self.settle.setVisible(bool(readings))
        self.settle.menu().clear()
        for name, value in readings.items():
            text = name if name == value else f"{_READINGS.get(name, name.capitalize())}: {format_value(value)}"
            self.settle.menu().addAction(text, partial(self._review.settle, self._keys(), evidence["ambiguity"], name))

    def _say(self, text: str, role: str) -> None:
        self.remark.setText(text)
        self.remark.setProperty("role", role)
        self.remark.style().polish(self.remark)

    def _follow(self, table: ValueTable) -> None:
        if not self._is_selecting and (place := table.values.place_at(table.currentIndex())):
            self.key, self.pointer = place
            self.refresh()

    def _focus_table(self) -> None:
        (self.details if self._grid.index_of(self.key, self.pointer).isValid() else self._table).setFocus()

    def _replace(self, text: str, place: Evidence) -> None:
        if (record := self._review.find(self.key)) and self.pointer:
            if not is_compound(record.value_at(self.pointer), schema_at(record.schema, self.pointer)):
                self._review.enter(self.key, self.pointer, text, place)
            self._focus_table()

    def _add_row(self) -> None:
        order: list[int | None] = list(range(self._grid.rowCount()))
        order.insert(self.details.currentIndex().row() + 1 or len(order), None)
        self._review.arrange_rows(self.key, self._grid.pointer, order)

    def _remove_row(self) -> None:
        if (removed := self.details.currentIndex().row()) >= 0:
            order: list[int | None] = [each for each in range(self._grid.rowCount()) if each != removed]
            self._review.arrange_rows(self.key, self._grid.pointer, order)

    def _size_details(self) -> None:
        header = self.details.horizontalHeader()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(header.ResizeMode.ResizeToContents)
        if header.count():
            header.setSectionResizeMode(0, header.ResizeMode.Stretch)


def _place_of(record: Record, pointer: str) -> dict[str, Any]:
    """Its own, or for a table that of all its cells on the first page that has any."""
    placed = [each for each in record.under(pointer).values() if each.get("box")]
    if not placed:
        return {}
    boxes = [each["box"] for each in placed if each["page"] == placed[0]["page"]]
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    box: Box = (min(lefts), min(tops), max(rights), max(bottoms))
    return placed[0] | {"box": box}
