"""A bounded queue between threads that gives up its oldest items when it is full."""

from collections import deque
from threading import Condition
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Backlog(Generic[Item]):
    def __init__(self, max_items: int, max_bytes: int) -> None:
        self._max_items, self._max_bytes = max_items, max_bytes
        self._items: deque[tuple[Item, int]] = deque()
        self._bytes = 0
        self._changed = Condition()

    def __len__(self) -> int:
        return len(self._items)

    def put(self, item: Item, size: int, wait: bool = False) -> list[Item]:
        """Append an item of `size` bytes. Returns what was pushed out, unless told to wait."""
        with self._changed:
            if wait:
                self._changed.wait_for(lambda: self._fits(size))
            dropped = []
            while not self._fits(size):
                dropped.append(self._pop())
            self._items.append((item, size))
            self._bytes += size
            self._changed.notify_all()
        return dropped

    def get(self, timeout: float) -> Item | None:
        """The oldest item, or None if none comes within `timeout` seconds."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._items, timeout):
                return None
            self._changed.notify_all()
            return self._pop()

    def _fits(self, size: int) -> bool:
        roomy = len(self._items) < self._max_items and self._bytes + size <= self._max_bytes
        return roomy or not self._items

    def _pop(self) -> Item:
        item, size = self._items.popleft()
        self._bytes -= size
        return item
