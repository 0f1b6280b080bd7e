"""The seconds around an incident, as replay.js draws them: the floor, and each camera's boxes.

A clip holds only what is near, at a few dozen steps, so its size does not grow with the recording.
"""

import gzip
from base64 import b64encode
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.cuboids import image_boxes
from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.timestamps import format_time
from floortrack.evaluation.metrics.table import Table, half_step
from floortrack.evaluation.report.charts import WIDTH, Chart
from floortrack.evaluation.report.clock import Clock
from floortrack.evaluation.report.incidents import Incident
from floortrack.evaluation.report.templates import short
from floortrack.evaluation.run import Evaluation
from floortrack.tracker.faults import printable

AROUND_S, AROUND_STEPS = 2.0, 2  # shown before and after, whichever is more
LONGEST_S = 4.0  # of the incident itself
MOST_STEPS, MOST_CAMERAS = 30, 8
MOST_ON_FLOOR, MOST_BOXES = 30, 10  # at a step
MOST_BYTES = 2_000_000  # of all the clips together
MARGIN_M = 2.5
SIDE, PICTURE = 500, (240, 180)  # of the floor's view and of a camera's, in their own units
STALE_S = 0.25  # a camera's frame is shown this long, if it has no nearer one
UNPAIRED, NOT_SHOWN = -1, -2  # in place of a partner
PERSON = (0.5, 0.5, 1.7)  # for what has no size

_Seen = dict[tuple[str, int], tuple[float, Floats, Floats | None]]  # by camera and step


def encode_clips(
    evaluation: Evaluation, clock: Clock, floor: Chart, incidents: Sequence[Incident]
) -> list[str]:
    """Of as many of the incidents as there is room for.

    Each is JSON, compressed and in base64. The page unpacks only the one that is opened.
    """
    clips = [_Clip(evaluation, incident) for incident in incidents]
    seen = _boxes(evaluation, clips) if clips else {}
    encoded, room = [], MOST_BYTES
    for clip in clips:
        text = msgspec.json.encode(clip.document(clock, floor, seen))
        encoded.append(b64encode(gzip.compress(text, 6, mtime=0)).decode())
        if (room := room - len(encoded[-1])) < 0:
            break
    return encoded


