"""A cache in memory, bounded in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

V = TypeVar("V")


class LRUCache(Generic[V]):
    """The least recently used entries leave first. The newest always stays, whatever its size."""

    def __init__(self, budget: int, size_of: Callable[[V], int]) -> None:
        self._budget = budget
        self._size_of = size_of
        self._entries: OrderedDict[Hashable, tuple[V, int]] = OrderedDict()
        self._used = 0
        self._lock = threading.RLock()

    def get(self, key: Hashable) -> V | None:
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def put(self, key: Hashable, value: V) -> None:
        """Putting a value again measures it again."""
        with self._lock:
            self.discard(key)
            self._entries[key] = (value, size := self._size_of(value))
            self._used += size
            while self._used > self._budget and len(self._entries) > 1:
                self.discard(next(iter(self._entries)))

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._used -= self._entries.pop(key, (None, 0))[1]
