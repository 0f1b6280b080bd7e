"""The ground's height in each part of one camera's view.

Someone who stands above the stated ground seems taller on it, and farther away, by one factor:

    log seeming size = log size of the walker + lift of the cell

Walkers differ by a few per cent, but each keeps their size from cell to cell, and a second camera
gives it outright. Cells are cut by where feet are seen, since a cut by estimated place would sort
the tall from the short.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.body import BODY, dot
from floortrack.calibration.solvers.people.sightings import sum_by
from floortrack.calibration.solvers.relief.walkers import Walkers
from floortrack.common.arrays import Bools, Floats, Ints

CELL_M = 1.5  # on the stated ground
VISIT = 20  # instants, after which a walker in a cell says something new

# Standard deviations, in the log of a size.
STATURE, GAIT = 0.06, 0.03  # from walker to walker, and from visit to visit
DRAWING = 0.03  # from place to place, in how tall a detector draws people
# And of the height that a sound calibration gives a real floor: in metres, and as a slope.
UNEVEN_M, UNEVEN = 0.05, 0.006

HABITS = np.linspace(-0.06, 0.06, 13)  # the lifts that may be common to a whole view
NOWHERE = 0.1  # the share of a view, under which it is taken to show no ground that is as stated
SHORTEST, STOUT = 0.88, 0.25  # the size and the stoutness at which legs are taken to be hidden


@dataclass(frozen=True)
class Cells:
    """n of them. Lengths are in metres."""

    camera: Ints  # (n,)
    feet: Floats  # (n, 3) where its walkers are
    surface: Ints  # (n,) the stated one that is nearest to that
    rise: Floats  # (n,) above that surface
    noise: Floats  # (n,) the standard deviation of the rise, which more walkers would lower
    doubt: Floats  # (n,) the same, with the errors that last
    lift: Floats  # (n,)
    visits: Ints  # (n,)
    crossed: Bools  # (n,) it rests on two cameras' rays, and not on people's heights alone
    size: Floats  # (n,) of its people, if they stand there, over the camera's usual
    stoutness: Floats  # (n,) see `Walkers`

    @property
    def whole(self) -> Bools:
        """Whether their people are not half hidden."""
        return (self.size > SHORTEST) & (self.stoutness < STOUT)

    @staticmethod
    def join(parts: Sequence["Cells"]) -> "Cells":
        columns = ([getattr(part, field.name) for part in parts] for field in fields(Cells))
        return Cells(*map(np.concatenate, columns))

    def where(self, chosen: Bools | Ints) -> "Cells":
        return Cells(*(getattr(self, field.name)[chosen] for field in fields(self)))


def measure(index: int, walkers: Walkers, usual: float, ground: Ground) -> tuple[Cells, Ints]:
    """One camera's cells, and that of each box. `usual` is the size of its people."""
    origin, rays = walkers.camera.position, walkers.feet * walkers.seeming[:, None]
    cell = _labels(walkers.surface, *np.floor((origin + rays)[:, :2].T / CELL_M).astype(int))
    boxes, seen = np.bincount(cell), walkers.surface[np.unique(cell, return_index=True)[1]]
    rays, visits = sum_by(cell, rays, len(boxes)) / boxes[:, None], _visits(walkers, cell, usual)
    counts = np.bincount(visits.cell)
    crossed = np.bincount(visits.cell, visits.firmness > 0) >= np.maximum(2, counts / 4)
    lift, covariance = _lifts(visits)
    habit, relative = _habit(lift, covariance, counts / dot(rays, rays))
    lift, variance = lift - habit * ~crossed, np.where(crossed, np.diag(covariance), relative)

    rays *= np.exp(-lift)[:, None]
    feet, away = origin + rays, np.hypot(*rays.T[:2])
    surfaces = np.array([seen, seen if ground.flat else ground.under(feet)])
    rises = feet[:, 2] - ground.heights(surfaces, feet[:, :2])
    nearer = np.abs(rises).argmin(axis=0), np.arange(len(lift))
    drop = (origin[2] - ground.heights(seen, origin[:2])) * np.exp(-lift)  # metres per unit of lift
    # From above or through a fisheye, a box's length is much a matter of its person's width.
    drawing = DRAWING * np.hypot(1, 2 * (rays[:, 2] / away) ** 2) * (1 + walkers.camera.fisheye)
    lasting = (
        UNEVEN_M**2 + (UNEVEN * away) ** 2 + (drawing * np.where(crossed, BODY[0] / 2, drop)) ** 2
    )
    cells = Cells(
        camera=np.full(len(lift), index),
        feet=feet,
        surface=surfaces[nearer],
        rise=rises[nearer],
        noise=np.sqrt(variance) * drop,
        doubt=np.sqrt(variance * drop**2 + lasting),
        lift=lift,
        visits=counts,
        crossed=crossed,
        size=np.exp(np.bincount(cell, np.log(walkers.seeming)) / boxes - lift) / usual,
        stoutness=np.bincount(cell, walkers.stoutness) / boxes,
    )
    return cells, cell