class _Clip:
    """Its `_rows` are the truth's at its steps, and then the tracks'."""

    def __init__(self, evaluation: Evaluation, incident: Incident) -> None:
        self._incident, self._scene = incident, evaluation.recording.scene
        self._tables = truth, tracks = evaluation.pairing.truth, evaluation.pairing.tracks
        self.steps = _steps(truth.times, incident)
        ours, theirs = _rows_at(truth, self.steps), _rows_at(tracks, self.steps)
        self._rows = np.concatenate([truth.rows.take(ours), tracks.rows.take(theirs)])
        # A key is an identity of either side: even for the truth's, odd for the tracks'.
        is_track = np.arange(len(self._rows)) >= len(ours)
        self._keys = 2 * self._rows["id"] + is_track
        partners = evaluation.pairing.partners[ours]
        true = np.flatnonzero(partners >= 0)
        tracked = len(ours) + np.searchsorted(theirs, partners[true])
        self._partners = np.full(len(self._rows), UNPAIRED)
        self._partners[true], self._partners[tracked] = self._keys[tracked], self._keys[true]

        keys = [2 * key + 1 for key in incident.tracks if key is not None]
        keys += [] if incident.object is None else [2 * incident.object]
        self._concerned = np.isin(self._keys, keys)
        # A missed or switched object's tracks may come from far away, so they are not followed.
        followed = ~is_track | (incident.kind in ("ghost", "level"))
        self._focus = self._rows[self._concerned & followed]
        middles = self._focus["position"] + _sizes(self._focus) * [0, 0, 0.5]
        cameras = [camera for camera in self._scene.cameras if camera.sees(middles).any()]
        cameras.sort(key=lambda camera: float(np.linalg.norm(camera.position - incident.position)))
        self.cameras, self._cameras_left_out = cameras[:MOST_CAMERAS], len(cameras[MOST_CAMERAS:])

    def document(self, clock: Clock, floor: Chart, seen: _Seen) -> dict[str, Any]:
        steps, incident = self.steps, self._incident
        xy = self._focus["position"][:, :2]
        metres = float(np.ptp(xy, axis=0).max() + 2 * MARGIN_M + _sizes(self._focus)[:, 0].max())
        corner = (xy.min(axis=0) + xy.max(axis=0) + [-metres, metres]) / 2  # top left
        zoom = float(SIDE / metres * (floor.x.high - floor.x.low) / WIDTH)
        listed, on_floor = self._on_floor(corner, metres)
        return on_floor | {
            "seconds": clock.starts[steps].round(3).tolist(),
            "frames": clock.frames[steps].tolist(),
            "stamps": list(map(format_time, self._tables[0].times[steps].tolist())),
            "failing": ((steps >= incident.moment) & (steps <= incident.last)).tolist(),
            "metres": metres,
            "ground": [zoom, *(-zoom * floor.units(corner)).tolist()],
            "cameras": [self._view(camera, seen, listed) for camera in self.cameras],
            "camerasLeftOut": self._cameras_left_out,
        }

    def _on_floor(self, corner: Floats, metres: float) -> tuple[Ints, dict[str, Any]]:
        """The keys of the objects that are shown, and what is shown of them.

        An object is [is a track, name, role]. At each step, each has [object, x, y, partner], and
        its z in centimetres if the scene has surfaces.
        """
        rows, keys, partners = self._rows, self._keys, self._partners
        involved = partners[self._concerned & (rows["step"] == self._incident.moment)]
        roles = np.maximum(2 * self._concerned, np.isin(keys, involved))
        places = (rows["position"][:, :2] - corner) * [1, -1] * SIDE / metres
        off_centre = np.where(roles, 0, abs(places - SIDE / 2).max(axis=1))
        shown = _nearest(rows["step"], off_centre, off_centre < 0.6 * SIDE, MOST_ON_FLOOR)
        listed, first, numbers = np.unique(keys[shown], return_index=True, return_inverse=True)
        others = np.where(np.isin(partners, listed), np.searchsorted(listed, partners), NOT_SHOWN)
        others[partners == UNPAIRED] = UNPAIRED
        columns = [numbers, np.rint(places[shown].clip(-SIDE, 2 * SIDE)), others[shown]]
        if self._scene.surfaces:
            columns.append(np.rint(100 * rows["position"][shown, 2]))
        objects = [
            [key % 2, short(self._tables[key % 2].ids[key // 2]), role]
            for key, role in zip(listed.tolist(), roles[shown][first].tolist(), strict=True)
        ]
        by_step = self._by_step(rows["step"][shown], np.column_stack(columns))
        return listed, {"objects": objects, "floor": by_step}

    def _view(self, camera: Camera, seen: _Seen, listed: Ints) -> dict[str, Any]:
        """A part of its picture. At each step, a box is its four edges and one more number: a
        detection's score in per cent or -1, or the object that is expected there.
        """
        followed = _outlines(camera, self._focus).clip(0, camera.resolution * 2)
        boxes = followed[(followed[:, 2:] > followed[:, :2]).all(axis=1)]
        boxes = boxes if len(boxes) else np.array([[0, 0, *camera.resolution]], float)
        low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
        scale = max(min(PICTURE / (1.8 * (high - low))), min(PICTURE / np.array(camera.resolution)))
        half = np.minimum(np.divide(PICTURE, scale), camera.resolution) / 2
        middle = np.clip((low + high) / 2, half, camera.resolution - half)

        def placed(boxes: Floats, steps: Ints, notes: np.ndarray) -> list[list[list[int]]]:
            units = (boxes - np.tile(middle, 2)) * scale + np.tile(PICTURE, 2) / 2
            inside = (units[:, :2] < PICTURE).all(axis=1) & (units[:, 2:] > 0).all(axis=1)
            then = abs(steps[:, None] - self._focus["step"]).argmin(axis=1)
            shown = _nearest(steps, abs(boxes - followed[then]).sum(axis=1), inside, MOST_BOXES)
            units = np.rint(units[shown].clip(-9, PICTURE[0] + 9))
            return self._by_step(steps[shown], np.column_stack([units, notes[shown]]))

        frames = {s: seen[camera.uid, s] for s in self.steps.tolist() if (camera.uid, s) in seen}
        counts = [len(boxes) for _, boxes, _ in frames.values()]
        scores = [np.full(len(b), np.nan) if s is None else s for _, b, s in frames.values()]
        detected = placed(
            np.concatenate([np.empty((0, 4)), *(boxes for _, boxes, _ in frames.values())]),
            np.repeat(np.array([*frames], int), counts),
            np.nan_to_num(np.rint(100 * np.concatenate([[], *scores])), nan=-1),
        )
        rows = self._rows[self._concerned]
        objects = np.searchsorted(listed, self._keys[self._concerned])
        size = np.multiply(camera.resolution, scale)
        return {
            "name": printable(camera.uid),
            "picture": np.rint([*(np.divide(PICTURE, 2) - middle * scale), *size]).tolist(),
            "boxes": [
                d if s in frames else None for s, d in zip(self.steps, detected, strict=True)
            ],
            "expected": placed(_outlines(camera, rows), rows["step"], objects),
        }

    def _by_step(self, steps: Ints, table: np.ndarray) -> list[list[list[int]]]:
        """`steps` are those of the table's rows, in order."""
        edges, rows = np.searchsorted(steps, self.steps).tolist(), table.astype(int).tolist()
        return [rows[a:b] for a, b in zip(edges, [*edges[1:], len(rows)], strict=True)]


def _steps(times: Floats, incident: Incident) -> Ints:
    """Those of a long miss or ghost are its first, and those of a long switch its last."""
    moment = incident.moment
    earliest, latest = np.searchsorted(times, times[moment] + [-LONGEST_S, LONGEST_S])
    first, last = max(incident.first, earliest), min(incident.last, latest)
    start, stop = np.searchsorted(times, [times[first] - AROUND_S, times[last] + AROUND_S])
    start = max(0, min(start, first - AROUND_STEPS))
    stop = min(len(times), max(stop, last + AROUND_STEPS) + 1)
    stride = -((start - stop) // MOST_STEPS)
    return np.union1d(np.arange(moment, start - 1, -stride), np.arange(moment, stop, stride))


def _rows_at(table: Table, steps: Ints) -> Ints:
    return np.concatenate([np.arange(*table.edges[step : step + 2]) for step in steps])


def _nearest(steps: Ints, distances: Floats, wanted: Bools, most: int) -> Ints:
    """The wanted rows in order of step, but of a crowd only the nearest."""
    rows = np.flatnonzero(wanted)
    rows = rows[np.lexsort([distances[rows], steps[rows]])]
    rank = np.arange(len(rows)) - np.searchsorted(steps[rows], steps[rows])
    return rows[rank < most]


def _sizes(rows: np.ndarray) -> Floats:
    return np.where(np.isnan(rows["size"]), PERSON, rows["size"])


def _outlines(camera: Camera, rows: np.ndarray) -> Floats:
    return image_boxes(camera, rows["position"], _sizes(rows), np.nan_to_num(rows["heading"]))


def _boxes(evaluation: Evaluation, clips: list[_Clip]) -> _Seen:
    """The nearest frame to each step of each clip's cameras: its gap, boxes and scores."""
    recording, times = evaluation.recording, evaluation.pairing.truth.times
    reach = max(half_step(times, recording.fps), STALE_S)
    steps: dict[Camera, set[int]] = defaultdict(set)
    for clip in clips:
        for camera in clip.cameras:
            steps[camera].update(clip.steps.tolist())
    wanted = {
        camera.uid: sorted((float(times[step]) + camera.clock_offset, step) for step in own)
        for camera, own in steps.items()
    }
    seen: _Seen = {}
    for frame in recording.frames():
        moments = wanted.get(frame.camera, [])
        start, stop = (bisect_left(moments, (frame.time + edge,)) for edge in (-reach, reach))
        for time, step in moments[start:stop]:
            key, gap = (frame.camera, step), abs(frame.time - time)
            if key not in seen or gap < seen[key][0]:
                seen[key] = gap, frame.boxes, frame.scores
    return seen
