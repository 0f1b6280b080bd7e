"""Adds a scene's slices to its history. Adding one again changes nothing, so retries are safe."""

import time
from collections import defaultdict
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, select

from floortrack.calibration.scene.model import Scene, Tripwire
from floortrack.tracker.io.wire.names import DEFAULT_CATEGORY
from floortrack.tracker.store.dwells import bin_of, bins_in
from floortrack.tracker.store.heat import Grid
from floortrack.tracker.store.periods import MINUTE_MS, hour_of, same_hours
from floortrack.tracker.store.schema import hours, minutes, paths, scenes, series, zones
from floortrack.tracker.store.slices import Kind, Series, Slice, zones_of
from floortrack.tracker.store.spans import cover, read_spans, write_spans
from floortrack.tracker.store.sums import Sum, add_counts, add_heat, by_hour
from floortrack.tracker.zones.counts import MAX_CATEGORIES
from floortrack.tracker.zones.geometry import runs_against
from floortrack.tracker.zones.saving import Count, Entered, Exited

DAY_S = 86_400


class Ledger:
    """For whoever has claimed the scene. After a transaction has failed, make a new one.

    Args:
        keep_paths: Days, for the slices that have snapshots.
    """

    def __init__(self, connection: Connection, uid: str, keep_paths: float = 0) -> None:
        self._uid, self._keep_s = uid, round(keep_paths * DAY_S)
        self._described: Scene | None = None
        stored = connection.scalar(select(scenes.c.time_zone).where(scenes.c.uid == uid))
        self._zone = ZoneInfo(stored) if stored else None
        rows = connection.execute(select(series).where(series.c.scene == uid))
        self._ids = {(Kind(row.kind), row.zone, row.category): row.id for row in rows}
        if keep_paths:  # which may be fewer than before
            expires = paths.c.stored + self._keep_s
            sooner = paths.update().where(paths.c.scene == uid, paths.c.expires > expires)
            connection.execute(sooner.values(expires=expires))

    def describe(self, connection: Connection, scene: Scene) -> None:
        """The slices that follow are of this form of the scene."""
        if scene is self._described:
            return
        zone, values = ZoneInfo(scene.time_zone), {"name": _text(scene.name)}
        values["time_zone"] = scene.time_zone
        if not connection.execute(
            scenes.update().where(scenes.c.uid == self._uid), values
        ).rowcount:
            connection.execute(scenes.insert(), values | {"uid": self._uid})
        if self._zone and not same_hours(self._zone, zone):
            self._sum_hours_again(connection, zone)
        self._describe_zones(connection, scene)
        self._described, self._zone = scene, zone

    def add(self, connection: Connection, slices: Sequence[Slice]) -> int:
        """Returns the milliseconds that were left out, because the store had them already."""
        if not slices:
            return 0
        zone, now, repeated = self._zone or ZoneInfo("UTC"), int(time.time()), 0
        start, end = min(piece.start for piece in slices), max(piece.end for piece in slices)
        known = read_spans(connection, self._uid, start, end)
        sums: dict[tuple[int, int], Sum] = defaultdict(Sum)
        grids, snapshots = defaultdict(list), []
        for piece in slices:
            repeated += piece.end - piece.start
            for start, end in cover(known, piece.start, piece.end, list(piece.silent)):
                repeated -= end - start
                self._add_part(connection, sums, piece, start, end)
                if end == piece.end and piece.heat:
                    grids[hour_of(start // MINUTE_MS, zone)].append(piece.heat)
                if piece.snapshot and start <= piece.snapshot[0] < end:
                    snapshots.append({"time_ms": piece.snapshot[0], "tracks": piece.snapshot[1]})
        write_spans(connection, self._uid, known, now)
        hour = {minute: hour_of(minute, zone) for minute in {minute for _, minute in sums}}
        add_counts(connection, hours, by_hour(sums, hour))
        add_counts(connection, minutes, sums)
        for start, some in grids.items():
            add_heat(connection, self._uid, start, Grid.sum(some))
        if snapshots:
            common = {"scene": self._uid, "stored": now, "expires": now + self._keep_s}
            connection.execute(paths.insert(), [row | common for row in snapshots])
        return repeated

    def _add_part(
        self,
        connection: Connection,
        sums: dict[tuple[int, int], Sum],
        piece: Slice,
        start: int,
        end: int,
    ) -> None:
        def of(key: Series, time_ms: int = start) -> Sum:
            return sums[self._ids.get(key) or self._new(connection, key), time_ms // MINUTE_MS]

        for zone in piece.watched:
            of((*zone, DEFAULT_CATEGORY)).watched_ms += end - start
        for key, presence in piece.presence.items():
            total = of(key)
            if key[:2] in piece.watched:
                total.occupied_ms += (
                    presence.occupied_ms * (end - start) // (piece.end - piece.start)
                )
            total.peak = max(total.peak, presence.peak)
            total.zone_peak = max(total.zone_peak, presence.zone_peak)
        for count in piece.counts:
            time_ms = round(1000 * count.time)
            if start <= min(max(time_ms, piece.start), piece.end - 1) < end:
                kind = Kind.REGION if isinstance(count, Entered | Exited) else Kind.TRIPWIRE
                _count(of((kind, count.zone, count.category), time_ms), count)

    def _new(self, connection: Connection, key: Series) -> int:
        kind, zone, category = key
        full = sum(known[:2] == (kind, zone) for known in self._ids) >= MAX_CATEGORIES
        if full and category not in ("other", DEFAULT_CATEGORY):
            other = kind, zone, "other"
            return self._ids.get(other) or self._new(connection, other)
        row = {"scene": self._uid, "kind": kind.value, "zone": zone, "category": category}
        self._ids[key] = connection.execute(
            series.insert().returning(series.c.id), row
        ).scalar_one()
        return self._ids[key]

    def _describe_zones(self, connection: Connection, scene: Scene) -> None:
        """Those that are gone keep their history, and their place after the others."""
        ours = zones.c.scene == self._uid
        rows = connection.execute(select(zones).where(ours).order_by(zones.c.place))
        stored = {(Kind(row.kind), row.uid): (row.name, row.points) for row in rows}
        for wire in scene.tripwires:
            old = stored.get((Kind.TRIPWIRE, wire.uid))
            if old and runs_against(wire, Tripwire(wire.uid, *old)):
                self._turn_round(connection, wire.uid)
        present = zones_of(scene)
        every = present | {key: zone for key, zone in stored.items() if key not in present}
        connection.execute(zones.delete().where(ours))
        connection.execute(
            zones.insert().values(scene=self._uid),
            [
                {"kind": kind.value, "uid": uid, "name": _text(name), "points": points, "place": k}
                for k, ((kind, uid), (name, points)) in enumerate(every.items())
            ],
        )

    def _turn_round(self, connection: Connection, wire: str) -> None:
        """Past crossings keep their way over the floor, as in the totals."""
        ids = [number for key, number in self._ids.items() if key[:2] == (Kind.TRIPWIRE, wire)]
        for table in (minutes, hours):
            rows = table.update().where(table.c.series.in_(ids), table.c.entries != table.c.exits)
            connection.execute(rows.values(entries=table.c.exits, exits=table.c.entries))

    def _sum_hours_again(self, connection: Connection, zone: ZoneInfo) -> None:
        for number in self._ids.values():
            connection.execute(hours.delete().where(hours.c.series == number))
            sums: dict[tuple[int, int], Sum] = defaultdict(Sum)
            for row in connection.execute(select(minutes).where(minutes.c.series == number)):
                total = sums[number, hour_of(row.minute, zone)]
                total.add(row)
                total.dwells.update(bins_in(row.dwells))
            add_counts(connection, hours, sums)


def _count(total: Sum, count: Count) -> None:
    if isinstance(count, Exited):
        total.exits += 1
        total.dwell_ms += round(1000 * count.dwell)
        total.dwells[bin_of(count.dwell)] += 1
    elif isinstance(count, Entered) or count.direction > 0:
        total.entries += 1
    else:
        total.exits += 1


def _text(name: str) -> str:
    return name.replace("\0", "")  # which PostgreSQL cannot hold
