"""Count what each frame of a step shares with the others, and what it does not."""

import math

from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine.association.moves import is_trusted
from floortrack.tracker.engine.models.motion import walks
from floortrack.tracker.engine.models.sightings import find_sighting
from floortrack.tracker.engine.workspace import Workspace

SHARED = 0  # boxes of objects that a trusted camera detects too,
OUTNUMBERED, MISFIT = 1, 2  # or several do, and the log odds by which those boxes fit worse
LONE, DENIED = 3, 4  # the other boxes, and those of them that a trusted camera should have shared
MISSED = 5  # objects that others agree on, and that this camera should have detected
LOST = 6  # objects that another camera detects, as this one did a moment ago
PROVEN = 7  # DENIED and MISSED together, counting only on sight that has been shown
IN_VIEW = 8  # and the same, were there no walls at all
WALKING = 9  # those of the SHARED that are on the move
STRAINED = 10  # and those that one other camera shares, while either of the two is under strain
COUNTS = 11


@routine
def _has_lost(work: Workspace, frame: Record, track: Record) -> bool:
    """A camera that is set aside has lost whatever it misses."""
    slot = find_sighting(track, frame.camera)
    since = frame.time - track.sighting_times[slot] if slot >= 0 else math.inf
    return since < work.parameters[0].agreement_s or work.cameras[frame.camera].set_aside


@routine
def count(work: Workspace, track: Record, claim: Record, counts: Floats) -> None:
    """Add one track to each frame's row of `counts`."""
    expected, proven, inside, fits, strain, v = 0.0, 0.0, 0.0, 0.0, 0.0, claim.views
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        if is_trusted(work, view) and view.detection < 0:
            expected, proven = expected + view.detectable, proven + view.proven
            inside = max(inside, view.inside)
        elif is_trusted(work, view):
            fits += view.fit
            strain = max(strain, abs(work.cameras[work.frames[view.frame].camera].strain))
    params, v = work.parameters[0], claim.views
    corroborated = track.serial or track.support >= params.correlation_s
    moving = walks(track.state, params)  # which counts as much as a second view
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        hit, row = view.detection >= 0, counts[view.frame]
        own = hit and is_trusted(work, view)
        others = claim.witnesses - own
        if hit and others:
            row[SHARED] += 1
            row[WALKING] += moving
            row[STRAINED] += others == 1 and strain > params.strain
            row[OUTNUMBERED] += others > 1
            row[MISFIT] += ((fits - own * view.fit) / others - view.fit) * (others > 1)
        elif hit:
            row[LONE] += 1
            row[DENIED] += min(expected, 1.0)
            row[PROVEN] += min(proven, 1.0)
            row[IN_VIEW] += inside
        elif claim.hits:
            row[IN_VIEW] += view.inside
            if corroborated and others and _has_lost(work, work.frames[view.frame], track):
                row[LOST] += view.detectable
            if corroborated and others + moving > 1:
                row[MISSED] += view.detectable
                row[PROVEN] += view.proven
