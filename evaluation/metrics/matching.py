"""Which track follows which true object."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.evaluation.metrics.pairs import Pairs, near_pairs
from floortrack.evaluation.metrics.table import Table
from floortrack.evaluation.recording import Area

MATCH_M = 1.0  # CLEAR and Identity match within this
UNLIKE_M = 2.0  # similarity falls from 1 to 0 over this
ALIKE = 1 - MATCH_M / UNLIKE_M
EPSILON = np.finfo(float).eps  # which TrackEval allows at its thresholds
HOLDING = 1000  # CLEAR's reward for keeping a pair


@dataclass(frozen=True, eq=False)
class Pairing:
    """Truth and tracks over the same steps."""

    truth: Table
    tracks: Table

    def within(self, true_reach: ArrayLike, track_reach: ArrayLike) -> Pairs:
        truth, tracks = self.truth, self.tracks
        return near_pairs(
            (truth.edges, tracks.edges), (truth.xy, tracks.xy), (true_reach, track_reach)
        )

    @cached_property
    def similar(self) -> tuple[Pairs, Floats]:
        """The pairs whose similarity on the floor is above 0, and that similarity."""
        pairs = self.within(UNLIKE_M, 0)
        similarity = 1 - pairs.distances(self.truth.xy, self.tracks.xy) / UNLIKE_M
        return pairs.where(similarity > 0), similarity[similarity > 0]

    def of_category(self, name: str) -> "Pairing":
        return Pairing(self.truth.of_category(name), self.tracks.of_category(name))

    def cropped(self, area: Area) -> "Pairing":
        """The truth inside an area. A track near a true object is kept or dropped with it."""
        low, high = area[::2], area[1::2]
        keep_truth, keep_tracks = (
            np.asarray(((table.xy >= low) & (table.xy <= high)).all(axis=1))
            for table in (self.truth, self.tracks)
        )
        pairs, similarity = self.similar
        near = pairs.where(similarity > ALIKE)
        near = near.where(near.best(similarity[similarity > ALIKE] - ALIKE))
        keep_tracks[near.theirs] = keep_truth[near.ours]
        return Pairing(self.truth.where(keep_truth), self.tracks.where(keep_tracks))

    @cached_property
    def earlier(self) -> Ints:
        """For each truth row, that object's row in the last step with truth and tracks, or -1."""
        truth = self.truth
        compared = (np.diff(truth.edges) > 0) & (np.diff(self.tracks.edges) > 0)
        order = truth.by_identity[compared[truth.rows["step"][truth.by_identity]]]
        ids, turns = truth.rows["id"][order], np.cumsum(compared)[truth.rows["step"][order]]
        follows = (np.diff(ids) == 0) & (np.diff(turns) == 1)
        earlier = np.full(len(truth.rows), -1)
        earlier[order[1:][follows]] = order[:-1][follows]
        return earlier

    @cached_property
    def partners(self) -> Ints:
        """For each truth row, the row of its track, or -1.

        This is CLEAR's rule: pairs of the last step hold while they are near enough.
        """
        pairs, similarity = self.similar
        near = similarity >= ALIKE - EPSILON
        pairs, similarity = pairs.where(near), similarity[near]
        partners = np.full(len(self.truth.rows) + 1, -1)  # the last answers for row -1
        partners[pairs.ours] = pairs.theirs
        ids = np.append(self.tracks.rows["id"], -1)
        earlier, offered = self.earlier[pairs.ours], ids[pairs.theirs]
        for span in pairs.contested():
            holds = ids[partners[earlier[span]]] == offered[span]
            chosen = pairs.best_of_step(span, similarity[span] + HOLDING * holds)
            partners[pairs.ours[span]] = -1
            partners[pairs.ours[span][chosen]] = pairs.theirs[span][chosen]
        return partners[:-1]

    @cached_property
    def matched(self) -> Ints:
        """The truth rows that have a track, one identity after another in order of time."""
        order = self.truth.by_identity
        return order[self.partners[order] >= 0]

    @cached_property
    def matches(self) -> tuple[np.ndarray, np.ndarray]:
        """The `matched` rows, and those of their tracks."""
        tracked = self.partners[self.matched]
        return self.truth.rows.take(self.matched), self.tracks.rows.take(tracked)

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
