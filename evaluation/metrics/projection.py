"""Each camera's error against the truth, which tells bad calibration from bad tracking."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from floortrack.calibration.camera import Camera
from floortrack.calibration.cuboids import bottom_centres, image_boxes
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.evaluation.metrics.table import Table, half_step
from floortrack.evaluation.scores import Scores
from floortrack.tracker.frame import Frame

SAMPLE_S = 0.5
GATE_M = 2.0


class BoxSample:
    """A frame or two per camera and second, kept as they pass so that they are read only once."""

    def __init__(self) -> None:
        self.frames: dict[tuple[str, float], Frame] = {}

    def tap(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            if (key := (frame.camera, frame.time // SAMPLE_S)) not in self.frames:
                self.frames[key] = Frame(frame.camera, frame.time, frame.boxes)
            yield frame


def projection_errors(scene: Scene, sample: BoxSample, truth: Table, fps: float) -> Scores:
    """By camera: how far the bottom centres of its boxes lie from where the truth puts them."""
    reach = half_step(truth.times, fps)
    cameras = {camera.uid: camera for camera in scene.cameras}
    offsets: dict[str, list[Floats]] = {uid: [np.empty((0, 4))] for uid in cameras}
    for frame in sample.frames.values():
        if camera := cameras.get(frame.camera):
            time = frame.time - camera.clock_offset
            step = min(int(np.searchsorted(truth.times, time - reach)), len(truth.times) - 1)
            if abs(truth.times[step] - time) <= reach:
                offsets[camera.uid].append(_offsets(camera, frame, _moved_to(time, truth, step)))
    return {uid: _summary(np.concatenate(parts)) for uid, parts in offsets.items()}


def _moved_to(time: float, truth: Table, step: int) -> np.ndarray:
    """A step's rows, carried towards the next or last step: a car does a metre between frames."""
    rows = truth.rows[truth.spans[step]].copy()
    other = step + int(np.sign(time - truth.times[step]))
    if other != step and 0 <= other < len(truth.times):
        others = truth.rows[truth.spans[other]]
        _, i, j = np.intersect1d(rows["id"], others["id"], return_indices=True)
        share = (time - truth.times[step]) / (truth.times[other] - truth.times[step])
        rows["position"][i] += share * (others["position"][j] - rows["position"][i])
    return rows


def _offsets(camera: Camera, frame: Frame, truth: np.ndarray) -> Floats:
    """(n, 4) seen less expected, x and y on the floor and then in pixels; NaN if unmatched."""
    sizes, headings = np.nan_to_num(truth["size"]), np.nan_to_num(truth["heading"])
    expected = bottom_centres(image_boxes(camera, truth["position"], sizes, headings))
    seen = bottom_centres(frame.boxes)
    seen, expected = (np.hstack([camera.floor_points(uv), uv]) for uv in (seen, expected))
    apart = np.fmin(cdist(seen[:, :2], expected[:, :2]), GATE_M)
    rows, columns = linear_sum_assignment(apart)
    near = apart[rows, columns] < GATE_M
    offsets = np.full((len(seen), 4), np.nan)
    offsets[rows[near]] = seen[rows[near]] - expected[columns[near]]
    return offsets


def _summary(offsets: Floats) -> Scores:
    matched = offsets[np.isfinite(offsets[:, 0])]
    counts = {"boxes": len(offsets), "matched": len(matched)}
    if not len(matched):
        return counts | dict.fromkeys(("error_m", "error_p95_m", "bias_m", "error_px"))
    metres, pixels = np.hypot(*matched[:, :2].T), np.hypot(*matched[:, 2:].T)
    return counts | {
        "error_m": round(float(np.median(metres)), 3),
        "error_p95_m": round(float(np.percentile(metres, 95)), 3),
        "bias_m": round(float(np.hypot(*np.median(matched[:, :2], axis=0))), 3),
        "error_px": round(float(np.median(pixels)), 1),
    }
