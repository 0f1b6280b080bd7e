"""Keep one identity for one object: merge duplicates, and give the returning their ID back."""

import math

import numpy as np

from calibration.arrays import Ints
from tracker.engine.appearance import recognition
from tracker.engine.assignment import MAX_RIVALS, assign, keep_nearest, near_pairs
from tracker.engine.compiled import allocating, kernel, routine
from tracker.engine.records import (
    ACTIVE,
    DIMS,
    FREE,
    HEIGHT,
    LENGTH,
    LOST,
    VX,
    VY,
    WIDTH,
    YAW,
    Record,
    X,
    Y,
    Z,
)
from tracker.engine.step import Step, find_view

MAX_LOST = 2000
RECALL_EVERY_S = 0.45
ENTRANCE_S = 0.7  # an entrance is as wide as so much travel
MAX_RECOGNITION = 15.0


@routine
def _seen_apart(step: Step, a: Record, b: Record) -> bool:
    """Whether some frame has a detection for each."""
    v = a.views
    while v >= 0:
        if step.views[v].detection >= 0:
            other = find_view(step.views, b, step.views[v].frame)
            if other >= 0 and step.views[other].detection >= 0:
                return True
        v = step.views[v].next
    return False


@routine
def _coincide(a: Record, b: Record, kind: Record, share: float) -> bool:
    """Whether two bodies are closer than `share` of their size, which solid things cannot be."""
    p, q = a.state.x, b.state.x
    dx, dy, width = q[X] - p[X], q[Y] - p[Y], (p[WIDTH] + q[WIDTH]) / 2
    if kind.dims == DIMS and abs(q[Z] - p[Z]) > share * (p[HEIGHT] + q[HEIGHT]) / 2:
        return False
    if not kind.oriented:
        return dx * dx + dy * dy < (share * width) ** 2
    cos, sin = math.cos(p[YAW]), math.sin(p[YAW])
    length = (p[LENGTH] + q[LENGTH]) / 2
    return abs(dx * cos + dy * sin) < share * length and abs(dy * cos - dx * sin) < share * width


@routine
def _repel(step: Step, a: Record, b: Record) -> None:
    """Move two overlapping bodies apart, each as far as it is uncertain."""
    model, p, q = step.models[0], a.state, b.state
    dx, dy = q.x[X] - p.x[X], q.x[Y] - p.x[Y]
    apart = math.hypot(dx, dy) + 1e-9
    overlap = model.repel * (p.x[WIDTH] + q.x[WIDTH]) / 2 - apart
    if overlap <= 0:
        return
    dx, dy, S = dx / apart, dy / apart, model.repel_noise**2
    for P in (p.P, q.P):
        S += dx * dx * P[X, X] + 2 * dx * dy * P[X, Y] + dy * dy * P[Y, Y]
    for i in (X, Y, VX, VY):
        p.x[i] -= (p.P[i, X] * dx + p.P[i, Y] * dy) * overlap / S / 2
        q.x[i] += (q.P[i, X] * dx + q.P[i, Y] * dy) * overlap / S / 2


@routine
def _senior(a: Record, b: Record) -> bool:
    if (a.serial == 0) != (b.serial == 0):
        return b.serial == 0
    return a.first_seen < b.first_seen or (a.first_seen == b.first_seen and a.odds >= b.odds)


@routine
def _inherit(heir: Record, old: Record) -> None:
    heir.serial, heir.first_seen = old.serial, old.first_seen
    old.status, old.shown = FREE, False


@allocating
def _merge_duplicates(step: Step) -> None:
    tracks, model = step.tracks, step.models[0]
    slots, circles, count = np.full(len(tracks), 0), np.empty((len(tracks), 3), np.float64), 0
    doubtful, doubts = np.empty((len(tracks), 3), np.float64), np.full(len(tracks), 0)
    doubt_count = 0
    for t, track in enumerate(tracks):
        if track.status == ACTIVE:
            x = track.state.x
            extent = x[LENGTH if step.kinds[track.kind].oriented else WIDTH]
            slots[count], circles[count, 0], circles[count, 1] = t, x[X], x[Y]
            circles[count, 2] = max(model.merge_distance, model.repel) * extent / 2
            if track.contested or track.hits == 0:
                doubts[doubt_count] = t
                for k in range(3):
                    doubtful[doubt_count, k] = circles[count, k]
                doubt_count += 1
            count += 1
    if doubt_count == 0:
        return
    starts, columns, _ = near_pairs(doubtful[:doubt_count], circles[:count])
    for row in range(doubt_count):
        for pair in range(starts[row], starts[row + 1]):
            s, t = doubts[row], slots[columns[pair]]
            if not _senior(tracks[s], tracks[t]):
                s, t = t, s
            old, young, kind = tracks[s], tracks[t], step.kinds[tracks[s].kind]
            if s == t or old.status != ACTIVE or young.status != ACTIVE:
                continue
            if kind.family != step.kinds[young.kind].family:
                continue
            if old.shown and young.shown and not kind.oriented and kind.dims < DIMS:
                _repel(step, old, young)
            if not _coincide(old, young, kind, model.merge_distance):
                continue
            if young.serial and (
                young.last_seen - young.born > model.merge_age
                or _seen_apart(step, old, young)
                or not (old.hits and young.hits)
            ):
                continue
            if young.hits > old.hits and young.serial:
                young.shown |= old.shown
                _inherit(young, old)
            elif old.hits >= young.hits:
                young.status, young.shown = FREE, False


@routine
def _blob(dx: float, dy: float, variance: float) -> float:
    return math.exp(-(dx * dx + dy * dy) / (2 * variance)) / (2 * math.pi * variance)


