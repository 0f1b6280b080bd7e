"""Decide who is who among the tracks whose identities are in question, and those out of sight.

One assignment gives a new track the identity of someone who vanished, and undoes a swap between two
who met. It goes by the paths before and after, height, appearance and the source's own IDs.
"""

import math

import numpy as np

from floortrack.calibration.ground import HEADROOM_M
from floortrack.common.arrays import Ints, Record
from floortrack.common.compiled import allocating, kernel, routine
from floortrack.tracker.engine.association.assignment import MAX_RIVALS, assign, keep_nearest
from floortrack.tracker.engine.models.appearance import resemblance
from floortrack.tracker.engine.models.motion import probability
from floortrack.tracker.engine.models.sightings import find_sighting, id_log_odds
from floortrack.tracker.engine.models.snapshot import exchange
from floortrack.tracker.engine.records import CHILD, EMBEDDING_DIMS, FREE, FRESH, LOST, SETTLED
from floortrack.tracker.engine.state import SERIALS
from floortrack.tracker.engine.vector import HEIGHT, VX, VY, WIDTH, X, Y
from floortrack.tracker.engine.workspace import SWAPS_MADE, Workspace

MAX_LOST = 2000
NEGLIGIBLE = 100.0  # squared standard deviations, beyond what any likeness could make up for
MAX_REID_PAIRS = 500_000  # in one step


@routine
def _blob(dx: float, dy: float, variance: float) -> float:
    """Density of a round Gaussian on the floor."""
    squared = dx * dx + dy * dy
    if squared > NEGLIGIBLE * variance:
        return 0.0
    return math.exp(-squared / (2 * variance)) / (2 * math.pi * variance)


@routine
def _door(work: Workspace, track: Record, place: Record) -> float:
    """How many times more newcomers appear at a place than in the middle of the floor."""
    params, near, oldest = work.parameters[0], 0.0, track.last_seen
    reach = work.classes[track.class_id].speed * params.door_s
    for arrival in work.arrivals:
        if arrival[2] < track.last_seen and arrival[2] != track.born:
            dx, dy, oldest = arrival[0] - place.x, arrival[1] - place.y, min(oldest, arrival[2])
            if dx * dx + dy * dy < params.gate * reach**2:
                near += arrival[3] * _blob(dx, dy, reach**2)
    rate = near / (track.last_seen - oldest + params.learning_s / 2)
    return 1 + params.entrances * rate


@routine
def _whereabouts(
    last: Record, arrival: Record, track: Record, cls: Record, params: Record
) -> float:
    """Density of a track's coming from `last` to `arrival`: standing, on course, or wandering."""
    x, P = track.state.x, track.state.P
    dx, dy, gap = arrival.x - last.x, arrival.y - last.y, max(arrival.time - last.time, 0.0)
    age = track.last_seen - arrival.time
    if track.novelty > 0 and age > 0:  # first boxes are often partial: its course says more
        dx, dy = x[X] - age * x[VX] - last.x, x[Y] - age * x[VY] - last.y
    blur = last.variance + track.departure.variance + (params.body * x[WIDTH]) ** 2
    reach = (cls.speed * gap) ** 2
    if dx * dx + dy * dy > params.gate * (blur + reach):
        return 0.0
    climb = abs(arrival.ground - last.ground)
    if climb > HEADROOM_M / 2 + cls.speed * gap / 2:
        return 0.0
    stood = _blob(dx, dy, blur + params.jitter**2 * gap / params.independent_s)
    drift = (params.return_drift * cls.agility * gap) ** 2 * (1 + gap / 2)
    kept_on = _blob(dx - last.vx * gap, dy - last.vy * gap, blur + drift)
    if kept_on > 0:
        unsure = (P[VX, VX] + P[VY, VY]) / 2
        turned = cls.agility**2 * (gap + params.correlation_s / 2) / 3
        kept_on *= _blob(x[VX] - last.vx, x[VY] - last.vy, unsure + turned)
        kept_on /= max(_blob(x[VX], x[VY], unsure + cls.speed**2 / 2), math.exp(-NEGLIGIBLE / 2))
    wandered = _blob(dx, dy, blur + reach / (2 + gap / 2)) + _blob(dx, dy, blur + reach) / 3
    return last.still * stood + (1 - last.still) * kept_on + params.return_wander * wandered


@routine
def _same_height(anchor: Record, track: Record, cls: Record, params: Record) -> float:
    """Log odds that a track's fresh height is the anchor's, and not just anyone's."""
    if (
        track.fresh_height[1] == 0
        or anchor.posture != track.state.posture
        or anchor.posture > CHILD
    ):
        return 0.0
    own = (
        1 / track.fresh_height[1]
        + anchor.height_variance
        + (params.height_noise * anchor.height) ** 2
    )
    anyone = own + cls.size_spread[2] ** 2
    taller = track.fresh_height[0] - anchor.height
    log_odds = taller**2 * (1 / anyone - 1 / own) / 2 + math.log(anyone / own) / 2
    return max(log_odds, -params.most_unlike)


