"""The scenes' tracks of one instant as the site's: each object once."""

import math
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from floortrack.common.arrays import Floats, Ints, Record, Table
from floortrack.common.compiled import allocating, kernel, routine
from floortrack.tracker.engine.association.assignment import near_pairs
from floortrack.tracker.site.acuity import CELL, SLOTS, is_ghost, learn, sharpness
from floortrack.tracker.site.columns import (
    CONFIDENCE,
    HEADING,
    RANK,
    STANDING,
    TIME,
    UNSEEN,
    VX,
    XX,
    XY,
    YX,
    YY,
    X,
    Y,
    Z,
)
from floortrack.tracker.site.digest import Digest, tracks_of
from floortrack.tracker.site.likeness import NEVER, circles, likelihood
from floortrack.tracker.site.parameters import RECORD
from floortrack.tracker.tracks import Tracks

LEFT_OUT = -1


class Merger:
    def __init__(self) -> None:
        self._cells = np.zeros(SLOTS, CELL)

    def merge(self, digests: Sequence[Digest], time: float, dt: float) -> Tracks:
        """One or more digests, in the order of their scenes' uids, and of about this time."""
        table = np.concatenate([digest.table for digest in digests])
        tags = np.concatenate([digest.tags for digest in digests])
        sources = np.arange(len(digests)).repeat([len(digest.ids) for digest in digests])
        scenes = np.array([zlib.crc32(digest.scene.encode()) for digest in digests], np.int64)
        owners = _heads(table, tags, tags.argsort(kind="stable"))
        _merge(table, owners, sources, scenes, self._cells, time, dt, RECORD)
        ids, categories, cameras, metadata = (
            list(chain.from_iterable(getattr(digest, column) for digest in digests))
            for column in ("ids", "categories", "cameras", "metadata")
        )
        shown = []
        for row, owner in enumerate(owners.tolist()):
            if owner == row:
                shown.append(row)
            elif owner != LEFT_OUT:
                cameras[owner] = _together(cameras[owner], cameras[row])
                if attributes := metadata[row]:
                    metadata[owner] = attributes | (metadata[owner] or {})
        described = ([each[row] for row in shown] for each in (ids, categories, cameras, metadata))
        return tracks_of(time, table[shown], *described)


@lru_cache(maxsize=1 << 12)
def _together(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({*first, *second}))


@kernel
def _heads(table: Floats, tags: Ints, order: Ints) -> Ints:
    """For each row, the one that leads its ID. `order` sorts the tags."""
    heads, first = np.full(len(table), 0), 0
    while first < len(order):
        last, head = first, order[first]
        while last < len(order) and tags[order[last]] == tags[head]:
            if table[order[last], RANK] >= table[head, RANK]:
                head = order[last]
            last += 1
        for k in range(first, last):
            heads[order[k]] = head
        first = last
    return heads


@routine
def _advance(row: Floats, time: float) -> None:
    dt = time - row[TIME]
    for axis in range(3):
        row[X + axis] += dt * row[VX + axis]
    row[TIME], row[UNSEEN] = time, max(row[UNSEEN] + dt, 0.0)


@routine
def _absorb(table: Floats, seen: Floats, head: int, row: int) -> None:
    """Update one row with another, as a Kalman filter would: scenes have cameras of their own."""
    a, b = table[head], table[row]
    xx, xy, yy = a[XX] + b[XX], a[XY] + b[XY], a[YY] + b[YY]
    scale, share = 1 / (xx * yy - xy * xy), (a[XX] + a[YY]) / (xx + yy)
    kxx, kxy = (a[XX] * yy - a[XY] * xy) * scale, (a[XY] * xx - a[XX] * xy) * scale
    kyx, kyy = (a[XY] * yy - a[YY] * xy) * scale, (a[YY] * xx - a[XY] * xy) * scale
    dx, dy = b[X] - a[X], b[Y] - a[Y]
    a[X], a[Y] = a[X] + kxx * dx + kxy * dy, a[Y] + kyx * dx + kyy * dy
    a[XX], a[YY] = kxx * b[XX] + kxy * b[XY], kyx * b[XY] + kyy * b[YY]
    a[XY] = a[YX] = kxx * b[XY] + kxy * b[YY]
    for k in range(Z, HEADING):
        a[k] += share * (b[k] - a[k])
    a[CONFIDENCE], a[UNSEEN] = max(a[CONFIDENCE], b[CONFIDENCE]), min(a[UNSEEN], b[UNSEEN])
    for k in range(seen.shape[1]):
        seen[head, k] += seen[row, k]


@routine
def _seen_apart(first: Floats, second: Floats) -> bool:
    both = False
    for k in range(len(first)):
        both |= first[k] * second[k] > 0
    return both


@allocating
def _join_twins(table: Floats, owners: Ints, seen: Floats, time: float, params: Record) -> None:
    """Two IDs on one spot, of which no scene shows both, are an object yet to be handed over."""
    around = circles(table, time, params)
    starts, columns, _ = near_pairs(around, around)
    for row in range(len(table)):
        best, most = -1, -math.log(params.overlap_area)
        for other in columns[starts[row] : starts[row + 1]]:
            prevails = (table[other, STANDING], other) > (table[row, STANDING], row)
            free = owners[row] == row and owners[other] == other
            if prevails and free and not _seen_apart(seen[row], seen[other]):
                fit = likelihood(table[row], table[other], params)
                if fit > most:
                    best, most = other, fit
        if best >= 0:
            owners[row] = best
            _absorb(table, seen, best, row)


@kernel
def _merge(
    table: Floats,
    owners: Ints,
    sources: Ints,
    scenes: Ints,
    cells: Table,
    time: float,
    dt: float,
    record: Table,
) -> None:
    """Fuse rows into their `owners`, and change those for twins, strays and ghosts. In place.

    `sources` are the rows' places among the `scenes`.
    """
    params, seen = record[0], np.zeros((len(table), len(scenes)), np.float64)
    for row in range(len(table)):
        _advance(table[row], time)
        seen[row, sources[row]] = sharpness(table[row], params)
    for row, head in enumerate(owners):
        if head != row and likelihood(table[row], table[head], params) == NEVER:
            owners[row] = LEFT_OUT  # its scene is about to give the ID up
        elif head != row:
            _absorb(table, seen, head, row)
    _join_twins(table, owners, seen, time, params)
    for row in range(len(table)):
        if owners[row] == row:
            if is_ghost(cells, table[row], seen[row], scenes, params):
                owners[row] = LEFT_OUT
            learn(cells, table[row], seen[row], scenes, dt, params)
    for row in range(len(table)):
        while owners[row] != LEFT_OUT and owners[owners[row]] != owners[row]:
            owners[row] = owners[owners[row]]
