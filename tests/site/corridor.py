"""Two scenes whose areas overlap by two metres, and people who pass each other there."""

from dataclasses import replace

import numpy as np

from floortrack.calibration.scene.model import Scene
from tests.stream.hall import camera, view


def _scene(uid, side):
    x0, x1 = sorted([-side, 15 * side])
    cameras = tuple(camera(f"{uid}-{k}", 0, y) for k, y in enumerate((-12, 12)))
    cameras = tuple(replace(c, position=c.position + np.array([5 * side, 0, 0])) for c in cameras)
    return Scene(uid, uid.title(), cameras, ((x0, -5), (x1, -5), (x1, 5), (x0, 5)), site="depot")


WEST, EAST = _scene("west", -1), _scene("east", 1)


def passing(t):
    """One goes east and one west, and they stop at the far ends."""
    x = min(t - 5, 5)
    return np.array([[x, -1.0], [-x, 1.0]])


def film(seconds, people=passing):
    cameras = EAST.cameras + WEST.cameras
    return [view(source, step / 10, people) for step in range(10 * seconds) for source in cameras]
