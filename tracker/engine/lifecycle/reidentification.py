"""Give each new track an identity: that of one who vanished, if it is they, or else a fresh one."""

import math

import numpy as np

from floortrack.common.arrays import Ints, Record
from floortrack.common.compiled import allocating, kernel, routine
from floortrack.tracker.engine import parameters as tuned
from floortrack.tracker.engine.association.assignment import MAX_RIVALS, assign, keep_nearest
from floortrack.tracker.engine.lifecycle.merging import inherit
from floortrack.tracker.engine.models.appearance import recognition
from floortrack.tracker.engine.records import FREE, LOST
from floortrack.tracker.engine.state import SERIALS
from floortrack.tracker.engine.vector import HEIGHT, VX, VY, WIDTH
from floortrack.tracker.engine.workspace import Workspace

MAX_LOST = 2000
MAX_REID_PAIRS = 500_000  # in one step


@routine
def _blob(dx: float, dy: float, variance: float) -> float:
    """Density of a round Gaussian on the floor."""
    return math.exp(-(dx * dx + dy * dy) / (2 * variance)) / (2 * math.pi * variance)


@routine
def _arrival_density(work: Workspace, track: Record, x: float, y: float) -> float:
    """Newcomers per square metre and second at a place: many at a door, few elsewhere."""
    near, oldest = 0.0, track.last_seen
    reach = tuned.ENTRANCE_S * work.classes[track.class_id].speed
    for arrival in work.arrivals:
        if arrival[2] < track.last_seen and arrival[2] != track.born:
            dx, dy = arrival[0] - x, arrival[1] - y
            near += _blob(dx, dy, reach * reach) if dx * dx + dy * dy < (4 * reach) ** 2 else 0.0
            oldest = min(oldest, arrival[2])
    return work.parameters[0].entrances * near / (track.last_seen - oldest + tuned.ARRIVALS_PRIOR_S)


@routine
def _whereabouts(old: Record, young: Record, cls: Record, gap: float, params: Record) -> float:
    """Density of old's being where young appeared: it stood still, kept its course, or wandered."""
    last, x, P = old.departure, young.state.x, young.state.P
    dx, dy = young.arrival[0] - last[0], young.arrival[1] - last[1]
    blur = last[4] + young.departure[4] + (0.3 * old.state.x[WIDTH]) ** 2
    reach = (cls.speed * gap) ** 2
    if dx * dx + dy * dy > 9 * (blur + reach):
        return 0.0
    stood = _blob(dx, dy, blur + 0.005 * gap)
    drift = (params.return_drift * cls.agility * gap) ** 2 * (1 + gap / 2)
    kept_on = _blob(dx - last[2] * gap, dy - last[3] * gap, blur + drift)
    unsure = (P[VX, VX] + P[VY, VY]) / 2
    kept_on *= _blob(x[VX] - last[2], x[VY] - last[3], unsure + cls.agility**2 * (0.2 + gap / 3))
    kept_on /= _blob(x[VX], x[VY], unsure + cls.speed**2 / 2) + 1e-300
    wandered = _blob(dx, dy, blur + reach / (2 + gap / 2)) + 0.3 * _blob(dx, dy, blur + reach)
    return old.still * stood + (1 - old.still) * kept_on + params.return_wander * wandered


@routine
def _same_height(old: Record, young: Record, cls: Record) -> float:
    """Log odds that two heights are one object's."""
    own = young.state.P[HEIGHT, HEIGHT] + (0.04 * young.state.x[HEIGHT]) ** 2
    anyone = own + cls.size_spread[2] ** 2
    taller = young.state.x[HEIGHT] - old.state.x[HEIGHT]
    least = -0.5 if old.vanished else -3.0  # it may have jumped, or fallen
    return max(taller**2 * (1 / anyone - 1 / own) / 2 + math.log(anyone / own) / 2, least)


