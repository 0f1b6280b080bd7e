"""Work in runs. Stages that take turns item by item push each other out of the CPU's caches."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

RUN_BOXES = 4_000  # which bounds a run's memory
ITEM_BOXES = 16  # as many as an item counts for by itself


def read_ahead(items: Iterable[Item], boxes_in: Callable[[Item], int]) -> Iterator[Item]:
    """The same items, made a run at a time. Not for a live source, since they are held back."""
    run, boxes = [], 0
    for item in items:
        run.append(item)
        boxes += ITEM_BOXES + boxes_in(item)
        if boxes >= RUN_BOXES:
            yield from run
            run, boxes = [], 0
    yield from run
