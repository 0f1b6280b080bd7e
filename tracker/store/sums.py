"""Rows of counts and of heat: what is to be added to them, and the adding."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select

from floortrack.tracker.store import schema
from floortrack.tracker.store.dwells import histogram
from floortrack.tracker.store.heat import Grid
from floortrack.tracker.store.periods import DAY, HOUR


@dataclass(slots=True)
class Sum:
    """For one series in one minute or hour. The fields are the tables' columns, in their order."""

    occupied_ms: int = 0
    dwell_ms: int = 0
    watched_ms: int = 0
    entries: int = 0
    exits: int = 0
    peak: int = 0
    zone_peak: int = 0
    dwells: Counter[int] = field(default_factory=Counter)

    def add(self, other: Any) -> None:
        """All but the dwells of another sum, or of a row."""
        self.occupied_ms += other.occupied_ms
        self.dwell_ms += other.dwell_ms
        self.watched_ms += other.watched_ms
        self.entries += other.entries
        self.exits += other.exits
        self.peak, self.zone_peak = max(self.peak, other.peak), max(self.zone_peak, other.zone_peak)


Sums = Mapping[tuple[int, int], Sum]  # by series and minute


def by_hour(sums: Sums, hours: Mapping[int, int]) -> Sums:
    """`hours` gives each minute's."""
    total: dict[tuple[int, int], Sum] = defaultdict(Sum)
    for (series, minute), one in sums.items():
        hour = total[series, hours[minute]]
        hour.add(one)
        hour.dwells.update(one.dwells)
    return total


def add_counts(connection: Connection, table: Table, sums: Sums) -> None:
    """Only a scene's one writer does this, so a row cannot change between reading and writing."""
    if not sums:
        return
    query, update, insert = _statements(table)
    series, minutes = (sorted(set(column)) for column in zip(*sums, strict=True))
    rows = connection.execute(query, {"ids": series, "minutes": minutes})
    stored = {(row[0], row[1]): row for row in rows}
    changed, new = [], []
    for key, total in sums.items():
        if row := stored.get(key):
            total.add(row)
        values = {name: getattr(total, name) for name in Sum.__slots__}
        values["dwells"] = histogram(total.dwells, row.dwells if row else b"")
        if row:
            changed.append(values | {"of_series": key[0], "of_minute": key[1]})
        else:
            new.append(values | {"series": key[0], "minute": key[1]})
    for statement, batch in ((update, changed), (insert, new)):
        if batch:
            connection.execute(statement, batch)


@cache
def _statements(table: Table) -> tuple[Any, Any, Any]:
    series, minute = table.c.series, table.c.minute
    wanted = series.in_(bindparam("ids")), minute.in_(bindparam("minutes"))
    return (
        select(table).where(*wanted),
        table.update().where(series == bindparam("of_series"), minute == bindparam("of_minute")),
        table.insert(),
    )


_HEAT_ROW = [schema.heat.c[key] == bindparam(f"of_{key}") for key in ("scene", "minutes", "minute")]
_READ_HEAT = select(schema.heat.c.grid).where(*_HEAT_ROW)
_WRITE_HEAT = schema.heat.update().where(*_HEAT_ROW)


def add_heat(connection: Connection, scene: str, hour: int, grid: Grid) -> None:
    for minutes, minute in ((HOUR, hour), (DAY, hour - hour % DAY)):
        key = {"of_scene": scene, "of_minutes": minutes, "of_minute": minute}
        if stored := connection.scalar(_READ_HEAT, key):
            total = Grid.sum([Grid.unpack(stored), grid])
            connection.execute(_WRITE_HEAT, key | {"grid": total.pack()})
        else:
            row = {"scene": scene, "minutes": minutes, "minute": minute, "grid": grid.pack()}
            connection.execute(schema.heat.insert(), row)
