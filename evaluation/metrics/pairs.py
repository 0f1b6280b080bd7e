"""Which rows of two tables lie near one another, and the best one-to-one choice among them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.compiled import compiled


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of rows of the same step, in order of step: the entries of a sparse matrix for each."""

    steps: Ints
    ours: Ints
    theirs: Ints
    edges: Ints  # (steps + 1, 2) the first row of each step, ours and theirs

    def where(self, keep: Bools) -> "Pairs":
        return replace(self, steps=self.steps[keep], ours=self.ours[keep], theirs=self.theirs[keep])

    def distances(self, ours: Floats, theirs: Floats) -> Floats:
        """Of each pair, given the places (rows, d) of both tables."""
        return np.linalg.norm(ours.take(self.ours, 0) - theirs.take(self.theirs, 0), axis=1)

    def best(self, weights: Floats) -> Bools:
        """The pairs of the greatest total weight in which no row occurs twice."""
        chosen = np.ones(len(weights), bool)
        for span in self.contested():
            chosen[span] = self.best_of_step(span, weights[span])
        return chosen

    def contested(self) -> Iterator[slice]:
        """The pairs of each step in which some row has a choice."""
        shared = (np.bincount(self.ours)[self.ours] > 1) | (
            np.bincount(self.theirs)[self.theirs] > 1
        )
        steps = np.flatnonzero(np.bincount(self.steps[shared]))
        return map(slice, *np.searchsorted(self.steps, [steps, steps + 1]).tolist())

    def best_of_step(self, span: slice, weights: Floats) -> Bools:
        """On the step's whole matrix, so that ties fall as they do in TrackEval."""
        step = self.steps[span.start]
        (top, left), (bottom, right) = self.edges[step : step + 2].tolist()
        rows, columns = self.ours[span] - top, self.theirs[span] - left
        cost = np.zeros((bottom - top, right - left))
        cost[rows, columns] = -weights
        cost[linear_sum_assignment(cost)] = 1
        return cost[rows, columns] == 1


def near_pairs(
    edges: tuple[Ints, Ints], places: tuple[Floats, Floats], reaches: tuple[ArrayLike, ArrayLike]
) -> Pairs:
    """The pairs that are no further apart, along x and along y, than their two reaches together.

    Each argument is ours and theirs: the steps' first rows, x and y (rows, 2), and metres.
    """
    ours, theirs = (
        np.vstack([xy.T, np.broadcast_to(np.asarray(reach), len(xy))]).astype(float, order="C")
        for xy, reach in zip(places, reaches, strict=True)
    )
    both = np.column_stack(edges)
    steps, our_rows, their_rows = _near(both, ours, theirs).reshape(-1, 3).T.copy()
    return Pairs(steps, our_rows, their_rows, both)


@compiled
def _near(edges: Ints, ours: Floats, theirs: Floats) -> Ints:
    found, count = np.empty(3 * ours.shape[1], np.int64), 0
    for step in range(len(edges) - 1):
        first, stop = edges[step, 1], edges[step + 1, 1]
        for i in range(edges[step, 0], edges[step + 1, 0]):
            if count + 3 * (stop - first) > len(found):
                found = np.concatenate((found, np.empty(count + 3 * (stop - first), np.int64)))
            x, y, own = ours[0, i], ours[1, i], ours[2, i]
            for j in range(first, stop):
                reach = own + theirs[2, j]
                if (abs(x - theirs[0, j]) <= reach) & (abs(y - theirs[1, j]) <= reach):
                    found[count], found[count + 1], found[count + 2] = step, i, j
                    count += 3
    return found[:count]
