"""Object classes as the kernels see them."""

from collections.abc import Mapping

import numpy as np

from floortrack.calibration.scene.model import ObjectClass
from floortrack.common.arrays import Floats
from floortrack.tracker.classes import class_of, is_person, shape_of
from floortrack.tracker.engine.records import OBJECT_CLASS, POSTURES
from floortrack.tracker.engine.state import Learned
from floortrack.tracker.engine.vector import BOX_DIMS, DIMS, UPRIGHT_DIMS


class Labels:
    """The labels met so far, numbered in that order, each with a row of `learned.classes`."""

    def __init__(
        self, classes: Mapping[str, ObjectClass], learned: Learned, shares: Floats
    ) -> None:
        self._shares = shares  # of the postures, until the site shows otherwise
        self.names: list[str] = []
        self._learned = learned
        self._numbers: dict[str, int] = {}
        self._families: dict[tuple[str | None, int, bool], int] = {}
        self._classes = classes

    def define(self, classes: Mapping[str, ObjectClass]) -> None:
        """Take a scene's classes. What was learned of a class holds while its definition does."""
        earlier, self._classes = self._classes, classes
        for number, label in enumerate(self.names):
            if class_of(label, classes) != class_of(label, earlier):
                self._learned.classes[number] = self._row(label)

    def number(self, label: str) -> int:
        if label not in self._numbers:
            row = np.array([self._row(label)], OBJECT_CLASS)
            self._learned.classes = np.append(self._learned.classes, row)
            self._numbers[label] = len(self.names)
            self.names.append(str(label))  # NumPy has strings of its own, which encoders refuse
        return self._numbers[label]

    def _row(self, label: str) -> tuple[object, ...]:
        known = class_of(label, self._classes)
        oriented = known.shape == "box"
        dims = DIMS if not known.on_floor else BOX_DIMS if oriented else UPRIGHT_DIMS
        # Labels can stand for one another only if their states mean the same.
        family = self._families.setdefault((known.family, dims, oriented), len(self._families))
        size = known.size or (1.0, 1.0, 1.0)
        spread = known.size_spread or tuple(0.15 * extent for extent in size)
        sized, motion = known.size is not None, (known.speed, known.agility)
        postures = (
            POSTURES if is_person(label, self._classes) and sized and not oriented else 1,
            self._shares,
        )
        return family, dims, oriented, sized, size, spread, *motion, shape_of(label), *postures, 0
