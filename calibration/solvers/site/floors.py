"""A camera's own floor: the tilt, roll and height at which its walkers are all of a height.

The camera stands over the origin. One view says little of the focal length, and a wrong one
stretches the floor, so there is a floor for each of several.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.body import BODY, dot, edges, touching_rows
from floortrack.calibration.solvers.people.footing import FLAT, reaches
from floortrack.calibration.solvers.people.sightings import Sightings, Views, on_the_same_spot
from floortrack.calibration.solvers.pose import refocused
from floortrack.calibration.solvers.site.descent import POSE_ONLY, ZOOM_ONLY, Descent, descend
from floortrack.calibration.solvers.site.footprints import USUAL_SHAPE, Footprints, Shape, plot
from floortrack.calibration.solvers.site.subject import FOCAL_SPREAD, Subject, zoom_of
from floortrack.common.arrays import Bools, Floats, Ints

FEWEST_WHOLE = 15  # boxes of walkers, clear of the border
SEARCHED, FITTED, VOTERS = 80, 250, 500  # boxes
PATCH = 1 / 16  # of the image
NEAREST = 0.3, 0.1  # shares of the walkers
GIANT = 1.12  # times the usual height
ZOOMS = np.arange(-3, 5) * 0.55  # standard deviations of the prior
HEIGHT_NOISE, WIDTH_NOISE = 0.08, 0.025  # as shares of a person's height
HABIT = 0.7  # the share of the boxes' usual excess width that is put down to the detector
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
    rows: Ints  # of the footage, that it was fitted to
    shape: Shape = USUAL_SHAPE

    def zoomed_to(self, zoom: float) -> "Floor":
        """With the same horizon, and then fitted again."""
        up = self.camera.rotation[2] * np.exp(np.array([1, 1, 0]) * (zoom - zoom_of(self.camera)))
        turn = Rotation.align_vectors(self.camera.rotation[2], up)[0].as_matrix()
        lens = refocused(self.camera, zoom - zoom_of(self.camera))
        boxes = self.subject.footage.boxes[_spread(self.subject, self.rows, SEARCHED)]
        camera = _ranked(lens, (self.camera.rotation @ turn)[None], boxes)[0][1]
        return replace(self, camera=camera).fitted(POSE_ONLY)[0]

    def fitted(self, free: Bools) -> tuple["Floor", Descent | None]:
        sightings = _plotted(self.camera, self.subject, self.rows, self.shape)[0]
        if len(sightings.boxes) < FEWEST_WHOLE:
            return self, None
        fit = descend(
            [self.camera], sightings, self.shape, free[None], steps=2, learn=True, ground=FLAT
        )
        return replace(self, camera=fit.cameras[0], shape=fit.shape), fit

    def misfit(self, camera: Camera, ground: Ground = FLAT) -> float:
        """The mean cost of one of its boxes, were this the camera."""
        boxes = self.subject.footage.boxes[self.rows]
        return _ranked(camera, camera.rotation[None], boxes, _drops(camera, boxes, ground))[0][0]

    @property
    def grounded(self) -> bool:
        return grounded(self.subject, self.camera, self.shape, FLAT)

    @cached_property
    def walkers(self) -> tuple[Floats, Footprints]:
        """An even sample of them, with their stamps."""
        rows = _spread(self.subject, np.flatnonzero(self.subject.footage.walker), VOTERS)
        prints = _plotted(self.camera, self.subject, rows, self.shape)[1]
        prints = prints.where(prints.walking)
        return self.subject.footage.time[prints.instant], prints


def whole_walkers(subject: Subject) -> Ints:
    """The rows of the footage that a floor can be fitted to."""
    rows = np.flatnonzero(subject.footage.walker)
    return rows[edges(subject.camera, subject.footage.boxes[rows]).usable.all(axis=1)]


def grounded(subject: Subject, camera: Camera, shape: Shape, ground: Ground) -> bool:
    """Whether the camera's nearest walkers are on its floor, and so are no giants.

    Two views of stairs agree as well as two of the floor, and only this tells them apart. Boxes
    that are too short say nothing, since furniture and the image's border hide legs.
    """
    boxes = subject.footage.boxes[_nearest(subject, camera, NEAREST[-1])]
    sizes = _sizes(camera, camera.rotation[None], boxes)[0] * _drops(camera, boxes, ground)
    return bool(np.median(sizes) * BODY[0] < GIANT * shape.body[0])


def find_floors(subject: Subject) -> list[Floor]:
    """The likeliest first; none if too few whole people walk through the view.

    Stairs and platforms may hold most of the people in sight. So if the plane of all walkers is not
    that of the nearest, those get planes of their own.
    """
    if len(rows := whole_walkers(subject)) < FEWEST_WHOLE:
        return []
    planes = [_best_plane(subject, _spread(subject, rows, FITTED), 0)]
    for share in () if planes[0].grounded else NEAREST:
        if len(near := _nearest(subject, planes[-1].camera, share)) >= FEWEST_WHOLE:
            planes.insert(-1, _best_plane(subject, near, len(planes)))
    floors = [floor for alike in zip(*map(_zoomed, planes), strict=True) for floor in alike]
    return [f for f in floors if f.camera.position[2] > 0 and len(f.walkers[0]) >= FEWEST_WHOLE]


def _best_plane(subject: Subject, rows: Ints, number: int) -> Floor:
    boxes, unsure = subject.footage.boxes[_spread(subject, rows, SEARCHED)], subject.known == "size"
    zooms = ZOOMS[1::2] * FOCAL_SPREAD[subject.camera.fisheye] if unsure else [0.0]
    lenses = [refocused(subject.camera, zoom) for zoom in zooms]
    starts = [start for lens in lenses for start in _ranked(lens, _orientations(), boxes)[:2]]
    starts.sort(key=lambda start: start[0])
    floors = [Floor(camera, subject, number, rows) for _, camera in starts[:3]]
    for _ in range(2):
        floors = [floor.fitted(POSE_ONLY | (ZOOM_ONLY & unsure))[0] for floor in floors]
    return min(floors, key=lambda floor: floor.misfit(floor.camera))


def _zoomed(best: Floor) -> list[Floor]:
    """That plane at each focal length that the lens may have, the likeliest first."""
    if best.subject.known != "size":
        return [best]
    # A detector's way with widths misleads the fit, so the truth is likelier on the usual side.
    likeliest, zooms = zoom_of(best.camera) * 2 / 3, ZOOMS * FOCAL_SPREAD[best.camera.fisheye]
    return [best.zoomed_to(zoom) for zoom in zooms[np.argsort(np.abs(zooms - likeliest))]]


def _nearest(subject: Subject, camera: Camera, share: float) -> Ints:
    """Of whole walkers from all over the image, those on whose feet it looks down most steeply."""
    rows = _spread(subject, whole_walkers(subject), 2 * FITTED)
    level = edges(camera, subject.footage.boxes[rows]).normals[..., 2].max(axis=1)
    return rows[level <= np.quantile(level, share)]


def _spread(subject: Subject, rows: Ints, most: int) -> Ints:
    """A sample from all over the image, so that a throng in one corner outvotes nobody."""
    boxes = subject.footage.boxes[rows]
    feet = np.column_stack([(boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 3]])
    throngs = on_the_same_spot(feet, PATCH * max(subject.camera.resolution))
    return np.sort(rows[np.argsort(np.random.default_rng(0).random(len(rows)) * throngs)[:most]])


def _plotted(
    camera: Camera, subject: Subject, rows: Ints, shape: Shape
) -> tuple[Sightings, Footprints]:
    """Each row stands in for an instant."""
    return plot(camera, subject.footage, rows, rows, np.zeros(len(rows)), shape, FLAT)


def _drops(camera: Camera, boxes: Floats, ground: Ground) -> Floats | float:
    """Metres from the camera down to each box's feet."""
    if ground.flat:
        return float(camera.position[2])
    views = Views([camera], Sightings.untracked(boxes), ground)
    feet = views.feet()[0]
    drops = -feet[:, 2] * reaches(ground, views.surface, camera.position, feet)
    return np.fmax(drops, 1e-3)


