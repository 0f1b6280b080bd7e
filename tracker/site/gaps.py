"""Whether a scene's new tracks are objects that a neighbour has just lost sight of."""

import math

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.appearance import Appearance
from floortrack.tracker.site.badges import Badge
from floortrack.tracker.site.board import Lane
from floortrack.tracker.site.likeness import NEVER, compare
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
    rows, (keys, badges) = list(new), zip(*new.values(), strict=True)
    ids = [uid for lane in lanes for uid in lane.leavers.ids]
    left = np.concatenate([lane.leavers.table for lane in lanes])
    starts, ours, theirs, gains = compare(table[rows], left, table[0, c.TIME], RECORD)
    if not len(gains):
        return []
    pairs = list(zip(ours.tolist(), theirs.tolist(), strict=True))
    same = np.array([badges[i].id == ids[j] for i, j in pairs])
    gains += math.log(PARAMETERS.gap_area) + PARAMETERS.hold * same - rivals[rows][ours]
    if any(lane.looks for lane in lanes):
        looks = [lane.looks.get(uid) for lane in lanes for uid in lane.leavers.ids]
        gains += appearance.odds([(keys[i], looks[j]) for i, j in pairs])
    last_seen = left[theirs, c.TIME] - left[theirs, c.UNSEEN]
    gaps = np.array([badge.appeared for badge in badges])[ours] - last_seen
    gains[(gaps < -PARAMETERS.late_s) | (gaps > PARAMETERS.gap_s)] = NEVER
    chosen, margins = pair_up(starts, theirs, gains, len(ids))
    return [
        Offer.of(row, ids[theirs[pair]], left[theirs[pair]], left=True)
        for row, pair, margin in zip(rows, chosen.tolist(), margins.tolist(), strict=True)
        if pair >= 0 and (same[pair] or margin > PARAMETERS.sure)
    ]
