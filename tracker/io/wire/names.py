"""Category names, which become topic levels and metric labels."""

import re
import unicodedata
from collections.abc import Iterable

from floortrack.tracker.faults import Fault, Refused, quote
from floortrack.tracker.io.wire.limits import MAX_CATEGORIES, MAX_NAME_LENGTH

DEFAULT_CATEGORY = "person"

_SAFE = re.compile(rf"\w[\w.-]{{0,{MAX_NAME_LENGTH - 1}}}")


class Categories(dict[str, str]):
    """Maps a detector's label to a safe name, and raises Refused where there is none.

    The `reserved` names are admitted first, so that a flood of others cannot shut them out.
    """

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self.reserve([DEFAULT_CATEGORY, *reserved])

    def reserve(self, names: Iterable[str]) -> None:
        self.update((name, name) for name in names if _SAFE.fullmatch(name))

    def __missing__(self, label: str) -> str:
        name = unicodedata.normalize("NFKC", label[: 16 * MAX_NAME_LENGTH])
        name = name.replace(" ", "_")  # as in COCO's "traffic light"
        if not _SAFE.fullmatch(name):
            rule = f"up to {MAX_NAME_LENGTH} letters, digits, spaces, '_', '-' and '.'"
            raise Refused(Fault.BAD_CATEGORY, f"category {quote(label)} must be {rule}")
        if len(self) >= MAX_CATEGORIES:
            detail = f"no room for {quote(label)}: the scene has {MAX_CATEGORIES} categories"
            raise Refused(Fault.TOO_MANY_CATEGORIES, detail)
        self[label] = name
        return name


def fewest(labels: list[str]) -> str | list[str]:
    """One label for all where that will do, which spares the engine a look-up for each box."""
    first = labels[0] if labels else DEFAULT_CATEGORY
    return first if labels.count(first) == len(labels) else labels
