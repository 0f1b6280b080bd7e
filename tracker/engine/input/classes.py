"""Object classes as the kernels see them."""

from collections.abc import Mapping

import numpy as np

from floortrack.calibration.scene.model import ObjectClass
from floortrack.tracker.classes import class_of, taper_of
from floortrack.tracker.engine.records import OBJECT_CLASS
from floortrack.tracker.engine.state import Learned
from floortrack.tracker.engine.vector import BOX_DIMS, DIMS, UPRIGHT_DIMS


class Labels:
    """The labels met so far, numbered in that order, each with a row of `learned.classes`."""

    def __init__(self, classes: Mapping[str, ObjectClass], learned: Learned) -> None:
        self.names: list[str] = []
        self._learned = learned
        self._numbers: dict[str, int] = {}
        self._families: dict[tuple[str | None, int, bool], int] = {}
        self.define(classes)

    def define(self, classes: Mapping[str, ObjectClass]) -> None:
        """Take a scene's classes in place of the earlier ones."""
        self._classes = classes
        self._learned.classes = np.array([self._row(label) for label in self.names], OBJECT_CLASS)

    def number(self, label: str) -> int:
        if label not in self._numbers:
            row = np.array([self._row(label)], OBJECT_CLASS)
            self._learned.classes = np.append(self._learned.classes, row)
            self._numbers[label] = len(self.names)
            self.names.append(label)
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
        return family, dims, oriented, sized, size, spread, *motion, taper_of(label), 0
