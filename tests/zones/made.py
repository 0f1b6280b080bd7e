"""Tracks and scenes made to order."""

import json

import numpy as np

from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.tracker.tracks import Tracks

START = 1_767_225_600.0  # 2026-01-01T00:00:00Z
ROOM = Region("room", "Room", ((0, 0), (4, 0), (4, 4), (0, 4)))
DOOR = Tripwire("door", "Door", ((0, 0), (4, 0)))


def slab(uid, x0, y0, x1, y1, z0, z1=None):
    """A rectangle that rises along x from z0 to z1."""
    z1 = z0 if z1 is None else z1
    return Surface(uid, uid.title(), ((x0, y0, z0), (x1, y0, z1), (x1, y1, z1), (x0, y1, z0)))


DECK, STAIRS = slab("deck", -1, -1, 5, 5, 3), slab("stairs", 5, 3, 11, 5, 3, 0)


def scene_with(*zones, **more):
    regions = tuple(zone for zone in zones if isinstance(zone, Region))
    wires = tuple(zone for zone in zones if isinstance(zone, Tripwire))
    return Scene(
        **{"uid": "s", "name": "Site", "cameras": ()} | more, regions=regions, tripwires=wires
    )


def tracks_at(seconds, places, category="person", size=(0.5, 0.5, 1.7), heading=0.0):
    """`places` maps each ID to x, y or to x, y, z."""
    n = len(places)
    return Tracks(
        time=START + seconds,
        ids=list(places),
        categories=[category] * n if isinstance(category, str) else list(category),
        positions=np.array([(*place, 0)[:3] for place in places.values()], float).reshape(n, 3),
        velocities=np.zeros((n, 3)),
        sizes=np.tile(np.array(size, float), (n, 1)),
        headings=np.full(n, heading),
        confidences=np.ones(n),
        covariances=np.tile(0.01 * np.eye(2), (n, 1, 1)),
        cameras=[()] * n,
        first_seen=np.full(n, START),
        unseen_for=np.zeros(n),
        metadata=[None] * n,
        matches=np.zeros(0, np.int64),
    )


def parsed(messages):
    return {topic: json.loads(payload) for topic, payload in messages}
