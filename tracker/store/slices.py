"""What happened in a short stretch of capture time: the unit in which history is written."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

import numpy as np
from msgspec import Struct

from floortrack.calibration.levels import FLAT, Levels
from floortrack.calibration.scene.model import Scene
from floortrack.tracker.packing import pack, unpack
from floortrack.tracker.store.heat import Grid
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones.saving import Count


class Kind(StrEnum):
    SCENE = "scene"  # the whole floor, which has only an occupancy
    REGION = "region"
    TRIPWIRE = "tripwire"


Zone = tuple[Kind, str]  # and its uid
Series = tuple[Kind, str, str]  # and a category


@dataclass(slots=True)
class Presence:
    occupied_ms: int = 0
    peak: int = 0
    zone_peak: int = 0  # of all categories together


class Snapshot(Struct):
    """Where everybody was at one moment, to the centimetre. This is a stored format."""

    ids: list[str]
    categories: list[str]
    hundredths: list[list[int]]  # x, y, z, heading, length and width: a list of each
    levels: list[str]  # uids; empty for the floor

    @classmethod
    def of(cls, tracks: Tracks, levels: Levels = FLAT) -> Self:
        columns = np.vstack([tracks.positions.T, tracks.headings, tracks.sizes[:, :2].T])
        hundredths = np.rint(100 * columns).astype(np.int64).tolist()
        return cls(tracks.ids, tracks.categories, hundredths, levels.of(tracks.positions))


@dataclass(slots=True)
class Slice:
    """From `start` until just before `end`, in milliseconds, within one minute."""

    start: int
    end: int
    counts: list[Count] = field(default_factory=list)
    presence: dict[Series, Presence] = field(default_factory=dict)
    watched: frozenset[Zone] = frozenset()
    silent: tuple[str, ...] = ()  # cameras
    heat: Grid | None = None
    snapshot: tuple[int, bytes] | None = None  # its time, and a packed `Snapshot`

    @property
    def bytes(self) -> int:
        """Roughly, in memory."""
        heat, paths = self.heat.cells if self.heat else 0, self.snapshot or (0, b"")
        return 800 + 1000 * len(self.counts) + 200 * len(self.presence) + 16 * heat + len(paths[1])


class _Noted(Struct):
    start: int
    end: int
    counts: list[Count]


def write_journal(slices: Iterable[Slice]) -> bytes:
    """What must outlast a crash of the slices since the last save: whatever has been published."""
    return pack([_Noted(piece.start, piece.end, piece.counts) for piece in slices])


def read_journal(journal: bytes) -> list[Slice]:
    return [
        Slice(noted.start, max(noted.end, noted.start + bool(noted.counts)), noted.counts)
        for noted in unpack(journal, list[_Noted])
    ]


def zones_of(scene: Scene) -> dict[Zone, tuple[str, list[list[float]]]]:
    """Each one's name and points."""
    kinds = (Kind.REGION, scene.regions), (Kind.TRIPWIRE, scene.tripwires)
    return {(Kind.SCENE, scene.uid): (scene.name, [])} | {
        (kind, zone.uid): (zone.name, [[float(x), float(y)] for x, y in zone.points])
        for kind, zones in kinds
        for zone in zones
    }
