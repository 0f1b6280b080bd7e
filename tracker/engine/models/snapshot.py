"""What a track was like at one moment, kept to tell later who is who."""

from floortrack.common.arrays import Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine.vector import HEIGHT, VX, VY, X, Y


@routine
def note(snapshot: Record, track: Record, time: float) -> None:
    x, P = track.state.x, track.state.P
    snapshot.time, snapshot.still, snapshot.posture = time, track.still, track.state.posture
    snapshot.x, snapshot.y, snapshot.vx, snapshot.vy = x[X], x[Y], x[VX], x[VY]
    snapshot.variance = (P[X, X] + P[Y, Y]) / 2
    snapshot.height, snapshot.height_variance = x[HEIGHT], P[HEIGHT, HEIGHT]


@routine
def exchange(a: Record, b: Record) -> None:
    a.time, a.still, b.time, b.still = b.time, b.still, a.time, a.still
    a.posture, b.posture = b.posture, a.posture
    a.x, a.y, a.vx, a.vy, b.x, b.y, b.vx, b.vy = b.x, b.y, b.vx, b.vy, a.x, a.y, a.vx, a.vy
    a.variance, b.variance, a.height, b.height = b.variance, a.variance, b.height, a.height
    a.height_variance, b.height_variance = b.height_variance, a.height_variance
