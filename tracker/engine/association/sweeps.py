"""Decide which detection belongs to which track, and update the tracks with them."""

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.compiled import allocating, kernel, routine
from floortrack.tracker.engine.association.gating import CostMatrix, make_matrix
from floortrack.tracker.engine.association.matching import give_back, match_frame
from floortrack.tracker.engine.association.odd_bodies import find_odd_bodies
from floortrack.tracker.engine.association.postures import choose_postures
from floortrack.tracker.engine.association.regrouping import regroup
from floortrack.tracker.engine.models.footing import elevation
from floortrack.tracker.engine.models.kalman import copy, uncertainty
from floortrack.tracker.engine.models.measurement import largest_extent
from floortrack.tracker.engine.models.visibility import within_reach
from floortrack.tracker.engine.records import ACTIVE, NEWBORN
from floortrack.tracker.engine.state import SLOTS_USED
from floortrack.tracker.engine.vector import DIMS, HEIGHT, VX, VY, X, Y
from floortrack.tracker.engine.workspace import Workspace


@routine
def _enclose(work: Workspace, t: int, oldest: float, spheres: Floats) -> None:
    """A sphere that holds track t in any of this step's frames: x, y, z, radius, body's extent."""
    state, cls = work.tracks[t].state, work.classes[work.tracks[t].class_id]
    spheres[t, 0], spheres[t, 1] = state.x[X], state.x[Y]
    spheres[t, 2] = state.x[HEIGHT] / 2 + elevation(state)
    spheres[t, 4] = largest_extent(state, cls) * (1 if cls.size_known else 3)
    spheres[t, 3] = largest_extent(state, cls) + 3 * uncertainty(state, cls, oldest)
    spheres[t, 3] += abs(oldest) * (state.x[VX] ** 2 + state.x[VY] ** 2) ** 0.5


@allocating
def _sweep(work: Workspace, matrix: CostMatrix) -> None:
    """Match each frame in turn, with the unsettled tracks."""
    tracks, oldest = work.tracks, 0.0
    for frame in work.frames:
        oldest = min(oldest, frame.time_offset)
    spheres, count = np.empty((len(tracks), 5), np.float64), 0
    taking_part, listed = np.empty(len(tracks), np.int64), np.full(len(tracks), 0)
    candidates = np.empty(len(tracks), np.int64)
    for t in range(work.counters[SLOTS_USED]):
        if work.claims[t].unsettled:
            _enclose(work, t, oldest, spheres)
            taking_part[count], listed[t] = t, 1
            count += 1
    for f, frame in enumerate(work.frames):
        give_back(work, f)
        camera, near = work.cameras[frame.camera], 0
        all_round = frame.last > frame.cuboids  # as a lidar sees
        for k in range(count):
            t = taking_part[k]
            x, y, z, radius = spheres[t, 0], spheres[t, 1], spheres[t, 2], spheres[t, 3]
            if all_round or within_reach(camera, x, y, z, radius, spheres[t, 4]):
                candidates[near] = t
                near += tracks[t].status in (ACTIVE, NEWBORN)
        for k in range(match_frame(work, f, candidates, near, matrix)):
            t = candidates[k]
            _enclose(work, t, oldest, spheres)
            if not listed[t]:
                taking_part[count], listed[t] = t, 1
                count += 1


@kernel
def associate(work: Workspace, dt: float) -> int:
    """One sweep settles the tracks that have no rival. The rest are associated again.

    Returns the number of slots in use.

    Reads: tracks, cameras, classes, galleries, contrasts, frames, detections, embeddings.
    Writes: tracks, counters, claims, views, detections, rows.
    """
    matrix, claims = make_matrix(len(work.tracks)), work.claims
    for t, claim in enumerate(claims[: len(work.tracks)]):
        claim.views, claim.hits, claim.contested, claim.doubt = -1, 0, False, 0.0
        claim.unsettled = work.tracks[t].status == ACTIVE
        if claim.unsettled:
            copy(claim.prior, work.tracks[t].state, DIMS)
    _sweep(work, matrix)
    contested = False
    for claim in claims[: work.counters[SLOTS_USED]]:
        claim.unsettled = claim.contested
        contested |= claim.contested
    if contested and work.parameters[0].contest > 0:
        if len(work.frames) > 1:  # or no other view has anything to add
            _sweep(work, matrix)
        regroup(work, work.counters[SLOTS_USED], dt)
        find_odd_bodies(work, dt)
        _sweep(work, matrix)
    for claim in claims[: work.counters[SLOTS_USED]]:
        claim.witnesses = 0
    for detection in work.detections:
        set_aside = work.cameras[work.frames[detection.frame].camera].set_aside
        if detection.owner >= 0 and not (set_aside or detection.is_fixture):
            claims[detection.owner].witnesses += 1
    choose_postures(work)
    return work.counters[SLOTS_USED]