@dataclass(frozen=True)
class _Visits:
    """m of them, each of one walker to one cell."""

    cell: Ints
    walker: Ints
    seeming: Floats  # the log of their size on the stated ground, over the usual
    outright: Floats  # the lift by two cameras' rays
    firmness: Floats  # the inverse variance of that; 0 if there is none


def _visits(walkers: Walkers, cell: Ints, usual: float) -> _Visits:
    visit = _labels(cell, walkers.tracklet, walkers.instant // VISIT)
    first, boxes = np.unique(visit, return_index=True)[1], np.bincount(visit)
    seeming, precision = np.log(walkers.seeming), walkers.size_sd**-2
    outright, firmness = (
        np.nan_to_num(seeming - np.log(walkers.size)),
        np.bincount(visit, precision),
    )
    return _Visits(
        cell[first],
        _labels(walkers.tracklet[first]),
        np.bincount(visit, seeming) / boxes - np.log(usual),
        np.bincount(visit, outright * precision) / np.maximum(firmness, 1e-9),
        np.minimum(firmness / boxes, (GAIT / 3) ** -2),
    )


def _lifts(visits: _Visits) -> tuple[Floats, Floats]:
    """The cells' lifts and their covariance, under Student's t and with the walkers eliminated."""
    cell, walker = visits.cell, visits.walker
    counts, walkers = np.bincount(cell), walker.max() + 1
    ordered = visits.seeming[np.lexsort((visits.seeming, cell))]
    lift, size = ordered[np.cumsum(counts) - (counts + 1) // 2], np.zeros(walkers)
    for slack in (STATURE, STATURE / 2, 0.0, 0.0):
        seeming = _weights(visits.seeming - size[walker] - lift[cell], GAIT**-2, slack)
        outright = _weights(visits.outright - lift[cell], visits.firmness, slack)
        ties = np.zeros((walkers, len(lift)))
        np.add.at(ties, (walker, cell), seeming)
        stiffness = ties.sum(axis=1) + _weights(size, STATURE**-2, 0.0)
        pulls = np.bincount(walker, seeming * visits.seeming)
        matrix = np.diag(np.bincount(cell, seeming + outright)) - ties.T / stiffness @ ties
        vector = np.bincount(cell, seeming * visits.seeming + outright * visits.outright)
        lift = np.linalg.solve(matrix, vector - ties.T @ (pulls / stiffness))
        size = (pulls - ties @ lift) / stiffness
    return lift, np.linalg.inv(matrix)


def _weights(errors: Floats, precision: Floats | float, slack: float) -> Floats:
    """`slack` is what the errors may be while the fit is still rough."""
    return precision / (0.8 + errors**2 * precision / (1 + slack**2 * precision) / 5)


def _habit(lift: Floats, covariance: Floats, weights: Floats) -> tuple[float, Floats]:
    """The commonest small lift, and the variances of all lifts against it.

    A camera's few walkers may all be tall, or be drawn so, and that is no relief.
    """
    near = weights / weights.sum() * np.exp(-(((lift - HABITS[:, None]) / GAIT) ** 2) / 2)
    best = int(np.argmax((near.sum(axis=1) + NOWHERE) * np.exp(-((HABITS / STATURE) ** 2) / 4)))
    shares = near[best] / max(near[best].sum(), NOWHERE)
    variances = np.diag(covariance) - 2 * covariance @ shares + shares @ covariance @ shares
    return float(HABITS[best]), variances.clip(0)


def _labels(*columns: Ints) -> Ints:
    """A number from 0 up for each different row."""
    offsets = [column - column.min() for column in columns]
    keys = np.ravel_multi_index(offsets, [offset.max() + 1 for offset in offsets])
    return np.unique(keys, return_inverse=True)[1]
