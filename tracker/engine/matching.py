"""Match one frame's detections to tracks, given what the other frames have said of them."""

import math
from typing import NamedTuple

import numpy as np

from calibration.arrays import Floats, Ints
from tracker.engine.assignment import MAX_RIVALS, assign, keep_nearest
from tracker.engine.births import begin, guess_prior
from tracker.engine.compiled import allocating, inlined, routine
from tracker.engine.kalman import copy
from tracker.engine.measurement import IMPOSSIBLE, largest_extent, unfuse
from tracker.engine.motion import probability
from tracker.engine.records import DIMS, NEWBORN, VX, VY, Record, X, Y, Z
from tracker.engine.step import (
    VIEWS_USED,
    Step,
    add_view,
    evidence_for,
    find_view,
    fit,
    free_slot,
    likeness,
    release_slot,
)
from tracker.engine.visibility import (
    Blur,
    Rect,
    cover_bin,
    detectability,
    left_clear,
    outline,
    outline_blur,
    place_of,
    share_inside,
)

LEAST_DETECTABLE = 0.1  # a detection that fits is taken even where none was expected
CUT_MISMATCH = 5.0


class Pairs(NamedTuple):
    """A sparse matrix with a row for each track in view and a column for each detection."""

    tracks: Ints
    views: Ints
    starts: Ints
    columns: Ints  # detections, counted from the frame's first
    gains: Floats
    covers: Ints  # the track's cover bin, were this detection its own


@allocating
def make_pairs(rows: int) -> Pairs:
    most = rows * MAX_RIVALS
    return Pairs(
        np.full(rows, 0),
        np.full(rows, 0),
        np.full(rows + 1, 0),
        np.empty(most, np.int64),
        np.empty(most, np.float64),
        np.empty(most, np.int64),
    )


@routine
def uncertainty(state: Record, kind: Record, lead: float) -> float:
    """A bound on the standard deviation of position in any direction, in metres."""
    P = state.P
    variance = (P[X, X] + P[Y, Y]) / 2 + math.sqrt((P[X, X] - P[Y, Y]) ** 2 / 4 + P[X, Y] ** 2)
    variance += lead * lead * (P[VX, VX] + P[VY, VY]) + (P[Z, Z] if kind.dims == DIMS else 0.0)
    return math.sqrt(variance)


@inlined
def _is_open(step: Step, i: int, family: int) -> bool:
    return step.detections[i].owner < 0 and step.detections[i].family == family


@routine
def _mismatch(outward: float, sigma: float) -> float:
    """Squared standard deviations, capped for a box edge that falls short: it may be cut off."""
    squared = (outward / sigma) ** 2
    return squared if outward > 0 else min(squared, CUT_MISMATCH)


@inlined
def _scan_boxes(
    step: Step, frame: Record, family: int, rect: Rect, blur: Blur, pairs: Pairs, first: int
) -> tuple[int, float]:
    """List the open boxes that are roughly `rect`, and return also how much of it is in sight."""
    rects, last, clear, gate = step.rects, first, 1.0, step.models[0].gate
    reach = max(3 * blur[0], frame.widest / 2)
    low, high = frame.first, frame.cuboids
    while low < high:
        middle = (low + high) // 2
        if rects[middle, 0] + rects[middle, 2] < 2 * (rect[0] - reach):
            low = middle + 1
        else:
            high = middle
    for i in range(low, frame.cuboids):
        left, top, right, bottom = rects[i, 0], rects[i, 1], rects[i, 2], rects[i, 3]
        if left + right > 2 * (rect[2] + reach):
            break
        if min(bottom, rect[3]) - max(top, rect[1]) < -2 * blur[1]:
            continue
        if min(right, rect[2]) - max(left, rect[0]) < -3 * blur[0]:
            continue
        clear *= left_clear(rect, rects, i)
        # Both sides move with the body, so together they count as one.
        cost = (_mismatch(rect[0] - left, blur[0]) + _mismatch(right - rect[2], blur[0])) * 0.7
        cost += _mismatch(rect[1] - top, blur[1]) + _mismatch(bottom - rect[3], blur[1])
        if cost < gate and _is_open(step, i, family):
            last = keep_nearest(pairs.columns, pairs.gains, first, last, i - frame.first, cost)
    return last, clear


