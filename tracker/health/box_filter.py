"""Which of a frame's boxes a camera may be judged by."""

from functools import cache

import numpy as np
import shapely

from floortrack.calibration.camera import Polygon
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Bools, Floats
from floortrack.tracker.classes import is_person
from floortrack.tracker.frame import Frame

LEAST_SCORE = 0.3


class BoxFilter:
    def __init__(self, scene: Scene) -> None:
        self._cameras = {camera.uid: camera for camera in scene.cameras}
        self._masks = {camera.uid: _shapes(camera.ignore) for camera in scene.cameras}
        self._floor_masks = _shapes(scene.ignore)
        self._is_person = cache(lambda label: is_person(label, scene.classes))

    def people(self, frame: Frame) -> Bools:
        if isinstance(frame.categories, str):
            return np.full(len(frame.boxes), self._is_person(frame.categories))
        return np.array([self._is_person(name) for name in frame.categories], bool)

    def wanted(self, frame: Frame) -> Bools:
        """The 2D boxes that are not faint, in a mask of their camera, or on masked floor."""
        boxes = np.asarray(frame.boxes, float)
        wanted = np.isfinite(boxes[:, 0])
        if frame.scores is not None:
            wanted &= ~(np.asarray(frame.scores) < LEAST_SCORE)
        middles = (boxes[:, :2] + boxes[:, 2:]) / 2
        if masks := self._masks[frame.camera]:
            wanted &= ~_inside(masks, middles)
        if self._floor_masks:
            feet = np.column_stack([middles[:, 0], boxes[:, 3]])
            wanted &= ~_inside(self._floor_masks, self._cameras[frame.camera].floor_points(feet))
        return wanted


def _shapes(masks: tuple[Polygon, ...]) -> list[shapely.Polygon]:
    return [shapely.Polygon(mask) for mask in masks]


def _inside(shapes: list[shapely.Polygon], points: Floats) -> Bools:
    return np.any([shapely.contains_xy(shape, points) for shape in shapes], axis=0)
