"""Where a camera alone puts people on its floor, and where several cameras together do."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.body import BODY, BODY_SPREAD, INWARD, dot
from floortrack.calibration.solvers.people.footing import on_ground
from floortrack.calibration.solvers.people.sightings import Sightings, Views, locate, sum_by
from floortrack.calibration.solvers.site.footage import Footage
from floortrack.common.arrays import Bools, Floats, Ints

WORST_MISFIT = 9.0  # chi-squared, beyond which a box is not of a whole, upright person
VAGUEST = 1.2  # metres of uncertainty in a place that is still of use
PACE_NOISE = 0.15  # m/s, besides what the place's own uncertainty brings
WALKING, RUNNING = 0.35, 4.0  # m/s


@dataclass(frozen=True)
class Shape:
    """How the site's detector draws people: see `Views`."""

    body: Floats
    outline: Floats

    def apply(self, views: Views) -> Views:
        views.body, views.outline = self.body, self.outline
        return views


# Heads are narrower than the engine's, and walkers stride. A chain of cameras bends without that.
USUAL_SHAPE = Shape(BODY, np.array([0, 0, 0.3, 0.06, 0]))


@dataclass(frozen=True)
class Footprints:
    """n people, each at an instant. Lengths are in metres on the floor."""

    instant: Ints  # (n,) in order
    information: Floats  # (n, 4, 5) see `Views.information`
    states: Floats  # (n, 4) x, y, height, radius
    surface: Ints  # (n,) that each stands on
    base: Floats  # (n,) its z there
    covariances: Floats  # (n, 2, 2) of x and y
    velocities: Floats  # (n, 2)
    firmness: Floats  # (n,) the inverse variance of a velocity; 0 if it is not known
    walking: Bools  # (n,)

    @property
    def places(self) -> Floats:
        return self.states[:, :2]

    @property
    def feet(self) -> Floats:
        return np.column_stack([self.places, self.base])

    def where(self, chosen: Bools | Ints) -> "Footprints":
        return Footprints(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def carried(self, turn: float, shift: complex) -> "Footprints":
        """Turned about the origin and then shifted. They can no longer be fused."""
        R = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        states = np.hstack([self.places @ R.T + [shift.real, shift.imag], self.states[:, 2:]])
        covariances, velocities = R @ self.covariances @ R.T, self.velocities @ R.T
        return replace(self, states=states, covariances=covariances, velocities=velocities)


def plot(
    camera: Camera,
    footage: Footage,
    rows: Ints,
    instant: Ints,
    lag: Floats,
    shape: Shape,
    ground: Ground,
) -> tuple[Sightings, Footprints]:
    """Those of these rows of the footage that the camera makes whole, upright people of."""
    sightings = Sightings.untracked(footage.boxes[rows], instant=instant)
    views = shape.apply(Views([camera], replace(sightings, lag=lag), ground))
    planes, weights = views.planes(), views.usable / views.noise**2
    information = views.information(planes, weights)
    states, covariances = views.people(information)
    middles = on_ground(ground, views.surface, states[:, :2]) + states[:, 2:3] * [0, 0, 0.5]
    arms = middles - camera.position
    misfits = dot(weights, planes.errors(states) ** 2)
    misfits += np.sum(((states[:, 2:] - shape.body) / BODY_SPREAD) ** 2, axis=1)
    variances = covariances[:, 0, 0] + covariances[:, 1, 1]
    sound = (misfits < WORST_MISFIT) & (variances < VAGUEST**2) & (dot(arms, views.rays(0)) > 0)
    # A side that is cut off may take the head or the feet with it.
    sound &= views.usable[:, ::2].all(axis=1) & views.usable[:, 1::2].any(axis=1)

    # An edge that moves inward at some rate pushes its person along at that rate times the range.
    pushes = footage.rates[rows] * INWARD * views.pitch * np.sqrt(dot(arms, arms))[:, None]
    pulls = ((weights * pushes)[:, None] @ planes.rows)[:, 0]
    velocities = dot(covariances[:, :2], pulls[:, None])
    speeds = np.hypot(*velocities.T)
    known = speeds < RUNNING
    velocities[~known] = 0.0
    since = np.pad(velocities * lag[:, None], ((0, 0), (0, 2)))
    information[..., 4] -= dot(information[..., :4], since[:, None])
    footprints = Footprints(
        instant,
        information,
        states - since,
        views.surface,
        ground.heights(views.surface, (states - since)[:, :2]),
        covariances[:, :2, :2],
        velocities,
        known / (PACE_NOISE**2 + variances / 2),
        known & (speeds > WALKING) & footage.walker[rows],
    )
    sightings = replace(sightings, lag=lag, velocity=velocities, tracklet=footage.tracklet[rows])
    return sightings.where(sound), footprints.where(sound)


def fuse(parts: Sequence[Footprints], groups: Ints, shape: Shape) -> tuple[Ints, Footprints]:
    """One footprint for each label in `groups`, which has one for each row of `parts` in turn."""
    columns = ([getattr(part, field.name) for part in parts] for field in fields(Footprints))
    every = Footprints(*map(np.concatenate, columns))
    labels, first, group = np.unique(groups, return_index=True, return_inverse=True)
    information = sum_by(group, every.information, len(labels))
    states, covariances = locate(information, shape.body)
    firmness = np.bincount(group, every.firmness)
    momenta = sum_by(group, every.velocities * every.firmness[:, None], len(labels))
    velocities = momenta / np.maximum(firmness, 1e-9)[:, None]
    fused = Footprints(
        every.instant[first],
        information,
        states,
        every.surface[first],
        every.base[first],
        covariances[:, :2, :2],
        velocities,
        np.minimum(firmness, PACE_NOISE**-2),
        (np.bincount(group, every.walking) > 0) & (np.hypot(*velocities.T) > WALKING),
    )
    order = np.argsort(fused.instant, kind="stable")
    return labels[order], fused.where(order)
