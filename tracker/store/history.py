"""Questions to a scene's history. Times are given and returned in its time zone."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import Struct
from sqlalchemy import Column, Connection, func, select

from floortrack.common.errors import InputError
from floortrack.tracker.packing import unpack
from floortrack.tracker.store import periods
from floortrack.tracker.store.counts import Periods, Row, Zone
from floortrack.tracker.store.heat import Grid
from floortrack.tracker.store.periods import DAY, HOUR, By
from floortrack.tracker.store.schema import heat, paths, scenes, series, spans, zones
from floortrack.tracker.store.slices import Kind, Snapshot
from floortrack.tracker.store.spans import read_spans

BATCH = 10_000  # periods, summed at a time
LEAST_OUTAGE_MS = 100  # less is only where one run's steps meet another's


class NotStored(InputError):
    """The store knows nothing of this scene, zone or category."""


class Range(Struct, frozen=True):
    """From `start` until just before `end`, in Unix seconds."""

    start: float
    end: float

    @property
    def minutes(self) -> tuple[int, int]:
        return math.floor(self.start / 60), math.ceil(self.end / 60)

    @property
    def ms(self) -> tuple[int, int]:
        return round(1000 * self.start), round(1000 * self.end)


class Extent(Struct):
    """What there is to ask about."""

    time_zone: str
    first: str | None
    last: str | None
    first_path: str | None
    last_path: str | None
    simulated_until: str | None
    categories: list[str]


class Cell(Struct, gc=False):
    x: float  # its centre, in metres
    y: float
    size: float
    seconds: float  # spent in it, by everybody together
    level: str | None  # null for the floor


class Outage(Struct, gc=False):
    start: str
    end: str
    camera: str | None  # null if nothing was tracked: the service, or every camera, was down


class Point(Struct, gc=False):
    time: str
    id: str
    category: str
    x: float
    y: float
    z: float
    heading: float
    length: float
    width: float
    level: str | None


def stored_scenes(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(scenes.c.uid)))


class History:
    def __init__(self, connection: Connection, uid: str) -> None:
        self._connection, self.uid = connection, uid
        row = connection.execute(select(scenes).where(scenes.c.uid == uid)).first()
        if not row:
            raise NotStored(_unknown("scene", uid, stored_scenes(connection)))
        self.time_zone, self._simulated_ms = ZoneInfo(row.time_zone), row.simulated_until_ms

    def stamp(self, seconds: float) -> str:
        return periods.stamp(seconds, self.time_zone)

    def range(self, start: str | None, end: str | None) -> Range:
        """With no end, it is that of the latest day with data; with no start, that day's too."""
        zone, latest = self.time_zone, self._newest_ms()
        low = periods.parse_moment(start, zone, "from") if start else -math.inf
        if end:
            high = periods.parse_moment(end, zone, "to")
        else:
            last = max(low, time.time() if latest is None else (latest - 1) / 1000)
            high = 60 * periods.midnight(periods.local(last, zone).date() + timedelta(1), zone)
        if not start:
            low = 60 * periods.midnight(periods.local(high - 0.001, zone).date(), zone)
        if high <= low:
            raise InputError(
                f"nothing lies from {self.stamp(low)} to {self.stamp(high)}: a range ends just "
                "before `to`, so for one day give the day after it"
            )
        return Range(low, high)

    def answer(self, within: Range, rows: Iterable[Struct]) -> dict[str, object]:
        """Rows with what they are about, for JSON."""
        about = {"scene": self.uid, "time_zone": self.time_zone.key}
        ends = {"from": self.stamp(within.start), "to": self.stamp(within.end)}
        return {**about, **ends, "rows": list(rows)}

    def extent(self) -> Extent:

        def said(ms: int | None) -> str | None:
            return None if ms is None else self.stamp(ms / 1000)

        kept = paths.c.expires > int(time.time())
        return Extent(
            time_zone=self.time_zone.key,
            first=said(self._first(spans.c.start_ms)),
            last=said(self._newest_ms()),
            first_path=said(self._first(paths.c.time_ms, kept)),
            last_path=said(self._first(paths.c.time_ms, kept, newest=True)),
            simulated_until=said(self._simulated_ms),
            categories=sorted({name for zone in self._zones() for name in zone.series}),
        )

    def counts(
        self,
        within: Range,
        by: By,
        uids: Sequence[str] = (),
        category: str | None = None,
        each_category: bool = False,
        limit: float = math.inf,
    ) -> Iterator[Row]:
        """Zone after zone, in order of time. The range is widened to whole minutes."""
        chosen = self._zones()
        known = sorted({name for zone in chosen for name in zone.series})
        if category and category not in known:
            raise NotStored(_unknown("category", category, known))
        for uid in set(uids) - {zone.uid for zone in chosen}:
            raise NotStored(_unknown("zone", uid, [zone.uid for zone in chosen]))
        asked: list[tuple[Zone, Sequence[str | None]]] = [
            (zone, sorted(zone.series) if each_category and not category else [category or None])
            for zone in chosen
            if not uids or zone.uid in uids
        ]
        start, end = within.minutes
        length = {By.MINUTE: 1, By.HOUR: HOUR, By.DAY: DAY}.get(by, end - start)
        if (rows := (end - start) // length * sum(len(names) for _, names in asked)) > limit:
            raise InputError(
                f"that is {rows:,} rows, and the limit is {limit:,}: ask for a shorter range, "
                "longer periods or fewer zones"
            )
        return self._rows(periods.edges(start, end, by, self.time_zone), by, asked)

    def heat(self, within: Range) -> list[Cell]:
        """The range is widened to whole hours."""
        start, end = within.minutes
        start = periods.hour_of(start, self.time_zone)
        first = min(start + -start % DAY, end)
        last = max(end - end % DAY, first)
        total = Grid.sum([])
        for minutes, low, high in ((HOUR, start, first), (DAY, first, last), (HOUR, last, end)):
            query = select(heat.c.grid).where(heat.c.scene == self.uid, heat.c.minutes == minutes)
            query = query.where(heat.c.minute >= low, heat.c.minute < high)
            for some in self._connection.scalars(query).partitions(8):
                total = Grid.sum([total, *map(Grid.unpack, some)])
        return [
            Cell(x, y, layer.cell_m, seconds, level or None)
            for level, layer in total.layers.items()
            for x, y, seconds in np.c_[layer.centres(), layer.seconds.round(2)].tolist()
        ]

    def outages(self, within: Range) -> list[Outage]:
        """Between the first data and now, in order of their start."""
        if (first := self._first(spans.c.start_ms)) is None:
            return []
        start, end = max(within.ms[0], first), within.ms[1]
        newest, now = self._newest_ms() or first, round(1000 * time.time())
        end = min(end, now if now > newest + 5000 else newest)  # the last seconds are on their way
        found: list[list] = []  # from, until and camera
        latest: dict[str | None, list] = {}

        def note(camera: str | None, since: int, until: int) -> None:
            since, until = max(since, start), min(until, end)
            if camera in latest and latest[camera][1] == since:
                latest[camera][1] = until
            elif since < until:
                latest[camera] = [since, until, camera]
                found.append(latest[camera])

        covered = start
        for span in read_spans(self._connection, self.uid, start, end):
            note(None, covered, span.start)
            for camera in span.silent:
                note(camera, span.start, span.end)
            covered = span.end
        note(None, covered, end)
        return [
            Outage(self.stamp(since / 1000), self.stamp(until / 1000), camera)
            for since, until, camera in found
            if until - since >= LEAST_OUTAGE_MS
        ]

    def snapshots(self, within: Range) -> Iterator[tuple[float, Snapshot]]:
        """About one a second, where paths are kept."""
        start, end = within.ms
        query = select(paths.c.time_ms, paths.c.tracks).where(paths.c.scene == self.uid)
        query = query.where(paths.c.time_ms < end, paths.c.expires > int(time.time()))
        query = query.order_by(paths.c.time_ms).limit(100)
        while some := self._connection.execute(query.where(paths.c.time_ms >= start)).all():
            yield from ((time_ms / 1000, unpack(tracks, Snapshot)) for time_ms, tracks in some)
            start = some[-1].time_ms + 1

    def points(self, within: Range) -> Iterator[Point]:
        for moment, snapshot in self.snapshots(within):
            stamp = self.stamp(moment)
            columns = ([value / 100 for value in column] for column in snapshot.hundredths)
            levels = (level or None for level in snapshot.levels)
            for values in zip(snapshot.ids, snapshot.categories, *columns, levels, strict=True):
                yield Point(stamp, *values)

    def _rows(
        self, edges: list[int], by: By, asked: list[tuple[Zone, Sequence[str | None]]]
    ) -> Iterator[Row]:
        batches = [
            Periods(edges[first : first + BATCH + 1], self.time_zone, by is not By.MINUTE)
            for first in range(0, len(edges) - 1, BATCH)
        ]
        for zone, categories in asked:
            for batch in batches:
                yield from batch.rows(self._connection, zone, categories)

    def _zones(self) -> list[Zone]:
        query = select(zones).where(zones.c.scene == self.uid).order_by(zones.c.place)
        found = {
            (row.kind, row.uid): Zone(row.uid, row.name, Kind(row.kind), {})
            for row in self._connection.execute(query)
        }
        for row in self._connection.execute(select(series).where(series.c.scene == self.uid)):
            if zone := found.get((row.kind, row.zone)):
                zone.series[row.category] = row.id
        return list(found.values())

    def _newest_ms(self) -> int | None:
        ours = spans.c.scene == self.uid
        last = select(func.max(spans.c.start_ms)).where(ours).scalar_subquery()
        return self._connection.scalar(select(spans.c.end_ms).where(ours, spans.c.start_ms == last))

    def _first(self, column: Column, *conditions: Any, newest: bool = False) -> int | None:
        query = select(column).where(column.table.c.scene == self.uid, *conditions)
        return self._connection.scalar(query.order_by(column.desc() if newest else column).limit(1))


def _unknown(kind: str, name: str, known: Sequence[str]) -> str:
    others = ", ".join(map(repr, known[:20])) or "none"
    return f"the store has no {kind} {name!r:.80}; it has {others}"
