"""What a zone monitor saves, and what it has counted since. These are stored formats."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from floortrack.calibration.scene.model import Point
from floortrack.tracker.io.wire.scene_messages import TrackObject
from floortrack.tracker.zones.counts import SavedTotals, Totals


class SavedVisit(Struct, gc=False):
    region: str
    entered: float
    category: str
    entered_as: str  # the ID that its entry was published with
    seen: float  # when its track was last shown inside
    track: TrackObject  # as it then was

    def __post_init__(self) -> None:
        self.track = bare(self.track)

    @property
    def identity(self) -> tuple[str, str, float]:
        return self.region, self.entered_as, self.entered


class SavedWires(Struct):
    places: dict[str, tuple[float, ...]]  # each track's last time, x, y and z
    waiting: list[tuple[str, str, int]]  # wire, track and net direction
    unsettled: set[tuple[str, str]]


class SavedZones(Struct):
    time: float | None  # of the last step
    period: float
    regions: dict[str, tuple[str, tuple[Point, ...]]]  # name and outline, by uid
    tripwires: dict[str, tuple[str, tuple[Point, ...]]]
    totals: SavedTotals
    visits: list[SavedVisit]
    arriving: list[tuple[str, str, float]]  # region, track and time, of those yet to stay enough
    wires: SavedWires
    crossers: list[TrackObject]  # those whose crossings are waiting


class Entered(Struct, tag=True, gc=False):
    time: float  # of the event
    zone: str
    category: str
    visit: SavedVisit


class Exited(Struct, tag=True, gc=False):
    time: float
    zone: str
    category: str
    entered_as: str
    entered: float
    dwell: float


class Crossed(Struct, tag=True, gc=False):
    time: float
    zone: str
    category: str
    track: str
    direction: int
    place: tuple[float, ...]  # x, y, z


Count = Entered | Exited | Crossed


def bare(track: TrackObject) -> TrackObject:
    """Without its attributes, which may describe a person."""
    return replace(track, metadata=None) if track.metadata else track


def catch_up(saved: SavedZones, counts: Iterable[Count]) -> None:
    """Add what was counted after the save, so that none of it is counted again."""
    totals, wires = Totals(), saved.wires
    totals.restore(saved.totals)
    visits = {visit.identity: visit for visit in saved.visits}
    for count in counts:
        saved.time = count.time
        if isinstance(count, Entered):
            totals.enter(count.zone, count.category)
            visits[count.visit.identity] = count.visit
        elif isinstance(count, Exited):
            totals.leave(count.zone, count.category, count.dwell)
            visits.pop((count.zone, count.entered_as, count.entered), None)
        else:
            key = count.zone, count.track
            totals.cross(count.zone, count.category, count.direction)
            wires.places[count.track] = count.time, *count.place
            wires.waiting = [crossing for crossing in wires.waiting if crossing[:2] != key]
            wires.unsettled.add(key)
    saved.totals, saved.visits = totals.save(), list(visits.values())
