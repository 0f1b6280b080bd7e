"""Seeded input that no detector would send."""

import numpy as np

from floortrack import Frame
from floortrack.calibration.scene.model import ObjectClass
from tests.engine.stage import ROOM, camera, car, person, scene, shoot, solid

CAMERAS = (
    *ROOM,
    camera("bent", (6, 0, 3), distortion=(-0.4, 0.1, 0.01, 0.01, -0.02), roll=70),
    camera("dome", (0, 0, 4), focal=380, distortion=(0.02, 0, 0, 0), fisheye=True),
    camera("level", (0, -9, 0.05), (0, 0, 0.05), focal=8000),
    camera("up", (1, 1, 1), (1, 1, 9)),
)
SCENE = scene(
    CAMERAS,
    classes={
        "drone": ObjectClass(on_floor=False),
        "ship": ObjectClass(shape="box", size=(500, 50, 30), speed=200, agility=100),
        "ant": ObjectClass(shape="box", size=(0.01, 0.01, 0.01), agility=0.001, on_floor=False),
    },
)
LABELS = ["person", "Person", "car", "truck", "drone", "ship", "ant", "yak", ""]
VALUES = [0, -1, 1e-9, 1, 540, 1080, 1920, 1e4, -1e4, 1e30, np.nan, np.inf, -np.inf]
GAPS = [0, 1e-9, 1e-4, -0.5, 1, 5, 100, -1e4, 1e6, 1e12, -1e12, 1e100]


def odd_steps(seed, count=60):
    """Real objects, so that there are tracks to spoil, with more or less nonsense mixed in."""
    rng = np.random.default_rng(seed)
    time, oddness = rng.choice([0.0, -50.0, 1.8e9]), rng.choice([0.03, 0.15, 0.5])
    drone = solid(0, 1, 2, size=(0.5, 0.5, 0.3), label="drone")
    for k in range(count):
        time += rng.choice(GAPS) if rng.random() < oddness / 2 else 0.1
        cast = [person(0.05 * k - 2, 0), person(1, 1), car(0.1 * k - 3, -2), drone]
        frames = []
        for c in rng.choice(len(CAMERAS), rng.integers(1, 7), replace=rng.random() < oddness):
            late = rng.choice(GAPS) if rng.random() < oddness / 4 else 0.0
            frame = shoot(CAMERAS[c], cast, 0, rng, 0.01)
            frames.append(_spoil(frame, time - late, oddness, rng))
        yield frames


def _spoil(frame, time, oddness, rng):
    def sprinkled(values):
        wild = rng.random(values.shape) < oddness / 4
        return np.where(wild, rng.choice(VALUES, values.shape), values)

    extra = rng.choice([0, 1, 3, 30], p=[0.5, 0.25, 0.2, 0.05])
    corners = rng.uniform(-200, 2000, (rng.choice([1, max(extra, 1)]), 2)) * np.ones((extra, 1))
    invented = np.hstack([corners, corners + 10 ** rng.uniform(-2, 4, (extra, 2))])
    boxes = sprinkled(np.vstack([frame.boxes, invented]))
    n, cuboids, embeddings = len(boxes), None, None
    if rng.random() < oddness:
        cuboids = sprinkled(rng.normal((0, 0, 8, 2, 2, 2, 0, 0, 0, 0), 1, (n, 10)))
        boxes[rng.random(n) < 0.5] = np.nan
    if rng.random() < 0.5:
        embeddings = sprinkled(rng.normal(size=(n, rng.choice([0, 1, 16, 300]))))
    labels = [*frame.categories, *rng.choice(LABELS, extra).tolist()]
    return Frame(frame.camera, time, boxes, sprinkled(np.full(n, 0.9)), labels, embeddings, cuboids)


def assert_valid(tracks):
    n = len(tracks)
    assert len(set(tracks.ids)) == len(tracks.categories) == len(tracks.cameras) == n
    for name, shape in {
        "positions": (n, 3),
        "velocities": (n, 3),
        "sizes": (n, 3),
        "headings": (n,),
        "confidences": (n,),
        "covariances": (n, 2, 2),
        "first_seen": (n,),
        "unseen_for": (n,),
    }.items():
        assert getattr(tracks, name).shape == shape, name
        assert np.isfinite(getattr(tracks, name)).all(), name
    assert (tracks.sizes > 0).all()
    assert (abs(tracks.headings) <= np.pi).all()
    assert ((tracks.confidences >= 0) & (tracks.confidences <= 1)).all()
    assert (np.linalg.eigvalsh(tracks.covariances) > 0).all()
    assert (tracks.first_seen <= tracks.time).all()
    assert (tracks.unseen_for >= 0).all()
    assert ((tracks.matches >= -1) & (tracks.matches < n)).all()
