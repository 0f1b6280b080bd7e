"""Give each new track an identity: that of one who vanished, if it is they, or else a fresh one."""

import math

import numpy as np

from calibration.arrays import Ints
from tracker.engine.appearance import recognition
from tracker.engine.assignment import MAX_RIVALS, assign, keep_nearest
from tracker.engine.compiled import allocating, kernel, routine
from tracker.engine.merging import inherit
from tracker.engine.records import (
    FREE,
    HEIGHT,
    LOST,
    VX,
    VY,
    WIDTH,
    Record,
)
from tracker.engine.step import SERIALS, Step

MAX_LOST = 2000
MAX_RECALL_PAIRS = 500_000  # in one step
RECALL_EVERY_S = 0.45  # a young track is thought over again as it gets better known
ENTRANCE_S = 0.7  # an entrance is as wide as so much travel
ARRIVALS_PRIOR_S = 30.0  # so that the first newcomer does not make a door
DOOR_DENSITY = 0.002  # newcomers per square metre and second at which half who vanish have left
RETURN_FADE_S = 3.0  # most who come back do so soon
MAX_RECOGNITION = 15.0  # log odds


@routine
def _blob(dx: float, dy: float, variance: float) -> float:
    """Density of a round Gaussian on the floor."""
    return math.exp(-(dx * dx + dy * dy) / (2 * variance)) / (2 * math.pi * variance)


@routine
def _arrival_density(step: Step, track: Record, x: float, y: float) -> float:
    """Newcomers per square metre and second at a place: many at a door, few elsewhere."""
    near, oldest, reach = 0.0, track.last_seen, ENTRANCE_S * step.kinds[track.kind].speed
    for arrival in step.arrivals:
        if arrival[2] < track.last_seen and arrival[2] != track.born:
            dx, dy = arrival[0] - x, arrival[1] - y
            near += _blob(dx, dy, reach * reach) if dx * dx + dy * dy < (4 * reach) ** 2 else 0.0
            oldest = min(oldest, arrival[2])
    return step.models[0].entrances * near / (track.last_seen - oldest + ARRIVALS_PRIOR_S)


@routine
def _whereabouts(old: Record, young: Record, kind: Record, gap: float, model: Record) -> float:
    """Density of old's being where young appeared: it stood still, kept its course, or wandered."""
    last, x, P = old.departure, young.state.x, young.state.P
    dx, dy = young.arrival[0] - last[0], young.arrival[1] - last[1]
    blur = last[4] + young.departure[4] + (0.3 * old.state.x[WIDTH]) ** 2
    reach = (kind.speed * gap) ** 2
    if dx * dx + dy * dy > 9 * (blur + reach):
        return 0.0
    stood = _blob(dx, dy, blur + 0.005 * gap)
    drift = (model.return_drift * kind.agility * gap) ** 2 * (1 + gap / 2)
    kept_on = _blob(dx - last[2] * gap, dy - last[3] * gap, blur + drift)
    unsure = (P[VX, VX] + P[VY, VY]) / 2
    kept_on *= _blob(x[VX] - last[2], x[VY] - last[3], unsure + kind.agility**2 * (0.2 + gap / 3))
    kept_on /= _blob(x[VX], x[VY], unsure + kind.speed**2 / 2) + 1e-300
    wandered = _blob(dx, dy, blur + reach / (2 + gap / 2)) + 0.3 * _blob(dx, dy, blur + reach)
    return old.still * stood + (1 - old.still) * kept_on + model.return_wander * wandered


@routine
def _same_height(old: Record, young: Record, kind: Record) -> float:
    """Log odds that two heights are one object's."""
    own = young.state.P[HEIGHT, HEIGHT] + (0.04 * young.state.x[HEIGHT]) ** 2
    anyone = own + kind.size_spread[2] ** 2
    taller = young.state.x[HEIGHT] - old.state.x[HEIGHT]
    least = -0.5 if old.vanished else -3.0  # it may have jumped, or fallen
    return max(taller**2 * (1 / anyone - 1 / own) / 2 + math.log(anyone / own) / 2, least)


