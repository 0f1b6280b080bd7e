"""How well a rig's cameras explain boxes that they were not fitted on, and how well they are pinned.

Either can fail alone. A wrong pose misses new boxes; a loose one, which rests on a thin overlap,
fits them there and is wrong on the rest of its floor.
"""

from dataclasses import dataclass

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.solvers.people.holdout import alternate
from floortrack.calibration.solvers.people.sightings import on_the_same_spot, sum_by
from floortrack.calibration.solvers.site.agreement import partners
from floortrack.calibration.solvers.site.descent import UNKNOWNS, Descent, stepped
from floortrack.calibration.solvers.site.rig import TIGHT, Rig
from floortrack.common.arrays import Floats

PEOPLE = 250  # of each overlap, in a half's adjustment
PATCH = 2.0  # metres of floor, over which the boxes' own noise is averaged out
DRAWS, PROBES = 12, 60  # of the cameras, from their covariance; and of each one's people
LASTING = 2.0  # on the adjustment's standard deviations, since a box's errors last for seconds


@dataclass(frozen=True)
class Proof:
    """Of one camera, summed over both halves of the footage."""

    evidence: float  # see `Agreement`
    share: float
    people: int  # footprints that another camera has too
    gap_m: float  # from where it puts people to where the others do


def held_out(rig: Rig) -> dict[int, Proof]:
    """The cameras are fitted again on one half of the footage and tried on the other, both ways."""
    first, folds = alternate(np.arange(len(rig.instants))), []
    for half in (first, ~first):
        fitted = rig.at(rig.instants[half])
        fitted.adjust(fitted.movable, PEOPLE, steps=3)
        folds.append(fitted.at(rig.instants[~half]))
    return {index: _proof(folds, index) for index in rig.movable}


def _proof(folds: list[Rig], index: int) -> Proof:
    results, places, gaps = [fold.agreement(index) for fold in folds], [], []
    for fold in folds:
        own, others = fold.members[index].footprints, fold.others(index)[1]
        partner = partners(own, others, 3 * TIGHT)
        places.append(own.places[partner >= 0])
        gaps.append(places[-1] - others.places[partner[partner >= 0]])
    matched, expected = np.sum([(result.matched, result.expected) for result in results], axis=0)
    return Proof(
        sum(result.evidence for result in results),
        float(matched / max(expected, 1)),
        sum(map(len, gaps)),
        _lasting_gap(np.vstack(places), np.vstack(gaps)),
    )


def _lasting_gap(places: Floats, gaps: Floats) -> float:
    """The RMS of each patch's mean gap, a busy patch counting for more."""
    if not len(places):
        return np.inf
    _, patch = np.unique(np.floor(places / PATCH), axis=0, return_inverse=True)
    counts = on_the_same_spot(places, PATCH)
    means = sum_by(patch, gaps / counts[:, None], patch.max() + 1)[patch]
    return float(np.sqrt(np.mean(np.sum(means**2, axis=1))))


def draw(involved: list[int], fit: Descent) -> list[dict[int, Camera]]:
    """Sets of cameras that the boxes would support about as well."""
    covariance = fit.covariance.reshape(len(involved) * UNKNOWNS, -1)
    free = np.flatnonzero(np.diag(covariance) > 0)
    root = np.linalg.cholesky(covariance[np.ix_(free, free)])
    steps = np.zeros((DRAWS, len(covariance)))
    steps[:, free] = np.random.default_rng(0).standard_normal((DRAWS, len(free))) @ root.T
    # The frame is loosely held, and a full step along it would not be linear. See `SHRUNK`.
    steps = steps.reshape(DRAWS, -1, UNKNOWNS) * SHRUNK * LASTING
    return [dict(zip(involved, map(stepped, fit.cameras, step), strict=True)) for step in steps]


SHRUNK = 1e-3  # draws are this much nearer than they should be, so differences are divided by it


def looseness(rig: Rig, draws: list[dict[int, Camera]], index: int) -> float:
    """Metres by which the draws move a camera's people against those of its best-linked camera."""
    links = rig.links(index)
    probes = {}
    for camera in (index, *sorted(links, key=links.__getitem__)[-1:]):
        places = rig.members[camera].footprints.places
        feet = np.pad(places[:: -(-len(places) // PROBES)], ((0, 0), (0, 1)))
        probes[camera] = rig.members[camera].camera.project(feet)

    def floors(cameras: dict[int, Camera]) -> list[Floats]:
        return [cameras[i].floor_points(pixels) @ [1, 1j] for i, pixels in probes.items()]

    before, moves = floors({i: rig.members[i].camera for i in probes}), []
    seen = np.isfinite(before[-1])
    for cameras in draws:
        after = floors(cameras)
        similarity = np.polyfit(after[-1][seen], before[-1][seen], 1)
        moves.append(np.nanmedian(np.abs(np.polyval(similarity, after[0]) - before[0])))
    return float(np.sqrt(np.mean(np.square(moves)))) / SHRUNK
