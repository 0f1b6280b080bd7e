"""Whether two scenes' tracks are of one object, by place, course and height."""

import math

import numpy as np

from floortrack.common.arrays import Floats, Ints, Record, Table
from floortrack.common.compiled import allocating, kernel, routine
from floortrack.tracker.engine.association.assignment import near_pairs
from floortrack.tracker.site.columns import (
    AGE,
    AGILITY,
    FAMILY,
    HEIGHT,
    LENGTH,
    SPEED,
    TIME,
    VX,
    VY,
    XX,
    XY,
    YY,
    X,
    Y,
    Z,
)

NEVER = -1e3  # log odds
STEEPEST = 0.7  # rise over run, as of stairs


@routine
def _log_density(squared: float, determinant: float, tails: float) -> float:
    """Of Student's t on the floor, at a squared Mahalanobis distance."""
    scale = 2 * math.pi * math.sqrt(determinant)
    return -(tails / 2 + 1) * math.log(1 + squared / tails) - math.log(scale)


@routine
def _unsettled(row: Floats, params: Record) -> float:
    """From 1 for a new track to 0. First boxes are few, and often show only part of the object."""
    return 1 / (1 + (row[AGE] / params.settling_s) ** 2)


@routine
def _velocity_variance(row: Floats, params: Record) -> float:
    return row[SPEED] ** 2 * (params.velocity_noise**2 + _unsettled(row, params)) / 2


@routine
def _offset_variance(row: Floats, params: Record) -> float:
    return params.misalignment**2 + (params.size_share * row[LENGTH]) ** 2


@routine
def _same_height(a: Floats, b: Floats, params: Record) -> float:
    unsettled = _unsettled(a, params) + _unsettled(b, params)
    own = params.height_noise**2 + unsettled * params.height_spread**2
    anyone = own + params.height_spread**2
    taller = 2 * (a[HEIGHT] - b[HEIGHT]) / (a[HEIGHT] + b[HEIGHT])
    return taller**2 * (1 / anyone - 1 / own) / 2 + math.log(anyone / own) / 2


@routine
def likelihood(a: Floats, b: Floats, params: Record) -> float:
    """Log density of row a's place, were it b's object, times the odds from course and height.

    b is predicted to a's time at constant velocity. The velocities are compared first, and the
    places given those.
    """
    dt, dx, dy = a[TIME] - b[TIME], a[X] - b[X], a[Y] - b[Y]
    climb = params.level + STEEPEST * math.hypot(dx, dy)
    if a[FAMILY] != b[FAMILY] or abs(a[Z] - b[Z]) > climb:
        return NEVER
    q, span = (params.agility * b[AGILITY]) ** 2, abs(dt)
    before, now = _velocity_variance(b, params), _velocity_variance(a, params)
    vv, pv = before + now + q * span, dt * (before + q * span / 2)
    du, dv = a[VX] - b[VX], a[VY] - b[VY]
    dx, dy = dx - dt * b[VX] - pv / vv * du, dy - dt * b[VY] - pv / vv * dv
    blur = dt * dt * (before + q * span / 3) - pv * pv / vv
    blur += _offset_variance(b, params)
    xx, xy, yy = a[XX] + b[XX] + blur, a[XY] + b[XY], a[YY] + b[YY] + blur
    determinant = xx * yy - xy * xy
    squared = (dx * dx * yy - 2 * dx * dy * xy + dy * dy * xx) / determinant
    if not squared < params.gate:
        return NEVER
    anyone = now + b[SPEED] ** 2 / 2
    course = _log_density((du * du + dv * dv) / vv, vv * vv, params.tails)
    course -= _log_density((a[VX] ** 2 + a[VY] ** 2) / anyone, anyone**2, params.tails)
    odds = max(course, -params.most_unlike) + max(_same_height(a, b, params), -params.most_unlike)
    return _log_density(squared, determinant, params.tails) + odds


@allocating
def circles(table: Floats, time: float, params: Record) -> Floats:
    """(n, 3) x, y and radius of where the rows may be at a time."""
    found = np.empty((len(table), 3), np.float64)
    for i in range(len(table)):
        row, dt = table[i], time - table[i, TIME]
        variance = max(row[XX], row[YY]) + _offset_variance(row, params)
        radius = math.sqrt(params.gate * variance) + abs(dt) * row[SPEED]
        found[i, 0], found[i, 1] = row[X] + dt * row[VX], row[Y] + dt * row[VY]
        found[i, 2] = min(radius, params.widest)
    return found


@kernel
def compare(
    ours: Floats, theirs: Floats, time: float, record: Table
) -> tuple[Ints, Ints, Ints, Floats]:
    """The pairs of rows that are near each other at a time.

    Returns where each of our rows' pairs start, and the pairs' rows, columns and `likelihood`.
    """
    params = record[0]
    starts, columns, fits = near_pairs(circles(ours, time, params), circles(theirs, time, params))
    rows = np.full(starts[-1], 0)
    for row in range(len(ours)):
        for pair in range(starts[row], starts[row + 1]):
            rows[pair], fits[pair] = row, likelihood(ours[row], theirs[columns[pair]], params)
    return starts, rows, columns[: starts[-1]], fits[: starts[-1]]