@routine
def _return_odds(step: Step, y: int, o: int, newcomers: float) -> float:
    """Log odds that young track y is old track o come back, against this density of newcomers."""
    young, old, model = step.tracks[y], step.tracks[o], step.models[0]
    kind, gap = step.kinds[old.kind], young.born - old.last_seen
    if (
        kind.family != step.kinds[young.kind].family
        or old.first_seen >= young.born
        or gap <= -model.recall_gap
    ):
        return -math.inf
    gap = max(gap, 0.0)
    density = _whereabouts(old, young, kind, gap, model) * old.stayed_in / (1 + gap / RETURN_FADE_S)
    # Whoever vanishes in plain sight as another appears nearby has most likely just swerved.
    density *= 1 + model.swerve * old.vanished * math.exp(-gap)
    if not density > 0:
        return -math.inf
    odds = math.log(model.return_odds * density / newcomers)
    if kind.size_known:
        odds += _same_height(old, young, kind)
    if young.looks > 0 and old.looks > 0 and model.appearance > 0:
        seen = recognition(step.galleries[o], step.galleries[y], step.contrasts)
        odds += min(max(seen, -MAX_RECOGNITION), MAX_RECOGNITION)
    return odds


@allocating
def _young_and_old(step: Step, now: float) -> tuple[Ints, Ints]:
    """The slots of the tracks that have just appeared, and of those that have vanished."""
    young, old = np.full(len(step.tracks), 0), np.full(len(step.tracks), 0)
    young_count = old_count = 0
    for t, track in enumerate(step.tracks):
        is_new = track.first_seen == track.born and now - track.born < step.models[0].recall_window
        is_due = not track.serial or (is_new and now >= track.next_recall)
        if track.shown and track.hits and is_due:
            track.next_recall, young[young_count] = now + RECALL_EVERY_S, t
            young_count += 1
        elif track.status != FREE and track.serial and not track.hits:
            if track.stayed_in < 0:
                traffic = _arrival_density(step, track, track.departure[0], track.departure[1])
                track.stayed_in = 1 / (1 + traffic / DOOR_DENSITY)
            old[old_count] = t
            old_count += 1
    return young[:young_count], old[:old_count]


@allocating
def _recall(step: Step, young: Ints, old: Ints) -> None:
    starts, columns = np.full(len(young) + 1, 0), np.full(len(young) * MAX_RIVALS, 0)
    costs = np.full(len(young) * MAX_RIVALS, 0.0)
    for row, y in enumerate(young):
        track, last = step.tracks[y], starts[row]
        newcomers = step.models[0].recall_density
        newcomers += _arrival_density(step, track, track.arrival[0], track.arrival[1])
        for column, o in enumerate(old):
            odds = _return_odds(step, y, o, newcomers)
            if odds > 0:
                last = keep_nearest(columns, costs, starts[row], last, column, -odds)
        starts[row + 1] = last
    for pair in range(len(costs)):
        costs[pair] = -costs[pair]
    for row, pair in enumerate(assign(starts, columns, costs, len(young), len(old))):
        if pair >= 0:
            inherit(step.tracks[young[row]], step.tracks[old[columns[pair]]])


@allocating
def _forget_oldest(step: Step) -> None:
    times, count = np.full(len(step.tracks), math.inf), 0
    for t, track in enumerate(step.tracks):
        if track.status == LOST:
            times[t] = track.last_seen
            count += 1
    if count > MAX_LOST:
        for t in np.argsort(times, kind="mergesort")[: count - MAX_LOST * 9 // 10]:
            step.tracks[t].status = FREE


@kernel
def identify(step: Step, now: float, just_started: bool) -> None:
    """Those who are there when tracking has `just_started` say nothing of where the doors are."""
    young, old = _young_and_old(step, now)
    if len(young) and len(old):
        _recall(step, young[: MAX_RECALL_PAIRS // len(old) + 1], old)
    for track in step.tracks:
        if track.shown and not track.serial:
            step.counts[SERIALS] += 1
            track.serial = step.counts[SERIALS]
            arrival = step.arrivals[track.serial % len(step.arrivals)]
            arrival[0], arrival[1] = track.arrival[0], track.arrival[1]
            arrival[2] = math.inf if just_started else track.born
    _forget_oldest(step)
