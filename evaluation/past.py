"""Made-up days of history, in the manner of a recording, for the demo and for benchmarks."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import shapely

from floortrack.common.arrays import Floats
from floortrack.evaluation.recording import Recording
from floortrack.tracker.io.wire.names import DEFAULT_CATEGORY
from floortrack.tracker.io.wire.scene_messages import TrackObject
from floortrack.tracker.store.database import open_store
from floortrack.tracker.store.heat import Grid
from floortrack.tracker.store.ledger import Ledger
from floortrack.tracker.store.periods import DAY, HOUR, MINUTE_MS
from floortrack.tracker.store.schema import scenes
from floortrack.tracker.store.slices import Kind, Presence, Slice, zones_of
from floortrack.tracker.zones.saving import Count, Crossed, Entered, Exited, SavedVisit

# How busy each hour is, from midnight on, against the recording.
SHOP_HOURS = (0,) * 7 + (
    0.1,
    0.3,
    0.4,
    0.6,
    0.8,
    1.1,
    1,
    0.6,
    0.6,
    0.8,
    1.2,
    1.1,
    0.6,
    0.2,
    0,
    0,
    0,
)
VISIT_S = 240.0  # on the whole floor
SNAPSHOTS = 2000  # of the recording's truth, that say where people go

_NOWHERE = 0.0, 0.0, 0.0
_ANYONE = TrackObject(
    "", "", _NOWHERE, _NOWHERE, _NOWHERE, (0, 0, 0, 1), 1, (), "", ((0, 0), (0, 0)), 0
)


def fill_past(folder: Path, recording: Recording, days: int = 7) -> None:
    """The days before the recording, with one outage, marked as simulated."""
    if (first := next(recording.frames(), None)) is None:
        return
    end, uid = int(first.time // 60), recording.scene.uid
    down = range(end - 3 * DAY + 14 * HOUR, end - 3 * DAY + 17 * HOUR)
    slices = made_up(recording, range(end - days * DAY, end), SHOP_HOURS)
    with closing(open_store(folder)) as store, store.writing() as connection:
        ledger = Ledger(connection, uid)
        ledger.describe(connection, recording.scene)
        ledger.add(connection, [piece for piece in slices if piece.start // MINUTE_MS not in down])
        connection.execute(scenes.update().values(simulated_until_ms=end * MINUTE_MS))


def made_up(recording: Recording, minutes: range, hours: tuple[float, ...]) -> Iterator[Slice]:
    """A slice for each minute. Zones are as full as in the recording, times the hour's figure."""
    scene, rng = recording.scene, np.random.default_rng(0)
    truth = list(islice(recording.truth(), SNAPSHOTS))
    places = np.concatenate([np.empty((0, 3)), *(snapshot.positions for snapshot in truth)])
    xy, levels = places[:, :2], scene.levels
    category = next((s.categories[0] for s in truth if s.categories), DEFAULT_CATEGORY)
    present, weight = len(xy) / max(len(truth), 1), 1 / max(len(truth), 1)
    inside = []
    for region in scene.regions:
        own = levels.hold(np.full(len(places), levels.surface(region.level)), places)
        inside.append(shapely.contains_xy(shapely.Polygon(region.points), xy[own]).sum() * weight)
    stays = rng.uniform(30, 120, len(inside))
    watched, day_factors = frozenset(zones_of(scene)), rng.uniform(0.75, 1.25, 7)
    for minute in minutes:
        busy = np.interp(minute % DAY / HOUR, range(24), hours) * day_factors[minute // DAY % 7]
        piece = Slice(minute * MINUTE_MS, (minute + 1) * MINUTE_MS, watched=watched)
        time = 60.0 * minute
        if busy:
            piece.presence[Kind.SCENE, scene.uid, category] = _presence(rng, present * busy)
        for region, usual, stay in zip(scene.regions, inside, stays, strict=True) if busy else ():
            piece.presence[Kind.REGION, region.uid, category] = _presence(rng, usual * busy)
            typical = stay * (0.6 + 0.4 * busy)  # crowds slow everything down
            dwells = typical * rng.lognormal(0, 0.6, rng.poisson(usual * busy * 60 / typical))
            piece.counts += _visits(time, region.uid, category, dwells)
        for wire in scene.tripwires if busy else ():
            for direction in (1, -1):
                crossing = Crossed(time, wire.uid, category, "", direction, _NOWHERE)
                piece.counts += [crossing] * rng.poisson(present * busy * 60 / VISIT_S)
        if busy and len(xy) and minute % HOUR == HOUR // 2:
            spread = np.c_[xy + rng.normal(0, 0.25, xy.shape), places[:, 2]]
            piece.heat = Grid.of(spread, np.full(len(xy), 3600 * busy * weight), levels)
        yield piece


def _presence(rng: np.random.Generator, usual: float) -> Presence:
    samples = rng.poisson(usual, 4).tolist()
    return Presence(sum(samples) * MINUTE_MS // 4, max(samples), max(samples))


def _visits(time: float, region: str, category: str, dwells: Floats) -> list[Count]:
    entry = Entered(time, region, category, SavedVisit(region, time, category, "", time, _ANYONE))
    exits = [Exited(time, region, category, "", time, dwell) for dwell in dwells.tolist()]
    return [*[entry] * len(exits), *exits]
