"""What is known of each category before it is seen."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from calibration.scene import ObjectClass
from tracker.engine.records import BOX_DIMS, DIMS, KIND, UPRIGHT_DIMS

Size = tuple[float, float, float]


def _box(family: str, size: Size, spread: Size, speed: float, agility: float) -> ObjectClass:
    return ObjectClass(
        shape="box", family=family, size=size, size_spread=spread, speed=speed, agility=agility
    )


PERSON = ObjectClass(
    shape="upright",
    family="person",
    size=(0.54, 0.54, 1.72),
    size_spread=(0.08, 0.08, 0.12),
    speed=1.2,
    agility=0.6,
)
_LABELS = {
    "person people pedestrian human man woman worker": PERSON,
    "bicycle bike cyclist motorcycle motorbike": _box(
        "bicycle", (1.8, 0.6, 1.3), (0.2, 0.15, 0.3), 5, 1.5
    ),
    "car automobile sedan suv": _box("vehicle", (4.5, 1.8, 1.5), (0.5, 0.12, 0.2), 20, 1.5),
    "van minivan pickup": _box("vehicle", (5.4, 2.0, 2.2), (0.7, 0.15, 0.35), 20, 1.5),
    "truck lorry semi hgv": _box("vehicle", (12, 2.5, 3.6), (5, 0.2, 0.5), 20, 1.2),
    "bus coach": _box("vehicle", (12, 2.55, 3.2), (2.5, 0.1, 0.4), 15, 1.2),
    "forklift forklifttruck": _box("forklift", (2.8, 1.2, 2.2), (0.6, 0.2, 0.3), 2, 0.8),
    "robot mobilerobot amr agv": _box("robot", (0.9, 0.6, 0.5), (0.3, 0.2, 0.3), 1.2, 0.6),
}
BUILT_IN = {label: known for labels, known in _LABELS.items() for label in labels.split()}
UNKNOWN = ObjectClass(shape="upright", speed=2, agility=0.8, on_floor=True)
TAPERS = {  # at the floor and at the top: feet and heads, wheels and cabins
    "person": (0.4, 0.4),
    "car": (0.3, 0.45),
    "van": (0.25, 0.15),
    "truck": (0.15, 0.0),
    "bus": (0.2, 0.0),
    "forklift": (0.15, 0.3),
}


def _plain(label: str) -> str:
    return re.sub(r"[\s_.-]", "", label).casefold()


class Kinds:
    """The categories met so far, numbered in that order, with a row of `table` each."""

    def __init__(self, classes: Mapping[str, ObjectClass]) -> None:
        self.labels: list[str] = []
        self.table = np.zeros(0, KIND)
        self._numbers: dict[str, int] = {}
        self._families: dict[tuple[str, int, bool], int] = {}
        self.define(classes)

    def define(self, classes: Mapping[str, ObjectClass]) -> None:
        """Take a scene's classes in place of the earlier ones."""
        self._classes = {_plain(label): known for label, known in classes.items()}
        self.table = np.array([self._row(label) for label in self.labels], KIND)

    def number(self, label: str) -> int:
        if label not in self._numbers:
            self.table = np.append(self.table, np.array([self._row(label)], KIND))
            self._numbers[label] = len(self.labels)
            self.labels.append(label)
        return self._numbers[label]

    def _row(self, label: str) -> tuple[object, ...]:
        name = _plain(label)
        known: dict[str, Any] = UNKNOWN.model_dump() | {"family": name}
        for source in (BUILT_IN, self._classes):
            if name in source:
                known |= source[name].model_dump(exclude_none=True)
        oriented = known["shape"] == "box"
        dims = DIMS if not known["on_floor"] else BOX_DIMS if oriented else UPRIGHT_DIMS
        # Labels can stand for one another only if their states mean the same.
        family = self._families.setdefault((known["family"], dims, oriented), len(self._families))
        size = known["size"] or (1.0, 1.0, 1.0)
        spread = known["size_spread"] or tuple(0.15 * extent for extent in size)
        taper = next(
            (t for like, t in TAPERS.items() if BUILT_IN[like] is BUILT_IN.get(name)), (0, 0)
        )
        motion = known["speed"], known["agility"]
        return (
            family,
            dims,
            oriented,
            known["size"] is not None,
            size,
            spread,
            *motion,
            taper,
            0,
        )
