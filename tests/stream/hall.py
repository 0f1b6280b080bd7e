"""A small hall with people who walk in circles, for the tests of the stream."""

import json

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.tracker.frame import Frame

START = 1_767_225_600.0
MATRIX = np.array([[900.0, 0, 960], [0, 900, 540], [0, 0, 1]])
RIM = 0.25 * np.array([[np.cos(a), np.sin(a)] for a in np.linspace(0, 2 * np.pi, 12, False)])


def camera(uid, x=9.0, y=9.0, **extra):
    position = np.array([x, y, 6.0])
    forward = -position / np.linalg.norm(position)
    right = np.cross(forward, [0, 0, 1])
    right /= np.linalg.norm(right)
    rotation = np.column_stack([right, np.cross(forward, right), forward])
    return Camera(uid, (1920, 1080), MATRIX, rotation, position, **extra)


CAMERAS = (camera("a", 9, 9), camera("b", -9, 9), camera("c", -9, -9), camera("d", 9, -9))
HALL = Scene("hall", "Hall", CAMERAS)


def people(t):
    """(3, 2) positions, `t` seconds in."""
    angles = 0.3 * t + np.array([0, 2.1, 4.2])
    return 3 * np.column_stack([np.cos(angles), np.sin(angles)])


def view(source, t, people=people):
    ring = np.tile(people(t)[:, None] + RIM, (1, 2, 1))
    heights = np.broadcast_to(np.repeat([0, 1.72], len(RIM)), ring.shape[:2])
    pixels = source.project(np.dstack([ring, heights]))
    boxes = np.hstack([pixels.min(axis=1), pixels.max(axis=1)]).round(1)
    return Frame(source.uid, START + round(t, 3), boxes, np.full(len(boxes), 0.9))


def walk(seconds=6, fps=10, cameras=CAMERAS):
    return [view(source, k / fps) for k in range(round(seconds * fps)) for source in cameras]


def box(x=10, y=20, width=30, height=40, **extra):
    return {"bounding_box_px": {"x": x, "y": y, "width": width, "height": height}, **extra}


def message(*detections, **fields):
    whole = {"id": "a", "timestamp": "2026-01-01T00:00:00.250Z", "objects": {"person": detections}}
    return json.dumps(whole | fields).encode()
