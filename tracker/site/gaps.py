"""Whether a scene's new tracks are objects that a neighbour has just lost sight of."""

import math

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.appearance import Appearance
from floortrack.tracker.site.badges import Badge
from floortrack.tracker.site.board import Lane
from floortrack.tracker.site.likeness import compare
from floortrack.tracker.site.neighbour import Offer
from floortrack.tracker.site.pairing import pair_up
from floortrack.tracker.site.parameters import PARAMETERS, RECORD


def bridge(
    new: dict[int, tuple[str, Badge]],
    table: Floats,
    rivals: Floats,
    lanes: list[Lane],
    appearance: Appearance,
) -> list[Offer]:
    """Offers to the `new` rows, each given with its key, of IDs that have left these lanes.

    An offer of the ID that a row has already confirms it. `rivals` are each row's log odds of
    being someone whom a neighbour still shows.
    """
    ids = [(uid, lane) for lane in lanes for uid in lane.left]
    if not ids:
        return []
    rows, (keys, badges) = list(new), zip(*new.values(), strict=True)
    left = np.concatenate([lane.left_table for lane in lanes])
    starts, ours, theirs, gains = compare(table[rows], left, table[0, c.TIME], RECORD)
    gaps = np.array([badge.appeared for badge in badges])[ours] - (left[:, c.TIME] - left[:, c.UNSEEN])[theirs]
    gains += math.log(PARAMETERS.gap_area) - rivals[rows][ours]
    gains[(gaps < -PARAMETERS.late_s) | (gaps > PARAMETERS.gap_s)] = -math.inf
    pairs = [(keys[i], badges[i].id, *ids[j]) for i, j in zip(ours.tolist(), theirs.tolist(), strict=True)]
    same = np.array([own == uid for _, own, uid, _ in pairs], bool)
    gains += PARAMETERS.hold * same
    if any(lane.looks for lane in lanes):
        gains += appearance.odds([(key, lane.looks.get(uid)) for key, _, uid, lane in pairs])
    chosen, margins = pair_up(starts, theirs, gains.clip(-1e3), len(ids))
    return [
        Offer.of(row, ids[theirs[pair]][0], left[theirs[pair]], left=True)
        for row, pair, margin in zip(rows, chosen.tolist(), margins.tolist(), strict=True)
        if pair >= 0 and (same[pair] or margin > PARAMETERS.sure)
    ]