def _sizes(lens: Camera, rotations: Floats, boxes: Floats) -> tuple[Floats, Floats]:
    """For (k, 3, 3) rotations of a camera that is 1 m up, (k, n) the size of each box's person
    against the usual, and the share of their height by which the box is too wide for that."""
    normals = edges(replace(lens, rotation=np.eye(3)), boxes).normals @ rotations.mT[:, None]
    body, trust = touching_rows(normals), np.array([0.5, 1, 0.5, 1])
    rows = np.stack([body[..., 0], body[..., 1], body[..., 2:] @ BODY], axis=-1) * trust[:, None]
    targets = normals[..., 2] * trust
    solved = np.linalg.solve(rows.mT @ rows + 1e-12 * np.eye(3), rows.mT @ targets[..., None])
    sizes, errors = np.maximum(solved[..., 2, 0], 1e-6), (rows @ solved)[..., 0] - targets
    widths = np.copysign(np.sqrt(dot(errors, errors)), -dot(errors, body[..., 3] * trust))
    return sizes, widths / sizes / BODY[0]


def _ranked(
    lens: Camera, rotations: Floats, boxes: Floats, drops: Floats | float = 1.0
) -> list[tuple[float, Camera]]:
    """The lens at each of these rotations and at its best height, after the mean cost of a box.

    `drops` are in proportion to how far under the camera each box's feet are.
    """
    sizes, widths = _sizes(lens, rotations, boxes)
    sizes *= np.abs(drops)
    usual = np.median(sizes, axis=1)
    squares = (np.log(sizes / usual[:, None]) / HEIGHT_NOISE) ** 2
    squares += ((widths - HABIT * np.median(widths, axis=1, keepdims=True)) / WIDTH_NOISE) ** 2
    costs = np.minimum(np.log1p(squares / 4), NO_PERSON).mean(axis=1)
    costs += 0.05 * np.abs(rotations[:, 2, 0]) + 0.01 * zoom_of(lens) ** 2  # most are upright
    return [
        (costs[i], replace(lens, rotation=rotations[i], position=np.array([0, 0, 1 / usual[i]])))
        for i in np.argsort(costs)
    ]
