"""CSV and MOTChallenge files."""

import math
from array import array
from collections.abc import Collection
from pathlib import Path

import numpy as np

from floortrack.common.errors import InputError
from floortrack.common.numerals import is_number, to_number
from floortrack.common.tables import Row, Table
from floortrack.tracker.faults import Fault, Faults, Refused, quote
from floortrack.tracker.io.files.tables.headings import find_columns, time_unit
from floortrack.tracker.io.files.tables.rows import (
    SCORE,
    WIDTH,
    Clock,
    Rows,
    TableOptions,
    numbered_name,
)
from floortrack.tracker.io.files.tables.written_times import read_time
from floortrack.tracker.io.wire.detections import source_id


def read_delimited(
    path: Path, camera: str | None, known: Collection[str], options: TableOptions, faults: Faults
) -> Rows:
    """`camera` is that of rows that name none. Rows may name those `known`; any, if none is."""
    table, values = Table(path), array("d")
    rows = Rows(np.empty((0, WIDTH)), [], [], "sizes", lambda line: f"{path}, line {line}")
    if not table.sample:
        return rows
    rows.form, box = find_columns(table, options.columns, options.category)
    timed, clocks = any("time" in row for row in table.sample), set[Clock]()
    cameras, labels = _Cameras(camera, known), dict[str, int]()
    for row in table.rows():
        try:
            code = cameras.code(row)
            time, clock = read_time(row) if timed else (math.nan, "number")
        except Refused as refused:
            faults.add(refused.fault, "", f"{row.where}: {refused.detail}")
            continue
        try:
            number = _frame(row, optional=timed)
            label = labels.setdefault(
                row.text("category") if "category" in row else "", len(labels)
            )
            given = row.get("track_id").removesuffix(".0")  # as pandas writes them
            track = source_id(given) if given else -1
            values.extend(
                [row.line, code, number, time, label, _score(row), track, *_box(row, box)]
            )
            clocks.add(clock)
        except InputError as error:
            faults.add(Fault.BAD_BOX, "", str(error))
    if len(clocks) > 1 and clocks != {"local", "zoned"}:
        raise InputError(
            f"{path}: its times mix dates, clock times and numbers: write them one way"
        )
    rows.values = np.frombuffer(values).reshape(-1, WIDTH)
    rows.cameras, rows.labels, rows.stated = (
        list(cameras.codes),
        list(labels),
        bool(options.columns),
    )
    rows.clock = min(clocks, default="number")
    rows.time_unit = time_unit(table, options.columns) if timed else None
    if "confidence" in table.columns and table.unit("confidence") == "%":
        rows.values[:, SCORE] /= 100
    return rows


class _Cameras:
    def __init__(self, default: str | None, known: Collection[str]) -> None:
        self._default, self._known, self._source = default, known, ""
        self.codes: dict[str, int] = {}

    def code(self, row: Row) -> int:
        uid = row.get("camera") or self._by_source(row)
        if uid is None:
            detail = "it names no camera: add a camera column, or give the file as CAMERA=FILE"
            raise Refused(Fault.UNKNOWN_CAMERA, detail)
        if self._known and uid not in self._known:
            raise Refused(Fault.UNKNOWN_CAMERA, f"no camera {quote(uid)} in the scene")
        return self.codes.setdefault(uid, len(self.codes))

    def _by_source(self, row: Row) -> str | None:
        """A column such as `video` may name cameras, or else the one stream that the file is of."""
        source = row.get("source")
        if source in self._known or (source and self._default is None):
            return source
        self._source = self._source or source
        if source and source != self._source:
            raise InputError(
                f"{row.where}: the table is of several streams, {quote(self._source)} and "
                f"{quote(source)}: call them as the scene calls its cameras, or skip that column "
                "with --columns"
            )
        return self._default


def _frame(row: Row, optional: bool) -> float:
    if (text := row.get("frame")).isdecimal() and len(text) < 20:
        return int(text)
    if not is_number(text) and (named := numbered_name(text)):
        return named[1]
    return math.nan if optional and not is_number(text) else row.integer("frame")


def _box(row: Row, names: tuple[str, ...]) -> list[float]:
    cells, columns, marks = row.cells, row.table.columns, row.table.marks
    try:
        numbers = [to_number(cells[columns[name]], marks) for name in names]
    except (ValueError, IndexError):
        numbers = [math.nan]
    return numbers if math.isfinite(sum(numbers)) else list(map(row.number, names))  # says why


def _score(row: Row) -> float:
    text = row.get("confidence")
    if text.endswith("%") and is_number(text[:-1]):
        return to_number(text[:-1].strip(), row.table.marks) / 100
    if text.lower() in ("", "nan", "na", "n/a", "none", "null"):
        return math.nan
    score = row.number("confidence")
    return math.nan if score == -1 else score
