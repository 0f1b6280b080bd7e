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
from floortrack.tracker.site.acuity import is_denied, learn
from floortrack.tracker.site.columns import COLUMNS, CONFIDENCE, FIRST_SEEN, HEADING, LENGTH, RANK, STANDING, TIME, UNSEEN, VX, XX, XY, YX, YY, X, Y, Z
from floortrack.tracker.site.digest import Digest
from floortrack.tracker.site.likeness import NEVER, circles, likelihood
from floortrack.tracker.site.parameters import RECORD
from floortrack.tracker.tracks import Tracks


@routine
def _advance(row: Floats, time: float) -> None:
    dt = time - row[TIME]
    for axis in range(3):
        row[X + axis] += dt * row[VX + axis]
    row[TIME], row[UNSEEN] = time, max(row[UNSEEN] + dt, 0.0)


@routine
def _fuse(a: Floats, b: Floats) -> None:
    """Update row a with b, as a Kalman filter would: scenes have cameras of their own."""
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


@allocating
def _join_namesakes(table: Floats, heads: Ints, scenes: Ints, params: Record) -> Ints:
    """Fuse each row into its ID's head, or leave it out if it is elsewhere. Returns the owners."""
    owners = heads.copy()
    for row, head in enumerate(heads):
        if head != row and likelihood(table[row], table[head], params) == NEVER:
            owners[row] = -1
    for row, head in enumerate(owners):
        if head >= 0:
            scenes[head] |= scenes[row]
            if head != row:
                _fuse(table[head], table[row])
    return owners


@allocating
def _join_twins(table: Floats, owners: Ints, scenes: Ints, time: float, params: Record) -> None:
    """Two IDs on one spot, which no scene shows both of, are one object: the older is shown."""
    heads = np.flatnonzero(owners == np.arange(len(owners)))
    around = circles(table, time, params)[heads]
    starts, columns, _ = near_pairs(around, around)
    for k, row in enumerate(heads):
        best, most = -1, params.merge - math.log(params.overlap_area)
        for pair in range(starts[k], starts[k + 1]):
            other = heads[columns[pair]]
            older = (table[other, STANDING], other) > (table[row, STANDING], row)
            if older and owners[other] == other and not scenes[other] & scenes[row]:
                fit = likelihood(table[row], table[other], params)
                if fit > most:
                    best, most = other, fit
        if best >= 0:
            owners[row] = best
            scenes[best] |= scenes[row]
            _fuse(table[best], table[row])
    for row in range(len(owners)):
        while owners[row] >= 0 and owners[owners[row]] != owners[row]:
            owners[row] = owners[owners[row]]


@allocating
def _drop_ghosts(table: Floats, owners: Ints, sources: Ints, precisions: Floats, names: Ints, cells: Table, dt: float, params: Record) -> None:
    seen = np.zeros((len(table), len(names)), np.float64)
    for row, owner in enumerate(owners):
        if owner >= 0:
            seen[owner, sources[row]] = precisions[row]
    for row in range(len(table)):
        if owners[row] == row:
            shown = 0
            for k in range(len(names)):
                shown += seen[row, k] > 0
            if shown == 1 and is_denied(cells, table[row], names[sources[row]], names, params):
                owners[row] = -1
            for k in range(len(names)):
                learn(cells, table[row], names[k], seen[row, k], dt, params)


@kernel
def _merge(table: Floats, tags: Ints, order: Ints, sources: Ints, names: Ints, cells: Table, time: float, dt: float, record: Table) -> Ints:
    """Fuse rows into others, in place. Returns the row that each has gone into, or -1.

    `order` sorts the tags, and `scenes` has a bit for each row's scene.
    """
    scenes, precisions = np.full(len(table), 0), np.full(len(table), 0.0)
    for row in range(len(table)):
        scenes[row], precisions[row] = 1 << sources[row] % 63, 1 / (table[row, XX] + table[row, YY])
    heads, first = np.full(len(table), 0), 0
    while first < len(order):
        last, head = first, order[first]
        while last < len(order) and tags[order[last]] == tags[head]:
            if table[order[last], RANK] >= table[head, RANK]:
                head = order[last]
            last += 1
        for k in range(first, last):
            heads[order[k]] = head
            _advance(table[order[k]], time)
        first = last
    owners = _join_namesakes(table, heads, scenes, record[0])
    _join_twins(table, owners, scenes, time, record[0])
    _drop_ghosts(table, owners, sources, precisions, names, cells, dt, record[0])
    return owners


@lru_cache(maxsize=1 << 14)
def _together(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({*first, *second}))


def merge(digests: Sequence[Digest], cells: Table, time: float, dt: float) -> Tracks:
    """The digests are in the order of their scenes' uids, and may be a little off this time."""
    table = np.concatenate([np.empty((0, COLUMNS)), *(digest.table for digest in digests)])
    tags = np.concatenate([np.empty(0, np.int64), *(digest.tags for digest in digests)])
    names = np.array([zlib.crc32(digest.scene.encode()) for digest in digests], np.int64)
    scenes = np.arange(len(digests)).repeat([len(digest.ids) for digest in digests])
    owners = _merge(table, tags, tags.argsort(kind="stable"), scenes, names, cells, time, dt, RECORD)
    ids, categories, cameras, metadata = (
        list(chain.from_iterable(getattr(digest, column) for digest in digests))
        for column in ("ids", "categories", "cameras", "metadata")
    )
    shown = []
    for row, owner in enumerate(owners.tolist()):
        if owner == row:
            shown.append(row)
        elif owner >= 0:
            cameras[owner] = _together(cameras[owner], cameras[row])
            if metadata[row]:
                metadata[owner] = metadata[row] | (metadata[owner] or {})
    table = table[shown]
    return Tracks(
        time=time,
        ids=[ids[row] for row in shown],
        categories=[categories[row] for row in shown],
        positions=table[:, X:VX],
        velocities=table[:, VX:LENGTH],
        sizes=table[:, LENGTH:HEADING],
        headings=table[:, HEADING],
        confidences=table[:, CONFIDENCE],
        covariances=table[:, XX:FIRST_SEEN].reshape(-1, 2, 2),
        cameras=[cameras[row] for row in shown],
        first_seen=table[:, FIRST_SEEN],
        unseen_for=table[:, UNSEEN],
        metadata=[metadata[row] for row in shown],
        matches=np.empty(0, np.int64),
    )
