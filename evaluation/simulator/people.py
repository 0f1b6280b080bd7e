"""What people decide: to come in, look round, queue and leave, alone or in twos and threes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from floortrack.calibration.ground import HEADROOM_M
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.evaluation.simulator.bodies import BODIES, KINDS
from floortrack.evaluation.simulator.paths import FloorGrid, Spot
from floortrack.evaluation.simulator.poses import COLUMNS, HEIGHT, KIND, LENGTH, LIFE, TICK_S
from floortrack.evaluation.simulator.scenario import Crowd, Queue, Scenario
from floortrack.evaluation.simulator.walking import WALKER, move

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

    def __init__(self, scenario: Scenario, grid: FloorGrid, rng: np.random.Generator) -> None:
        self._rng, self._name, self._now = rng, scenario.name, 0.0
        self._grid, self._ground = grid, grid.ground
        self._blocks = np.reshape(scenario.blocks(), (-1, 5))
        self._floor = np.array(scenario.floor)
        self._goals: list[Spot] = []
        venues = [self._venue(crowd) for crowd in scenario.crowds]
        self._ways, self._heights = (
            grid.ways(self._goals),
            list(map(self._grid.height, self._goals)),
        )

        count = sum(crowd.count for crowd in scenario.crowds)
        self._walkers = np.zeros(count, WALKER)
        self._looks = np.zeros((count, COLUMNS))
        self._looks[:, KIND], self._looks[:, LIFE] = KINDS.index("person"), -1
        self._scripts: list[Script] = []
        spots, slot = self._grid.open_spots(count, rng), 0
        for venue in venues:
            end, home = slot + venue.crowd.count, self._goals[venue.places[0]]
            if grid.part(home) != grid.part(spots[slot]):
                spots[slot:end] = grid.open_spots(venue.crowd.count, rng, home)
            while slot < end:
                size = rng.choice([2, 2, 3]) if rng.random() < venue.crowd.groups else 1
                party = range(slot, min(slot + size, end))
                self._scripts.append(self._live(party, venue, spots[slot]))
                slot = party.stop

    def advance(self, vehicles: Floats) -> Floats:
        """The poses for the next ticks, given those of the vehicles to keep clear of."""
        poses = np.empty((len(vehicles), *self._looks.shape))
        vehicles = np.vstack([2 * vehicles[:1] - vehicles[1:2], vehicles])  # and the tick before
        ground = self._ways, self._ground.terrain, self._blocks, self._floor
        for tick in range(0, len(poses), DECISION_TICKS):
            for script in self._scripts:
                next(script)
            stretch = poses[tick : tick + DECISION_TICKS]
            stretch[:] = self._looks
            move(self._walkers, *ground, vehicles[tick:], stretch)
            self._now += len(stretch) * TICK_S
        return poses

    def _venue(self, crowd: Crowd) -> Venue:
        places, doors = list(map(self._spot, crowd.places)), list(map(self._spot, crowd.doors))
        line: list[Spot] = []
        if crowd.queue:
            along = np.subtract(crowd.queue.towards, crowd.queue.at[:2])
            along *= QUEUE_SPACING_M / max(float(np.linalg.norm(along)), 1e-9)
            points = crowd.queue.at[:2] + np.arange(QUEUE_PLACES)[:, None] * along
            line = [self._spot((*point, *crowd.queue.at[2:])) for point in points]
        stated = [*places, *doors, *line]
        for spot in stated:
            if self._grid.part(spot) != self._grid.part(stated[0]):
                raise InputError(
                    f"{self._name}: nobody can walk from {self._point(stated[0])} to "
                    f"{self._point(spot)}; join their surfaces with stairs or a ramp"
                )
        if not places:
            places = self._grid.open_spots(min(20 + crowd.count, 120), self._rng, *stated[:1])
            if not self._grid.is_open(places[0]):
                raise InputError(f"{self._name}: every place is against an obstacle; leave room")
        return Venue(crowd, self._add_goals(places), self._add_goals(doors), self._add_goals(line))

    def _spot(self, place: Sequence[float]) -> Spot:
        """On the surface that is nearest in height."""
        x, y, z = (*place, 0)[:3]
        spot = Spot(complex(x, y), int(self._ground.under([x, y, z])))
        if not self._grid.is_open(spot) or (place[2:] and abs(self._grid.height(spot) - z) > 1):
            raise InputError(
                f"{self._name}: the place, door or queue at {np.round(place, 2).tolist()} is off "
                "the floor or against an obstacle; move it"
            )
        return spot

    def _point(self, spot: Spot) -> list[float]:
        return np.round([spot.at.real, spot.at.imag, self._grid.height(spot)], 2).tolist()

    def _add_goals(self, spots: list[Spot]) -> list[int]:
        self._goals += spots
        return list(range(len(self._goals) - len(spots), len(self._goals)))

    def _live(self, party: range, venue: Venue, spot: Spot) -> Script:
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

    def _is_taken(self, spot: Spot) -> bool:
        walkers = self._walkers[self._walkers["present"]]
        level = abs(walkers["z"] - self._grid.height(spot)) < HEADROOM_M
        return bool((level & (abs(walkers["at"] - spot.at) < 1.2)).any())

    def _enter(self, party: range, spot: Spot) -> None:
        facing = np.exp(1j * np.angle(complex(*self._floor) / 2 - spot.at))
        for slot, beside in zip(party, BESIDE_M, strict=False):
            own = spot._replace(at=spot.at + 1j * facing * beside)
            if not self._grid.is_open(own):
                own = spot._replace(at=spot.at + facing * beside / 3)
            own = own if self._grid.holds(own) else spot
            at, z, gait = own.at, self._grid.height(own), self._rng.uniform(0, 7)
            motion = at, 0, 0, facing, gait, 0, 0, at
            self._walkers[slot] = (True, *motion, party[0], beside, own.surface, z, z)
            self._looks[slot, LENGTH : HEIGHT + 1] = BODIES["person"].draw_size(self._rng)
            self._looks[slot, LIFE] += 1

    def _head_for(self, party: range, goal: int, pace: float, scatter_m: float) -> complex:
        target = self._goals[goal].at + complex(*self._rng.uniform(-scatter_m, scatter_m, 2))
        members = self._walkers[party.start : party.stop]
        members["goal"], members["pace"] = goal, pace
        members["target"] = target + 1j * members["facing"][0] * members["beside"]
        members["target_z"] = self._heights[goal]
        return target

    def _go(self, party: range, goal: int, pace: float, scatter_m: float) -> Script:
        target = self._head_for(party, goal, pace, scatter_m)
        at, z, near_enough = self._walkers["at"], self._walkers["z"], 0.4
        give_up_at = self._now + 30 + 3 * self._floor.sum() / pace
        while self._now < give_up_at:
            if abs(z[party.start] - self._heights[goal]) < HEADROOM_M:
                if (distance := abs(at[party.start] - target)) <= near_enough:
                    return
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
