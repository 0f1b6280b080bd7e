"""A bounded queue between threads that gives up its oldest items when it is full."""

from collections import deque
from collections.abc import Callable
from threading import Condition, Lock
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Backlog(Generic[Item]):
    def __init__(self, max_items: int, max_bytes: int) -> None:
        self._max_items, self._max_bytes = max_items, max_bytes
        self._items: deque[tuple[Item, int]] = deque()
        self._bytes = 0
        self._lock = Lock()
        self._changed, self._waiting = Condition(self._lock), 0

    def __len__(self) -> int:
        return len(self._items)

    def put(self, item: Item, size: int, wait: bool = False) -> list[Item]:
        """Append an item of `size` bytes. Returns what was pushed out, unless told to wait."""
        with self._lock:
            if wait:
                self._wait(lambda: self._fits(size), None)
            dropped = []
            while not self._fits(size):
                dropped.append(self._pop())
            self._items.append((item, size))
            self._bytes += size
            if self._waiting:
                self._changed.notify_all()
        return dropped

    def get(self, timeout: float = 0) -> Item | None:
        """The oldest item, or None if none comes within `timeout` seconds."""
        with self._lock:
            if timeout > 0:
                self._wait(lambda: self._items, timeout)
            if self._waiting:
                self._changed.notify_all()
            return self._pop() if self._items else None

    def _wait(self, condition: Callable[[], object], timeout: float | None) -> None:
        """Counted, because telling nobody of a change costs more than the change."""
        self._waiting += 1
        self._changed.wait_for(condition, timeout)
        self._waiting -= 1

    def _fits(self, size: int) -> bool:
        roomy = len(self._items) < self._max_items and self._bytes + size <= self._max_bytes
        return roomy or not self._items

    def _pop(self) -> Item:
        item, size = self._items.popleft()
        self._bytes -= size
        return item
