"""Each camera's error against the truth, which tells bad calibration from bad tracking."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.cuboids import bottom_centres, image_boxes
from floortrack.calibration.ground import Ground
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats, Ints
from floortrack.evaluation.metrics.pairs import near_pairs
from floortrack.evaluation.metrics.table import Table, half_step
from floortrack.evaluation.scores import Scores
from floortrack.tracker.frame import Frame

SAMPLE_S = 0.5
GATE_M = 2.0


class BoxSample:
    """A frame or two per camera and second, kept as they pass so that they are read only once."""

    def __init__(self) -> None:
        self.boxes: dict[str, dict[float, tuple[float, Floats]]] = defaultdict(dict)

    def tap(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            if (slot := frame.time // SAMPLE_S) not in (kept := self.boxes[frame.camera]):
                kept[slot] = frame.time, frame.boxes
            yield frame


def projection_errors(scene: Scene, sample: BoxSample, truth: Table, fps: float) -> Scores:
    """By camera: how far the bottom centres of its boxes lie from where the truth puts them."""
    reach, moving = half_step(truth.times, fps), _MovingTruth(truth)
    errors = {}
    for camera in scene.cameras:
        frames = list(sample.boxes[camera.uid].values())
        times = np.array([time for time, _ in frames]) - camera.clock_offset
        steps = np.minimum(np.searchsorted(truth.times, times - reach), len(truth.times) - 1)
        timely = abs(truth.times[steps] - times) <= reach
        boxes = [boxes for _, boxes in compress(frames, timely)]
        offsets = _offsets(camera, scene.ground, boxes, moving, steps[timely], times[timely])
        errors[camera.uid] = {"boxes": sum(map(len, boxes))} | _summary(offsets)
    return errors


class _MovingTruth:
    """The truth between its steps: a car does a metre from one frame to the next."""

    def __init__(self, truth: Table) -> None:
        self.table, rows, order = truth, truth.rows, truth.by_identity
        self.positions = np.ascontiguousarray(rows["position"])
        self.sizes, self.headings = np.nan_to_num(rows["size"]), np.nan_to_num(rows["heading"])
        self.spreads = self.sizes.sum(axis=1)  # more than a box's bottom strays from the base
        follows = (np.diff(rows["id"][order]) == 0) & (np.diff(rows["step"][order]) == 1)
        first, second = order[:-1][follows], order[1:][follows]
        seconds = np.diff(truth.times)[rows["step"][first], None]
        self._velocities = np.zeros((2, len(rows), 3))  # before each row's time, and after it
        velocities = (self.positions[second] - self.positions[first]) / seconds
        self._velocities[0, second] = self._velocities[1, first] = velocities

    def rows_of(self, steps: Ints) -> tuple[Ints, Ints]:
        """The rows of these steps, one step after another, and where each step's begin."""
        starts, stops = self.table.edges[steps], self.table.edges[steps + 1]
        edges = np.append(0, np.cumsum(stops - starts))
        return np.arange(edges[-1]) + np.repeat(starts - edges[:-1], stops - starts), edges

    def at(self, rows: Ints, times: Floats) -> Floats:
        ahead = times - self.table.times[self.table.rows["step"][rows]]
        return self.positions[rows] + ahead[:, None] * self._velocities[1 * (ahead > 0), rows]


def _offsets(
    camera: Camera,
    ground: Ground,
    boxes: list[Floats],
    truth: _MovingTruth,
    steps: Ints,
    times: Floats,
) -> Floats:
    """(matches, 4) seen less expected, x and y on the ground and then in pixels."""

    def on_ground(rays: Floats) -> Floats:
        return ground.cast(camera.position, rays)[0][:, :2]

    def located(boxes: Floats) -> Floats:
        pixels = bottom_centres(boxes)
        return np.hstack([on_ground(camera.rays(pixels)), pixels])

    seen = located(np.concatenate([np.empty((0, 4)), *boxes]))
    rows, edges = truth.rows_of(steps)
    pairs = near_pairs(
        (np.cumsum([0, *map(len, boxes)]), edges),
        (seen[:, :2], on_ground(truth.positions.take(rows, 0) - camera.position)),
        (2 * GATE_M, truth.spreads[rows]),
    )
    # Of a large site, only the few objects near some box are worth projecting.
    near = np.flatnonzero(np.bincount(pairs.theirs))
    moved = truth.at(rows[near], times[np.searchsorted(edges, near, "right") - 1])
    expected = np.empty((len(rows), 4))
    expected[near] = located(
        image_boxes(camera, moved, truth.sizes[rows[near]], truth.headings[rows[near]])
    )
    apart = pairs.distances(seen[:, :2], expected[:, :2])
    pairs = pairs.where(apart < GATE_M)
    pairs = pairs.where(pairs.best(GATE_M - apart[apart < GATE_M]))
    return seen[pairs.ours] - expected[pairs.theirs]


def _summary(matched: Floats) -> Scores:
    counts = {"matched": len(matched)}
    if not len(matched):
        return counts | dict.fromkeys(("error_m", "error_p95_m", "bias_m", "error_px"))
    metres, pixels = np.hypot(*matched[:, :2].T), np.hypot(*matched[:, 2:].T)
    return counts | {
        "error_m": round(float(np.median(metres)), 3),
        "error_p95_m": round(float(np.percentile(metres, 95)), 3),
        "bias_m": round(float(np.hypot(*np.median(matched[:, :2], axis=0))), 3),
        "error_px": round(float(np.median(pixels)), 1),
    }
