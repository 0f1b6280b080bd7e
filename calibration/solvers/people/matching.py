"""Matching one camera's boxes to the people that the other cameras see."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, maximum_filter
from scipy.spatial import KDTree

from floortrack.calibration.solvers.people import sightings as seen
from floortrack.calibration.solvers.people.footing import on_ground, stepped_on
from floortrack.common.arrays import Floats, Ints

CANDIDATES = 4
MIDDLE = np.array([0, 0, 0.86])  # of a person, from their feet
FEET_NOISE = np.array([0, 0, 0, 0.12])  # further noise of each edge while matching, metres
WORST_MATCH = 0.0  # twice the negative log likelihood, with edge errors in units of 0.3 m
SEARCH, SEARCH_STEP = np.radians(30), np.radians(0.4)
VOTERS, VOTES_EACH, FEWEST_VOTES, TRIAL_TURNS = 400, 24, 30, 4


@dataclass(frozen=True)
class _Others:
    """m people in front of a camera, located without it."""

    group: Ints
    instant: Ints
    surface: Ints
    states: Floats  # (m, 4) x, y, height, radius
    covariances: Floats
    directions: Floats  # (m, 3) from the camera to their middles


class Matcher:
    """Regroups the sightings of `views`, camera by camera."""

    def __init__(self, views: seen.Views) -> None:
        self.views = views
        self.weights = views.usable / (views.noise**2 + FEET_NOISE**2)
        self.information = views.information(views.planes(), self.weights)
        # Room for every box to be a group of its own.
        self.count = int(views.group.max(initial=0)) + 1 + len(views.group)
        self.sums = seen.sum_by(views.group, self.information, self.count)
        self.members = np.bincount(views.group, minlength=self.count)
        self.instant = np.zeros(self.count, int)
        self.instant[views.group] = views.sightings.instant
        self.surface = np.zeros(self.count, int)
        self.surface[views.group] = views.surface
        self.places = np.zeros((self.count, 2))
        self._locate(np.flatnonzero(self.members))

    def rematch(self, camera: int, allowance: float, search: bool) -> None:
        """Take a camera's boxes out of their groups and put each where it fits best.

        `allowance` is the calibration error to expect, in metres. `search` first looks for a
        large pan and tilt.
        """
        views, own = self.views, self.views.of_camera[camera]
        if not len(own):
            return
        self._count_in(own, -1)
        others = self._others(camera)
        groups = np.full(len(own), -1)
        if len(others.group):
            if search:
                self._come_round(camera, others, allowance)
            boxes, people = self._pair(camera, others, allowance)
            groups[boxes] = others.group[people]
        if not views.ground.flat:
            self._take_footing(camera, groups)
        groups[groups < 0] = np.flatnonzero(self.members == 0)[: np.sum(groups < 0)]
        views.group[own], self.instant[groups] = groups, views.sightings.instant[own]
        self.surface[groups] = views.surface[own]
        self._count_in(own, 1)
        self._locate(groups)

    def _take_footing(self, camera: int, groups: Ints) -> None:
        """A box stands where the rest of its group does, unless it has none (-1)."""
        views, own, joined = self.views, self.views.of_camera[camera], groups[groups >= 0]
        views.find_footing(camera)
        surfaces = stepped_on(views.ground, self.surface[joined], self.places[joined])
        views.surface[own[groups >= 0]] = surfaces
        self.information[own] = views.information(views.planes(own), self.weights[own], own)

    def _come_round(self, camera: int, others: _Others, allowance: float) -> None:
        """Turn the camera if that lets it match clearly more people."""
        views, own = self.views, self.views.of_camera[camera]
        start = views.correction[camera, seen.TURN].copy()
        if not len(turns := self._likely_turns(camera, others)):
            return
        trials, support = [start, *(start + turns)], []
        for trial in trials:
            views.correction[camera, seen.TURN] = trial
            support.append(self._support(others, self._pair(camera, others, allowance)[1]).sum())
        support[0] = 1.3 * support[0] + 3
        views.correction[camera, seen.TURN] = trials[int(np.argmax(support))]
        self.information[own] = views.information(views.planes(own), self.weights[own], own)

    def _support(self, others: _Others, people: Ints) -> Floats:
        """What matching each is worth. A standing crowd would repeat a chance match for ever."""
        worth = 1 / seen.on_the_same_spot(others.states[:, :2], 0.5)
        return (worth * np.minimum(self.members[others.group], 3))[people]

    def _count_in(self, own: Ints, sign: int) -> None:
        np.add.at(self.sums, self.views.group[own], sign * self.information[own])
        np.add.at(self.members, self.views.group[own], sign)

    def _locate(self, groups: Ints) -> None:
        self.places[groups] = self.views.people(self.sums[groups])[0][:, :2]

    def _others(self, index: int) -> _Others:
        camera = self.views.cameras[index]
        centre = camera.position + self.views.correction[index, seen.SHIFT]
        near = np.flatnonzero(self.members)
        # Only those roughly where it has boxes, since sites can be large.
        rays = self.views.rays(index)
        axis = rays.mean(axis=0) / max(float(np.linalg.norm(rays.mean(axis=0))), 1e-9)
        widest = np.arccos(np.clip((rays @ axis).min(), -1, 1)) + SEARCH
        ahead = self._directions(near, self.places[near], centre) @ axis
        near = near[ahead > np.cos(min(widest, np.pi))]
        states, covariances = self.views.people(self.sums[near])
        known = covariances[:, 0, 0] + covariances[:, 1, 1] < 1.5**2
        near, states, covariances = near[known], states[known], covariances[known]
        directions = self._directions(near, states[:, :2], centre)
        return _Others(
            near, self.instant[near], self.surface[near], states, covariances, directions
        )

    def _directions(self, groups: Ints, places: Floats, centre: Floats) -> Floats:
        offsets = on_ground(self.views.ground, self.surface[groups], places) + MIDDLE - centre
        return offsets / np.linalg.norm(offsets, axis=1, keepdims=True)

    def _nearest(self, camera: int, others: _Others, count: int, most: int) -> tuple[Ints, Ints]:
        """Pairs of a box and a person of its instant in nearly its direction."""
        own = self.views.of_camera[camera]
        boxes = np.arange(0, len(own), -(-len(own) // most))
        tree = KDTree(np.column_stack([others.directions, others.instant]), balanced_tree=False)
        keys = np.column_stack([self.views.rays(camera), self.views.sightings.instant[own]])
        distances, people = tree.query(keys[boxes], count, distance_upper_bound=SEARCH)
        found = np.isfinite(distances)
        return boxes[np.nonzero(found)[0]], people[found]

    def _likely_turns(self, camera: int, others: _Others) -> Floats:
        """The few world turns (k, 3) that get clearly more votes than standing still."""
        boxes, people = self._nearest(camera, others, VOTES_EACH, VOTERS)
        if len(boxes) < FEWEST_VOTES:
            return np.zeros((0, 3))
        rotation = self.views.cameras[camera].rotation
        rays, targets = self.views.rays(camera)[boxes], others.directions[people]
        before, after = (_pan_and_tilt(d @ rotation) for d in (rays, targets))
        edges = np.arange(-SEARCH - SEARCH_STEP / 2, SEARCH + SEARCH_STEP, SEARCH_STEP)
        strength = self._support(others, people) * np.minimum(self.members[others.group[people]], 3)
        votes = np.histogramdd(after - before, [edges, edges], weights=strength)[0]
        votes = gaussian_filter(votes, 1.2) - gaussian_filter(votes, [1.2, 6])
        middle = len(votes) // 2
        clear = votes > 1.5 * max(votes[middle, middle], 0)
        peaks = np.argwhere(clear & (votes == maximum_filter(votes, 5)))
        best = peaks[np.argsort(-votes[tuple(peaks.T)])[:TRIAL_TURNS]]
        return (best - middle) * SEARCH_STEP @ rotation[:, :2].T

    def _pair(self, camera: int, others: _Others, allowance: float) -> tuple[Ints, Ints]:
        """The boxes and people that are each other's likeliest partner."""
        own = self.views.of_camera[camera]
        boxes, people = self._nearest(camera, others, CANDIDATES, len(own))
        planes, usable = self.views.planes(own), self.views.usable[own][boxes]
        rows = planes.rows[boxes] * usable[..., None]
        errors = np.einsum("pek,pk->pe", rows, others.states[people])
        errors += planes.constants[boxes] * usable
        if not self.views.ground.flat:  # the box is tried on the person's surface, not its own
            surfaces = others.surface[people], self.views.surface[own[boxes]]
            theirs, its = self.views.ground.heights(surfaces, others.states[people, :2])
            errors += planes.normals[boxes, :, 2] * (theirs - its)[:, None] * usable
        across = planes.normals[boxes] * usable[..., None] * allowance
        spread = rows @ others.covariances[people] @ rows.transpose(0, 2, 1)
        spread += across @ across.transpose(0, 2, 1)
        noise = self.views.noise[own][boxes] ** 2 + FEET_NOISE**2
        spread[:, range(4), range(4)] += np.where(usable, noise, 0.3**2)
        costs = np.sum(errors * np.linalg.solve(spread, errors[..., None])[..., 0], axis=1)
        costs += np.linalg.slogdet(spread / 0.3**2)[1]
        order = np.argsort(costs)
        order = order[(costs[order] < WORST_MATCH) & (usable[order].sum(axis=1) >= 3)]
        firsts = [np.unique(side[order], return_index=True)[1] for side in (boxes, people)]
        chosen = order[np.intersect1d(firsts[0], firsts[1])]
        return boxes[chosen], people[chosen]


def share_velocities(views: seen.Views) -> None:
    """Give each box the mean velocity of the tracked boxes in its group."""
    count, sightings = int(views.group.max(initial=0)) + 1, views.sightings
    tracked = np.bincount(views.group, sightings.track >= 0, count)
    means = seen.sum_by(views.group, sightings.velocity, count) / np.maximum(tracked, 1)[:, None]
    views.velocity = means[views.group]


def _pan_and_tilt(local: Floats) -> Floats:
    """Angles (n, 2) about the camera's x and y axes."""
    x, y, z = local.T
    return np.column_stack([np.arctan2(-y, np.hypot(x, z)), np.arctan2(x, z)])