@routine
def _arrival_density(step: Step, track: Record, x: float, y: float) -> float:
    """Newcomers per square metre and second at a place: many at a door, few elsewhere."""
    model, near, oldest = step.models[0], 0.0, track.last_seen
    reach = ENTRANCE_S * step.kinds[track.kind].speed
    for arrival in step.arrivals:
        if arrival[2] < track.last_seen and arrival[2] != track.born:
            dx, dy = arrival[0] - x, arrival[1] - y
            near += _blob(dx, dy, reach * reach) if abs(dx) + abs(dy) < 4 * reach else 0.0
            oldest = min(oldest, arrival[2])
    return model.entrances * near / (track.last_seen - oldest + model.arrival_prior)


@routine
def _return_odds(step: Step, y: int, o: int) -> float:
    """Log density, as that of newcomers, of old track o coming back as young track y."""
    young, old, model = step.tracks[y], step.tracks[o], step.models[0]
    kind, last, gap = step.kinds[old.kind], old.departure, max(young.born - old.last_seen, 0.0)
    dx, dy = young.arrival[0] - last[0], young.arrival[1] - last[1]
    blur = last[4] + young.departure[4] + (0.3 * old.state.x[WIDTH]) ** 2
    if dx * dx + dy * dy > 9 * blur + (3 * kind.speed * gap) ** 2:
        return -math.inf
    # It stayed where it was, kept its course, or went anywhere within reach.
    stayed = _blob(dx, dy, blur + 0.005 * gap)
    drift = (model.return_drift * kind.agility * gap) ** 2 * (1 + gap / 2)
    kept_on = _blob(dx - last[2] * gap, dy - last[3] * gap, blur + drift)
    x, P = young.state.x, young.state.P
    turn = (P[VX, VX] + P[VY, VY]) / 2 + kind.agility**2 * (0.2 + gap / 3)
    usual = (P[VX, VX] + P[VY, VY]) / 2 + (0.7 * kind.speed) ** 2
    kept_on *= _blob(x[VX] - last[2], x[VY] - last[3], turn) / _blob(x[VX], x[VY], usual)
    wandered = _blob(dx, dy, blur + (model.wander_speed * kind.speed * gap) ** 2 / (1 + gap / 4))
    wandered += model.return_far * _blob(dx, dy, blur + (kind.speed * gap) ** 2)
    density = old.still * stayed + (1 - old.still) * kept_on + model.return_wander * wandered
    odds = math.log(
        model.return_odds * old.stayed_in * density / (1 + gap / model.return_fade) + 1e-300
    )

    if kind.size_known:
        own = P[HEIGHT, HEIGHT] + (0.04 * x[HEIGHT]) ** 2
        anyone = own + kind.size_spread[2] ** 2
        taller = x[HEIGHT] - old.state.x[HEIGHT]
        odds += max(taller**2 * (1 / anyone - 1 / own) / 2 + math.log(anyone / own) / 2, -3.0)
    if young.looks > 0 and old.looks > 0:
        seen = model.appearance * recognition(step.galleries[o], step.galleries[y], step.contrasts)
        odds += min(max(seen, -MAX_RECOGNITION), MAX_RECOGNITION)
    return odds


@allocating
def _recall(step: Step, now: float) -> None:
    """Match tracks that have just appeared with those that vanished before."""
    tracks, model = step.tracks, step.models[0]
    young, old, young_count, old_count = np.full(len(tracks), 0), np.full(len(tracks), 0), 0, 0
    for t, track in enumerate(tracks):
        is_new = track.first_seen == track.born and now - track.born < model.recall_window
        if (
            track.shown
            and track.hits
            and (not track.serial or (is_new and now >= track.next_recall))
        ):
            track.next_recall, young[young_count] = now + RECALL_EVERY_S, t
            young_count += 1
        elif track.status != FREE and track.serial and not track.hits:
            if track.stayed_in < 0:  # whoever vanishes at a door has probably gone out
                traffic = _arrival_density(step, track, track.departure[0], track.departure[1])
                track.stayed_in = 1 / (1 + traffic / model.door_density)
            old[old_count] = t
            old_count += 1
    if young_count == 0:
        return
    starts, columns = np.full(young_count + 1, 0), np.full(young_count * MAX_RIVALS, 0)
    costs = np.full(young_count * MAX_RIVALS, 0.0)
    for row in range(young_count):
        track, last = tracks[young[row]], starts[row]
        newcomer = (
            math.log(
                model.recall_density
                + _arrival_density(step, track, track.arrival[0], track.arrival[1])
            )
            if old_count
            else 0.0
        )
        for column in range(old_count):
            gone = tracks[old[column]]
            same_family = step.kinds[gone.kind].family == step.kinds[track.kind].family
            if (
                same_family
                and gone.first_seen < track.born
                and gone.last_seen < track.born + model.recall_gap
            ):
                odds = _return_odds(step, young[row], old[column]) - newcomer
                if odds > 0:
                    last = keep_nearest(columns, costs, starts[row], last, column, -odds)
        starts[row + 1] = last
    for pair in range(len(costs)):
        costs[pair] = -costs[pair]
    for row, pair in enumerate(assign(starts, columns, costs, young_count, old_count)):
        if pair >= 0:
            _inherit(tracks[young[row]], tracks[old[columns[pair]]])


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
def settle_identities(step: Step, now: float, serials: Ints) -> None:
    """`serials` holds the last ordinal given out."""
    _merge_duplicates(step)
    _recall(step, now)
    for track in step.tracks:
        if track.shown and not track.serial:
            serials[0] += 1
            track.serial = serials[0]
            arrival = step.arrivals[track.serial % len(step.arrivals)]
            arrival[0], arrival[1], arrival[2] = track.arrival[0], track.arrival[1], track.born
    _forget_oldest(step)
