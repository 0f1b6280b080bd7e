"""How well cameras explain boxes that they were not fitted on, and how well they are pinned.

Either can fail alone. A wrong pose misses new boxes; a loose one, which rests on a thin overlap,
fits them there and is wrong on the rest of its floor.
"""

from dataclasses import dataclass

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.solvers.people.footing import cast_on
from floortrack.calibration.solvers.people.holdout import alternate
from floortrack.calibration.solvers.people.sightings import on_the_same_spot, sum_by
from floortrack.calibration.solvers.site.agreement import partners
from floortrack.calibration.solvers.site.descent import UNKNOWNS, Descent, stepped
from floortrack.calibration.solvers.site.footprints import Footprints
from floortrack.calibration.solvers.site.rig import TIGHT, Rig
from floortrack.common.arrays import Floats

PEOPLE = 250  # of each overlap, in a half's adjustment
PATCH = 2.0  # metres of floor, over which the boxes' own noise is averaged out
DRAWS, PROBES = 12, 60  # of the cameras, from their covariance; and of each one's people
LASTING = 2.0  # on the adjustment's standard deviations, since a box's errors last for seconds
UNCHECKED = 1.5  # and further on those of a pair, which no third view checks
# The frame is loosely held, and a whole step along it would not be linear. So draws lie this much
# nearer than they should, and what they change is divided by it.
SHRUNK = 1e-3
XY = np.array([1, 1j])

Draws = list[dict[int, Camera]]


@dataclass(frozen=True)
class Proof:
    """Of one camera, summed over both halves of the footage."""

    evidence: float  # see `Agreement`
    share: float
    people: int  # footprints that another camera has too
    gap_m: float  # from where it puts people to where the others do


@dataclass(frozen=True)
class Looseness:
    """How far draws of the cameras move things, as root mean squares."""

    people_m: float  # that one camera sees
    position_m: float  # of that camera
    range_m: float  # from it to its people
    zoom: float  # the log of its focal length
    stretches: Floats  # (DRAWS,) the share by which each draw enlarges the floor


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
    """The median, over people, of the mean gap on their patch of floor."""
    if not len(places):
        return np.inf
    _, patch = np.unique(np.floor(places / PATCH), axis=0, return_inverse=True)
    counts = on_the_same_spot(places, PATCH)
    means = sum_by(patch, gaps / counts[:, None], patch.max() + 1)[patch]
    return float(np.median(np.hypot(*means.T)))


def draw(involved: list[int], fit: Descent, further: Floats | float = 0.0) -> Draws:
    """Sets of cameras that the boxes would support about as well. `further` is more covariance."""
    paired = len(involved) == 2 and fit.loose[[0, UNKNOWNS]].all()
    covariance = (fit.covariance() + further).reshape(len(involved) * UNKNOWNS, -1)
    free = np.flatnonzero(np.diag(covariance) > 0)
    root = np.linalg.cholesky(covariance[np.ix_(free, free)])
    steps = np.zeros((DRAWS, len(covariance)))
    steps[:, free] = np.random.default_rng(0).standard_normal((DRAWS, len(free))) @ root.T
    steps = steps.reshape(DRAWS, -1, UNKNOWNS) * SHRUNK * LASTING * (UNCHECKED if paired else 1)
    return [dict(zip(involved, map(stepped, fit.cameras, step), strict=True)) for step in steps]


def _probes(prints: Footprints) -> Footprints:
    count = len(prints.instant)
    return prints.where(np.arange(0, count, -(-count // PROBES)))


def looseness(rig: Rig, draws: Draws, index: int) -> Looseness:
    """Against the floor of its best-linked camera, or its own if it is alone."""
    links = rig.links(index)
    anchor = max(links, key=links.__getitem__, default=index)
    cameras = {i: rig.members[i].camera for i in (index, anchor)}
    probes = {i: _probes(rig.members[i].footprints) for i in cameras}
    feet = {i: probes[i].feet for i in cameras}
    ranges = {i: np.linalg.norm(feet[i] - cameras[i].position, axis=1) for i in cameras}

    def moves(drawn: Camera, i: int) -> Floats:
        """Of the feet; none for those that are out of the picture."""
        now = cast_on(rig.ground, probes[i].surface, drawn, cameras[i].project(feet[i]))
        return np.nan_to_num(now - feet[i])[:, :2] @ XY

    found, spots = [], {i: at[:, :2] @ XY for i, at in feet.items()}
    for drawn in draws:
        frame = np.polyfit(spots[anchor], moves(drawn[anchor], anchor), 1, w=ranges[anchor] ** -2)
        people = moves(drawn[index], index) - np.polyval(frame, spots[index])
        before, after = (camera.position[:2] @ XY for camera in (cameras[index], drawn[index]))
        itself = after - before - np.polyval(frame, before)
        zoom = np.log(drawn[index].matrix[0, 0] / cameras[index].matrix[0, 0])
        found.append((np.median(np.abs(people)), abs(itself), zoom, frame[0].real))
    people, itself, zooms, stretches = np.transpose(found) / SHRUNK
    if len(rig.members) == 1:  # its scale is then its own to get wrong
        radius = np.median(np.abs(spots[index] - spots[index].mean()))
        people = np.hypot(people, stretches * radius)
    people_m, position_m, zoom = np.sqrt(
        np.mean(np.square([people, itself, zooms]), axis=1)
    ).tolist()
    return Looseness(people_m, position_m, float(np.median(ranges[index])), zoom, stretches)
