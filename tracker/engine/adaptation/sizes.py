"""Follow how large each class is on this site: a school is not a station."""

import math

from floortrack.common.compiled import brief
from floortrack.tracker.engine.records import POSTURES, STANDING
from floortrack.tracker.engine.vector import HEIGHT, LENGTH, WIDTH
from floortrack.tracker.engine.workspace import Workspace


@brief
def learn_sizes(work: Workspace, dt: float) -> None:
    """And how common each posture is. Only settled tracks count.

    Reads: tracks, classes, claims.
    Writes: classes.
    """
    params = work.parameters[0]
    seconds = min(dt, 2 * params.independent_s)
    for t, track in enumerate(work.tracks):
        if not (track.confirmed and work.claims[t].witnesses and track.margin == math.inf):
            continue
        cls = work.classes[track.class_id]
        cls.samples = min(cls.samples + seconds, 10 * params.learning_s)
        share = params.size_learning * seconds / (cls.samples + params.learning_s / 2)
        if cls.postures > 1:  # half of each share stays the prior's, so that none dies out
            cls.posture_shares[STANDING] = 1.0
            for posture in range(1, POSTURES):
                seen = ((track.state.posture == posture) + params.posture_shares[posture - 1]) / 2
                cls.posture_shares[posture] += share * (seen - cls.posture_shares[posture])
                cls.posture_shares[STANDING] -= cls.posture_shares[posture]
        if track.state.posture == STANDING:
            for i, element in enumerate((LENGTH if cls.oriented else WIDTH, WIDTH, HEIGHT)):
                cls.size[i] += share * (track.state.x[element] - cls.size[i])