@routine
def _scan_cuboids(
    step: Step, frame: Record, track: Record, pairs: Pairs, first: int, last: int
) -> int:
    state, kind = track.state, step.kinds[track.kind]
    x, y = state.x[X] + frame.lead * state.x[VX], state.x[Y] + frame.lead * state.x[VY]
    blur = uncertainty(state, kind, frame.lead) + largest_extent(state, kind) / 4
    for i in range(frame.cuboids, frame.last):
        cuboid = step.detections[i].cuboid
        cost = ((x - cuboid[0]) ** 2 + (y - cuboid[1]) ** 2) / blur**2
        if cost < step.models[0].gate and _is_open(step, i, kind.family):
            last = keep_nearest(pairs.columns, pairs.gains, first, last, i - frame.first, cost)
    return last


@routine
def _weight(track: Record, frame: Record, model: Record) -> float:
    return (
        1.0
        if track.status == NEWBORN
        else frame.weight
        if track.serial
        else frame.weight**model.young_weight
    )


@routine
def _add_row(step: Step, t: int, f: int, pairs: Pairs, row: int) -> bool:
    """Note track t as missed in frame f, and list the detections that could change that."""
    track, frame, model = step.tracks[t], step.frames[f], step.models[0]
    kind, camera, state = step.kinds[track.kind], step.cameras[frame.camera], track.state
    rect, zoom, distance = outline(state, kind, frame.lead, camera, step.lenses[frame.camera])
    first = last = pairs.starts[row]
    clear, inside, closest = 1.0, 0.0, math.inf
    if rect[0] < rect[2]:
        blur = outline_blur(state, kind, frame.lead, camera, model, rect, zoom)
        last, clear = _scan_boxes(step, frame, kind.family, rect, blur, pairs, first)
        inside = share_inside(rect, 0.0, 0.0, camera.width, camera.height)
    if frame.last > frame.cuboids:
        last = _scan_cuboids(step, frame, track, pairs, first, last)
    for pair in range(first, last):
        closest = min(closest, pairs.gains[pair])
    v = find_view(step.views, track, f)
    if v < 0:
        if (inside == 0 and last == first) or step.counts[VIEWS_USED] == len(step.views):
            return False
        v = add_view(step, track, f)
    view = step.views[v]
    view.inside, view.place = inside, place_of(rect, distance, kind, camera) if inside > 0 else 0
    view.cover_bin = cover_bin(clear, model)
    view.detectable = detectability(view, view.cover_bin, camera, model)
    if frame.time < track.born:  # a late frame cannot miss what was not yet there
        view.detectable = 0.0
    view.evidence = model.miss * _weight(track, frame, model) * math.log(1 - view.detectable)

    exists, kept = probability(track.odds + evidence_for(step.views, track, f, model, 1.0)), first
    for pair in range(first, last):
        if pairs.gains[pair] > closest + model.shortlist:
            continue
        i, cover = frame.first + pairs.columns[pair], view.cover_bin
        if i < frame.cuboids:  # a box does not hide its own object
            cover = cover_bin(clear / left_clear(rect, step.rects, i), model)
        detectable = max(detectability(view, cover, camera, model), LEAST_DETECTABLE)
        copy(step.trials[0], state, kind.dims)
        gain = fit(step, step.trials[0], kind, i, False) + likeness(step, t, i)
        gain += math.log(exists * detectable / (1 - exists * view.detectable))
        if gain > 0:
            pairs.columns[kept], pairs.gains[kept], pairs.covers[kept] = (
                i - frame.first,
                gain,
                cover,
            )
            kept += 1
    pairs.tracks[row], pairs.views[row], pairs.starts[row + 1] = t, v, kept
    return True


@routine
def _hit_evidence(detection: Record, track: Record, odds: float, model: Record) -> float:
    """Far less than the likelihood says, as a detector repeats its mistakes from frame to frame."""
    ceiling = (
        model.hit * (1 + detection.odds / 3) * (1 - model.overlap_discount * detection.overlap)
    )
    return (
        min(ceiling, model.hit_slope * odds)
        - (track.serial == 0) * model.birth_overlap * detection.overlap
    )


@routine
def _take(step: Step, t: int, view: Record, i: int) -> float:
    track, detection = step.tracks[t], step.detections[i]
    odds = fit(step, track.state, step.kinds[track.kind], i, True)
    view.detection, detection.owner = i, t
    view.evidence = _hit_evidence(detection, track, odds, step.models[0])
    view.evidence *= _weight(track, step.frames[detection.frame], step.models[0])
    track.hits += 1
    return odds


