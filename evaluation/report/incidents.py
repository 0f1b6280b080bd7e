"""Each switch, miss, ghost and time on the wrong level: who, when and where."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.evaluation.metrics.levels import on_wrong_level
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.metrics.table import Table

Kind = Literal["miss", "ghost", "switch", "level"]
MOST_LISTED = 500  # of each kind


@dataclass(frozen=True, eq=False)
class Incident:
    kind: Kind
    row: int  # its first, of the tracks for a ghost and otherwise of the truth
    first: int  # steps; of a switch, the old track's last match and the new one's first
    last: int
    position: Floats  # (3,) of that row
    object: int | None  # index into the truth's IDs
    tracks: tuple[int | None, ...]  # into the tracks'. For a miss or switch, before and after
    metres: float | None = None  # to the nearest of the other side, or to the wrong level

    @property
    def moment(self) -> int:
        """The step at which it goes wrong."""
        return self.last if self.kind == "switch" else self.first


@dataclass(frozen=True)
class Listing:
    total: int
    incidents: list[Incident]


def find_incidents(pairing: Pairing, scene: Scene) -> dict[Kind, Listing]:
    """Switches in order of time, and the others longest first."""
    truth, tracks = pairing.truth, pairing.tracks
    true, tracked = pairing.matches
    match_keys = true["id"] * len(truth.times) + true["step"]  # ascending

    def miss(rows: Ints) -> Incident:
        key, step = truth.rows[["id", "step"]][rows[0]].item()
        after = int(np.searchsorted(match_keys, key * len(truth.times) + step))
        around = tuple(
            tracked["id"][k] if 0 <= k < len(true) and true["id"][k] == key else None
            for k in (after - 1, after)
        )
        return Incident("miss", *_when(truth, rows), key, around, _nearest(truth, rows[0], tracks))

    def ghost(rows: Ints) -> Incident:
        key, nearest = tracks.rows["id"][rows[0]], _nearest(tracks, rows[0], truth)
        return Incident("ghost", *_when(tracks, rows), None, (key,), nearest)

    def switch(k: int) -> Incident:
        now, ids = true[k], tuple(tracked["id"][k - 1 : k + 1])
        when = pairing.matched[k], true["step"][k - 1], now["step"], now["position"]
        return Incident("switch", *when, now["id"], ids)

    def level(rows: Ints) -> Incident:
        ours, theirs = truth.rows[rows[0]], tracks.rows[wrong[rows[0]]]
        above = theirs["position"][2] - ours["position"][2]
        return Incident("level", *_when(truth, rows), ours["id"], (theirs["id"],), above)

    in_time = pairing.switches[np.argsort(true["step"][pairing.switches], kind="stable")]
    found: dict[Kind, Listing] = {
        "miss": _longest(truth, pairing.partners < 0, miss),
        "ghost": _longest(tracks, pairing.false, ghost),
        "switch": Listing(len(in_time), list(map(switch, in_time[:MOST_LISTED]))),
    }
    if scene.surfaces:
        wrong = on_wrong_level(pairing, scene)
        found["level"] = _longest(truth, wrong >= 0, level)
    return found


def _longest(table: Table, failing: Bools, describe: Callable[[Ints], Incident]) -> Listing:
    spells = sorted(table.spells(failing), key=lambda rows: (-len(rows), rows[0]))
    return Listing(len(spells), list(map(describe, spells[:MOST_LISTED])))


def _when(table: Table, rows: Ints) -> tuple[int, int, int, Floats]:
    first, last = table.rows["step"][rows[[0, -1]]]
    return rows[0], first, last, table.rows["position"][rows[0]]


def _nearest(ours: Table, row: int, theirs: Table) -> float | None:
    offsets = theirs.xy[theirs.spans[ours.rows["step"][row]]] - ours.xy[row]
    return float(np.hypot(*offsets.T).min()) if len(offsets) else None
