"""Calibrating from pixel and floor point pairs that a person measured, slips included."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import fdtri

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.footing import FLAT, cast_on, levels_at
from floortrack.calibration.solvers.pose import (
    CLICK_ERROR,
    Free,
    PoseFit,
    candidate_poses,
    solve_pose,
)
from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.errors import InputError
from floortrack.common.tables import read_table

MOST_PAIRS = 1000
MOST_OUTLIERS = 6
SMALLEST_GAIN = 25.0  # half the fall in the squared pixel errors, for which a pair is left out
WORST_FIT = 0.01  # RMS error as a share of the image's diagonal
VAGUEST_FOCAL = 0.15  # its standard deviation, as a share
FEWEST_FOR_BEND, FEWEST_FOR_FISHEYE = 7, 5  # pairs
ON_THE_GROUND_M = 0.02
SLOPPY = 3.0  # pixels of error, beyond what clicking explains
CLEARLY = 4.0  # variances
STEEP = np.radians(12)  # from straight down
COLUMNS = {
    "u": ["px", "pixel x", "pixel u", "image x", "image u", "img x", "x px", "u px", "column"],
    "v": ["py", "pixel y", "pixel v", "image y", "image v", "img y", "y px", "v px", "row"],
    "x": ["floor x", "world x", "map x", "x m"],
    "y": ["floor y", "world y", "map y", "y m"],
    "z": ["floor z", "world z", "map z", "z m"],
    "name": ["label", "point", "id"],
}


@dataclass(frozen=True)
class PointPairs:
    names: list[str]
    pixels: Floats  # (n, 2)
    points: Floats  # (n, 3) world, metres


@dataclass(frozen=True)
class PairsFit:
    camera: Camera
    used: Bools  # (n,) false for an outlying pair
    pixel_errors: Floats  # (n,)
    floor_errors: Floats  # (n,) metres from each point to where its pixel's ray passes its height
    position_sd: float  # metres
    focal_sd: float  # as a share of the focal length; 0 if it was known
    bend_sd: float  # of the distortion's k1; 0 if it was not solved


def read_pairs(path: Path, units: str = "m", ground: Ground = FLAT) -> PointPairs:
    """A point without a z lies on the ground."""
    names: list[str] = []
    pixels, points = [], []
    for row in read_table(path, COLUMNS, required="uvxy", headerless=True):
        if len(names) == MOST_PAIRS:
            raise InputError(f"{path} has more pairs than the limit of {MOST_PAIRS}")
        names.append(f"line {row.line}" + (f" ({row.text('name')!r})" if "name" in row else ""))
        pixels.append([row.number("u"), row.number("v")])
        place = [row.metres("x", units), row.metres("y", units)]
        z = row.metres("z", units) if "z" in row else _z_at(place, ground, row.where)
        points.append([*place, z])
    if np.any(np.abs(points) > 1e10):
        raise InputError(f"{path} has a point over 1e10 m from the origin: check the numbers")
    return PointPairs(names, np.reshape(pixels, (-1, 2)), np.reshape(points, (-1, 3)))


def _z_at(place: list[float], ground: Ground, where: str) -> float:
    heights = levels_at(ground, np.array([place]))[1][:, 0]
    if len(heights := heights[np.isfinite(heights)]) > 1:
        levels = " or ".join(f"{z:.2f}" for z in heights)
        raise InputError(f"{where}: the scene has ground at z = {levels} m there: add a column z")
    return float(heights[0])


def fit_pairs(lens: Camera, pairs: PointPairs, free: Free, ground: Ground = FLAT) -> PairsFit:
    """Solve the pose without any outlying pairs, and refuse a fit that cannot be trusted.

    Distortion that is `free` is kept only if the pairs show it.
    """
    size = np.array(lens.resolution)
    for name, pixel in zip(pairs.names, pairs.pixels, strict=True):
        if np.any(np.abs(pixel - size / 2) > 0.55 * size):
            raise InputError(
                f"{name}: pixel {pixel.tolist()} is outside the {size[0]}x{size[1]} image: "
                "check the resolution and the order of the columns"
            )
    if free.bend:
        free = _wide_family(lens, pairs, free)
    used = _inliers(lens, pairs, free)
    pixels, points = pairs.pixels[used], pairs.points[used]
    if free.bend and not _shows_bend(lens, pixels, points, free):
        free = Free(free.focal)
    if free.focal and not lens.fisheye:
        _refuse_fisheye(lens, pairs, candidate_poses(lens, pixels, points, free)[0], used)
    surfaces = ground.under(pairs.points)
    floors = ground.heights(surfaces, pairs.points[:, :2])
    fit = solve_pose(lens, pixels, points, free, floors[used].min())
    refuse_misfit(fit, len(pixels), WORST_FIT)
    spreads = np.sqrt(np.diag(fit.covariance))
    if free.focal and spreads[6] > VAGUEST_FOCAL:
        raise InputError(f"the points do not determine the focal length, {_why_vague(fit, pixels)}")
    return PairsFit(
        fit.camera,
        used,
        _pixel_errors(fit.camera, pairs),
        _floor_errors(fit.camera, pairs, ground, surfaces),
        float(np.linalg.norm(spreads[3:6])),
        float(spreads[6]) if free.focal else 0.0,
        float(spreads[-1]) if free.bend else 0.0,
    )


def _wide_family(lens: Camera, pairs: PointPairs, free: Free) -> Free:
    """With k1 alone a wide image folds back in its corners, so that must fit clearly better."""
    if len(pairs.names) < FEWEST_FOR_BEND:
        return Free(free.focal)
    if lens.fisheye:
        return free
    bare = replace(free, k2_follows=False)
    usual, other = (candidate_poses(lens, pairs.pixels, pairs.points, f)[0] for f in (free, bare))
    return bare if other.cost < usual.cost - CLEARLY * other.variance else free


def _shows_bend(lens: Camera, pixels: Floats, points: Floats, free: Free) -> bool:
    bent, plain = (candidate_poses(lens, pixels, points, f)[0] for f in (free, Free(free.focal)))
    chance = fdtri(1, pixels.size - 6 - free.count, 0.995)
    return bool(plain.cost - bent.cost > chance * bent.variance)


def _refuse_fisheye(lens: Camera, pairs: PointPairs, best: PoseFit, used: Bools) -> None:
    """A pinhole can pass for one by leaving out the pairs near the border, so all are counted."""
    if len(used) < FEWEST_FOR_FISHEYE or (used.all() and best.variance < SLOPPY**2):
        return
    free = Free(focal=True, bend=len(used) >= FEWEST_FOR_BEND)
    fisheye = replace(lens, fisheye=True)
    try:
        # Against a close fit of all pairs but one, a fisheye can win only by fitting that too.
        close = np.sum(~used) == 1 and best.variance <= CLEARLY * CLICK_ERROR**2
        kept = np.ones_like(used) if close else _inliers(fisheye, pairs, free)
        fit = candidate_poses(fisheye, pairs.pixels[kept], pairs.points[kept], free)[0]
    except InputError:
        return
    more = kept.sum() > used.sum() and fit.variance < 2 * best.variance
    if more or (kept.sum() >= used.sum() and CLEARLY * fit.variance < best.variance):
        raise InputError(
            f"the points fit a fisheye lens, to {np.sqrt(fit.cost / kept.sum()):.1f} px, and no "
            "ordinary one: give --model fisheye"
        )


def _why_vague(fit: PoseFit, pixels: Floats) -> str:
    camera = fit.camera
    if camera.rotation[2, 2] < -np.cos(STEEP):
        return "as the camera looks straight down: give the lens, or add points above the floor"
    if fit.variance > SLOPPY**2:
        few = f", or {FEWEST_FOR_BEND} pairs or more to solve its distortion"
        return (
            f"as the best pose misses them by {np.sqrt(fit.cost / len(pixels)):.0f} px: check the "
            f"pairs, and give the lens{few * (len(pixels) < FEWEST_FOR_BEND)}"
        )
    cover = np.prod(np.ptp(pixels, axis=0) / camera.resolution)
    return (
        f"as they show too little perspective, over {cover:.0%} of the image: add points that are "
        "nearer and farther, or give the lens"
    )


def refuse_misfit(fit: PoseFit, pairs: int, worst: float) -> None:
    if (rms := np.sqrt(fit.cost / pairs)) > worst * np.hypot(*fit.camera.resolution):
        raise InputError(
            f"the best pose still misses the points by {rms:.0f} px: check the pairs and the "
            "lens"
            + "; from six or more pairs, `floortrack calibrate points` can name a wrong one"
            * (pairs < 6)
        )


def _pixel_errors(camera: Camera, pairs: PointPairs) -> Floats:
    errors = np.linalg.norm(camera.project(pairs.points) - pairs.pixels, axis=1)
    return np.where(np.isnan(errors), np.inf, errors)


def _floor_errors(camera: Camera, pairs: PointPairs, ground: Ground, surfaces: Ints) -> Floats:
    rays, offsets = camera.rays(pairs.pixels), pairs.points - camera.position
    # A point above the floor may be level with the camera, so it is measured across its ray.
    across = np.linalg.norm(np.cross(rays, offsets), axis=1)
    along = np.linalg.norm(cast_on(ground, surfaces, camera, pairs.pixels) - pairs.points, axis=1)
    above = pairs.points[:, 2] - ground.heights(surfaces, pairs.points[:, :2])
    return np.where(
        np.abs(above) < ON_THE_GROUND_M, np.where(np.isnan(along), np.inf, along), across
    )


def _inliers(lens: Camera, pairs: PointPairs, free: Free) -> Bools:
    """Drop the pair that helps most, again and again, and keep the drops up to the last
    significant one. Testing only the first would let two wrong pairs hide each other."""

    def fit(mask: Bools, near: PoseFit | None = None) -> PoseFit:
        trusted = near and near.variance < (WORST_FIT * np.hypot(*lens.resolution)) ** 2
        focal = near.camera.matrix[0, 0] if near and trusted else None
        return candidate_poses(lens, pairs.pixels[mask], pairs.points[mask], free, focal)[0]

    count = len(pairs.names)
    used = inliers = np.ones(count, bool)
    current = fit(used)
    for _ in range(min(MOST_OUTLIERS, count - 4, max(1, count // 4))):
        errors = np.where(used, _pixel_errors(current.camera, pairs), -1)
        trials = []
        for index in np.argsort(-errors)[: min(used.sum(), 8 if count <= 8 else 4)]:
            mask = used & (np.arange(count) != index)
            try:
                trials.append((fit(mask, current), mask))
            except InputError:
                continue  # the rest would be collinear
        if not trials:
            break
        better, used = min(trials, key=lambda trial: trial[0].cost)
        gain, freedom = (current.cost - better.cost) / 2, 2 * used.sum() - 6 - free.count
        chance = fdtri(2, freedom, 1 - 0.01 / count) * better.cost / freedom
        if gain > max(min(chance, 200 * better.variance), SMALLEST_GAIN):
            inliers = used
        current = better
        if current.cost < 2 * SMALLEST_GAIN:
            break
    return inliers
