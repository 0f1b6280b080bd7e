"""Two tracks on one spot are one object: it keeps the older identity."""

import math

import numpy as np

from calibration.arrays import Floats, Ints
from tracker.engine.assignment import near_pairs
from tracker.engine.compiled import allocating, kernel, routine
from tracker.engine.records import (
    ACTIVE,
    DIMS,
    FREE,
    HEIGHT,
    LENGTH,
    WIDTH,
    YAW,
    Record,
    X,
    Y,
    Z,
)
from tracker.engine.step import Step, find_view


@routine
def _seen_apart(step: Step, a: Record, b: Record) -> bool:
    """Whether some frame has a detection for each."""
    v = a.views
    while v >= 0:
        if step.views[v].detection >= 0:
            other = find_view(step.views, b, step.views[v].frame)
            if other >= 0 and step.views[other].detection >= 0:
                return True
        v = step.views[v].next
    return False


@routine
def _coincide(a: Record, b: Record, kind: Record, share: float) -> bool:
    """Whether two bodies are closer than `share` of their size, which solid things cannot be."""
    p, q = a.state.x, b.state.x
    dx, dy, width = q[X] - p[X], q[Y] - p[Y], (p[WIDTH] + q[WIDTH]) / 2
    if kind.dims == DIMS and abs(q[Z] - p[Z]) > share * (p[HEIGHT] + q[HEIGHT]) / 2:
        return False
    if not kind.oriented:
        return dx * dx + dy * dy < (share * width) ** 2
    cos, sin = math.cos(p[YAW]), math.sin(p[YAW])
    length = (p[LENGTH] + q[LENGTH]) / 2
    return abs(dx * cos + dy * sin) < share * length and abs(dy * cos - dx * sin) < share * width


@routine
def _senior(a: Record, b: Record) -> bool:
    if (a.serial == 0) != (b.serial == 0):
        return b.serial == 0
    return a.first_seen < b.first_seen or (a.first_seen == b.first_seen and a.odds >= b.odds)


@routine
def inherit(heir: Record, old: Record) -> None:
    heir.serial, heir.first_seen = old.serial, old.first_seen
    old.status, old.shown = FREE, False


@routine
def _merge(step: Step, old: Record, young: Record) -> None:
    """Keep whichever has more detections, if the two are really one."""
    kind = step.kinds[old.kind]
    if (
        old.status != ACTIVE
        or young.status != ACTIVE
        or kind.family != step.kinds[young.kind].family
    ):
        return
    if not _coincide(old, young, kind, step.models[0].merge_distance):
        return
    # Someone hidden right beside another is no duplicate, nor is someone with a box of their own.
    if young.serial and (_seen_apart(step, old, young) or not (old.hits and young.hits)):
        return
    if old.hits >= young.hits:
        young.status, young.shown = FREE, False
    elif young.serial:
        young.shown |= old.shown
        inherit(young, old)


@allocating
def _footprints(step: Step, doubtful_only: bool) -> tuple[Ints, Floats]:
    """Active tracks' slots, and circles that overlap if two of them might coincide."""
    slots, count = np.full(len(step.tracks), 0), 0
    circles = np.empty((len(step.tracks), 3), np.float64)
    for t, track in enumerate(step.tracks):
        if track.status == ACTIVE and (not doubtful_only or track.contested or not track.hits):
            x = track.state.x
            extent = x[LENGTH if step.kinds[track.kind].oriented else WIDTH]
            slots[count], circles[count, 0], circles[count, 1] = t, x[X], x[Y]
            circles[count, 2] = step.models[0].merge_distance * extent / 2
            count += 1
    return slots[:count], circles[:count]


@kernel
def merge_duplicates(step: Step) -> None:
    doubtful, circles = _footprints(step, True)
    if len(doubtful) == 0:
        return
    others, other_circles = _footprints(step, False)
    starts, columns, _ = near_pairs(circles, other_circles)
    for row, s in enumerate(doubtful):
        for pair in range(starts[row], starts[row + 1]):
            t = others[columns[pair]]
            a, b = step.tracks[s], step.tracks[t]
            if s != t and _senior(a, b):
                _merge(step, a, b)
            elif s != t:
                _merge(step, b, a)
