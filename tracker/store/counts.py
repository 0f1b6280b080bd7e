"""Stored counts, summed by period."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import Struct
from sqlalchemy import Connection, Table, select

from floortrack.common.arrays import Bools, Floats
from floortrack.tracker.store.dwells import percentiles
from floortrack.tracker.store.periods import MINUTE_MS, hour_of, next_hour, stamp
from floortrack.tracker.store.schema import hours, minutes
from floortrack.tracker.store.slices import Kind

SHARES = 0.5, 0.9, 0.95


class Row(Struct, gc=False):
    """One zone in one period. Where `coverage` is 0 and nothing was counted, numbers are null."""

    start: str
    end: str
    zone: str
    name: str
    kind: Kind
    category: str | None  # null for all together
    coverage: float  # the share of the period for which the zone was watched
    entries: int | None
    exits: int | None
    forward: int | None
    backward: int | None
    peak_occupancy: int | None
    mean_occupancy: float | None  # while it was watched
    dwell_s: float | None  # of the visits that ended, together
    mean_dwell_s: float | None
    p50_dwell_s: float | None
    p90_dwell_s: float | None
    p95_dwell_s: float | None


class Zone(Struct):
    uid: str
    name: str
    kind: Kind
    series: dict[str, int]  # by category


class Periods:
    """Consecutive periods, and where their counts are: in whole hours, and in odd minutes."""

    def __init__(self, edges: Sequence[int], zone: ZoneInfo, whole_hours: bool) -> None:
        self.edges = np.array(edges)
        self.stamps = [stamp(60 * minute, zone) for minute in edges]
        start, end = edges[0], edges[-1]
        first, last = next_hour(start, zone), hour_of(end, zone)
        self._sources = [(minutes, start, end)]
        if whole_hours and first < last:
            self._sources = [(minutes, start, first), (hours, first, last), (minutes, last, end)]

    def rows(
        self, connection: Connection, zone: Zone, categories: Sequence[str | None]
    ) -> Iterator[Row]:
        """Category after category. None stands for all together."""
        found = [
            row
            for table, start, end in self._sources
            if start < end
            for row in connection.execute(_query(table, zone, start, end)).all()
        ]
        *numbers, dwells = zip(*found, strict=True) if found else [()] * len(minutes.c)
        columns = dict(zip(minutes.c.keys(), np.array(numbers, np.int64), strict=False))
        count = len(self.edges) - 1
        periods = np.searchsorted(self.edges, columns["minute"], "right") - 1
        watched = np.bincount(periods, columns["watched_ms"], count)
        coverage = np.minimum(watched / (np.diff(self.edges) * MINUTE_MS), 1)
        # So that a little is not rounded to nothing.
        shares = np.maximum(coverage.round(4), 1e-4 * (watched > 0)).tolist()
        for category in categories:
            chosen = np.arange(len(found))
            if category is not None:
                chosen = np.flatnonzero(columns["series"] == zone.series.get(category, -1))
            sums = {
                name: np.bincount(periods[chosen], columns[name][chosen], count)
                for name in ("entries", "exits", "occupied_ms", "dwell_ms")
            }
            peaks = np.zeros(count)
            np.maximum.at(
                peaks, periods[chosen], columns["peak" if category else "zone_peak"][chosen] * 1.0
            )
            spread = percentiles(
                [dwells[k] for k in chosen.tolist()], periods[chosen], count, SHARES
            )
            head = map(repeat, (zone.uid, zone.name, zone.kind, category))
            values = _values(zone.kind, watched, sums, peaks, spread)
            yield from map(Row, self.stamps, self.stamps[1:], *head, shares, *values)


def _query(table: Table, zone: Zone, start: int, end: int) -> Any:
    within = table.c.minute >= start, table.c.minute < end
    return select(table).where(table.c.series.in_(zone.series.values()), *within)


def _values(
    kind: Kind, watched: np.ndarray, sums: dict[str, np.ndarray], peaks: Floats, spread: Floats
) -> list[list[Any]]:
    """The columns of `Row` from `entries` on."""
    entries, exits = sums["entries"], sums["exits"]
    known = (watched > 0) | (entries + exits + peaks > 0)
    region, wire = known & (kind is Kind.REGION), known & (kind is Kind.TRIPWIRE)
    area, ended = known & ~wire, region & (exits > 0)
    dwell_s = sums["dwell_ms"] / 1000
    return [
        *(
            _where(is_kind, ways.astype(int))
            for is_kind in (region, wire)
            for ways in (entries, exits)
        ),
        _where(area, peaks.astype(int)),
        _where(area & (watched > 0), (sums["occupied_ms"] / np.maximum(watched, 1)).round(3)),
        _where(region, dwell_s),
        _where(ended, (dwell_s / np.maximum(exits, 1)).round(3)),
        *(_where(ended, seconds.round(2)) for seconds in spread),
    ]


def _where(known: Bools, values: np.ndarray) -> list[Any]:
    return np.where(known, values, None).tolist()  # type: ignore[call-overload]
