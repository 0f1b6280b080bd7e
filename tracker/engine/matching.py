"""Match one frame's detections to tracks, given what the other frames have said of them."""

import math

import numpy as np

from calibration.arrays import Ints
from tracker.engine.assignment import assign
from tracker.engine.births import begin, guess_prior
from tracker.engine.compiled import allocating, inlined, routine
from tracker.engine.gating import Pairs, scan_boxes, scan_cuboids
from tracker.engine.kalman import copy
from tracker.engine.measurement import IMPOSSIBLE, unfuse
from tracker.engine.motion import probability
from tracker.engine.records import NEWBORN, Record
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
    Rect,
    cover_bin,
    detectability,
    left_clear,
    outline,
    outline_blur,
    place_of,
    share_inside,
)

SHORTLIST = 12.0  # squared standard deviations by which a box may trail the closest
OLD_NEWS_S = 0.1
YOUNG_EXPONENT = 0.3
LEAST_DETECTABLE = 0.1  # a detection that fits is taken even where none was expected
CLEAR_MARGIN = 5.5  # log odds by which a match must lead, to need no second thought


@routine
def _weight(track: Record, frame: Record) -> float:
    """How much a frame counts for a track. More for one not yet shown, or it would come late."""
    if track.status == NEWBORN:
        return 1.0
    return frame.weight if track.serial else frame.weight**YOUNG_EXPONENT


@inlined
def _fit_shortlist(
    step: Step, t: int, view: Record, rect: Rect, clear: float, pairs: Pairs, first: int, last: int
) -> int:
    """Replace the shortlist first:last by the pairs that beat a miss, with their log odds."""
    track, frame, model = step.tracks[t], step.frames[view.frame], step.models[0]
    kind, camera, closest = step.kinds[track.kind], step.cameras[frame.camera], math.inf
    for pair in range(first, last):
        closest = min(closest, pairs.gains[pair])
    exists = probability(track.odds + evidence_for(step.views, track, view.frame, model, 1.0))
    if track.vanished:  # a changed shape fits no one view well, only all of them together
        exists = max(exists, model.vanished_belief)
    kept = first
    for pair in range(first, last):
        if pairs.gains[pair] > closest + SHORTLIST:
            continue
        i, cover = frame.first + pairs.columns[pair], view.cover_bin
        if i < frame.cuboids:  # a box does not hide its own object
            cover = cover_bin(clear / left_clear(rect, step.rects, i), model)
        detectable = max(detectability(view, cover, camera, model), LEAST_DETECTABLE)
        copy(step.trials[0], track.state, kind.dims)
        gain = fit(step, step.trials[0], kind, i, False) + likeness(step, t, i)
        gain += math.log(exists * detectable / (1 - exists * view.detectable))
        if gain > 0:
            pairs.columns[kept], pairs.gains[kept] = i - frame.first, gain
            pairs.covers[kept] = cover
            kept += 1
    return kept


@routine
def _add_row(step: Step, t: int, f: int, pairs: Pairs, row: int) -> bool:
    """Note track t as missed in frame f, and list the detections that could change that."""
    track, frame, model = step.tracks[t], step.frames[f], step.models[0]
    kind, camera, state = step.kinds[track.kind], step.cameras[frame.camera], track.state
    rect, zoom, distance = outline(state, kind, frame.lead, camera, step.lenses[frame.camera])
    first = last = pairs.starts[row]
    clear, inside = 1.0, 0.0
    if rect[0] < rect[2]:
        blur = outline_blur(state, kind, frame.lead, camera, model, rect, zoom)
        last, clear = scan_boxes(step, frame, kind.family, rect, blur, pairs, first)
        inside = share_inside(rect, 0.0, 0.0, camera.width, camera.height)
    if frame.last > frame.cuboids:
        last = scan_cuboids(step, frame, track, pairs, first, last)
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
    view.evidence = model.miss * _weight(track, frame) * math.log(1 - view.detectable)
    if last > first:
        last = _fit_shortlist(step, t, view, rect, clear, pairs, first, last)
    pairs.tracks[row], pairs.views[row], pairs.starts[row + 1] = t, v, last
    return True


@routine
def _hit_evidence(detection: Record, odds: float, model: Record) -> float:
    """Far less than the likelihood says, as a detector repeats its mistakes from frame to frame."""
    most = model.hit * (1 + detection.odds / 3) * (1 - model.overlap_discount * detection.overlap)
    return min(most, model.hit_slope * odds)


@routine
def _take(step: Step, t: int, view: Record, i: int) -> float:
    track, detection = step.tracks[t], step.detections[i]
    odds = fit(step, track.state, step.kinds[track.kind], i, True)
    view.detection, detection.owner = i, t
    view.evidence = _hit_evidence(detection, odds, step.models[0])
    frame = step.frames[detection.frame]
    # A late frame that is older than the last sighting cannot say that the object is still there.
    view.evidence *= _weight(track, frame) if frame.time > track.last_seen - OLD_NEWS_S else 0.0
    track.hits += 1
    return odds


@routine
def give_back(step: Step, f: int) -> None:
    """Take a frame's detections back from the unsettled tracks."""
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
    return model.birth_odds + math.log(frame.weight) / 2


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
    view.evidence = _hit_evidence(detection, math.inf, model)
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
            if loss > CLEAR_MARGIN:
                continue
            doubt = model.doubt * math.exp(-loss / model.temperature)
            for party in (row, rival):
                if party >= 0:
                    step.tracks[pairs.tracks[party]].contested = True
                if party >= 0 and chosen[party] >= 0:
                    detection = step.detections[frame.first + pairs.columns[chosen[party]]]
                    detection.doubt = max(detection.doubt, doubt)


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
        has_room = step.counts[VIEWS_USED] < len(step.views)
        if detection.owner < 0 and detection.can_start and has_room:
            candidates[started] = _start(step, f, i)
            started += candidates[started] >= 0
    return started
