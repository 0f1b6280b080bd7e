"""Set aside a camera that keeps disagreeing with the others, until it agrees again.

A wall makes a camera miss what others see, and a view of its own gives it boxes that nobody shares.
Only a camera that is wrong does both at once, in places where there has been sight. In a crowd its
boxes still land on somebody, so matches count for less the worse they fit than other cameras'.
"""

import math

import numpy as np

from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.models.averages import follow
from floortrack.tracker.engine.models.motion import walks
from floortrack.tracker.engine.records import ACTIVE, NEWBORN
from floortrack.tracker.engine.workspace import Workspace

SHARED, UNSHARED, MISSED, PROVEN, OUTNUMBERED, MISFIT, COUNTS = range(7)


@routine
def _is_trusted(work: Workspace, view: Record) -> bool:
    return not work.cameras[work.frames[view.frame].camera].set_aside


@routine
def _count(work: Workspace, track: Record, claim: Record, counts: Floats) -> None:
    """Add one track to each frame's row of `counts`."""
    expected, proven, fits, v = 0.0, 0.0, 0.0, claim.views
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        if _is_trusted(work, view) and view.detection < 0:
            expected, proven = expected + view.detectable, proven + view.proven
        elif _is_trusted(work, view):
            fits += view.fit
    params, v = work.parameters[0], claim.views
    corroborated = track.serial or track.support >= params.correlation_s
    moving = walks(track.state, params)  # which counts as much as a second view
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        hit, row = view.detection >= 0, counts[view.frame]
        own = hit and _is_trusted(work, view)
        others = claim.witnesses - own
        if hit and others:
            row[SHARED] += 1
            row[OUTNUMBERED] += others > 1
            row[MISFIT] += ((fits - own * view.fit) / others - view.fit) * (others > 1)
        elif hit:
            row[UNSHARED] += min(expected, 1.0)
            row[PROVEN] += min(proven, 1.0)
        elif corroborated and others + moving > 1:
            row[MISSED] += view.detectable
            row[PROVEN] += view.proven


@brief
def judge_cameras(work: Workspace) -> None:
    """The verdict stands while nobody is about.

    Reads: tracks, cameras, claims, views, frames.
    Writes: cameras.
    """
    params, counts = work.parameters[0], np.zeros((len(work.frames), COUNTS))
    for t, track in enumerate(work.tracks):
        if track.status in (ACTIVE, NEWBORN):
            _count(work, track, work.claims[t], counts)
    for f, frame in enumerate(work.frames):
        camera, row = work.cameras[frame.camera], counts[f]
        shared, displaced = row[SHARED], min(row[UNSHARED], row[MISSED], row[PROVEN])
        seconds = min(camera.period, 2 * params.independent_s)
        if row[OUTNUMBERED]:
            follow(camera.misfit, row[MISFIT] / row[OUTNUMBERED], seconds, params.agreement_s)
        kept = math.exp(-seconds * min(shared + displaced, 1.0) / params.agreement_s)
        camera.agreed = kept * camera.agreed + seconds * shared
        camera.displaced = kept * camera.displaced + seconds * displaced
        agreed = camera.agreed * math.exp(-max(camera.misfit[0] - params.misfit, 0.0))
        agreed += params.correlation_s
        camera.set_aside = (
            camera.displaced * (1 + 4 * camera.set_aside) > params.disagreement * agreed
        )