@routine
def give_back(step: Step, f: int) -> None:
    """Take a frame's detections back from the contested tracks."""
    for i in range(step.frames[f].first, step.frames[f].last):
        t = step.detections[i].owner
        if t < 0 or not step.tracks[t].unsettled:
            continue
        track = step.tracks[t]
        view = step.views[find_view(step.views, track, f)]
        view.detection, view.evidence, step.detections[i].owner = -1, 0.0, -1
        track.hits -= 1
        if track.hits > 0:
            unfuse(track.state, step.kinds[track.kind].dims, step.rows[i], step.scratch)
        elif track.status == NEWBORN:
            release_slot(step, t)
        else:
            copy(track.state, track.prior, step.kinds[track.kind].dims)


@routine
def birth_odds(frame: Record, model: Record) -> float:
    return model.birth_odds + model.birth_weight * math.log(frame.weight)


@routine
def _start(step: Step, f: int, i: int) -> int:
    """Make a detection that nobody took a candidate for a new track. Returns its slot, or -1."""
    detection, frame, model = step.detections[i], step.frames[f], step.models[0]
    t, detection.doubt = free_slot(step), 0.0
    track, kind = step.tracks[t], step.kinds[detection.kind]
    guess_prior(track.prior, kind, detection, step.cameras[frame.camera])
    begin(track, detection.kind, birth_odds(frame, model))
    view = step.views[add_view(step, track, f)]
    if _take(step, t, view, i) <= IMPOSSIBLE / 2:
        detection.owner = -1
        release_slot(step, t)
        return -1
    view.evidence = _hit_evidence(detection, track, math.inf, model)
    return t


@routine
def _gain(pairs: Pairs, row: int, column: int) -> float:
    for pair in range(pairs.starts[row], pairs.starts[row + 1]):
        if pairs.columns[pair] == column:
            return pairs.gains[pair]
    return 0.0


@routine
def _weigh_alternatives(
    step: Step, frame: Record, pairs: Pairs, chosen: Ints, holders: Ints
) -> None:
    """Doubt each match by the trades that would do nearly as well, and contest their tracks."""
    model = step.models[0]
    for row, pair in enumerate(chosen):
        if pair >= 0:
            holders[pairs.columns[pair]] = row
            step.detections[frame.first + pairs.columns[pair]].doubt = 0.0
    for row, own in enumerate(chosen):
        for pair in range(pairs.starts[row], pairs.starts[row + 1]):
            rival = holders[pairs.columns[pair]] if pair != own else -1
            loss = (pairs.gains[own] if own >= 0 else 0.0) - (pair != own) * pairs.gains[pair]
            if rival >= 0:
                loss += pairs.gains[chosen[rival]]
                loss -= _gain(pairs, rival, pairs.columns[own]) if own >= 0 else 0.0
            if loss > model.margin:
                continue
            for party in (row, rival):
                if party >= 0:
                    step.tracks[pairs.tracks[party]].contested = True
                if party >= 0 and chosen[party] >= 0:
                    detection = step.detections[frame.first + pairs.columns[chosen[party]]]
                    detection.doubt = max(
                        detection.doubt, model.doubt * math.exp(-loss / model.temperature)
                    )


@allocating
def match_frame(step: Step, f: int, candidates: Ints, count: int, pairs: Pairs) -> int:
    """Assign frame f's open detections to the first `count` candidate tracks, or to new ones.

    The new ones' slots are left at the start of `candidates`, and their number is returned.
    """
    frame, rows = step.frames[f], 0
    for k in range(count):
        rows += _add_row(step, candidates[k], f, pairs, rows)
    chosen = assign(pairs.starts, pairs.columns, pairs.gains, rows, frame.last - frame.first)
    _weigh_alternatives(step, frame, pairs, chosen, np.full(frame.last - frame.first, -1))
    for row in range(rows):
        view = step.views[pairs.views[row]]
        if chosen[row] >= 0:
            view.cover_bin = pairs.covers[chosen[row]]
            _take(step, pairs.tracks[row], view, frame.first + pairs.columns[chosen[row]])
        elif view.detectable > 0.5:
            step.tracks[pairs.tracks[row]].contested = True

    started = 0
    for i in range(frame.first, frame.last):
        detection = step.detections[i]
        if (
            detection.owner < 0
            and detection.can_start
            and step.counts[VIEWS_USED] < len(step.views)
        ):
            candidates[started] = _start(step, f, i)
            started += candidates[started] >= 0
    return started
