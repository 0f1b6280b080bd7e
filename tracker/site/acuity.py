"""How sharply each scene sees each place, as learned from the site's objects there.

A scene with few cameras, or far ones, has ghosts that a single scene with all the cameras would
have denied. The site denies them too, where a scene that sees far better shows nobody.
"""

import math

import numpy as np

from floortrack.common.arrays import Floats, Ints, Record, Table
from floortrack.common.compiled import routine
from floortrack.tracker.site.columns import CONFIDENCE, FAMILY, XX, YY, X, Y, Z

# A scene's place for a family of objects, and the mean `sharpness` of its tracks there, in
# which a miss counts as 0. The table is a cache: a key takes over its slot.
CELL = np.dtype([("key", "i8"), ("sharpness", "f8"), ("seconds", "f8")])
SLOTS = 1 << 16


@routine
def sharpness(row: Floats, params: Record) -> float:
    """From 0 for a track that could be anywhere to 1."""
    return 1 / (1 + (row[XX] + row[YY]) / params.sharp**2)


@routine
def _mixed(key: int, more: int) -> int:
    return (key ^ (key >> 29) ^ more) * 0x2545F4914F6CDD1D


@routine
def _place(row: Floats, params: Record) -> int:
    key = _mixed(int(row[FAMILY]), math.floor(row[Z] / params.cell_height + 0.5))
    return _mixed(_mixed(key, math.floor(row[X] / params.cell)), math.floor(row[Y] / params.cell))


@routine
def is_ghost(cells: Table, row: Floats, seen: Floats, scenes: Ints, params: Record) -> bool:
    """Whether one scene alone shows an object, and another would have.

    `scenes` are checksums of their uids, and `seen` has the sharpness of each one's track, or 0.
    """
    odds, place = row[CONFIDENCE] / (1 - row[CONFIDENCE] + 1e-9), _place(row, params)
    least = odds**params.vouching * sharpness(row, params) / params.denial
    witnesses, denied = 0, False
    for k, scene in enumerate(scenes):
        key = _mixed(place, scene) >> 20
        witnesses += seen[k] > 0
        if not seen[k] and cells[key % SLOTS].key == key:
            denied |= cells[key % SLOTS].sharpness > least
    return denied and witnesses == 1


@routine
def learn(cells: Table, row: Floats, seen: Floats, scenes: Ints, dt: float, params: Record) -> None:
    """From an object of the site. A vague one teaches slowly, as it may be a ghost."""
    place, weight = _place(row, params), dt * sharpness(row, params)
    for k, scene in enumerate(scenes):
        key = _mixed(place, scene) >> 20
        cell = cells[key % SLOTS]
        if cell.key != key and seen[k]:
            cell.key, cell.sharpness, cell.seconds = key, 0.0, params.cell_prior_s
        if cell.key == key:
            cell.seconds = min(cell.seconds + weight, params.cell_memory_s)
            cell.sharpness += weight / cell.seconds * (seen[k] - cell.sharpness)
