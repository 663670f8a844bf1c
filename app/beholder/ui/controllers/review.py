"""Turns what a person types, picks or accepts into corrections that can be undone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QLocale, QObject, Signal

import beholder_engine
from beholder.services.review.columns import DateOrder, schema_at
from beholder.services.review.record import Correction, Evidence, Record, field_of
from beholder.ui.controllers.tasks import TaskQueue

Save = Callable[[str, str, Correction | None], object]  # given a record's key and a field's name


def locale_date_order() -> DateOrder:
    """Qt knows the user's region, which an app that is started from the Dock is not told otherwise."""
    pattern = QLocale.system().dateFormat(QLocale.FormatType.ShortFormat)
    return "MDY" if pattern.find("M") < pattern.find("d") else "DMY"


@dataclass(frozen=True)
class _Change:
    """One field going from one correction, or none, to another."""

    key: str
    pointer: str
    before: Correction | None
    after: Correction


class ReviewController(QObject):
    """Corrects the records that `find` gives by key. `save` must take effect at once."""

    changed = Signal(str, str)  # the key, and the pointer of the value
    refused = Signal(object)

    def __init__(self, queue: TaskQueue, find: Callable[[str], Record | None], save: Save) -> None:
        super().__init__()
        self.find = find
        self._done: list[list[_Change]] = []
        self._undone: list[list[_Change]] = []
        self._queue = queue
        self._save = save
        self._jobs: list[int] = []

    def reset(self) -> None:
        """The records are others from now on."""
        while self._jobs:
            self._queue.drop(self._jobs.pop())
        self._done.clear()
        self._undone.clear()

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

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    def settle(self, keys: Iterable[str], ambiguity: str, reading: str) -> None:
        """Gives every value that leaves the same thing open this reading. One Undo takes it all back."""
        changes = []
        for key in keys:
            for pointer, readings in (record.left_open(ambiguity) if (record := self.find(key)) else {}).items():
                if reading in readings and (now := self.find(key)):
                    name = field_of(pointer)
                    changes.append(_Change(key, pointer, now.corrections.get(name), now.settled(pointer, reading)))
                    self._save(key, name, changes[-1].after)
        if changes:
            self._done.append(changes)
            self._undone.clear()
            self.changed.emit(changes[0].key, changes[0].pointer)

    def undo(self) -> None:
        if self._done:
            self._undone.append(changes := self._done.pop())
            self._apply([(each, each.before) for each in reversed(changes)])

    def redo(self) -> None:
        if self._undone:
            self._done.append(changes := self._undone.pop())
            self._apply([(each, each.after) for each in changes])

    def _change(self, key: str, pointer: str, make: Callable[[Record], Correction]) -> None:
        if record := self.find(key):
            self._undone = [[_Change(key, pointer, record.corrections.get(field_of(pointer)), make(record))]]
            self.redo()

    def _apply(self, steps: list[tuple[_Change, Correction | None]]) -> None:
        if steps := [each for each in steps if self.find(each[0].key)]:
            for change, correction in steps:
                self._save(change.key, field_of(change.pointer), correction)
            self.changed.emit(change.key, change.pointer)
