"""Which track follows which true object. TrackEval counts this but does not tell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.evaluation.metrics.table import Table
from floortrack.evaluation.recording import Area

MATCH_M = 1.0  # CLEAR and Identity match within this
UNLIKE_M = 2.0  # similarity falls from 1 to 0 over this


@dataclass(frozen=True, eq=False)
class Pairing:
    """Truth and tracks over the same steps."""

    truth: Table
    tracks: Table

    def distances(self, step: int) -> Floats:
        """(true objects, tracks) on the floor, in metres."""
        truth, tracks = self.truth, self.tracks
        return cdist(truth.xy[truth.spans[step]], tracks.xy[tracks.spans[step]])

    def similarity(self, step: int) -> Floats:
        shape, near, values = self._similarities[step]
        similarity = np.zeros(shape)
        similarity.put(near, values)
        return similarity

    @cached_property
    def _similarities(self) -> list[tuple[tuple[int, ...], Ints, Floats]]:
        """Of each step, the matrix's shape and what is not 0: the metrics ask for it six times."""
        sparse = []
        for apart in map(self.distances, range(len(self.truth.times))):
            near = np.flatnonzero(apart < UNLIKE_M)
            sparse.append((apart.shape, near, 1 - apart.take(near) / UNLIKE_M))
        return sparse

    def of_category(self, name: str) -> "Pairing":
        return Pairing(self.truth.of_category(name), self.tracks.of_category(name))

    def cropped(self, area: Area) -> "Pairing":
        """The truth inside an area. A track near a true object is kept or dropped with it."""
        low, high = area[::2], area[1::2]
        keep_truth, keep_tracks = (
            np.asarray(((table.xy >= low) & (table.xy <= high)).all(axis=1))
            for table in (self.truth, self.tracks)
        )
        for step, (ours, theirs) in enumerate(self._spans()):
            apart = self.distances(step)
            rows, columns = linear_sum_assignment(np.minimum(apart, MATCH_M))
            near = apart[rows, columns] < MATCH_M
            keep_tracks[theirs][columns[near]] = keep_truth[ours][rows[near]]
        return Pairing(self.truth.where(keep_truth), self.tracks.where(keep_tracks))

    @cached_property
    def partners(self) -> Ints:
        """For each truth row, the row of its track, or -1.

        This is CLEAR's rule: pairs of the last step hold while they are near enough.
        """
        partners = np.full(len(self.truth.rows), -1)
        held = np.full(len(self.truth.ids), -1)
        for step, (ours, theirs) in enumerate(self._spans()):
            true_ids, track_ids = self.truth.rows["id"][ours], self.tracks.rows["id"][theirs]
            if not len(true_ids) or not len(track_ids):
                continue
            similarity = self.similarity(step)
            rows, columns = np.nonzero(similarity >= 1 - MATCH_M / UNLIKE_M - np.finfo(float).eps)
            cost, holds = np.zeros(similarity.shape), held[true_ids[rows]] == track_ids[columns]
            cost[rows, columns] = -similarity[rows, columns] - 1000 * holds
            rows, columns = linear_sum_assignment(cost)
            near = cost[rows, columns] < 0
            rows, columns = rows[near], columns[near]
            partners[ours][rows] = theirs.start + columns
            held[:] = -1
            held[true_ids[rows]] = track_ids[columns]
        return partners

    @cached_property
    def matches(self) -> tuple[np.ndarray, np.ndarray]:
        """Matched truth rows, one identity after another in order of time, and their tracks."""
        order = self.truth.by_identity
        order = order[self.partners[order] >= 0]
        return self.truth.rows[order], self.tracks.rows[self.partners[order]]

    @cached_property
    def errors(self) -> Floats:
        """Of each match, on the floor, in metres."""
        true, tracked = self.matches
        return np.linalg.norm((tracked["position"] - true["position"])[:, :2], axis=1)

    @cached_property
    def switches(self) -> Ints:
        """The matches at which a true object has another track than at its last match."""
        true, tracked = self.matches
        return 1 + np.flatnonzero((np.diff(true["id"]) == 0) & (np.diff(tracked["id"]) != 0))

    @cached_property
    def false(self) -> Bools:
        """For each track row, whether it follows nobody."""
        false = np.ones(len(self.tracks.rows), bool)
        false[self.partners[self.partners >= 0]] = False
        return false

    def _spans(self) -> list[tuple[slice, slice]]:
        return list(zip(self.truth.spans, self.tracks.spans, strict=True))
