"""A table in local time repeats an hour at the end of summer time. Its rows' order may say which.

Times here are as written, in seconds as if they were UTC.
"""

import math
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.errors import InputError
from floortrack.common.timestamps import format_time

HOUR_S = 3600.0
_JITTER_S = 10.0  # by which rows in order of arrival may go back
_DOUBLED = 1.6  # times the usual rate of rows
_NIGHT = (22, 23, 0, 1, 2, 3)  # the hours that some zone repeats


def unfold(times: Floats, cameras: Floats) -> float:
    """Add an hour, in place, to the times after the clocks went back. Returns the first such time.

    Infinity if they did not. `times` and `cameras` are (n,), in the order of the file's rows.
    """
    hours = np.unique(times // HOUR_S) * HOUR_S
    for hour in [hour for hour in hours.tolist() if _can_repeat(hour)]:
        inside = (times >= hour) & (times < hour + HOUR_S)
        rows = np.flatnonzero(inside)
        # Unless the rows are grouped by camera, one that saw little learns the turn from the rest.
        mixed = np.count_nonzero(np.diff(cameras[rows])) >= len(np.unique(cameras[rows]))
        groups = [rows] if mixed else [rows[cameras[rows] == c] for c in np.unique(cameras[rows])]
        later, unclear = times >= hour + HOUR_S, False
        for group in groups:
            if (second := _second_pass(times, group)) is None:
                unclear = True
            else:
                later[second] = True
        if not (later & inside).any():
            own = cameras == np.bincount(cameras[rows].astype(int)).argmax()
            unclear = unclear or _is_doubled(times[own], inside[own])
        if unclear:
            raise InputError(
                "its times name no zone, and the end of summer time repeats the hour "
                f"from {format_time(hour)[:16]}. Its rows do not show which is which: write the "
                "times with their offset, like +02:00, or with Z if they are UTC"
            )
        if (later & inside).any():
            times[later] += HOUR_S
            return hour + HOUR_S
    return math.inf


def _second_pass(times: Floats, rows: Ints) -> Ints | None:
    """Those of these rows that come after time went back; None if they are in no order."""
    steps = np.diff(times[rows])
    if np.sum(steps < 0) > np.sum(steps > 0):  # newest first
        rows, steps = rows[::-1], -steps[::-1]
    turns = np.flatnonzero(steps < -_JITTER_S)
    if len(turns) > 1:
        return None
    return rows[turns[0] + 1 :] if len(turns) else rows[:0]


def _is_doubled(times: Floats, inside: Bools) -> bool:
    """Whether one camera's rows come twice as thick in the hour, as if two were sorted into one."""
    within, outside = np.sort(times[inside]), np.sort(times[~inside])
    if len(outside) < 2:  # with nothing to compare, rows at both its ends are suspect
        return within[-1] - within[0] > HOUR_S - 2 * _JITTER_S
    return _rate(within) > _DOUBLED * _rate(outside)


def _rate(times: Floats) -> float:
    """Rows a second, while any come."""
    stamps = np.unique(times)
    return len(times) / len(stamps) / np.median(np.diff(stamps)) if len(stamps) > 1 else math.nan


def _can_repeat(hour: float) -> bool:
    moment = datetime(1970, 1, 1) + timedelta(seconds=hour + HOUR_S / 2)
    return moment.hour in _NIGHT and any(
        moment.replace(tzinfo=zone).timestamp() < moment.replace(tzinfo=zone, fold=1).timestamp()
        for zone in _zones()
    )


@cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in available_timezones()]
