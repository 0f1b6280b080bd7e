"""Which of a frame's boxes a camera may be judged by."""

from collections import defaultdict
from functools import cache

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Bools
from floortrack.common.polygons import enclosed, union
from floortrack.tracker.classes import is_person
from floortrack.tracker.frame import Frame

FAINT = 0.3  # of the best score that its camera has given


class BoxFilter:
    def __init__(self, scene: Scene) -> None:
        self._cameras = {camera.uid: camera for camera in scene.cameras}
        self._masks = {one.uid: union(one.ignore) for one in scene.cameras if one.ignore}
        self._floor_masks = union(scene.ignore) if scene.ignore else None
        self._ground = scene.ground
        self._is_person = cache(lambda label: is_person(label, scene.classes))
        self._best: defaultdict[str, float] = defaultdict(float)

    def people(self, frame: Frame) -> Bools:
        if isinstance(frame.categories, str):
            return np.full(len(frame.boxes), self._is_person(frame.categories))
        return np.array([self._is_person(name) for name in frame.categories], bool)

    def wanted(self, frame: Frame) -> Bools:
        """The 2D boxes that are not faint, in a mask of their camera, or on masked floor."""
        boxes = np.asarray(frame.boxes, float)
        wanted = np.isfinite(boxes[:, 0])
        if frame.scores is not None:
            scores = np.asarray(frame.scores, float)
            best = np.fmax.reduce(scores, initial=self._best[frame.camera])
            self._best[frame.camera] = best
            wanted &= ~(scores < FAINT * best)
        middles = (boxes[:, :2] + boxes[:, 2:]) / 2
        if frame.camera in self._masks:
            wanted &= ~enclosed(self._masks[frame.camera], middles)
        if self._floor_masks is not None:
            feet = np.column_stack([middles[:, 0], boxes[:, 3]])
            camera = self._cameras[frame.camera]
            places = self._ground.cast(camera.position, camera.rays(feet))[0]
            wanted &= ~enclosed(self._floor_masks, places[:, :2].copy())
        return wanted
