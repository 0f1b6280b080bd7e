"""How sharply each scene sees each place, as learned from the site's objects there.

A scene with few cameras, or far ones, has ghosts that a single scene with all the cameras would
have denied. The site denies them too: if a scene that sees the place far better shows nobody.
"""

import math

import numpy as np

from floortrack.common.arrays import Floats, Ints, Record, Table
from floortrack.common.compiled import routine
from floortrack.tracker.site.columns import CONFIDENCE, FAMILY, XX, YY, X, Y, Z

# A scene's place for a family of objects, and the mean precision (1/m²) of its tracks there, in
# which a miss counts as 0. The table is a cache: a key takes over its slot.
CELL = np.dtype([("key", "i8"), ("precision", "f8"), ("seconds", "f8")])
SLOTS = 1 << 16


@routine
def _key(row: Floats, scene: int, params: Record) -> int:
    key = scene ^ int(row[FAMILY])
    for axis in (X, Y, Z):
        cell = math.floor(row[axis] / params.cell + 0.5)
        key = (key ^ (key >> 29) ^ cell) * 0x2545F4914F6CDD1D
    return key >> 20


@routine
def is_denied(cells: Table, row: Floats, own: int, scenes: Ints, params: Record) -> bool:
    """Whether some other scene would have shown this track, which only its `own` does."""
    odds = row[CONFIDENCE] / (1 - row[CONFIDENCE] + 1e-9)
    least = params.denial * odds**params.denial_power / (row[XX] + row[YY])
    for scene in scenes:
        key = _key(row, scene, params)
        if scene != own and cells[key % SLOTS].key == key and cells[key % SLOTS].precision > least:
            return True
    return False


@routine
def learn(cells: Table, row: Floats, scene: int, precision: float, dt: float, params: Record) -> None:
    """That a scene shows an object of the site so precisely, or with 0 not at all."""
    key = _key(row, scene, params)
    cell = cells[key % SLOTS]
    if cell.key != key and precision > 0:
        cell.key, cell.precision, cell.seconds = key, 0.0, params.cell_prior_s
    if cell.key == key:
        weight = dt / (1 + (row[XX] + row[YY]) / params.sharp**2)  # a vague one may be a ghost
        cell.seconds = min(cell.seconds + weight, params.cell_memory_s)
        cell.precision += weight / cell.seconds * (precision - cell.precision)
