"""Follow how large each class is on this site: a school is not a station."""

from floortrack.common.compiled import kernel
from floortrack.tracker.engine import parameters as tuned
from floortrack.tracker.engine.models.measurement import sprawl
from floortrack.tracker.engine.vector import HEIGHT, LENGTH, WIDTH
from floortrack.tracker.engine.workspace import Workspace


@kernel
def learn_sizes(work: Workspace, now: float, dt: float) -> None:
    """From confirmed tracks that several cameras see.

    Reads: tracks, classes, claims.
    Writes: classes.
    """
    params, seconds = work.parameters[0], min(dt, 0.5)
    for t, track in enumerate(work.tracks):
        if track.confirmed and work.claims[t].hits > 1 and now - track.born > 1:
            cls = work.classes[track.class_id]
            cls.samples = min(cls.samples + seconds, tuned.SIZE_MEMORY_S)
            share = params.size_learning * (1 - sprawl(track.state, cls))
            share *= seconds / (cls.samples + tuned.SIZE_PRIOR_S)
            for i, element in enumerate((LENGTH if cls.oriented else WIDTH, WIDTH, HEIGHT)):
                cls.size[i] += share * (track.state.x[element] - cls.size[i])
