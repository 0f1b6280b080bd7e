"""One camera's boxes, and the bodies that the other cameras see at the same instant."""

import math

import numpy as np

from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.association.moves import update
from floortrack.tracker.engine.models.birth import fresh_prior
from floortrack.tracker.engine.models.footing import base_of
from floortrack.tracker.engine.records import ACTIVE
from floortrack.tracker.engine.state import Testimony
from floortrack.tracker.engine.vector import HEIGHT, LENGTH, VX, VY, WIDTH
from floortrack.tracker.engine.workspace import Workspace

MOST_BOXES, MOST_BODIES = 32, 64


@routine
def _place_without(work: Workspace, t: int, f: int, state: Record) -> bool:
    """Put `state` where sound cameras' detections of track t do, outside frame f, if it has any.

    The track itself will not do: it may stand where a wrong ray happens to cross a right one.
    """
    track, v, placed = work.tracks[t], work.claims[t].views, False
    cls = work.classes[track.class_id]
    fresh_prior(state, track.state, cls, cls.size[2], work.parameters[0])
    state.x[VX], state.x[VY] = track.state.x[VX], track.state.x[VY]
    while v >= 0:
        view, v = work.views[v], work.views[v].next
        camera = work.cameras[work.frames[view.frame].camera]
        if view.detection >= 0 and view.frame != f and not (camera.realigned or camera.set_aside):
            update(work, state, cls, view.detection, False)
            placed = True
    return placed


@brief
def boxes_and_bodies(work: Workspace, f: int) -> tuple[Floats, Floats]:
    """All of a `Testimony`'s. Only those whose class has a known size are of use."""
    frame, state = work.frames[f], work.trials[0]
    boxes, n = np.empty((frame.cuboids - frame.first, 4), np.float64), 0
    for i in range(frame.first, frame.cuboids):
        for edge in range(4):
            boxes[n, edge] = work.rects[i, edge] / work.cameras[frame.camera].stretch[edge % 2]
        n += work.detections[i].can_start and work.classes[work.detections[i].class_id].size_known
    bodies, m = np.empty((len(work.tracks), 5), np.float64), 0
    for t, track in enumerate(work.tracks):
        cls, x = work.classes[track.class_id], state.x
        if track.status == ACTIVE and cls.size_known and _place_without(work, t, f, state):
            body, m = bodies[m], m + 1
            body[0], body[1], base = base_of(state, frame.time_offset)
            body[2], body[3] = base + x[HEIGHT] / 2, x[HEIGHT]
            body[4] = math.sqrt((x[LENGTH if cls.oriented else WIDTH] ** 2 + x[WIDTH] ** 2) / 2)
    return boxes[:n], bodies[:m]


def testify(work: Workspace, f: int, before: Testimony | None) -> Testimony | None:
    """Of frame f's largest boxes, and the bodies nearest to its view. None if it tells nothing."""
    boxes, bodies = boxes_and_bodies(work, f)
    if not len(boxes) or not len(bodies):
        return None
    frame, flicker = work.frames[f], work.parameters[0]["flicker"]
    camera, sizes = work.cameras[frame["camera"]], (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    largest = np.argsort(-sizes)[:MOST_BOXES]
    boxes, news = boxes[largest], np.ones(len(largest))
    if before:
        moves = np.abs(boxes[:, None] - before.boxes).max(axis=2).min(axis=1)
        news = np.clip(moves / (flicker * sizes[largest]) - 1, 0, 1)
    offsets = bodies[:, :3] - camera["position"]
    remoteness = np.linalg.norm(offsets, axis=1) - offsets @ camera["rotation"][:, 2] / 2
    bodies = bodies[np.argsort(remoteness)[:MOST_BODIES]]
    return Testimony(frame["time"], boxes, news, bodies) if news.sum() > 1 / 3 else None
