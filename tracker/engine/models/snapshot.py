"""What a track was like at one moment, kept to tell later who is who."""

import math

from floortrack.common.arrays import Record
from floortrack.common.compiled import routine
from floortrack.tracker.engine.models.footing import ground_height
from floortrack.tracker.engine.vector import HEIGHT, VX, VY, X, Y


@routine
def note(snapshot: Record, track: Record, time: float) -> None:
    x, P = track.state.x, track.state.P
    snapshot.time, snapshot.still, snapshot.posture = time, track.still, track.state.posture
    snapshot.x, snapshot.y, snapshot.vx, snapshot.vy = x[X], x[Y], x[VX], x[VY]
    snapshot.ground = ground_height(track.state, x[X], x[Y])
    snapshot.variance = (P[X, X] + P[Y, Y]) / 2
    snapshot.height, snapshot.height_variance = x[HEIGHT], P[HEIGHT, HEIGHT]
    snapshot.camera, newest = -1, -math.inf
    for slot, seen in enumerate(track.sighting_times):
        if track.sighting_ids[slot] >= 0 and seen > newest:
            snapshot.camera, newest = track.sighting_cameras[slot], seen
            snapshot.source_id = track.sighting_ids[slot]


@routine
def exchange(a: Record, b: Record) -> None:
    a.time, a.still, b.time, b.still = b.time, b.still, a.time, a.still
    a.posture, a.camera, b.posture, b.camera = b.posture, b.camera, a.posture, a.camera
    a.source_id, a.ground, b.source_id, b.ground = b.source_id, b.ground, a.source_id, a.ground
    a.x, a.y, a.vx, a.vy, b.x, b.y, b.vx, b.vy = b.x, b.y, b.vx, b.vy, a.x, a.y, a.vx, a.vy
    a.variance, b.variance, a.height, b.height = b.variance, a.variance, b.height, a.height
    a.height_variance, b.height_variance = b.height_variance, a.height_variance