@routine
def _same_source_id(work: Workspace, anchor: Record, track: Record) -> float:
    """Log odds from a camera whose own tracker has carried the anchor's ID on to this track.

    Another ID says nothing, as a source often loses someone who is hidden.
    """
    slot = find_sighting(track, anchor.camera) if anchor.camera >= 0 else -1
    if slot < 0 or track.sighting_ids[slot] != anchor.source_id:
        return 0.0
    params, worth = work.parameters[0], id_log_odds(work.cameras[anchor.camera], True)
    return params.id_weight * min(worth, params.most_likeness) * params.most_likeness


@routine
def _is_candidate(work: Workspace, t: int) -> bool:
    """Whether a track is in sight with its identity in question."""
    track = work.tracks[t]
    return track.confirmed and work.claims[t].hits > 0 and track.margin < math.inf


@routine
def _is_out_of_sight(work: Workspace, t: int) -> bool:
    return not (work.tracks[t].confirmed and work.claims[t].hits)


@routine
def _absence(track: Record, holder: Record) -> float:
    """Seconds for which the cameras had looked for the holder in vain when the track arrived."""
    return max(track.arrival.time - holder.last_seen - holder.unwatched, 0.0)


@routine
def _path_density(work: Workspace, t: int, h: int) -> float:
    """Of the paths, were track t to have the identity that track h holds. Doors are left aside."""
    track, holder, params = work.tracks[t], work.tracks[h], work.parameters[0]
    cls, arrival = work.classes[holder.class_id], track.arrival
    if cls.family != work.classes[track.class_id].family or holder.first_seen >= arrival.time:
        return 0.0
    if t == h or _is_candidate(work, h):  # both are in sight
        met = holder.anchor.time <= arrival.time and not holder.novelty
        share = params.stolen if t != h and track.novelty else 1.0
        return _whereabouts(holder.anchor, arrival, track, cls, params) * met * share
    beside = holder.last_seen - track.born  # for how long they were both seen
    if beside < 0:
        density = _whereabouts(holder.departure, arrival, track, cls, params)
        if (holder.anchor.time, holder.anchor.x) != (holder.departure.time, holder.departure.x):
            density = (density + _whereabouts(holder.anchor, arrival, track, cls, params)) / 2
        return density / (1 + _absence(track, holder) / params.return_s)
    if track.novelty > 0:  # it began as a duplicate, and has taken over
        density = _whereabouts(holder.departure, track.departure, track, cls, params)
        return density * math.exp(-beside / params.duplicate_s)
    if not holder.anchor.time <= arrival.time < holder.last_seen + params.lag_s:
        return 0.0
    swapped = math.exp(-params.inertia * holder.margin)
    return swapped * _whereabouts(holder.anchor, arrival, track, cls, params)


@routine
def _is_long_gone(track: Record, holder: Record, params: Record) -> bool:
    """After so long a course says nothing: only the same spot, looks or a source's ID can tell."""
    if _absence(track, holder) < params.lifetime:
        return False
    dx, dy = track.arrival.x - holder.departure.x, track.arrival.y - holder.departure.y
    known = (track.fresh_weight > 0 and holder.gallery_weight > 0) or holder.anchor.camera >= 0
    return not known and dx * dx + dy * dy > params.return_area / math.pi / 2


@routine
def _log_odds(work: Workspace, t: int, h: int) -> float:
    """That track t has the identity which track h holds, against its being a newcomer."""
    track, holder, params = work.tracks[t], work.tracks[h], work.parameters[0]
    if _is_long_gone(track, holder, params):
        return -math.inf
    cls, density = work.classes[holder.class_id], _path_density(work, t, h)
    if not density > 0:
        return -math.inf
    log_odds = math.log(params.return_area * density) + holder.awaited
    if cls.size_known:
        log_odds += _same_height(holder.anchor, track, cls, params)
    if track.fresh_weight > 0 and holder.gallery_weight > 0 and params.likeness > 0:
        seen = resemblance(work.galleries[h, SETTLED], work.galleries[t, FRESH], work.contrasts)
        log_odds += min(max(seen, -4 * params.most_likeness), 4 * params.most_likeness)
    return log_odds + _same_source_id(work, holder.anchor, track)


@allocating
def _in_question(work: Workspace) -> tuple[Ints, Ints]:
    """Slots of the tracks that might have another identity, and of those that might give one."""
    takers, holders = np.full(len(work.tracks), 0), np.full(len(work.tracks), 0)
    taker_count = holder_count = 0
    for t, track in enumerate(work.tracks):
        takers[taker_count], holders[holder_count] = t, t
        taker_count += _is_candidate(work, t)
        if (
            track.status != FREE
            and track.serial
            and (_is_candidate(work, t) or _is_out_of_sight(work, t))
        ):
            holder_count += 1
            if track.stayed_in < 0:
                track.stayed_in = 1 / _door(work, track, track.departure)
    return takers[:taker_count], holders[:holder_count]


