"""What a few seconds of one camera's boxes say of its clock."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.sync.alignment import Sightings, Witness, fits, partners

FEWEST_BOXES = 9
LEAST_OFFSET_S = 0.07
SURE_OFFSET_S = 0.45  # lasting errors of boxes can mimic a smaller one
FLANK_S = 0.8  # by which whatever moves is out of place

# Mean fits, which are from 0 to 1.
_FAIR_FIT, _GOOD_FIT = 0.35, 0.5
_PEAK, _SURE_GAIN = 0.06, 0.1
_POOR, _SURE_FIT = 0.6, 0.75  # shares of the usual fit
_MOVED_M = 0.4  # in `FLANK_S`
_SURE_SIGMAS = 4.0
_PEAK_SIGMAS = 3.0  # by which the best offset must lead its flanks, and the next best
_NEARBY = np.array([-FLANK_S, -0.4, -0.2, -0.1, 0, 0.1, 0.2, 0.4, FLANK_S])


class Verdict(Enum):
    IN_TIME = auto()
    AT_REST = auto()  # the boxes fit, but move too little for the time to matter
    OFFSET = auto()
    MAYBE_OFFSET = auto()
    NO_FIT = auto()  # others see the same floor, and something else on it
    NO_EVIDENCE = auto()  # nothing moves, or nobody else sees it


class Finding(NamedTuple):
    verdict: Verdict
    ahead: float = 0.0  # seconds by which its stamps are
    fit: float = 0.0


class Comparison(NamedTuple):
    """Some of a suspect's boxes, and those to whom they are put. Fits are as a `Trial`'s."""

    own: Sightings
    itself: Witness
    witnesses: list[Witness]

    def fits(self, offsets: Floats) -> Floats:
        own = self.own
        return np.array([fits(own, one, partners(own, one, offsets)) for one in self.witnesses])

    def thinned(self) -> "Comparison":
        """Enough to find a peak, though not to be sure of it. The boxes are in no order."""
        position, *columns = self.own
        count = max(2 * len(columns[0]) // 5, 4 * FEWEST_BOXES)
        return self._replace(own=Sightings(position, *(column[:count] for column in columns)))

    def moves(self) -> bool:
        moved = np.abs(partners(self.own, self.itself, np.array([FLANK_S])) - self.own.places)
        return 2 * np.sum(moved > _MOVED_M) > np.isfinite(moved).sum()

    def recalibrated(self) -> "Comparison":
        """If a poor calibration has moved all the boxes one way."""
        own = self.own
        apart = np.array([partners(own, one, np.zeros(1)) for one in self.witnesses]) - own.places
        apart = apart[np.isfinite(apart)]
        by = complex(np.median(apart.real), np.median(apart.imag)) if len(apart) else 0
        return self._replace(own=own._replace(places=own.places + by))


class Trial:
    """Of one camera, or of several that share a clock.

    Fits are (witnesses, offsets, boxes), and NaN where a witness cannot say.
    """

    def __init__(self, comparisons: list[Comparison]) -> None:
        self._comparisons = comparisons
        self._witnesses = sum(len(one.witnesses) for one in comparisons)

    def glance(self, rivals: Floats) -> Finding | None:
        """A quick verdict, if neither a nearby offset nor one of these would fit much better."""
        means = _means(self._fits(np.r_[_NEARBY, rivals]))
        fit, flanks = means[len(_NEARBY) // 2], means[[0, len(_NEARBY) - 1]]
        if fit < _FAIR_FIT or means.max() - fit > _least_gain(fit, FLANK_S) / 2:
            return None
        if 0 <= flanks.max() < fit - _PEAK:
            return Finding(Verdict.IN_TIME, fit=fit)
        return Finding(Verdict.AT_REST) if fit > _GOOD_FIT else None

    def search(self, offsets: Floats, usual_fit: float) -> Finding:
        """Well under `usual_fit`, only some of the objects line up, as they may by chance."""
        means = _means(Trial([one.thinned() for one in self._comparisons])._fits(offsets))
        peak, poor = offsets[means.argmax()], means.max() < _POOR * usual_fit
        if means.max() < 0:
            return Finding(Verdict.NO_EVIDENCE)
        if poor and abs(peak) > 2 * LEAST_OFFSET_S:
            return Finding(Verdict.NO_FIT)
        runner_up = offsets[np.where(np.abs(offsets - peak) > FLANK_S, means, -2).argmax()]
        offsets = peak + np.arange(-0.1, 0.101, 0.02)
        means = _means(self._fits(offsets))
        best, fit = float(offsets[means.argmax()]), means.max()
        tried = self._fits(np.array([best, 0, best - FLANK_S, best + FLANK_S, runner_up]))
        leads = [_gain(tried[:, 0], tried[:, rival]) for rival in range(1, 5)]
        if any(lead <= min(_PEAK, _PEAK_SIGMAS * error) for lead, error in leads[1:3]):
            unfit = poor or (fit < _GOOD_FIT and any(one.moves() for one in self._comparisons))
            return Finding(Verdict.NO_FIT if unfit else Verdict.NO_EVIDENCE)
        slight = abs(best) < SURE_OFFSET_S / 2 and leads[0][0] < _least_gain(fit, best) / 2
        if slight or abs(best) < LEAST_OFFSET_S:
            return Finding(Verdict.IN_TIME, fit=usual_fit if poor else fit)
        if poor:
            return Finding(Verdict.NO_FIT)
        distinct = fit > _SURE_FIT * usual_fit and all(
            lead > _PEAK_SIGMAS * error for lead, error in leads[1:] if error < math.inf
        )
        return self._weigh(best, fit, tried, distinct)

    def _weigh(self, best: float, fit: float, tried: Floats, distinct: bool) -> Finding:
        """A peak against no offset. `tried` is at the peak, at none, and on its two flanks."""
        at_best, as_it_is, *rivals = tried.swapaxes(0, 1)[:4]
        least, backers = _least_gain(fit, best), self._witnesses
        if np.isfinite(as_it_is).any():  # or it claims a time that the others have not seen
            rivals = [as_it_is, self._recalibrated()]
            backers = _backers(at_best, as_it_is, least / 2)
        gains = [_gain(at_best, rival) for rival in rivals]
        if not backers or min(gain for gain, _ in gains) < least:
            return Finding(Verdict.NO_EVIDENCE)
        # To one witness, a poor calibration along one walker's path looks like a small offset.
        sure_gain = _SURE_GAIN if backers > 1 else 2 * _SURE_GAIN
        sure = (
            distinct
            and abs(best) > (SURE_OFFSET_S if backers > 1 else FLANK_S)
            and backers >= min(self._witnesses, 2)
            and all(gain > max(sure_gain, _SURE_SIGMAS * error) for gain, error in gains)
        )
        return Finding(Verdict.OFFSET if sure else Verdict.MAYBE_OFFSET, best)

    def _fits(self, offsets: Floats) -> Floats:
        parts = [one.fits(offsets) for one in self._comparisons]
        shape = self._witnesses, len(offsets), sum(part.shape[2] for part in parts)
        whole, row, column = np.full(shape, math.nan), 0, 0
        for part in parts:
            whole[row : row + len(part), :, column : column + part.shape[2]] = part
            row, column = row + len(part), column + part.shape[2]
        return whole

    def _recalibrated(self) -> Floats:
        return Trial([one.recalibrated() for one in self._comparisons])._fits(np.zeros(1))[:, 0]


def _means(tried: Floats) -> Floats:
    """For each offset; -1 where too few boxes could be tried."""
    known = np.isfinite(tried)
    means = np.where(known, tried, 0).sum(axis=(0, 2)) / (known.sum(axis=(0, 2)) + 1)
    boxes = known.any(axis=0).sum(axis=1)
    return np.where(boxes < max(FEWEST_BOXES, boxes.max() / 3), -1, means)


def _gain(tried: Floats, rival: Floats) -> tuple[float, float]:
    """The mean and its error, over the boxes that both (witnesses, boxes) have."""
    gains = tried - rival
    gains = np.nanmean(gains[:, np.isfinite(gains).any(axis=0)], axis=0)
    if len(gains) < FEWEST_BOXES / 2:
        return 0.0, math.inf
    return gains.mean(), gains.std() / math.sqrt(len(gains))


def _least_gain(fit: float, offset: float) -> float:
    """The better the boxes and the calibration, the smaller a gain that means something."""
    return max(0.025, (0.12 if abs(offset) > SURE_OFFSET_S else 0.28) * (1 - fit))


def _backers(tried: Floats, rival: Floats, least: float) -> int:
    """How many witnesses gain, if most do. If only one does, that one's clock is wrong."""
    speaking = (np.isfinite(tried) | np.isfinite(rival)).sum(axis=1) >= FEWEST_BOXES / 2
    gains = np.nansum(tried - rival, axis=1) / (np.isfinite(tried - rival).sum(axis=1) + 1)
    backers = int(np.sum(gains[speaking] > least))
    return backers if 2 * backers > speaking.sum() else 0
