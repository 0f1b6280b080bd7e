"""When each row of a table was captured, from its frame number, its time, or both."""

import math
from itertools import pairwise

import numpy as np

from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.errors import InputError
from floortrack.common.timestamps import EARLIEST, LATEST
from floortrack.tracker.io.files.tables.rows import BOX, CAMERA, FRAME, TIME, Rows, TableOptions

SECONDS = {
    name: seconds
    for names, seconds in {
        "s sec secs second seconds": 1.0,
        "ms msec millis milliseconds": 1e-3,
        "us µs μs usec micros microseconds": 1e-6,
        "ns nsec nanos nanoseconds": 1e-9,
        "min minutes": 60.0,
        "hours": 3600.0,
        "days": 86400.0,
    }.items()
    for name in names.split()
}
_USUAL = (1.0, 1e-3, 1e-6, 1e-9)
_UNIX = 9e8  # seconds: a number from 1998 on is a date, not a time elapsed
_UNIX_DAY = 25569  # 1970-01-01, as spreadsheets count
_STEPS = 1e-3, 10.0  # seconds between frames, outside which the unit is in doubt
_AGREEING = 1.25  # the ratio within which two frame rates are the same
_GIVE_UNIT = "give its unit with --time-unit s, ms, us or ns"


def to_seconds(rows: Rows, options: TableOptions) -> None:
    """Turn TIME into Unix seconds, in place."""
    times = rows.values[:, TIME]
    if rows.clock == "number" and _are_serial_days(times, options.time_unit or rows.time_unit):
        times[:] = np.round((times - _UNIX_DAY) * 86400, 3)
    elif rows.clock == "number":
        times *= _unit(rows, options)
    if rows.clock == "elapsed" and np.ptp(times) > 23 * 3600 and times.max() < 86400:
        ordered = np.unique(times)
        if (gaps := np.diff(ordered)).max() > 12 * 3600:  # times of day that pass midnight
            times[times <= ordered[gaps.argmax()]] += 86400
    if rows.clock in ("number", "elapsed") and np.median(times) < _UNIX:
        times += options.start


def _are_serial_days(times: Floats, unit: str | None) -> bool:
    """A spreadsheet's dates, whose frames are far too close together to be in seconds."""
    if unit not in (None, "days") or not 36_000 < np.median(times) < 100_000:
        return False
    steps = np.diff(np.unique(times))
    return bool(len(steps) and np.median(steps) < _STEPS[0])


def _unit(rows: Rows, options: TableOptions) -> float:
    if name := options.time_unit or rows.time_unit:
        if name.lower() not in SECONDS:
            raise InputError(f"its times are in {name[:20]!r}, which is unknown: {_GIVE_UNIT}")
        return SECONDS[name.lower()]
    values = rows.values[rows.values[:, CAMERA] == rows.values[0, CAMERA]]
    middle = np.median(rows.values[:, TIME])
    times, first = np.unique(values[:, TIME], return_index=True)
    dates = [unit for unit in _USUAL if _UNIX <= middle * unit <= LATEST]
    if len(times) < 3:
        return dates[0] if dates else 1.0
    frames = np.abs(np.diff(values[first, FRAME]))
    counted = (frames > 0).any()
    step = np.median(np.diff(times)[frames > 0] / frames[frames > 0] if counted else np.diff(times))
    if dates and step * dates[0] < 3600:  # or else they are nanoseconds that have just begun
        return dates[0]
    if options.fps:
        if fitting := [unit for unit in _USUAL if _agree(step * unit, 1 / options.fps)]:
            return fitting[0]
        if step == 1 and not counted:
            raise InputError(
                "its times count 1, 2, 3, which is not the rate of --fps: if they are frame "
                f"numbers, call them so with --columns, or else {_GIVE_UNIT}"
            )
    if not _STEPS[0] <= step < _STEPS[1]:
        raise InputError(f"its times are {step:g} apart, which is hardly seconds: {_GIVE_UNIT}")
    return 1.0


def _agree(first: float, second: float) -> bool:
    return first / _AGREEING < second < first * _AGREEING


def by_frames(values: Floats, fps: float | None) -> Floats:
    """(n,) a time for each frame of one camera's rows, which are sorted by time, then frame.

    A script may stamp every row anew, and a spreadsheet cuts stamps to seconds or minutes. The
    frame numbers say which rows belong together, and how they lie within a coarse stamp.
    """
    times, numbers = values[:, TIME], values[:, FRAME]
    if np.isnan(numbers).any() or not np.ptp(numbers):
        _refuse_coarse(values)
        return times
    begins = np.r_[True, (np.diff(numbers) != 0) | (np.diff(times) > 1)]
    times, numbers = times[begins], numbers[begins]
    ticks = np.flatnonzero(np.r_[True, np.diff(times) > 0])  # the first frame of each stamp
    coarse = len(ticks) < 0.9 * len(times)
    whole = ticks[1:] if coarse else ticks  # the table starts somewhere inside its first stamp
    rates = np.diff(numbers[whole]) / np.diff(times[whole])
    rate = float(np.median(rates[rates > 0])) if (rates > 0).any() else None
    tick = float(np.diff(times[ticks]).min()) if len(ticks) > 1 else math.inf
    slack = 1 / tick if coarse else 0.0  # a stamp holds a whole number of frames
    if fps and rate and len(rates) > 1 and not _agree(fps, rate) and abs(fps - rate) > slack:
        raise InputError(
            f"its times and frame numbers give {rate:.3g} frames a second, but --fps is {fps:g}: "
            "leave out --fps to go by the times, or skip them with --columns"
        )
    if coarse:
        if not (rate := fps or rate):
            raise InputError("its times are too coarse to tell its frames apart: give --fps")
        times = _spread(times, numbers, ticks, tick, rate)
    return times[np.cumsum(begins) - 1]


def _spread(times: Floats, numbers: Floats, ticks: Ints, tick: float, rate: float) -> Floats:
    """At a steady rate if that keeps every frame near its stamp, or else stamp by stamp."""
    elapsed = (numbers - numbers[0]) / rate
    if np.ptp(times - elapsed) < tick + 1 / rate and (np.diff(numbers) > 0).all():
        return elapsed + (times - elapsed).max()
    spread = times.copy()
    for begin, end in pairwise([*ticks, len(times)]):
        counts = numbers[begin:end] - numbers[begin]
        spacing = min(1 / rate, tick / (counts[-1] + 1))
        spread[begin:end] += counts * spacing + (0 if begin else tick - (counts[-1] + 1) * spacing)
    return spread


def _refuse_coarse(values: Floats) -> None:
    """Several frames under one stamp show as boxes that nearly repeat each other."""
    values = values[:500]
    if (values[:, TIME] % 1).any() or len(values) < 3 * len(np.unique(values[:, TIME])):
        return
    a, b = values[:, None, BOX], values[:, BOX]
    shared = np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2])
    overlaps, areas = shared.clip(0).prod(axis=2), (b[:, 2:] - b[:, :2]).prod(axis=1)
    twins = overlaps > 0.6 * (areas[:, None] + areas - overlaps)
    twins &= values[:, None, TIME] == values[:, TIME]
    if len(values) >= 10 and np.mean(twins.sum(axis=1) > 2) > 0.5:
        raise InputError(
            "its times are whole seconds, and each holds several frames: write them with their "
            "fractions, or add a frame column and give --fps"
        )


def in_range(times: Floats) -> Bools:
    return (times >= EARLIEST) & (times <= LATEST)
