"""A camera's pose, and optionally its lens, from pixels of known world points."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError

CLICK_ERROR = 1.0  # pixels; a fit is never trusted to be better than this
UNSEEN_ERROR = 1e4  # pixels charged for a point that a trial pose cannot see
NUDGE = 1e-6  # of each unknown, for the slopes of the errors
THINNEST_SPREAD = 0.02  # across the points' main direction, as a share of the spread along it


@dataclass(frozen=True)
class Free:
    """What is solved of the lens, besides the pose."""

    focal: bool = False
    bend: bool = False  # the distortion's k1
    k2_follows: bool = True  # see `refocused`

    @property
    def count(self) -> int:
        return self.focal + self.bend


KNOWN_LENS = Free()


@dataclass(frozen=True)
class PoseFit:
    camera: Camera
    cost: float  # sum of squared pixel errors
    variance: float  # of a pixel coordinate
    covariance: Floats  # of a turn (radians), a shift (metres) and what is `Free`


def moved(camera: Camera, turn: Floats, shift: Floats) -> Camera:
    """Turn a camera about its own centre by a world rotation vector, and shift it in metres."""
    rotation = Rotation.from_rotvec(turn).as_matrix() @ camera.rotation
    return replace(camera, rotation=rotation, position=camera.position + shift)


def refocused(camera: Camera, zoom: float, bend: float = 0.0, k2_follows: bool = True) -> Camera:
    """Add `zoom` to the log of the focal length, and `bend` to the distortion's k1.

    A pinhole's k2 follows as half the square of k1. Real lenses have such a term, and it keeps the
    image from folding back.
    """
    matrix = camera.matrix @ np.diag([np.exp(zoom), np.exp(zoom), 1])
    if not bend:
        return replace(camera, matrix=matrix)
    k1, k2, *rest = (*camera.distortion, *[0.0] * (2 - len(camera.distortion)))
    k2 += ((k1 + bend) ** 2 - k1**2) / 2 if k2_follows and not camera.fisheye else 0
    return replace(camera, matrix=matrix, distortion=(float(k1 + bend), float(k2), *rest))


def angle_between(first: Camera, second: Camera) -> float:
    """In degrees."""
    return float(np.degrees(Rotation.from_matrix(first.rotation @ second.rotation.T).magnitude()))


def solve_pose(
    lens: Camera, pixels: Floats, points: Floats, free: Free = KNOWN_LENS, floor: float = 0.0
) -> PoseFit:
    """The pose above z = `floor` that best sends world points (n, 3) to their pixels (n, 2).

    A flat, distant pattern fits two poses about equally. The upright one is then taken, and if
    both or neither are upright the points are refused.
    """
    fits = candidate_poses(lens, pixels, points, free)
    above = [fit for fit in fits if fit.camera.position[2] > floor]
    if not above or above[0].cost > fits[0].cost + 100 * fits[0].variance:
        raise InputError(
            "the points put the camera under the floor, so the floor's axes are probably mirrored: "
            "seen from above, y must be a quarter turn anticlockwise from x"
        )
    best = above[0]
    rivals = [
        fit
        for fit in above[1:]
        if fit.cost < best.cost + 9 * best.variance and angle_between(fit.camera, best.camera) > 5
    ]
    if not rivals:
        return best
    upright = [fit for fit in (best, *rivals) if fit.camera.rotation[2, 1] < -0.1]
    if not upright or any(angle_between(f.camera, upright[0].camera) > 5 for f in upright):
        places = " and ".join(str(f.camera.position.round(1).tolist()) for f in (best, rivals[0]))
        raise InputError(
            f"the points fit cameras at {places} equally well: add points that are spread more "
            "widely over the image, or one above the floor"
        )
    return upright[0]


def candidate_poses(
    lens: Camera, pixels: Floats, points: Floats, free: Free, focal: float | None = None
) -> list[PoseFit]:
    """The local minima of the pixel error, best first. A free focal length is searched from short
    to long, or only from `focal` pixels on."""
    _check_spread(points)
    widths = np.array([0.2, 0.33, 0.55] if lens.fisheye else [0.4, 0.8, 2.0])
    focals = np.array([focal]) if focal else widths * lens.resolution[0]
    zooms = np.log(focals / lens.matrix[0, 0]) if free.focal else [0.0]
    lenses = [refocused(lens, zoom) for zoom in zooms]
    starts = [start for each in lenses for start in _rough_poses(each, pixels, points)]
    if not starts:
        raise InputError("no camera can see all the points there: check each pair and the lens")
    fits = [_polish(start, pixels, points, free) for start in starts]
    return sorted(fits, key=lambda fit: fit.cost)


def on_a_line(points: Floats) -> bool:
    spread = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return bool(spread[1] <= THINNEST_SPREAD * spread[0])


def _check_spread(points: Floats) -> None:
    distinct = np.unique(points, axis=0)
    if len(distinct) < 4:
        raise InputError(f"there are {len(distinct)} different points: give four or more")
    others = (np.delete(distinct, index, axis=0) for index in range(len(distinct)))
    if on_a_line(distinct) or any(map(on_a_line, others)):
        raise InputError(
            "the points are collinear, or all but one are: add points away from that line"
        )


def _rough_poses(lens: Camera, pixels: Floats, points: Floats) -> list[Camera]:
    """Minimise each point's distance from its ray, starting from 60 evenly spread rotations.

    For a given rotation the best translation is linear in it, so only the rotation is searched.
    """
    rays = replace(lens, rotation=np.eye(3)).rays(pixels)
    centre = points.mean(axis=0)
    usable = np.isfinite(rays[:, 0])
    rays, points = rays[usable], points[usable] - centre
    if len(rays) < 4 or np.ptp(rays, axis=0).max() < 1e-6:
        return []
    across = np.eye(3) - rays[:, :, None] * rays[:, None, :]
    rotated = np.einsum("ij,nk->nijk", np.eye(3), points).reshape(-1, 3, 9)  # R X = rotated vec(R)
    translation = -np.linalg.solve(across.sum(axis=0), (across @ rotated).sum(axis=0))
    errors = np.linalg.qr((across @ (rotated + translation)).reshape(-1, 9), mode="r")

    turns = Rotation.create_group("I").as_matrix()
    generators = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1)
    for _ in range(30):
        slopes = errors @ (generators @ turns[:, None]).reshape(-1, 3, 9).transpose(0, 2, 1)
        normal = slopes.mT @ slopes
        normal += 1e-12 * np.trace(normal, axis1=1, axis2=2)[:, None, None] * np.eye(3)
        steps = -np.linalg.solve(normal, slopes.mT @ errors @ turns.reshape(-1, 9, 1))
        turns = Rotation.from_rotvec(0.7 * steps[..., 0]).as_matrix() @ turns

    found: list[Camera] = []
    for turn in sorted(turns, key=lambda turn: np.linalg.norm(errors @ turn.ravel())):
        shift = translation @ turn.ravel()
        in_front = np.mean(np.sum((points @ turn.T + shift) * rays, axis=1) > 0) > 0.7
        if in_front and all(np.abs(turn.T - other.rotation).max() > 0.05 for other in found):
            found.append(replace(lens, rotation=turn.T, position=centre - turn.T @ shift))
    return found[:3]


def _polish(start: Camera, pixels: Floats, points: Floats, free: Free) -> PoseFit:
    unknowns = 6 + free.count

    @cache
    def lens_at(*x: float) -> Camera:
        """At the origin and unturned, so that it projects points of the camera's own frame."""
        zoom, bend = min(max(x[0], -3), 3) if free.focal else 0.0, x[-1] if free.bend else 0.0
        return refocused(unposed, zoom, bend, free.k2_follows)

    def local(poses: Floats) -> Floats:
        """(k, n, 3) the points as cameras of these turns and shifts (k, 6) have them."""
        rotations = Rotation.from_rotvec(poses[:, :3]).as_matrix() @ start.rotation
        return (points - start.position - poses[:, None, 3:]) @ rotations

    def errors(x: Floats) -> Floats:
        misses = lens_at(*x[6:]).project(local(x[None, :6])) - pixels
        return np.where(np.isnan(misses), UNSEEN_ERROR, misses).ravel()

    def slopes(x: Floats) -> Floats:
        """By differences, for all of the pose at once: making a camera costs more than using it."""
        nudged = x + NUDGE * np.eye(unknowns + 1, unknowns, -1)
        seen = local(nudged[:7, :6])
        by_lens = (lens_at(*each[6:]).project(seen[:1]) for each in nudged[7:])
        found = np.concatenate([lens_at(*x[6:]).project(seen), *by_lens]).reshape(unknowns + 1, -1)
        changes = (found[1:] - found[0]).T / NUDGE
        return np.where(np.isnan(changes), 0.0, changes)

    unposed = replace(start, rotation=np.eye(3), position=np.zeros(3))
    result = least_squares(
        errors, np.zeros(unknowns), slopes, x_scale="jac", ftol=1e-6, max_nfev=40
    )
    variance = max(2 * result.cost / (pixels.size - unknowns), CLICK_ERROR**2)
    information = result.jac.T @ result.jac / variance + 1e-6 * np.eye(unknowns)
    lens = replace(lens_at(*result.x[6:]), rotation=start.rotation, position=start.position)
    camera = moved(lens, result.x[:3], result.x[3:6])
    return PoseFit(camera, 2 * result.cost, variance, np.linalg.pinv(information))
