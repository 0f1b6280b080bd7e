"""A camera's own floor: the tilt, roll and height at which its walkers are all of a height.

The camera stands over the origin. One view says little of the focal length, and a wrong one
stretches the floor, so there is a floor for each of several.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.solvers.people.body import BODY, dot, edges, touching_rows
from floortrack.calibration.solvers.people.bundle import ZOOM
from floortrack.calibration.solvers.people.sightings import Sightings, on_the_same_spot
from floortrack.calibration.solvers.pose import refocused
from floortrack.calibration.solvers.site.descent import POSE_ONLY, UNKNOWNS, descend
from floortrack.calibration.solvers.site.footprints import USUAL_SHAPE, Footprints, plot
from floortrack.calibration.solvers.site.subject import FOCAL_SPREAD, Subject, zoom_of
from floortrack.common.arrays import Bools, Floats, Ints

FEWEST_WHOLE = 15  # boxes of walkers, clear of the border
SEARCHED, FITTED, VOTERS = 80, 250, 500  # boxes
PATCH = 1 / 16  # of the image
NEAREST, ANOTHER = 0.3, 1.12  # a share of the walkers; and a ratio of the camera's heights
ZOOMS = np.arange(-3, 5) * 0.55  # standard deviations of the prior
HEIGHT_NOISE, WIDTH_NOISE = 0.08, 0.025  # as shares of a person's height
NO_PERSON = 5.0  # the most that one box can cost


def _orientations() -> Floats:
    """(k, 3, 3) cameras that face along y: upright, rolled, and on their sides."""
    upright = [(tilt, 0) for tilt in (*range(-12, 40, 4), *range(40, 91, 10))]
    rolled = [(tilt, roll) for tilt in range(10, 80, 15) for roll in (-90, -30, 30, 90)]
    steep = [(tilt, roll) for tilt in (55, 75) for roll in (-135, 135, 180)]
    angles = np.array([*upright, *rolled, *steep]) * [-1, 1] - [90, 0]
    return Rotation.from_euler("XZ", angles, degrees=True).as_matrix()


@dataclass(frozen=True, eq=False)
class Floor:
    camera: Camera
    subject: Subject
    plane: int  # the same for floors that differ only in the focal length

    def zoomed_to(self, zoom: float) -> Camera:
        return _with_the_same_horizon(self.camera, zoom - zoom_of(self.camera), self._boxes)

    def misfit(self, camera: Camera) -> float:
        """The mean cost of a walker's box, were this the camera."""
        return _ranked(camera, camera.rotation[None], self._boxes)[0][0]

    @property
    def upright(self) -> float:
        """The share of the walkers' boxes that it makes upright people of."""
        return len(_plotted(self.camera, self.subject, self._rows)[1].instant) / len(self._rows)

    @cached_property
    def _rows(self) -> Ints:
        return _spread(self.subject, whole_walkers(self.subject), FITTED)

    @property
    def _boxes(self) -> Floats:
        return self.subject.footage.boxes[self._rows]

    @cached_property
    def walkers(self) -> tuple[Floats, Footprints]:
        """An even sample of them, with their stamps."""
        rows = _spread(self.subject, np.flatnonzero(self.subject.footage.walker), VOTERS)
        prints = _plotted(self.camera, self.subject, rows)[1]
        prints = prints.where(prints.walking)
        return self.subject.footage.time[prints.instant], prints


def whole_walkers(subject: Subject) -> Ints:
    """The rows of the footage that a floor can be fitted to."""
    rows = np.flatnonzero(subject.footage.walker)
    return rows[edges(subject.camera, subject.footage.boxes[rows]).usable.all(axis=1)]


def find_floors(subject: Subject) -> list[Floor]:
    """The likeliest first; none if too few whole people walk through the view.

    Stairs and platforms may hold most of the people in sight. So the nearest walkers get a plane of
    their own, if it is another than that of all.
    """
    if len(rows := whole_walkers(subject)) < FEWEST_WHOLE:
        return []
    rows = _spread(subject, rows, 2 * FITTED)
    planes = [_best_plane(subject, _spread(subject, rows, FITTED))]
    sizes = np.ptp(subject.footage.boxes[rows].reshape(-1, 2, 2), axis=1).max(axis=1)
    if len(near := rows[sizes > np.quantile(sizes, 1 - NEAREST)]) >= FEWEST_WHOLE:
        second = _best_plane(subject, near)
        heights = [abs(camera.position[2]) for camera, _ in (*planes, second)]
        planes += [second] * bool(max(heights) > ANOTHER * min(heights))
    floors = [
        Floor(camera, subject, plane)
        for cameras in zip(*(_zoomed(subject, *plane) for plane in planes), strict=True)
        for plane, camera in enumerate(cameras)
        if camera.position[2] > 0
    ]
    return [floor for floor in floors if len(floor.walkers[0]) >= FEWEST_WHOLE]