@routine
def _carry_on(a: Record, b: Record, params: Record) -> None:
    """An identity that moves to a track close by takes its published motion, and glides over."""
    apart = math.hypot(a.state.x[X] - b.position[0], a.state.x[Y] - b.position[1])
    shown = b.placed < math.inf and a.last_seen - b.last_seen < params.coast_s
    if shown and apart < a.state.x[HEIGHT]:
        a.placed, b.placed = b.placed, a.placed
        for axis in range(3):
            a.position[axis], b.position[axis] = b.position[axis], a.position[axis]
            a.velocity[axis], b.velocity[axis] = b.velocity[axis], a.velocity[axis]
            a.lag[axis], b.lag[axis] = b.lag[axis], a.lag[axis]


@routine
def _exchange(work: Workspace, s: int, t: int) -> None:
    """Swap two tracks' identities. One that is out of sight and left with none is dropped."""
    a, b, swap = work.tracks[s], work.tracks[t], work.swaps[work.cursors[SWAPS_MADE]]
    swap.serials[0], swap.serials[1], swap.since = a.serial, b.serial, a.arrival.time
    swap.first_seen[0], swap.first_seen[1] = a.first_seen, b.first_seen
    work.cursors[SWAPS_MADE] += a.serial > 0 and b.serial > 0
    a.serial, b.serial, a.first_seen, b.first_seen = b.serial, a.serial, b.first_seen, a.first_seen
    a.gallery_weight, b.gallery_weight = b.gallery_weight, a.gallery_weight
    exchange(a.anchor, b.anchor)
    _carry_on(a, b, work.parameters[0])
    a.novelty, b.novelty = b.novelty, a.novelty
    for k in range(EMBEDDING_DIMS * (len(work.galleries) > 0)):
        first, second = work.galleries[s, SETTLED], work.galleries[t, SETTLED]
        first[k], second[k] = second[k], first[k]
    if _is_out_of_sight(work, t) and b.novelty > 0:
        b.status, b.confirmed = FREE, False


@allocating
def _reidentify(work: Workspace, takers: Ints, holders: Ints) -> None:
    starts, columns = np.full(len(takers) + 1, 0), np.full(len(takers) * MAX_RIVALS, 0)
    costs, params = np.full(len(takers) * MAX_RIVALS, 0.0), work.parameters[0]
    for row, t in enumerate(takers):
        track, last = work.tracks[t], starts[row]
        door = _door(work, track, track.arrival) if track.novelty else 1.0
        for column, h in enumerate(holders):
            gain = _log_odds(work, t, h)
            if t == h:
                gain = max(gain, 1e-9) + params.inertia * track.margin
                gain += params.hold * (track.novelty == 0)
            elif gain > -math.inf:
                track.novelty = min(track.novelty, max(probability(-gain), 1e-9))
                gain += math.log(
                    (work.tracks[h].stayed_in if _is_out_of_sight(work, h) else 1.0) / door
                )
            if gain > 0:
                last = keep_nearest(columns, costs, starts[row], last, column, -gain)
        starts[row + 1] = last
    for pair in range(len(costs)):
        costs[pair] = -costs[pair]
    for row, pair in enumerate(assign(starts, columns, costs, len(takers), len(holders))):
        if pair >= 0 and holders[columns[pair]] != takers[row]:
            t, h = takers[row], holders[columns[pair]]
            _exchange(work, t, h)
            for column in range(len(holders)):  # the identities have moved
                if holders[column] in (t, h):
                    holders[column] = t + h - holders[column]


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
def identify(work: Workspace, now: float, dt: float, opening: float) -> None:
    """Those who were there before the time `opening` say nothing of where the doors are.

    Reads: tracks, classes, galleries, contrasts, arrivals, claims.
    Writes: tracks, galleries, counters, arrivals, swaps.
    """
    due = now // work.parameters[0].independent_s != (now - dt) // work.parameters[0].independent_s
    for track in work.tracks:
        due |= track.confirmed and not track.serial
    if due:
        takers, holders = _in_question(work)
        if len(takers) and len(holders):
            _reidentify(work, takers[: MAX_REID_PAIRS // len(holders) + 1], holders)
    for track in work.tracks:
        if track.confirmed and not track.serial:
            work.counters[SERIALS] += 1
            track.serial = work.counters[SERIALS]
        if track.novelty > 0 and track.serial and track.margin == math.inf:  # it is settled as new
            arrival = work.arrivals[track.serial % len(work.arrivals)]
            arrival[0], arrival[1], arrival[2] = track.arrival.x, track.arrival.y, track.born
            arrival[3], track.novelty = track.novelty * (track.born > opening), 0.0
    _forget_oldest(work)
