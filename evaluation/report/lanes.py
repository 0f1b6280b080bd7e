"""The timeline: a lane for each true object, which shows what followed it when."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from floortrack.evaluation.metrics.matching import Pairing

MOST_LANES = 300
MOST_STRETCHES = 4000  # in all
MOST_IN_A_LANE = 500  # more than it has pixels for


class Stretch(NamedTuple):
    """Steps during which a true object has one track, or none."""

    row: int  # its first, of the truth
    first: int
    last: int
    track: int  # -1 for none
    is_switch: bool


@dataclass(frozen=True)
class Lane:
    object: int
    category: int
    stretches: list[Stretch]


def worst_lanes(pairing: Pairing) -> list[Lane]:
    """The most missed and the most switched come first, by turns."""
    truth, order = pairing.truth, pairing.truth.by_identity
    ids, steps = truth.rows["id"][order], truth.rows["step"][order]
    tracks = np.append(pairing.tracks.rows["id"], -1)[pairing.partners[order]]
    is_switch = np.zeros(len(order), bool)
    is_switch[np.flatnonzero(tracks >= 0)[pairing.switches]] = True
    new_object = np.diff(ids, prepend=-1, append=-1) != 0
    new_stretch = new_object.copy()
    new_stretch[1:-1] |= (np.diff(tracks) != 0) | (np.diff(steps) > 1)

    edges = np.flatnonzero(new_object)
    faults = np.add.reduceat([tracks < 0, is_switch], edges[:-1], axis=1, dtype=int)
    ranks = np.argsort(np.argsort(-faults, kind="stable"))
    lanes, room = [], MOST_STRETCHES
    for k in np.argsort(np.where(faults, ranks, len(edges)).min(axis=0), kind="stable")[
        :MOST_LANES
    ]:
        cuts = edges[k] + np.flatnonzero(new_stretch[edges[k] : edges[k + 1] + 1])
        longest = sorted(pairwise(cuts.tolist()), key=lambda ab: ab[0] - ab[1])[:MOST_IN_A_LANE]
        stretches = [
            Stretch(order[a], steps[a], steps[b - 1], tracks[a], is_switch[a])
            for a, b in sorted(longest)
        ]
        if (room := room - len(stretches)) < 0:
            break
        lanes.append(Lane(ids[edges[k]], truth.rows["category"][order[edges[k]]], stretches))
    return lanes
