"""What a few seconds of one camera's boxes say of its clock."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.tracker.sync.alignment import Sightings, Witness, fits, partners

FEWEST_BOXES = 9
LEAST_OFFSET_S = 0.07
FLANK_S = 0.8  # by which whatever moves is out of place

# Mean fits, which are from 0 to 1.
_FAIR_FIT, _GOOD_FIT = 0.35, 0.5
_PEAK, _SURE_GAIN = 0.06, 0.2
_MOVED_M = 0.4  # in `FLANK_S`
_SURE_OFFSET_S, _SURE_SIGMAS = 0.3, 4.0  # lasting errors of boxes can mimic a smaller offset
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


class Trial:
    """Fits are (witnesses, offsets, boxes), and NaN where a witness cannot say."""

    def __init__(self, own: Sightings, itself: Witness, witnesses: list[Witness]) -> None:
        self._own, self._itself, self._witnesses = own, itself, witnesses

    def glance(self) -> Finding | None:
        """A verdict if the boxes fit as they are, which is quickly seen."""
        means = _means(self._fits(_NEARBY))
        fit = means[len(means) // 2]
        if fit < _FAIR_FIT or means.max() - fit > _least_gain(fit, FLANK_S) / 2:
            return None
        if 0 <= max(means[0], means[-1]) < fit - _PEAK:
            return Finding(Verdict.IN_TIME, fit=fit)
        return Finding(Verdict.AT_REST) if fit > _GOOD_FIT else None

    def search(self, offsets: Floats, poor_fit: float) -> Finding:
        """Under `poor_fit`, only some of the objects line up, as they may by chance."""
        means = _means(self._fits(offsets))
        if means.max() < poor_fit:
            return Finding(Verdict.NO_EVIDENCE if means.max() < 0 else Verdict.NO_FIT)
        offsets = offsets[means.argmax()] + np.arange(-0.1, 0.101, 0.02)
        means = _means(self._fits(offsets))
        best = float(offsets[means.argmax()])
        least = _least_gain(means.max(), best)
        tried = self._fits(np.array([best, 0, best - FLANK_S, best + FLANK_S]))
        gains = [_gain(tried[:, 0], np.fmax(tried[:, 2], tried[:, 3]))]
        if gains[0][0] < _PEAK:
            unfit = means.max() < _GOOD_FIT and self._moves()
            return Finding(Verdict.NO_FIT if unfit else Verdict.NO_EVIDENCE)
        if abs(best) < LEAST_OFFSET_S:
            return Finding(Verdict.IN_TIME, fit=means.max())
        backers = len(self._witnesses)
        if np.isfinite(tried[:, 1]).any():  # or it claims a time that the others have not seen
            gains += [_gain(tried[:, 0], rival) for rival in (tried[:, 1], self._recalibrated())]
            backers = _backers(tried[:, 0], tried[:, 1], least / 2)
        if not backers or min(gain for gain, _ in gains) < least:
            return Finding(Verdict.NO_EVIDENCE)
        clear = all(gain > max(_SURE_GAIN, _SURE_SIGMAS * error) for gain, error in gains)
        # To one witness, a poor calibration along one walker's path looks like a small offset.
        large = abs(best) > (_SURE_OFFSET_S if backers > 1 else FLANK_S)
        sure = clear and large and backers >= min(len(self._witnesses), 2)
        return Finding(Verdict.OFFSET if sure else Verdict.MAYBE_OFFSET, best)

    def _fits(self, offsets: Floats, own: Sightings | None = None) -> Floats:
        own = own or self._own
        return np.array([fits(own, one, partners(own, one, offsets)) for one in self._witnesses])

    def _moves(self) -> bool:
        earlier = partners(self._own, self._itself, np.array([FLANK_S]))
        moved = np.abs(earlier - self._own.places)
        return 2 * np.sum(moved > _MOVED_M) > np.isfinite(moved).sum()

    def _recalibrated(self) -> Floats:
        """The fits with no offset, if a poor calibration has moved all the boxes one way."""
        own, none = self._own, np.zeros(1)
        apart = np.array([partners(own, one, none) for one in self._witnesses]) - own.places
        by = complex(np.nanmedian(apart.real), np.nanmedian(apart.imag))
        return self._fits(none, own._replace(places=own.places + by))[:, 0]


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
    return max(0.025, (0.12 if abs(offset) > _SURE_OFFSET_S else 0.28) * (1 - fit))


def _backers(tried: Floats, rival: Floats, least: float) -> int:
    """How many witnesses gain, if most do. If only one does, that one's clock is wrong."""
    speaking = (np.isfinite(tried) | np.isfinite(rival)).sum(axis=1) >= FEWEST_BOXES / 2
    gains = np.nansum(tried - rival, axis=1) / (np.isfinite(tried - rival).sum(axis=1) + 1)
    backers = int(np.sum(gains[speaking] > least))
    return backers if 2 * backers > speaking.sum() else 0
