"""Turns what a person types, picks or accepts into corrections that can be undone."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QLocale, QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

import beholder_engine
from beholder.review.columns import DateOrder, schema_at
from beholder.review.record import Correction, Evidence, Record, field_of
from beholder.ui.controllers.tasks import TaskQueue

Save = Callable[[str, str, Correction | None], object]  # given a record's key and a field's name


def locale_date_order() -> DateOrder:
    """Qt knows the user's region, which an app that is started from the Dock is not told otherwise."""
    pattern = QLocale.system().dateFormat(QLocale.FormatType.ShortFormat)
    return "MDY" if pattern.find("M") < pattern.find("d") else "DMY"


class _Change(QUndoCommand):
    """One field going from one correction, or none, to another."""

    def __init__(
        self, apply: Callable[[Correction | None], object], before: Correction | None, after: Correction
    ) -> None:
        super().__init__()
        self._apply = apply
        self._before = before
        self._after = after

    def redo(self) -> None:
        self._apply(self._after)

    def undo(self) -> None:
        self._apply(self._before)


class ReviewController(QObject):
    """Corrects the records that `find` gives by key. `save` must take effect at once."""

    changed = Signal(str, str)  # the key, and the pointer of the value
    refused = Signal(object)

    def __init__(self, queue: TaskQueue, find: Callable[[str], Record | None], save: Save) -> None:
        super().__init__()
        self.find = find
        self.history = QUndoStack(self)
        self._queue = queue
        self._save = save
        self._jobs: list[int] = []

    def reset(self) -> None:
        """The records are others from now on."""
        while self._jobs:
            self._queue.drop(self._jobs.pop())
        self.history.clear()

    def enter(self, key: str, pointer: str, text: str, place: Evidence | None = None) -> None:
        """The text is read by its column's type, off this thread, since the date parser is slow to load."""
        if not (record := self.find(key)):
            return
        column = schema_at(record.schema, pointer)
        order = record.evidence.get(pointer, {}).get("date_order") or locale_date_order()

        def parsed(value: Any) -> None:
            self._change(key, pointer, lambda now: now.corrected(pointer, value, place))

        self._jobs.append(
            self._queue.run(lambda: beholder_engine.parse_value(text, column, order), parsed, self.refused.emit)
        )

    def accept(self, key: str, pointer: str) -> None:
        self._change(key, pointer, lambda record: record.accepted(pointer))

    def arrange_rows(self, key: str, pointer: str, order: list[int | None]) -> None:
        self._change(key, pointer, lambda record: record.with_rows(pointer, order))

    def _change(self, key: str, pointer: str, make: Callable[[Record], Correction]) -> None:
        name = field_of(pointer)

        def apply(correction: Correction | None) -> None:
            if self.find(key):
                self._save(key, name, correction)
                self.changed.emit(key, pointer)

        if record := self.find(key):
            self.history.push(_Change(apply, record.corrections.get(name), make(record)))
