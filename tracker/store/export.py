"""Rows of history as CSV, and as a table for a terminal."""

import csv
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TextIO, cast

from msgspec import Struct
from msgspec.structs import astuple

from floortrack.tracker.store.counts import Row
from floortrack.tracker.store.slices import Kind

_OCCUPANCY = {"peak": "peak_occupancy", "mean": "mean_occupancy"}
_STAYS = {"median stay s": "p50_dwell_s", "90 % stay s": "p90_dwell_s"}
_COLUMNS = {  # heading and field
    Kind.SCENE: _OCCUPANCY,
    Kind.REGION: {"entries": "entries", "exits": "exits"} | _OCCUPANCY | _STAYS,
    Kind.TRIPWIRE: {"forward": "forward", "backward": "backward"},
}
_FORMULA = tuple("=+-@\t\r")  # a spreadsheet would run text that starts so


def write_csv(kind: type[Struct], rows: Iterable[Struct], file: TextIO) -> None:
    """A null is an empty cell."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(kind.__struct_fields__)
    writer.writerows(
        [f"'{cell}" if type(cell) is str and cell.startswith(_FORMULA) else cell for cell in row]
        for row in map(astuple, rows)
    )


def write_table(kind: type[Struct], rows: Iterable[Struct], file: TextIO) -> None:
    """Counts get a table for each zone and category, with the columns that it has."""
    if kind is not Row:
        _align([kind.__struct_fields__, *map(astuple, rows)], file)
        return
    groups = groupby(cast(Iterable[Row], rows), lambda row: (row.name, row.kind, row.category))
    for number, ((name, zone_kind, category), some) in enumerate(groups):
        title = _plain(name) + (f", {_plain(category)}" if category else "")
        print("\n" * (number > 0) + f"{title} ({zone_kind})", file=file)
        columns = _COLUMNS[zone_kind]
        lines = [
            (row.start, _watched(row.coverage), *(getattr(row, key) for key in columns.values()))
            for row in some
        ]
        _align([("from", "watched", *columns), *lines], file)


def _watched(coverage: float) -> str:
    return f"{coverage:.1%}" if coverage else "no data"


def _align(lines: Sequence[Sequence[object]], file: TextIO) -> None:
    cells = [list(map(_cell, line)) for line in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ", file=file)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    return "-" if value is None else _plain(str(value))


def _plain(text: str) -> str:
    """A terminal would obey control characters."""
    return text if text.isprintable() else repr(text)