def _best_plane(subject: Subject, rows: Ints) -> tuple[Camera, Ints]:
    boxes, unsure = subject.footage.boxes[_spread(subject, rows, SEARCHED)], subject.known == "size"
    zooms = ZOOMS * FOCAL_SPREAD[subject.camera.fisheye] if unsure else np.zeros(2)
    lenses = [refocused(subject.camera, zoom) for zoom in zooms[1::2]]
    starts = [start for lens in lenses for start in _ranked(lens, _orientations(), boxes)[:2]]
    free = POSE_ONLY | ((np.arange(UNKNOWNS) == ZOOM) & unsure)
    starts = sorted(starts, key=lambda start: start[0])[:3]
    fits = [_fitted(camera, subject, rows, free, rounds=2) for _, camera in starts]
    return min(fits, key=lambda fit: _ranked(fit, fit.rotation[None], boxes)[0][0]), rows


def _zoomed(subject: Subject, best: Camera, rows: Ints) -> list[Camera]:
    """That plane at each focal length that the lens may have, the likeliest first."""
    if subject.known != "size":
        return [best]
    boxes = subject.footage.boxes[_spread(subject, rows, SEARCHED)]
    zooms = ZOOMS * FOCAL_SPREAD[best.fisheye]
    # A detector's way with widths misleads the fit, so the truth is likelier on the usual side.
    changes = sorted(zooms - zoom_of(best), key=lambda change: abs(change + zoom_of(best) / 3))
    others = (_with_the_same_horizon(best, change, boxes) for change in changes)
    return [_fitted(other, subject, rows, POSE_ONLY, rounds=1) for other in others]


def _spread(subject: Subject, rows: Ints, most: int) -> Ints:
    """A sample from all over the image, so that a throng in one corner outvotes nobody."""
    boxes = subject.footage.boxes[rows]
    feet = np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]])
    throngs = on_the_same_spot(feet, PATCH * max(subject.camera.resolution))
    return np.sort(rows[np.argsort(np.random.default_rng(0).random(len(rows)) * throngs)[:most]])


def _plotted(camera: Camera, subject: Subject, rows: Ints) -> tuple[Sightings, Footprints]:
    """Each row stands in for an instant."""
    return plot(camera, subject.footage, rows, rows, np.zeros(len(rows)), USUAL_SHAPE)


def _ranked(lens: Camera, rotations: Floats, boxes: Floats) -> list[tuple[float, Camera]]:
    """The lens at each of these rotations and at its best height, after the mean cost of a box."""
    normals = edges(replace(lens, rotation=np.eye(3)), boxes).normals @ rotations.mT[:, None]
    rows, trust = touching_rows(normals), np.array([0.5, 1, 0.5, 1])
    rows = np.stack([rows[..., 0], rows[..., 1], rows[..., 2:] @ BODY], axis=-1) * trust[:, None]
    targets = normals[..., 2] * trust  # for a camera 1 m up
    solved = np.linalg.solve(rows.mT @ rows + 1e-12 * np.eye(3), rows.mT @ targets[..., None])
    sizes, errors = np.maximum(solved[..., 2, 0], 1e-6), (rows @ solved)[..., 0] - targets
    usual = np.median(sizes, axis=1)
    squares = (np.log(sizes / usual[:, None]) / HEIGHT_NOISE) ** 2
    squares += dot(errors, errors) / (sizes * BODY[0] * WIDTH_NOISE) ** 2
    costs = np.minimum(np.log1p(squares / 4), NO_PERSON).mean(axis=1)
    costs += 0.05 * np.abs(rotations[:, 2, 0]) + 0.01 * zoom_of(lens) ** 2  # most are upright
    return [
        (costs[i], replace(lens, rotation=rotations[i], position=np.array([0, 0, 1 / usual[i]])))
        for i in np.argsort(costs)
    ]


def _with_the_same_horizon(camera: Camera, zoom: float, boxes: Floats) -> Camera:
    up = camera.rotation[2] * np.exp([zoom, zoom, 0])
    turn = Rotation.align_vectors(camera.rotation[2], up)[0].as_matrix()
    return _ranked(refocused(camera, zoom), (camera.rotation @ turn)[None], boxes)[0][1]


def _fitted(camera: Camera, subject: Subject, rows: Ints, free: Bools, rounds: int) -> Camera:
    for _ in range(rounds):
        sightings = _plotted(camera, subject, rows)[0]
        if len(sightings.boxes) >= FEWEST_WHOLE:
            (camera,) = descend([camera], sightings, USUAL_SHAPE, free[None], 2, False).cameras
    return camera
