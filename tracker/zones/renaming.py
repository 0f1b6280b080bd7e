"""Tracks that carry on under other IDs, which is no entry, exit or crossing."""

from collections.abc import Iterable
from typing import TypeVar

Value = TypeVar("Value")


class Renaming:
    """Whoever last had an ID that is taken gets one that is given up, so that no two merge."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        new = dict(pairs)
        taken, given_up = {*new.values()} - new.keys(), new.keys() - new.values()
        self._new = new | dict(zip(sorted(taken), sorted(given_up), strict=True))

    def ids(self, ids: Iterable[str]) -> list[str]:
        return [self._new.get(uid, uid) for uid in ids]

    def key(self, key: tuple[str, str]) -> tuple[str, str]:
        """Of a zone and a track."""
        return key[0], self._new.get(key[1], key[1])

    def keyed(self, table: dict[tuple[str, str], Value]) -> dict[tuple[str, str], Value]:
        return {self.key(key): value for key, value in table.items()}
