"""Bodies, filmed through OpenCV's camera models, and a tracker run over their boxes."""

from dataclasses import dataclass

import cv2
import numpy as np
from msgspec.structs import replace

from floortrack import Camera, Frame, Scene, Settings, Tracker

RESOLUTION = (1920, 1080)
START = 1_800_000_000.0
AROUND = np.linspace(0, 2 * np.pi, 16, endpoint=False)
# Rings of (share of the height, radius in metres): feet, hips, shoulders, head.
FIGURE = np.array(
    [
        (r * np.cos(a), r * np.sin(a), z)
        for z, r in ((0, 0.16), (0.45, 0.25), (0.82, 0.25), (0.98, 0.09), (1, 0.03))
        for a in AROUND
    ]
)
CUBE = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0, 1)])
# Wheels, a body and a cabin.
SALOON = np.vstack(
    [CUBE * (0.62, 0.95, 0.2), CUBE * (1, 1, 0.45) + (0, 0, 0.15), CUBE * (0.5, 0.75, 1)]
)


def camera(uid, at, looks_at=(0, 0, 0), focal=1000.0, roll=0.0, **lens):
    forward = np.subtract(looks_at, at) / np.linalg.norm(np.subtract(looks_at, at))
    right = np.cross(forward, (0, 0, 1)) if abs(forward[2]) < 0.999 else np.array([1.0, 0, 0])
    right /= np.linalg.norm(right)
    rotation = np.column_stack([right, np.cross(forward, right), forward])
    rotation = rotation @ cv2.Rodrigues(np.array([0, 0, np.radians(roll)]))[0]
    matrix = np.array([[focal, 0, RESOLUTION[0] / 2], [0, focal, RESOLUTION[1] / 2], [0, 0, 1]])
    return Camera(uid, RESOLUTION, matrix, rotation, np.array(at, float), **lens)


def ring(count, radius=9.0, height=4.0, **options):
    """Cameras that all look at the origin."""
    angles = 0.6 + 2 * np.pi * np.arange(count) / max(count, 3)
    return tuple(
        camera(f"c{k}", (radius * np.cos(a), radius * np.sin(a), height), **options)
        for k, a in enumerate(angles)
    )


ROOM = ring(4)


def scene(cameras=ROOM, **options):
    return Scene("stage", "Stage", tuple(cameras), **options)


@dataclass(frozen=True, eq=False)
class Body:
    points: np.ndarray  # (n, 3) in the world
    label: str
    look: np.ndarray | None = None


def person(x, y, z=0.0, height=1.75, label="person", look=None, hidden_to=0.0):
    points = FIGURE * (1, 1, height)
    points[:, 2] = np.maximum(points[:, 2], hidden_to)
    return Body(np.add(points, (x, y, z)), label, look)


def solid(x, y, z=0.0, *, size, heading=0.0, label, shape=CUBE):
    turn = cv2.Rodrigues(np.array([0, 0, float(heading)]))[0]
    return Body((shape * size) @ turn.T + (x, y, z), label)


def car(x, y, heading=0.0, label="car"):
    return solid(x, y, size=(4.6, 1.8, 1.5), heading=heading, label=label, shape=SALOON)


def pixels(eye, points):
    local, zero = (points - eye.position) @ eye.rotation, np.zeros(3)
    lens = np.array(eye.distortion or (0.0,) * 4)
    project = cv2.fisheye.projectPoints if eye.fisheye else cv2.projectPoints
    return project(local[:, None], zero, zero, eye.matrix, lens)[0][:, 0]


def outline(eye, body, clip=True):
    """The body's box, or None if less than a third of it is in the image."""
    local = (body.points - eye.position) @ eye.rotation
    if (local[:, 2] < (0.05 if eye.fisheye else 0.5) * np.linalg.norm(local, axis=1)).any():
        return None
    corners = pixels(eye, body.points)
    whole = np.array([corners.min(axis=0), corners.max(axis=0)])
    inside = np.clip(whole, 0, RESOLUTION)
    if np.diff(inside, axis=0).prod() < np.diff(whole, axis=0).prod() / 3:
        return None
    return (inside if clip else whole).ravel()


def shoot(eye, bodies, time, rng, noise=0.0, clip=True, score=0.9):
    """`noise` is each edge's standard deviation, as a share of the box's longer side."""
    seen = [(body, box) for body in bodies if (box := outline(eye, body, clip)) is not None]
    boxes = np.reshape([box for _, box in seen], (-1, 4))
    sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True)
    boxes = boxes + noise * sides * rng.normal(size=boxes.shape)
    looks = np.array([body.look for body, _ in seen if body.look is not None])
    return Frame(
        eye.uid,
        START + time,
        boxes,
        None if score is None else np.full(len(boxes), score),
        [body.label for body, _ in seen],
        looks + 0.3 * rng.normal(size=looks.shape) if len(looks) else None,
    )


def film(cast, seconds, fps=10, cameras=ROOM, noise=0.01, seed=0, **options):
    """A list of steps, each a list of frames. `cast(t)` gives the bodies at a time."""
    rng = np.random.default_rng(seed)
    return [
        [shoot(eye, cast(t), t, rng, noise, **options) for eye in cameras]
        for t in np.arange(round(seconds * fps)) / fps
    ]


def edited(steps, **fields):
    """The same film with some fields of each frame replaced by functions of that frame."""
    return [
        [replace(frame, **{name: new(frame) for name, new in fields.items()}) for frame in frames]
        for frames in steps
    ]


def spliced(steps, others, start, stop):
    """The same film, with the first camera's frames taken from another for a while."""
    return [
        (theirs if start <= ours[0].time - START < stop else ours)[:1] + ours[1:]
        for ours, theirs in zip(steps, others, strict=True)
    ]


def circling(t, height=1.75):
    """Three people who walk round the origin."""
    angles = t / 3 + np.array([0, 2.1, 4.2])
    return [person(3 * np.cos(a), 3 * np.sin(a), height=height) for a in angles]


def track(steps, cameras=ROOM, settings=None, **options):
    tracker = Tracker(scene(cameras, **options), settings or Settings())
    return [tracker.update(frames) for frames in steps]


def between(output, start, stop=np.inf):
    return [tracks for tracks in output if start <= round(tracks.time - START, 4) < stop]


def identities(output):
    return {uid for tracks in output for uid in tracks.ids}


def errors(output, path, after=1.0):
    """Distances from `path(t)`, on as many axes as it has. One track must be there throughout."""
    assert len(identities(output)) == 1
    settled = between(output, after)
    assert {len(tracks) for tracks in settled} == {1}
    true = np.array([path(tracks.time - START) for tracks in settled])
    found = np.array([tracks.positions[0, : true.shape[1]] for tracks in settled])
    return np.linalg.norm(found - true, axis=1)


def nearest(tracks, x, y):
    """The track within half a metre of a place."""
    found = min(tracks, key=lambda track: np.hypot(*(track.position[:2] - (x, y))))
    assert np.hypot(*(found.position[:2] - (x, y))) < 0.5
    return found


def stroll(t):
    return -3 + t, 0.5


def stroller(t):
    return [person(*stroll(t))]
