"""Vehicles and hoisted loads, which keep to routes: one that loops, or a stream passing through."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from floortrack.common.arrays import Floats
from floortrack.evaluation.simulator import poses as at
from floortrack.evaluation.simulator.bodies import BODIES, KINDS
from floortrack.evaluation.simulator.scenario import Leg, Route

RAMP_S = 3.0  # to reach full speed, or to stop
CORNERING = 1.0  # m/s^2 sideways, at most
CLEAR_S = 0.8  # the least gap behind a vehicle in a stream
WEAVE_M = 0.25  # how far drivers in a stream stray from the line


class Traffic:
    """Everything on one copy of a route."""

    def __init__(self, route: Route, shift: tuple[float, float], rng: np.random.Generator) -> None:
        self._route, self._rng = route, rng
        self._journey = journey(route)
        self._journey[:, :2] += shift
        ticks = len(self._journey)
        # Twice the mean number on the road. Nothing departs while all are taken.
        slots = 2 * math.ceil((ticks * at.TICK_S + 5) / route.every_s) if route.every_s else 1
        self._looks = np.zeros((slots, at.COLUMNS))
        self._looks[:, at.LIFE] = -1
        self._departed = np.full(slots, -3 * ticks)
        self._tick = 0
        if route.every_s:  # the road is already busy at the start
            self._next_departure = -ticks
        else:
            self._depart(0, -int(rng.integers(ticks)))

    def advance(self, count: int) -> Floats:
        """(count, slots, at.COLUMNS) poses for the next ticks."""
        if self._route.every_s:
            self._feed(self._route.every_s, until=self._tick + count)
        ages = self._tick + np.arange(count)[:, None] - self._departed
        self._tick += count
        poses = np.tile(self._looks, (count, 1, 1))
        poses[..., : at.SIN + 1] = self._journey[ages % len(self._journey)]
        if self._route.every_s:
            weave = WEAVE_M * np.sin(ages * at.TICK_S * 0.6 + self._departed)
            poses[..., at.X] -= weave * poses[..., at.SIN]
            poses[..., at.Y] += weave * poses[..., at.COS]
            poses[(ages < 0) | (ages >= len(self._journey))] = np.nan
        return poses

    def _feed(self, every_s: float, until: int) -> None:
        longest = max(BODIES[kind].size[0] for kind in self._route.kinds)
        least = CLEAR_S + longest / self._route.speed
        while self._next_departure < until:
            slot = int(self._departed.argmin())
            if self._departed[slot] + len(self._journey) < self._tick:
                self._depart(slot, self._next_departure)
            gap = least + self._rng.exponential(max(0, every_s - least))
            self._next_departure += math.ceil(gap / at.TICK_S)

    def _depart(self, slot: int, tick: int) -> None:
        shares = np.array(list(self._route.kinds.values()))
        kind = self._rng.choice(list(self._route.kinds), p=shares / shares.sum())
        self._departed[slot] = tick
        self._looks[slot, at.LENGTH : at.HEIGHT + 1] = BODIES[kind].draw_size(self._rng)
        self._looks[slot, at.KIND] = KINDS.index(kind)
        self._looks[slot, at.LIFE] += 1


def journey(route: Route) -> Floats:
    """(ticks, 5) x, y, z and the heading's cosine and sine, from the route's start to its end."""
    start, stretches = route.start, []
    for leg in route.legs:
        stretches.append(_drive(route, start, leg))
        start = leg.through[-1]
    ticks = np.vstack(stretches)
    heading = ticks[:, 3] if route.heading_deg is None else math.radians(route.heading_deg)
    return np.column_stack(np.broadcast_arrays(*ticks[:, :3].T, np.cos(heading), np.sin(heading)))


def _drive(route: Route, start: tuple[float, ...], leg: Leg) -> Floats:
    """(ticks, 4) x, y, z, heading. A leg of a loop starts and ends at rest."""
    line = _rounded(np.array([(*place, 0)[:3] for place in (start, *leg.through)]), route.turn_m)
    tangent = np.gradient(line, axis=0) * (-1 if leg.reverse else 1)
    heading = np.unwrap(np.arctan2(tangent[:, 1], tangent[:, 0]))
    steps = np.diff(_distances(line))
    bend = np.abs(np.diff(heading)) / steps if route.heading_deg is None else 0
    # Seconds per metre: a soft maximum of the pace on the straight and what the bend allows.
    straight = (2 if leg.reverse else 1) / route.speed
    pace = (straight**8 + (bend / CORNERING) ** 4) ** (1 / 8)
    due = np.concatenate([[0], np.cumsum(steps * pace)])
    effort = np.ones(math.ceil(due[-1] / at.TICK_S))
    if not route.every_s:
        effort = np.convolve(effort, np.hanning(round(RAMP_S / at.TICK_S)))
        effort = np.pad(effort, (0, round(leg.wait_s / at.TICK_S)))
    reached = np.cumsum(effort) / effort.sum() * due[-1]
    return np.column_stack([np.interp(reached, due, column) for column in (*line.T, heading)])


def _rounded(corners: Floats, turn_m: float) -> Floats:
    """A polyline (n, 3) as a dense curve with the same ends, turning over about `turn_m`."""
    along, per_turn = _distances(corners), 20
    samples = np.linspace(0, along[-1], 2 + round(per_turn * along[-1] / turn_m))
    line = np.column_stack([np.interp(samples, along, column) for column in corners.T])
    margin = 4 * per_turn
    line = np.pad(line, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    return gaussian_filter1d(line, per_turn * 0.6, axis=0)[margin:-margin]


def _distances(line: Floats) -> Floats:
    return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))])
