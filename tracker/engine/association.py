"""Decide which detection belongs to which track, and update the tracks with them."""

import numpy as np

from calibration.arrays import Floats
from tracker.engine.compiled import allocating, kernel, routine
from tracker.engine.gating import Pairs, make_pairs, uncertainty
from tracker.engine.matching import give_back, match_frame
from tracker.engine.measurement import largest_extent
from tracker.engine.records import ACTIVE, DIMS, HEIGHT, NEWBORN, VX, VY, X, Y, Z
from tracker.engine.regrouping import regroup
from tracker.engine.step import SLOTS_USED, Step
from tracker.engine.visibility import within_reach


@routine
def _enclose(step: Step, t: int, oldest: float, spheres: Floats) -> None:
    """A sphere that holds track t in any of this step's frames: x, y, z, radius, body's extent."""
    state, kind = step.tracks[t].state, step.kinds[step.tracks[t].kind]
    spheres[t, 0], spheres[t, 1] = state.x[X], state.x[Y]
    spheres[t, 2] = state.x[HEIGHT] / 2 + (state.x[Z] if kind.dims == DIMS else 0.0)
    spheres[t, 4] = largest_extent(state, kind) * (1 if kind.size_known else 3)
    spheres[t, 3] = largest_extent(state, kind) + 3 * uncertainty(state, kind, oldest)
    spheres[t, 3] += abs(oldest) * (state.x[VX] ** 2 + state.x[VY] ** 2) ** 0.5


@allocating
def _sweep(step: Step, pairs: Pairs) -> None:
    """Match each frame in turn, with the unsettled tracks."""
    tracks, oldest = step.tracks, 0.0
    for frame in step.frames:
        oldest = min(oldest, frame.lead)
    spheres, count = np.empty((len(tracks), 5), np.float64), 0
    taking_part, listed = np.empty(len(tracks), np.int64), np.full(len(tracks), 0)
    candidates = np.empty(len(tracks), np.int64)
    for t in range(step.counts[SLOTS_USED]):
        if tracks[t].unsettled:
            _enclose(step, t, oldest, spheres)
            taking_part[count], listed[t] = t, 1
            count += 1
    for f, frame in enumerate(step.frames):
        give_back(step, f)
        camera, near = step.cameras[frame.camera], 0
        all_round = frame.last > frame.cuboids  # as a lidar sees
        for k in range(count):
            t = taking_part[k]
            x, y, z, radius = spheres[t, 0], spheres[t, 1], spheres[t, 2], spheres[t, 3]
            if all_round or within_reach(camera, x, y, z, radius, spheres[t, 4]):
                candidates[near] = t
                near += tracks[t].status in (ACTIVE, NEWBORN)
        for k in range(match_frame(step, f, candidates, near, pairs)):
            t = candidates[k]
            _enclose(step, t, oldest, spheres)
            if not listed[t]:
                taking_part[count], listed[t] = t, 1
                count += 1


@kernel
def associate(step: Step, dt: float) -> None:
    """One sweep settles the tracks that have no rival. The rest are thought over."""
    pairs = make_pairs(len(step.tracks))
    for track in step.tracks[: step.counts[SLOTS_USED]]:
        track.unsettled = track.status == ACTIVE
    _sweep(step, pairs)
    contested = False
    for track in step.tracks[: step.counts[SLOTS_USED]]:
        track.unsettled = track.contested
        contested |= track.contested
    if contested and step.models[0].second_thoughts:
        _sweep(step, pairs)
        regroup(step, step.counts[SLOTS_USED], dt)
        _sweep(step, pairs)
