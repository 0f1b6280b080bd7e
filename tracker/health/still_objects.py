"""Offers a floor mask for what has stood still for an hour, such as a mannequin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from floortrack.calibration.camera import Polygon
from floortrack.common.polygons import enclosed, union
from floortrack.tracker.tracks import Tracks

STILL_FOR_S = 3600.0
NEAR_M, SLOW = 0.3, 0.3  # metres from its spot, and m/s, within which a track stands there
LEAST_PRESENCE, LONGEST_ABSENCE_S = 0.7, 120.0  # since passers-by hide it
# At a counter one person follows another. A mannequin loses its ID to a passer-by only rarely.
SETTLED_S, GONE_M, MOST_DEPARTURES = 10.0, 1.5, 5
MARGIN_M = 0.4  # from the spot to each side of its mask
LOOK_S = 4.0  # between two looks at the tracks
LONGEST_STEP_S = 10.0  # more is a gap in the data, which says nothing

Place = complex  # x + iy in metres


@dataclass(frozen=True)
class Offer:
    category: str
    position: tuple[float, float]  # world, metres
    polygon: Polygon  # for the scene's `ignore`, in metres


@dataclass
class _Spot:
    place: Place  # the mean of what stood there
    category: str
    age: float = 0.0  # seconds, like the next two
    present: float = 0.0
    absent: float = 0.0  # since anything last stood there
    holders: dict[str, float] = field(default_factory=dict)  # seconds that each live ID stood there
    departures: int = 0
    offered: bool = False


class StillObjects:
    """Follows places and not IDs, since a track that is hidden may come back under another."""

    def __init__(self) -> None:
        self._spots: list[_Spot] = []
        self._time = math.inf

    def add(self, tracks: Tracks) -> list[Offer]:
        """Take the tracks of every step. Returns the offers that are new."""
        if 0 <= (elapsed := tracks.time - self._time) < LOOK_S:
            return []
        self._time = tracks.time
        seconds = elapsed if 0 < elapsed <= LONGEST_STEP_S else 0.0
        points = tracks.positions[:, 0] + 1j * tracks.positions[:, 1]
        places = dict(zip(tracks.ids, points.tolist(), strict=True))
        slow = np.flatnonzero(np.square(tracks.velocities).sum(axis=1) < SLOW**2)
        standing: dict[int, str] = {}
        for row, index in zip(slow.tolist(), self._spots_at(points[slow]), strict=True):
            if index >= 0:
                standing[index] = tracks.ids[row]
            else:
                self._spots.append(_Spot(places[tracks.ids[row]], tracks.categories[row]))
        for index, spot in enumerate(self._spots):
            _follow(spot, standing.get(index), places, seconds)
        self._spots = list(filter(_lasts, self._spots))
        new = [spot for spot in self._spots if spot.age >= STILL_FOR_S and not spot.offered]
        for spot in new:
            spot.offered = True
        return list(map(_offer, new))

    def offers(self) -> list[Offer]:
        """All that still stand. Any thread may ask."""
        return [_offer(spot) for spot in self._spots if spot.offered]

    def forget(self, masks: Sequence[Polygon]) -> None:
        """What lies under them."""
        if masks and self._spots:
            places = np.array([(spot.place.real, spot.place.imag) for spot in self._spots])
            self._spots = list(compress(self._spots, ~enclosed(union(masks), places)))

    def _spots_at(self, points: np.ndarray) -> list[int]:
        """For each place, the nearest spot if it is near enough, or else -1."""
        if not self._spots or not len(points):
            return [-1] * len(points)
        spots = np.array([spot.place for spot in self._spots])
        order = np.argsort(spots.real)  # so that a crowd is not compared with every spot
        bounds = np.searchsorted(spots.real[order], np.add([[-NEAR_M], [NEAR_M]], points.real))
        found, ranked = [], list(zip(spots[order].tolist(), order.tolist(), strict=True))
        for point, first, last in zip(points.tolist(), *bounds.tolist(), strict=True):
            near = [(abs(spot - point), index) for spot, index in ranked[first:last]]
            found.append(min([(NEAR_M, -1), *near])[1])
        return found


def offer_text(offer: Offer) -> str:
    x, y = offer.position
    return (
        f"a {offer.category} at {x:g}, {y:g} m has not moved for an hour. If it is a mannequin or "
        f'the like, add this to the scene\'s "ignore": {[list(point) for point in offer.polygon]}'
    )


def _follow(spot: _Spot, holder: str | None, places: dict[str, Place], seconds: float) -> None:
    spot.age += seconds
    if holder is None:
        spot.absent += seconds
    elif seconds:
        spot.present, spot.absent = spot.present + seconds, 0.0
        spot.place += (places[holder] - spot.place) * seconds / spot.present
        spot.holders[holder] = spot.holders.get(holder, 0.0) + seconds
    for uid in list(spot.holders):
        if uid not in places:
            del spot.holders[uid]
        elif abs(places[uid] - spot.place) > GONE_M:
            spot.departures += spot.holders.pop(uid) >= SETTLED_S


def _lasts(spot: _Spot) -> bool:
    """A young spot is given up as soon as it has been empty for longer than it was held."""
    return (
        spot.absent <= min(LONGEST_ABSENCE_S, spot.present + LONGEST_STEP_S)
        and spot.present >= LEAST_PRESENCE * spot.age - LONGEST_ABSENCE_S
        and spot.departures <= MOST_DEPARTURES * max(1, spot.age / STILL_FOR_S)
    )


def _offer(spot: _Spot) -> Offer:
    middle = np.array([spot.place.real, spot.place.imag])
    square = middle + MARGIN_M * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    x, y = middle.round(2).tolist()
    return Offer(spot.category, (x, y), tuple(map(tuple, square.round(2).tolist())))
