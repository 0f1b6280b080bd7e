"""What a scene tells its site after each step."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from floortrack.calibration.scene.model import ObjectClass
from floortrack.common.arrays import Floats, Ints
from floortrack.tracker.classes import class_of
from floortrack.tracker.engine.output.looks import Looks
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.parameters import PARAMETERS
from floortrack.tracker.tracks import Tracks

Bounds = list[float]  # the least x and y, and the greatest


@dataclass(eq=False)
class Digest:
    """A scene's n tracks under their site-wide IDs. Nobody changes it once it is posted."""

    scene: str
    time: float
    ids: list[str]
    table: Floats  # (n, COLUMNS)
    categories: list[str]
    cameras: list[tuple[str, ...]]
    metadata: list[dict[str, Any] | None]
    given_up: list[str]  # the IDs that tracks have had until this step, in place of their new ones
    looks: Looks  # now and then, if they may be shared

    @cached_property
    def tags(self) -> Ints:
        return tags_of(self.ids)

    @cached_property
    def ranks(self) -> list[int]:
        return self.table[:, c.RANK].astype(np.int64).tolist()

    @cached_property
    def rows(self) -> dict[str, int]:
        return {uid: row for row, uid in enumerate(self.ids)}

    @cached_property
    def bounds(self) -> Bounds:
        return bounds_of(self.table)


def tracks_of(
    time: float,
    table: Floats,
    ids: list[str],
    categories: list[str],
    cameras: list[tuple[str, ...]],
    metadata: list[dict[str, Any] | None],
) -> Tracks:
    return Tracks(
        time=time,
        ids=ids,
        categories=categories,
        positions=table[:, c.X : c.VX],
        velocities=table[:, c.VX : c.LENGTH],
        sizes=table[:, c.LENGTH : c.HEADING],
        headings=table[:, c.HEADING],
        confidences=table[:, c.CONFIDENCE],
        covariances=table[:, c.XX : c.FIRST_SEEN].reshape(-1, 2, 2),
        cameras=cameras,
        first_seen=table[:, c.FIRST_SEEN],
        unseen_for=table[:, c.UNSEEN],
        metadata=metadata,
        matches=np.empty(0, np.int64),
    )


def bounds_of(table: Floats) -> Bounds:
    xs, ys = table[:, c.X].tolist(), table[:, c.Y].tolist()
    return [min(xs), min(ys), max(xs), max(ys)] if xs else [math.inf] * 2 + [-math.inf] * 2


def are_near(first: Bounds, second: Bounds) -> bool:
    x0, y0, x1, y1 = first
    left, bottom, right, top = second
    return max(x0 - right, y0 - top, left - x1, bottom - y1) < PARAMETERS.widest


def tags_of(ids: list[str]) -> Ints:
    """Numbers that stand for IDs in kernels. They hold within one process, and have no order."""
    return np.fromiter(map(hash, ids), np.int64, len(ids))


class Tabulator:
    """Makes the tables of one scene's digests."""

    def __init__(self, classes: Mapping[str, ObjectClass]) -> None:
        self._classes = classes
        self._known: dict[str, tuple[float, float, float]] = {}
        self._categories: list[str] = []
        self._traits = np.empty((0, 3))  # FAMILY, SPEED and AGILITY of each of those

    def table(self, tracks: Tracks) -> Floats:
        """All but FIRST_SEEN, RANK and STANDING, which belong to the IDs."""
        if tracks.categories != self._categories:
            self._categories = tracks.categories
            for label in {*tracks.categories} - self._known.keys():
                known = class_of(label, self._classes)
                family = zlib.crc32(str(known.family).encode())
                self._known[label] = family, known.speed or 0.0, known.agility or 0.0
            self._traits = np.array([*map(self._known.get, tracks.categories)]).reshape(-1, 3)
        table = np.empty((len(tracks), c.COLUMNS))
        table[:, c.X : c.VX], table[:, c.VX : c.LENGTH] = tracks.positions, tracks.velocities
        table[:, c.LENGTH : c.HEADING], table[:, c.HEADING] = tracks.sizes, tracks.headings
        table[:, c.CONFIDENCE], table[:, c.UNSEEN] = tracks.confidences, tracks.unseen_for
        table[:, c.XX : c.FIRST_SEEN] = tracks.covariances.reshape(-1, 4)
        table[:, c.TIME], table[:, c.AGE] = tracks.time, tracks.time - tracks.first_seen
        table[:, c.FAMILY :] = self._traits
        return table
