"""What people decide: to come in, look round, queue and leave, alone or in twos and threes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.evaluation.simulator.bodies import BODIES, KINDS
from floortrack.evaluation.simulator.paths import FloorGrid
from floortrack.evaluation.simulator.poses import COLUMNS, HEIGHT, KIND, LENGTH, LIFE, TICK_S
from floortrack.evaluation.simulator.scenario import Crowd, Queue, Scenario
from floortrack.evaluation.simulator.walking import WALKER, walk

DECISION_TICKS = 5
QUEUE_PLACES, QUEUE_SPACING_M = 6, 0.9
BESIDE_M = (0.0, 0.7, -0.7)

Script = Iterator[None]  # a party's behaviour; it yields until its next chance to decide


@dataclass
class Venue:
    """Where one crowd goes, as indices of goals."""

    crowd: Crowd
    places: list[int]
    doors: list[int]
    queue: list[int]
    waiting: list[range] = field(default_factory=list)


class People:
    """A party is a range of slots, and its first member leads."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self._rng, self._name, self._now = rng, scenario.name, 0.0
        self._grid = FloorGrid(scenario)
        self._blocks = np.reshape(scenario.blocks(), (-1, 5))
        self._floor = np.array(scenario.floor)
        self._goals: list[complex] = []
        venues = [self._venue(crowd) for crowd in scenario.crowds]
        self._signposts = self._grid.signposts(np.array(self._goals).view(float).reshape(-1, 2))

        count = sum(crowd.count for crowd in scenario.crowds)
        self._walkers = np.zeros(count, WALKER)
        self._looks = np.zeros((count, COLUMNS))
        self._looks[:, KIND], self._looks[:, LIFE] = KINDS.index("person"), -1
        self._scripts: list[Script] = []
        spots, slot = self._grid.open_spots(count, rng), 0
        for venue in venues:
            end = slot + venue.crowd.count
            while slot < end:
                size = rng.choice([2, 2, 3]) if rng.random() < venue.crowd.groups else 1
                party = range(slot, min(slot + size, end))
                self._scripts.append(self._live(party, venue, complex(*spots[slot])))
                slot = party.stop

    def advance(self, vehicles: Floats) -> Floats:
        """The poses for the next ticks, given those of the vehicles to keep clear of."""
        poses = np.empty((len(vehicles), *self._looks.shape))
        vehicles = np.vstack([2 * vehicles[:1] - vehicles[1:2], vehicles])  # and the tick before
        ground = self._signposts, self._grid.cell_m, self._blocks, self._floor
        for tick in range(0, len(poses), DECISION_TICKS):
            for script in self._scripts:
                next(script)
            stretch = poses[tick : tick + DECISION_TICKS]
            stretch[:] = self._looks
            walk(self._walkers, *ground, vehicles[tick:], stretch)
            self._now += len(stretch) * TICK_S
        return poses

    def _venue(self, crowd: Crowd) -> Venue:
        places = crowd.places or self._grid.open_spots(min(20 + crowd.count, 120), self._rng)
        line: list[Floats] = []
        if crowd.queue:
            along = np.subtract(crowd.queue.towards, crowd.queue.at)
            along *= QUEUE_SPACING_M / max(float(np.linalg.norm(along)), 1e-9)
            line = [crowd.queue.at + place * along for place in range(QUEUE_PLACES)]
        return Venue(
            crowd,
            places=[self._goal(np.array(place)) for place in places],
            doors=[self._goal(np.array(door)) for door in crowd.doors],
            queue=[self._goal(place) for place in line],
        )

    def _goal(self, point: Floats) -> int:
        if not self._grid.is_open(point):
            raise InputError(
                f"{self._name}: the place, door or queue at {point.round(2).tolist()} is off the "
                "floor or against an obstacle; move it"
            )
        self._goals.append(complex(*point))
        return len(self._goals) - 1

    def _live(self, party: range, venue: Venue, spot: complex) -> Script:
        crowd, rng, door = venue.crowd, self._rng, -1
        stay = crowd.stay_s * rng.random()  # those present at the start are part way through
        while True:
            pace = crowd.speed * np.clip(rng.normal(1, 0.15), 0.6, 1.4)
            self._enter(party, spot)
            leave_at = self._now + stay if venue.doors else np.inf
            while self._now < leave_at:
                yield from self._go(party, rng.choice(venue.places), pace, scatter_m=0.5)
                self._walkers["pace"][party] = 0
                yield from self._wait(rng.exponential(crowd.pause_s))
                if crowd.queue and not venue.doors and rng.random() < 0.2:
                    yield from self._queue(party, venue, crowd.queue, pace)
            if crowd.queue:
                yield from self._queue(party, venue, crowd.queue, pace)
            exits = [other for other in venue.doors if other != door] or venue.doors
            yield from self._go(party, rng.choice(exits), pace, scatter_m=0.5)
            self._walkers["present"][party] = False
            yield from self._wait(rng.exponential(crowd.away_s))
            door, stay = rng.choice(venue.doors), crowd.stay_s * rng.uniform(0.5, 1.5)
            spot = self._goals[door]
            while self._is_taken(spot):
                yield

    def _is_taken(self, spot: complex) -> bool:
        return bool((self._walkers["present"] & (abs(self._walkers["at"] - spot) < 1.2)).any())

    def _enter(self, party: range, spot: complex) -> None:
        facing = np.exp(1j * np.angle(complex(*self._floor) / 2 - spot))
        for slot, beside in zip(party, BESIDE_M, strict=False):
            at = spot + 1j * facing * beside
            if not self._grid.is_open(np.array([at.real, at.imag])):
                at = spot + facing * beside / 3
            gait = self._rng.uniform(0, 7)
            self._walkers[slot] = (True, at, 0, 0, facing, gait, 0, 0, at, party[0], beside)
            self._looks[slot, LENGTH : HEIGHT + 1] = BODIES["person"].draw_size(self._rng)
            self._looks[slot, LIFE] += 1

    def _head_for(self, party: range, goal: int, pace: float, scatter_m: float) -> complex:
        target = self._goals[goal] + complex(*self._rng.uniform(-scatter_m, scatter_m, 2))
        members = self._walkers[party.start : party.stop]
        members["goal"], members["pace"] = goal, pace
        members["target"] = target + 1j * members["facing"][0] * members["beside"]
        return target

    def _go(self, party: range, goal: int, pace: float, scatter_m: float) -> Script:
        target = self._head_for(party, goal, pace, scatter_m)
        at, near_enough = self._walkers["at"], 0.4
        give_up_at = self._now + 30 + 3 * self._floor.sum() / pace
        while (distance := abs(at[party.start] - target)) > near_enough and self._now < give_up_at:
            near_enough += 0.1 * (distance < 2.5)  # the very spot may be taken
            yield

    def _wait(self, seconds: float) -> Script:
        until = self._now + seconds
        yield
        while self._now < until:
            yield

    def _queue(self, party: range, venue: Venue, queue: Queue, pace: float) -> Script:
        if self._rng.random() >= queue.share:
            return
        reached = None
        while reached != len(venue.waiting):  # the line may grow while they walk to its end
            if (reached := len(venue.waiting)) == QUEUE_PLACES:
                return
            yield from self._go(party, venue.queue[reached], pace, 0)
        venue.waiting.append(party)
        while place := venue.waiting.index(party):
            self._head_for(party, venue.queue[place], pace / 2, 0)
            yield
        yield from self._go(party, venue.queue[0], pace / 2, 0)
        yield from self._wait(queue.service_s * self._rng.uniform(0.5, 1.5))
        venue.waiting.remove(party)