@routine
def _return_log_odds(work: Workspace, y: int, o: int, newcomers: float) -> float:
    """Log odds that young track y is old track o come back, against this density of newcomers."""
    young, old, params = work.tracks[y], work.tracks[o], work.parameters[0]
    cls, gap = work.classes[old.class_id], young.born - old.last_seen
    in_turn = old.first_seen < young.born and gap > -params.reid_gap
    if cls.family != work.classes[young.class_id].family or not in_turn:
        return -math.inf
    gap = max(gap, 0.0)
    density = _whereabouts(old, young, cls, gap, params) * old.stayed_in
    density /= 1 + gap / tuned.RETURN_FADE_S
    # Whoever vanishes in plain sight as another appears nearby has most likely just swerved.
    density *= 1 + params.swerve * old.vanished * math.exp(-gap)
    if not density > 0:
        return -math.inf
    log_odds = math.log(params.return_rate * density / newcomers)
    if cls.size_known:
        log_odds += _same_height(old, young, cls)
    if young.gallery_weight > 0 and old.gallery_weight > 0 and params.appearance > 0:
        seen = recognition(work.galleries[o], work.galleries[y], work.contrasts)
        log_odds += min(max(seen, -tuned.MAX_RECOGNITION), tuned.MAX_RECOGNITION)
    return log_odds


@allocating
def _young_and_old(work: Workspace, now: float) -> tuple[Ints, Ints]:
    """The slots of the tracks that have just appeared, and of those that have vanished."""
    young, old = np.full(len(work.tracks), 0), np.full(len(work.tracks), 0)
    params, young_count, old_count = work.parameters[0], 0, 0
    for t, track in enumerate(work.tracks):
        is_new = track.first_seen == track.born and now - track.born < params.reid_window
        is_due = not track.serial or (is_new and now >= track.next_reid)
        if track.confirmed and work.claims[t].hits and is_due:
            track.next_reid, young[young_count] = now + tuned.REID_EVERY_S, t
            young_count += 1
        elif track.status != FREE and track.serial and not work.claims[t].hits:
            if track.stayed_in < 0:
                traffic = _arrival_density(work, track, track.departure[0], track.departure[1])
                track.stayed_in = 1 / (1 + traffic / tuned.DOOR_DENSITY)
            old[old_count] = t
            old_count += 1
    return young[:young_count], old[:old_count]


@allocating
def _reidentify(work: Workspace, young: Ints, old: Ints) -> None:
    starts, columns = np.full(len(young) + 1, 0), np.full(len(young) * MAX_RIVALS, 0)
    costs = np.full(len(young) * MAX_RIVALS, 0.0)
    for row, y in enumerate(young):
        track, last = work.tracks[y], starts[row]
        newcomers = work.parameters[0].reid_density
        newcomers += _arrival_density(work, track, track.arrival[0], track.arrival[1])
        for column, o in enumerate(old):
            log_odds = _return_log_odds(work, y, o, newcomers)
            if log_odds > 0:
                last = keep_nearest(columns, costs, starts[row], last, column, -log_odds)
        starts[row + 1] = last
    for pair in range(len(costs)):
        costs[pair] = -costs[pair]
    for row, pair in enumerate(assign(starts, columns, costs, len(young), len(old))):
        if pair >= 0:
            inherit(work.tracks[young[row]], work.tracks[old[columns[pair]]])


@allocating
def _forget_oldest(work: Workspace) -> None:
    times, count = np.full(len(work.tracks), math.inf), 0
    for t, track in enumerate(work.tracks):
        if track.status == LOST:
            times[t] = track.last_seen
            count += 1
    if count > MAX_LOST:
        for t in np.argsort(times, kind="mergesort")[: count - MAX_LOST * 9 // 10]:
            work.tracks[t].status = FREE


@kernel
def identify(work: Workspace, now: float, just_started: bool) -> None:
    """Those who are there when tracking has `just_started` say nothing of where the doors are.

    Reads: tracks, classes, galleries, contrasts, arrivals, claims.
    Writes: tracks, counters, arrivals.
    """
    young, old = _young_and_old(work, now)
    if len(young) and len(old):
        _reidentify(work, young[: MAX_REID_PAIRS // len(old) + 1], old)
    for track in work.tracks:
        if track.confirmed and not track.serial:
            work.counters[SERIALS] += 1
            track.serial = work.counters[SERIALS]
            arrival = work.arrivals[track.serial % len(work.arrivals)]
            arrival[0], arrival[1] = track.arrival[0], track.arrival[1]
            arrival[2] = math.inf if just_started else track.born
    _forget_oldest(work)
