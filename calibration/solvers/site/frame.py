"""What people cannot tell of a site: its exact scale, and its origin and axes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.body import BODY
from floortrack.calibration.solvers.site.footprints import Footprints
from floortrack.calibration.solvers.site.verification import SHRUNK
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError

# Standard deviations, as shares.
DRAWING = 0.05  # of how tall a detector draws a site's people, against `BODY`
STATURES = 0.055  # of one adult's height
CHILDREN = 0.28  # by which they are shorter; one or two people may well be, and a crowd is not
UNMODELLED, UNMODELLED_M = 0.02, 0.1  # of a length: loose boxes, and a floor that is not flat
PLAUSIBLE_M = 0.9, 2.6  # of the people's mean height


@dataclass(frozen=True)
class Length:
    """A measured height of one camera's lens, or the straight distance between two."""

    cameras: tuple[str, ...]
    metres: float

    def __str__(self) -> str:
        if len(self.cameras) == 1:
            return f"the height of {self.cameras[0]}, {self.metres:g} m"
        return f"the distance from {' to '.join(self.cameras)}, {self.metres:g} m"

    def among(self, cameras: Mapping[str, Camera]) -> float:
        first, *second = (cameras[uid].position for uid in self.cameras)
        return float(np.linalg.norm(first - second[0]) if second else first[2])


@dataclass(frozen=True)
class Scale:
    factor: float  # metres for each of the rig's own
    stature: float  # the median height in metres that this gives those who walk
    sd: float  # as a share
    lengths: tuple[Length, ...]  # that set it; none if the people's height did


def find_scale(
    cameras: Sequence[Camera],
    draws: Sequence[Mapping[int, Camera]],
    lengths: Sequence[Length],
    walkers: Footprints,
    stretches: Floats,
) -> Scale:
    """From those `lengths` that are between these cameras, or else from the walkers' height.

    `stretches` are the shares by which each of the `draws` enlarges the floor.
    """
    median = float(np.median(walkers.states[:, 2]))
    named = {camera.uid: camera for camera in cameras}
    if not (used := tuple(length for length in lengths if set(length.cameras) <= set(named))):
        people = np.quantile(np.bincount(walkers.instant)[walkers.instant], 0.9)  # at the least
        adults = max(STATURES / np.sqrt(people), stretches.std())
        spread = math.hypot(DRAWING, adults, CHILDREN / max(people, 2))
        return Scale(BODY[0] / median, BODY[0], spread, ())
    found = np.array([length.among(named) for length in used])
    drawn = [[length.among({c.uid: c for c in d.values()}) for length in used] for d in draws]
    variances = np.mean((np.log(drawn / found) / SHRUNK - stretches[:, None]) ** 2, axis=0)
    weights = 1 / (variances + UNMODELLED**2 + (UNMODELLED_M / found) ** 2)
    factors = np.array([length.metres for length in used]) / found
    for length, stature in zip(used, factors * median, strict=True):
        if not PLAUSIBLE_M[0] < stature < PLAUSIBLE_M[1]:
            likely = length.among(named) * BODY[0] / median
            raise InputError(
                f"{length}, would make the people {stature:.1f} m tall, and they suggest "
                f"{likely:.1f} m: check the cameras' names, and give it in metres"
            )
    mean = np.average(np.log(factors), weights=weights)
    scatter = np.average((np.log(factors) - mean) ** 2, weights=weights)
    factor = float(np.exp(mean))
    return Scale(factor, factor * median, float(np.sqrt(1 / weights.sum() + scatter)), used)


def carried(camera: Camera, factor: complex, shift: complex) -> Camera:
    """The camera on a floor whose every place x + iy goes to `factor` times that, plus `shift`."""
    turn = Rotation.from_rotvec([0, 0, np.angle(factor)]).as_matrix()
    position = abs(factor) * turn @ camera.position + [shift.real, shift.imag, 0]
    return replace(camera, rotation=turn @ camera.rotation, position=position)


def laid_on(camera: Camera, ground: Ground, surface: int) -> Camera:
    """The camera that is to a surface's plane what this one is to z = 0."""
    east, north = ground.terrain.planes["slope"][surface]
    tilt = Rotation.align_vectors([-east, -north, 1], [0, 0, 1])[0].as_matrix()
    below = np.append(camera.position[:2], ground.heights(surface, camera.position[:2]))
    position = below + tilt[:, 2] * camera.position[2]
    return replace(camera, rotation=tilt @ camera.rotation, position=position)


def squared_up(
    cameras: Sequence[Camera], places: Floats, factor: float
) -> tuple[list[Camera], Floats]:
    """Scale the site, lay x along its longer side, and start both axes just short of it.

    Its sides are those of the least rectangle round the cameras and where people were (n, 2), since
    cameras mostly hang on walls.
    """
    import shapely

    positions = np.array([camera.position[:2] for camera in cameras])
    extent = shapely.oriented_envelope(shapely.multipoints(np.vstack([positions, places])))
    along = max(np.diff(shapely.get_coordinates(extent), axis=0), key=np.linalg.norm)
    along /= np.linalg.norm(along)
    along *= 1 if along @ (places.mean(axis=0) - cameras[0].position[:2]) >= 0 else -1
    axes = factor * np.array([along, [-along[1], along[0]]]).T
    places, positions = places @ axes, positions @ axes
    origin = np.minimum(positions.min(axis=0), np.quantile(places, 0.005, axis=0)) - 0.5
    return [carried(c, complex(*axes[0]), -complex(*origin)) for c in cameras], places - origin
