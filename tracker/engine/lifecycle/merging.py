"""Two tracks on one spot are one object: it keeps the older identity."""

import math

import numpy as np

from floortrack.common.arrays import Floats, Ints, Record
from floortrack.common.compiled import allocating, kernel, routine
from floortrack.tracker.engine.association.assignment import near_pairs
from floortrack.tracker.engine.association.moves import find_view
from floortrack.tracker.engine.models.footing import elevation
from floortrack.tracker.engine.models.snapshot import note
from floortrack.tracker.engine.models.visibility import share_inside
from floortrack.tracker.engine.records import ACTIVE, FREE, LOST
from floortrack.tracker.engine.vector import HEIGHT, LENGTH, WIDTH, YAW, X, Y
from floortrack.tracker.engine.workspace import Workspace


@routine
def _are_nested(work: Workspace, i: int, j: int) -> bool:
    """Detectors often draw a second box, on a part of an object that has one."""
    if work.detections[i].is_cuboid or work.detections[j].is_cuboid:
        return False
    a, b = work.rects[i], work.rects[j]
    first = share_inside((a[0], a[1], a[2], a[3]), b[0], b[1], b[2], b[3])
    second = share_inside((b[0], b[1], b[2], b[3]), a[0], a[1], a[2], a[3])
    return max(first, second) >= work.parameters[0].nested


@routine
def _seen_apart(work: Workspace, a: int, b: int) -> bool:
    """Whether some frame has a detection for each.

    People also hide one another, so nested boxes are excused only if b is new, and in two views.
    """
    v, hits = work.claims[a].views, work.claims[a].hits + work.claims[b].hits
    suspect = work.tracks[b].novelty > 0 and hits > 2
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        other = find_view(work, b, view.frame) if view.detection >= 0 else -1
        j = work.views[other].detection if other >= 0 else -1
        if j >= 0 and not (suspect and _are_nested(work, view.detection, j)):
            return True
    return False


@routine
def _coincide(a: Record, b: Record, cls: Record, share: float) -> bool:
    """Whether two bodies are closer than `share` of their size, which solid things cannot be."""
    p, q = a.state.x, b.state.x
    dx, dy, width = q[X] - p[X], q[Y] - p[Y], (p[WIDTH] + q[WIDTH]) / 2
    if abs(elevation(a.state) - elevation(b.state)) > share * (p[HEIGHT] + q[HEIGHT]) / 2:
        return False
    if not cls.oriented:
        return dx * dx + dy * dy < (share * width) ** 2
    cos, sin = math.cos(p[YAW]), math.sin(p[YAW])
    length = (p[LENGTH] + q[LENGTH]) / 2
    return abs(dx * cos + dy * sin) < share * length and abs(dy * cos - dx * sin) < share * width


@routine
def _senior(a: Record, b: Record) -> bool:
    if (a.serial == 0) != (b.serial == 0):
        return b.serial == 0
    return (a.first_seen, -a.log_odds) <= (b.first_seen, -b.log_odds)


@routine
def _merge(work: Workspace, o: int, y: int) -> None:
    """Keep whichever has more detections, if the two are really one."""
    old, young, cls = work.tracks[o], work.tracks[y], work.classes[work.tracks[o].class_id]
    params = work.parameters[0]
    old_hits, young_hits = work.claims[o].hits, work.claims[y].hits
    akin = cls.family == work.classes[young.class_id].family
    if not (old.status == young.status == ACTIVE and akin):
        return
    share = params.merge_distance * (1 if young.novelty else params.merge_old)
    if not young.serial and young_hits > old_hits:  # it has taken most of the other's views
        share *= 2
    if not _coincide(old, young, cls, share):
        return
    # Someone hidden right beside another is no duplicate, nor is someone with a box of their own.
    if young.serial and (_seen_apart(work, o, y) or not (old_hits and young_hits)):
        return
    if old_hits >= young_hits:
        young.status, young.confirmed = LOST if young.serial and young.novelty == 0 else FREE, False
    elif young.serial or (young_hits > 1 and old.serial and not _seen_apart(work, o, y)):
        # Whose identity it is, is still in question.
        if not young.serial:  # where it was while tentative is no evidence against the old one
            young.born = young.first_seen = young.last_seen
            note(young.arrival, old, young.born)
        young.log_odds = max(young.log_odds, old.log_odds)
        old.status, old.confirmed, young.confirmed = LOST, False, young.confirmed or old.confirmed


@allocating
def _footprints(work: Workspace, suspects_only: bool) -> tuple[Ints, Floats]:
    """Active tracks' slots, and circles that overlap if two of them might coincide."""
    slots, count, params = np.full(len(work.tracks), 0), 0, work.parameters[0]
    circles = np.empty((len(work.tracks), 3), np.float64)
    for t, track in enumerate(work.tracks):
        suspect = work.claims[t].contested or not work.claims[t].hits
        if track.status == ACTIVE and (suspect or not suspects_only):
            x = track.state.x
            extent = x[LENGTH if work.classes[track.class_id].oriented else WIDTH]
            slots[count], circles[count, 0], circles[count, 1] = t, x[X], x[Y]
            circles[count, 2] = params.merge_distance * extent * (1 if track.serial else 3) / 2
            count += 1
    return slots[:count], circles[:count]


@kernel
def merge_duplicates(work: Workspace) -> None:
    """Only a contested or an undetected track can be a duplicate.

    Reads: tracks, classes, claims, views.
    Writes: tracks.
    """
    suspects, circles = _footprints(work, True)
    if len(suspects) == 0:
        return
    others, other_circles = _footprints(work, False)
    starts, columns, _ = near_pairs(circles, other_circles)
    for row, s in enumerate(suspects):
        for pair in range(starts[row], starts[row + 1]):
            t = others[columns[pair]]
            if s != t and _senior(work.tracks[s], work.tracks[t]):
                _merge(work, s, t)
            elif s != t:
                _merge(work, t, s)
