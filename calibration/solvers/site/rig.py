"""Cameras that share one floor, with their boxes grouped into people."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import Ground
from floortrack.calibration.solvers.people.footing import FLAT
from floortrack.calibration.solvers.people.sightings import Sightings, sum_by
from floortrack.calibration.solvers.site.agreement import Agreement, Side, agreement, partners
from floortrack.calibration.solvers.site.descent import (
    CLOCK_ONLY,
    LENS_ONLY,
    POSE_ONLY,
    UNKNOWNS,
    Descent,
    descend,
)
from floortrack.calibration.solvers.site.floors import grounded
from floortrack.calibration.solvers.site.footprints import USUAL_SHAPE, Footprints, fuse, plot
from floortrack.calibration.solvers.site.subject import Subject
from floortrack.common.arrays import Bools, Floats, Ints

TIGHT = 0.1  # metres of calibration error that a well-placed camera is allowed
MARGIN = 1.0  # metres between two cameras' floors, within which they are compared
FEWEST_SHARED = 8  # people, for two cameras to be linked


@dataclass(frozen=True)
class Member:
    """A camera and its n footprints."""

    camera: Camera
    sightings: Sightings
    footprints: Footprints
    group: Ints  # (n,) the same for all cameras' footprints of one person at one instant
    bounds: Floats  # (2, 2) the least and the greatest x and y


class Rig:
    """Cameras go by their index among the `subjects`."""

    def __init__(
        self, subjects: Sequence[Subject], instants: Floats, ground: Ground = FLAT
    ) -> None:
        self.subjects, self.instants, self.ground = subjects, instants, ground
        self.members: dict[int, Member] = {}
        self.shape = USUAL_SHAPE
        self.held = np.zeros((len(subjects), UNKNOWNS), bool)  # what `adjust` leaves as it is
        self._labels = 0

    def fork(self) -> "Rig":
        other = copy(self)
        other.members, other.held = dict(self.members), self.held.copy()
        return other

    def at(self, instants: Floats) -> "Rig":
        """The same cameras, with the boxes of other instants matched afresh."""
        other = Rig(self.subjects, instants, self.ground)
        other.shape, other.held = self.shape, self.held.copy()
        for index, member in self.members.items():
            other.put(index, member.camera)
            other.rematch([index], TIGHT)
        other.rematch(list(other.members), TIGHT)
        return other

    def without(self, cameras: Collection[int]) -> "Rig":
        """Cameras of known pose stay in any case."""
        other, gone = self.fork(), set(cameras) & set(self.movable)
        other.members = {i: member for i, member in self.members.items() if i not in gone}
        return other

    def parts(self) -> list["Rig"]:
        """The sets of cameras that chains of links join. Those of known pose count as linked."""
        graph, given = np.eye(len(self.subjects)), sorted({*self.members} - {*self.movable})
        graph[np.ix_(given, given)] = 1
        for index in self.movable:
            graph[index, list(self.links(index))] = 1
        labels, parts = connected_components(graph, directed=False)[1], []
        for label in np.unique(labels[list(self.members)]):
            parts.append(self.fork())
            parts[-1].members = {i: m for i, m in self.members.items() if labels[i] == label}
        return parts

    def paths(self) -> list[Floats]:
        """(k, 2) places, of each camera's unbroken walks."""
        paths = []
        for member in self.members.values():
            prints, tracklet = member.footprints, member.sightings.tracklet
            order = np.flatnonzero(prints.walking)
            order = order[np.argsort(tracklet[order], kind="stable")]
            breaks = (np.diff(tracklet[order]) != 0) | (np.diff(prints.instant[order]) != 1)
            paths += np.split(prints.places[order], np.flatnonzero(breaks) + 1)
        return paths

    @property
    def anchored(self) -> bool:
        """Whether cameras of known pose give its frame."""
        return len(self.movable) < len(self.members)

    @property
    def movable(self) -> list[int]:
        return [index for index in self.members if self.subjects[index].known != "pose"]

    def put(self, index: int, camera: Camera) -> None:
        """Add a camera, or move one. Those of its people who were matched stay so."""
        footage, times = self.subjects[index].footage, self.instants + camera.clock_offset
        rows, instant = footage.near(times)
        lag = footage.time[rows] - times[instant]
        sightings, prints = plot(camera, footage, rows, instant, lag, self.shape, self.ground)
        group = self._fresh(len(prints.instant))
        if old := self.members.get(index):
            new, was = (s.tracklet * len(times) + s.instant for s in (sightings, old.sightings))
            _, now, before = np.intersect1d(new, was, assume_unique=True, return_indices=True)
            group[now] = old.group[before]
        least, most = prints.places.min(0, initial=np.inf), prints.places.max(0, initial=-np.inf)
        self.members[index] = Member(camera, sightings, prints, group, np.array([least, most]))

    def neighbours(self, index: int) -> list[int]:
        """The other cameras whose floor may overlap this one's."""
        least, most = self.members[index].bounds + np.array([[-MARGIN], [MARGIN]])
        return [
            other
            for other, member in self.members.items()
            if other != index and (member.bounds[0] < most).all() & (member.bounds[1] > least).all()
        ]

    def links(self, index: int) -> dict[int, int]:
        """How many people it shares with each camera that it is linked to."""
        own = self.members[index].group
        counts = {o: int(np.isin(self.members[o].group, own).sum()) for o in self.neighbours(index)}
        return {other: count for other, count in counts.items() if count >= FEWEST_SHARED}

    def crowd(self, cameras: Sequence[int]) -> tuple[Ints, Footprints]:
        """The groups that these cameras see, and where they alone put them."""
        members = [self.members[index] for index in cameras]
        groups = np.concatenate([member.group for member in members])
        return fuse([member.footprints for member in members], groups, self.shape)

    def walkers(self) -> Footprints:
        """Those that several cameras see, if any do: one view may be of someone half hidden."""
        labels, crowd = self.crowd(list(self.members))
        views = np.bincount(np.concatenate([member.group for member in self.members.values()]))
        shared = crowd.walking & (views[labels] > 1)
        return crowd.where(shared if shared.any() else crowd.walking)

    def others(self, index: int) -> tuple[Ints, Footprints]:
        if neighbours := self.neighbours(index):
            return self.crowd(neighbours)
        none = np.zeros(0, int)
        return none, self.members[index].footprints.where(none)

    def rematch(self, cameras: Iterable[int], allowance: float) -> None:
        """Match each camera in turn to the people that the others see."""
        for index in cameras:
            member, (labels, others) = self.members[index], self.others(index)
            partner = partners(member.footprints, others, allowance)
            group = self._fresh(len(partner))
            group[partner >= 0] = labels[partner[partner >= 0]]
            self.members[index] = replace(member, group=group)

    def is_grounded(self, index: int) -> bool:
        return grounded(self.subjects[index], self.members[index].camera, self.shape, self.ground)

    def agreement(self, index: int) -> Agreement:
        member, near = self.members[index], [self.members[i].camera for i in self.neighbours(index)]
        own = Side(member.footprints, [member.camera], self.ground)
        rest = Side(self.others(index)[1], near, self.ground)
        return agreement(own, rest, TIGHT, self.instants)

    def adjust(
        self, cameras: Collection[int], people: int, steps: int = 2
    ) -> tuple[list[int], Descent]:
        """Fit these cameras to about so many `people` of each overlap. Returns all that took part.

        The detector's shape of a person, and the likeness of lenses, are learnt when all cameras
        are fitted.
        """
        involved = sorted({*cameras, *(o for index in cameras for o in self.neighbours(index))})
        if len(involved) == len(cameras):  # nothing holds them, so no other may be left behind
            involved = sorted(self.members)
        free = np.array([self._unknowns(index) & (index in cameras) for index in involved])
        whole = len(cameras) == len(self.members)
        before = [self.members[index].camera for index in involved]
        sightings = self._sample(involved, free.sum(axis=1) > 0, people)
        result = descend(
            before, sightings, self.shape, free, steps, learn=whole, ground=self.ground
        )
        self.shape = result.shape
        for index, camera in zip(involved, result.cameras, strict=True):
            if whole or index in cameras:
                self.put(index, camera)
        return involved, result

    def learn_shape(self, people: int) -> None:
        """With all cameras held, as when their poses are known."""
        members, order = self.members, sorted(self.members)
        sightings = self._sample(order, np.ones(len(order), bool), people)
        cameras, held = [members[i].camera for i in order], np.zeros((len(order), UNKNOWNS), bool)
        self.shape = descend(
            cameras, sightings, self.shape, held, steps=2, learn=True, ground=self.ground
        ).shape
        for index, camera in zip(order, cameras, strict=True):
            self.put(index, camera)

    def _unknowns(self, index: int) -> Bools:
        lens = LENS_ONLY & (self.subjects[index].known == "size")
        return (POSE_ONLY | lens | (CLOCK_ONLY & (len(self.members) > 1))) & ~self.held[index]

    def _sample(self, involved: list[int], free: Bools, people: int) -> Sightings:
        """Of the groups that a free camera sees. A thin overlap keeps all of its own, and one view
        alone counts only for those who walk, since the others may be sitting."""
        members = [self.members[index] for index in involved]
        sightings = Sightings.join([member.sightings for member in members])
        camera = np.repeat(np.arange(len(members)), [len(member.group) for member in members])
        labels, group = np.unique(np.concatenate([m.group for m in members]), return_inverse=True)
        firmness = np.concatenate([member.footprints.firmness for member in members])
        walking = np.concatenate([member.footprints.walking for member in members])
        views = np.bincount(group)

        sees = csr_array((np.ones(len(group)), (group, camera)), (len(labels), len(members)))
        rarity = 1 / np.maximum((sees.T @ sees).toarray(), 1)
        np.fill_diagonal(rarity, 0)
        chances = (sees * (sees @ csr_array(rarity * (rarity < 1)))).sum(axis=1)
        chances /= np.maximum(views * (views - 1), 1)
        alone = (views[group] == 1) & walking
        chances[group[alone]] = 0.5 / np.bincount(camera[alone])[camera[alone]]
        chosen = np.random.default_rng(0).random(len(labels)) < people * chances
        chosen &= np.bincount(group, free[camera]) > 0

        momenta = sum_by(group, sightings.velocity * firmness[:, None], len(labels))
        velocities = momenta / np.maximum(np.bincount(group, firmness), 1e-9)[:, None]
        tracklet = sightings.tracklet * len(members) + camera
        return replace(
            sightings, camera=camera, track=group, velocity=velocities[group], tracklet=tracklet
        ).where(chosen[group])

    def _fresh(self, count: int) -> Ints:
        self._labels += count
        return np.arange(self._labels - count, self._labels)
