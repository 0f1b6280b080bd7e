"""Which surface a track stands on.

Tracks pass from one to the next by walking. But a new one could be on any that its box is near, and
a walk can miss the stairs, so each surface is also a mode, judged by a new body's fit on it.
"""

import math

from floortrack.calibration.ground import walk
from floortrack.common.arrays import Record
from floortrack.common.compiled import brief, kernel, routine
from floortrack.tracker.engine.association.moves import hand_over, update_group
from floortrack.tracker.engine.models.birth import guess_prior
from floortrack.tracker.engine.models.footing import (
    ALL_HIDDEN,
    concealment,
    elevation,
    footing,
    stand_on,
)
from floortrack.tracker.engine.models.kalman import copy, uncertainty
from floortrack.tracker.engine.models.measurement import IMPOSSIBLE
from floortrack.tracker.engine.records import ACTIVE, NEWBORN, POSTURES
from floortrack.tracker.engine.state import SLOTS_USED
from floortrack.tracker.engine.vector import DIMS, HEIGHT, VX, VY, WIDTH, X, Y
from floortrack.tracker.engine.workspace import Workspace, terrain_of


@routine
def suppose_on(work: Workspace, prior: Record, cls: Record, views: int, surface: int) -> None:
    """Make `prior` that of a new object on a surface, where the first detection in `views` is."""
    while work.views[views].detection < 0:
        views = work.views[views].next
    view = work.views[views]
    camera = work.cameras[work.frames[view.frame].camera]
    stand_on(prior, terrain_of(work), surface)
    guess_prior(prior, cls, work.detections[view.detection], camera, work.parameters[0])


@routine
def _fit_on(work: Workspace, cls: Record, views: int, surface: int) -> float:
    """Log odds that some detections are of a body that is on this surface, and in sight there."""
    trial, terrain, params = work.trials[0], terrain_of(work), work.parameters[0]
    suppose_on(work, trial, cls, views, surface)
    x, bounds, reach = trial.x, terrain.planes[surface].bounds, math.sqrt(trial.P[X, X])
    if max(bounds[0] - x[X], bounds[1] - x[Y], x[X] - bounds[2], x[Y] - bounds[3]) > 2 * reach:
        return IMPOSSIBLE
    fit = update_group(work, trial, cls, views, False)
    blur = x[WIDTH] / 2 + uncertainty(trial, cls, 0.0)
    chance = footing(terrain, trial, blur) or footing(terrain, trial, 3 * blur) / params.gate
    while views >= 0:
        view, views = work.views[views], work.views[views].next
        if view.detection >= 0:
            detection = work.detections[view.detection]
            camera = work.cameras[work.frames[view.frame].camera]
            if detection.is_cuboid:
                fit -= ((detection.cuboid[2] - elevation(trial)) * 4 / x[HEIGHT]) ** 2 / 2
            elif concealment(terrain, trial, camera) == ALL_HIDDEN:
                chance = 0.0
    return fit + math.log(chance + math.exp(-params.gate / 2))


@routine
def likeliest_surface(work: Workspace, cls: Record, views: int, own: int) -> tuple[int, float]:
    """For some detections: the best surface but `own`, and its log odds against that one."""
    best, most, held = own, IMPOSSIBLE, IMPOSSIBLE
    for surface in range(len(work.planes)):
        fit = _fit_on(work, cls, views, surface)
        if surface == own:
            held = fit
        elif fit > most:
            best, most = surface, fit
    return best, (most - held if best != own else -math.inf)


@routine
def _move_to(work: Workspace, t: int, surface: int) -> None:
    """Start a track's place and size again on another surface, keeping its velocity."""
    track, claim, before = work.tracks[t], work.claims[t], work.trials[0]
    copy(before, track.state, DIMS)
    suppose_on(work, claim.prior, work.classes[track.class_id], claim.views, surface)
    claim.prior.x[VX], claim.prior.x[VY] = before.x[VX], before.x[VY]
    for posture in range(POSTURES):
        track.postures[posture] = 0.0
    hand_over(work, t, claim.views)
    x = track.state.x
    track.misplaced, track.footing[0], track.footing[1] = 0.0, x[X], x[Y]
    if math.hypot(x[X] - before.x[X], x[Y] - before.x[Y]) > x[HEIGHT]:
        track.placed = math.inf  # or it would glide through what it did not cross


@brief
def follow_ground(work: Workspace) -> None:
    """Walk each track from its last place to its predicted one.

    Reads: tracks, classes.
    Writes: tracks.
    """
    terrain = terrain_of(work)
    for track in work.tracks[: work.counters[SLOTS_USED]]:
        if track.status == ACTIVE and work.classes[track.class_id].dims < DIMS:
            state, last = track.state, track.footing
            x, y = state.x[X], state.x[Y]
            stand_on(state, terrain, walk(terrain, state.surface, last[0], last[1], x, y))
            last[0], last[1] = x, y


@kernel
def review_surfaces(work: Workspace, now: float) -> None:
    """Move a track whose detections have long enough fitted another surface better.

    Reads: tracks, cameras, classes, claims, views, frames, detections.
    Writes: tracks, claims, views, detections, rows.
    """
    params = work.parameters[0]
    for t, track in enumerate(work.tracks):
        cls, claim = work.classes[track.class_id], work.claims[t]
        if track.status == NEWBORN:
            track.footing[0], track.footing[1] = track.state.x[X], track.state.x[Y]
        if track.status not in (ACTIVE, NEWBORN) or cls.dims == DIMS or not claim.hits:
            continue
        gap = now - track.reviewed
        if track.serial and gap < params.independent_s / 2:
            continue
        other, log_odds = likeliest_surface(work, cls, claim.views, track.state.surface)
        # A box's error lasts, so however sure each frame is, the doubt takes time to build.
        doubt = min(log_odds, params.gate * min(gap, params.independent_s))
        track.misplaced = max(track.misplaced * math.exp(-gap / params.correlation_s) + doubt, 0.0)
        track.reviewed, settled = now, track.serial and now - track.born > params.lag_s
        if track.misplaced > (2 * params.contest if settled else params.posture_hold):
            _move_to(work, t, other)
