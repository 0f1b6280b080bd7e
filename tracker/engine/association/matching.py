"""Match one frame's detections to tracks, given what the other frames have said of them."""

import math

import numpy as np

from floortrack.calibration.ground import FLOOR
from floortrack.common.arrays import Ints, Record
from floortrack.common.compiled import allocating, inlined, routine
from floortrack.tracker.engine.association import moves
from floortrack.tracker.engine.association.assignment import assign
from floortrack.tracker.engine.association.gating import CostMatrix, scan_boxes, scan_cuboids
from floortrack.tracker.engine.association.surfaces import likeliest_surface, suppose_on
from floortrack.tracker.engine.models import visibility
from floortrack.tracker.engine.models.birth import begin
from floortrack.tracker.engine.models.footing import ALL_HIDDEN, concealment
from floortrack.tracker.engine.models.kalman import copy
from floortrack.tracker.engine.models.measurement import IMPOSSIBLE, downdate
from floortrack.tracker.engine.models.motion import probability, walks
from floortrack.tracker.engine.models.rests import may_be_dropped
from floortrack.tracker.engine.records import NEWBORN
from floortrack.tracker.engine.vector import DIMS
from floortrack.tracker.engine.workspace import VIEWS_USED, Workspace, is_flat, terrain_of


@routine
def _weight(track: Record, frame: Record, params: Record) -> float:
    """How much a frame counts for a track. More for a tentative one, or it would come late."""
    if track.status == NEWBORN:
        return 1.0
    return frame.weight if track.serial else frame.weight**params.youth


@inlined
def _fit_shortlist(
    work: Workspace,
    t: int,
    view: Record,
    rect: visibility.Rect,
    clear: float,
    matrix: CostMatrix,
    first: int,
    last: int,
) -> int:
    """Replace the shortlist first:last by the pairs that beat a miss, with their log odds."""
    track, frame, params = work.tracks[t], work.frames[view.frame], work.parameters[0]
    cls, camera, closest = work.classes[track.class_id], work.cameras[frame.camera], math.inf
    for pair in range(first, last):
        closest = min(closest, matrix.gains[pair])
    exists = probability(track.log_odds + moves.evidence_for(work, t, view.frame))
    kept = first
    for pair in range(first, last):
        if matrix.gains[pair] > closest + params.gate / 2:
            continue
        i, occlusion = frame.first + matrix.columns[pair], view.occlusion_bin
        if i < frame.cuboids:  # a box does not hide its own object
            unhidden = clear / visibility.left_clear(rect, work.rects, i)
            occlusion = visibility.occlusion_bin(unhidden, params)
        detectable = visibility.detectability(view, occlusion, camera, params)
        detectable = max(detectable, params.least_detectable)
        copy(work.trials[0], track.state, cls.dims)
        fit = moves.update(work, work.trials[0], cls, i, False) + moves.likeness(work, t, i)
        gain = fit + math.log(exists * detectable / (1 - exists * view.detectable))
        if (
            gain > 0 or fit > params.steady_fit
        ):  # a box that repeats is better followed than started afresh
            gain = moves.positive(gain)
            matrix.columns[kept], matrix.gains[kept] = i - frame.first, gain
            matrix.occlusions[kept] = occlusion
            kept += 1
    return kept


@routine
def _news_in_miss(track: Record, overdue: float, params: Record) -> float:
    """Whatever has hidden an object from the only camera that saw it most likely still does."""
    cameras = 0
    for seen in track.sighting_times:
        cameras += seen > track.last_seen - params.lag_s
    news = math.exp(-overdue / params.independent_s) if cameras == 1 else 1.0
    return params.miss_again + (1 - params.miss_again) * news


@routine
def _add_row(work: Workspace, t: int, f: int, matrix: CostMatrix, row: int) -> bool:
    """Note track t as missed in frame f, and list the detections that could change that."""
    track, frame, params = work.tracks[t], work.frames[f], work.parameters[0]
    cls, camera, state = work.classes[track.class_id], work.cameras[frame.camera], track.state
    lens = work.lenses[frame.camera]
    rect, zoom, distance = visibility.outline(state, cls, frame.time_offset, camera, lens)
    first = last = matrix.starts[row]
    clear, inside = 1.0, 0.0
    hidden = 0 if is_flat(work) else concealment(terrain_of(work), state, camera)
    if rect[0] < rect[2] and hidden != ALL_HIDDEN:
        blur = visibility.outline_blur(state, cls, frame.time_offset, camera, params, rect, zoom)
        last, clear = scan_boxes(work, frame, cls.family, rect, blur, matrix, first)
        inside = visibility.share_inside(rect, 0.0, 0.0, camera.width, camera.height)
        inside *= 1 - ((hidden & 1) + (hidden >> 1 & 1) + (hidden >> 2)) / 3
    if frame.last > frame.cuboids:
        last = scan_cuboids(work, frame, track, matrix, first, last)
    v = moves.find_view(work, t, f)
    if v < 0:
        if (inside == 0 and last == first) or work.cursors[VIEWS_USED] == len(work.views):
            return False
        v = moves.add_view(work, t, f)
    view = work.views[v]
    view.inside = inside
    view.place = visibility.place_of(rect, distance, cls, camera) if inside > 0 else 0
    view.occlusion_bin = visibility.occlusion_bin(clear, params)
    view.detectable = visibility.detectability(view, view.occlusion_bin, camera, params)
    if frame.time < track.born:  # a late frame cannot miss what was not yet there
        view.detectable = 0.0
    if frame.moving_only and may_be_dropped(track, view, camera, params):
        in_sight = frame.time < track.witnessed + params.independent_s
        view.detectable *= in_sight and walks(state, params)
    view.proven = view.detectable * visibility.proven_share(camera, view.place, params)
    view.evidence = params.miss * _weight(track, frame, params) * math.log(1 - view.detectable)
    if frame.time > track.due and track.serial and track.support > 0:
        view.evidence *= _news_in_miss(track, frame.time - track.due, params)
    if last > first:
        last = _fit_shortlist(work, t, view, rect, clear, matrix, first, last)
    matrix.tracks[row], matrix.views[row], matrix.starts[row + 1] = t, v, last
    return True


@routine
def _hit_evidence(detection: Record, log_odds: float, params: Record) -> float:
    """Far less than the likelihood says, as a detector repeats its mistakes from frame to frame."""
    most = params.hit * (1 + detection.log_odds / 3)
    most *= 1 - params.overlap_discount * detection.overlap
    return min(most, max(params.hit_slope * log_odds, params.hit_floor * most))


@routine
def _take(work: Workspace, t: int, view: Record, i: int) -> float:
    track, detection = work.tracks[t], work.detections[i]
    moves.weigh(work, track, i)
    view.fit = log_odds = moves.update(work, track.state, work.classes[track.class_id], i, True)
    view.detection, detection.owner = i, t
    view.evidence = _hit_evidence(detection, log_odds, work.parameters[0])
    frame = work.frames[detection.frame]
    # A late frame that is older than the last sighting cannot say that the object is still there.
    is_news = frame.time > track.last_seen - work.parameters[0].independent_s / 2
    view.evidence *= _weight(track, frame, work.parameters[0]) if is_news else 0.0
    work.claims[t].hits += 1
    return log_odds


@routine
def give_back(work: Workspace, f: int) -> None:
    """Take a frame's detections back from the unsettled tracks."""
    for i in range(work.frames[f].first, work.frames[f].last):
        t = work.detections[i].owner
        if t < 0 or not work.claims[t].unsettled:
            continue
        track, claim = work.tracks[t], work.claims[t]
        view = work.views[moves.find_view(work, t, f)]
        view.detection, view.evidence, work.detections[i].owner = -1, 0.0, -1
        claim.hits -= 1
        if claim.hits > 0:
            downdate(track.state, work.classes[track.class_id].dims, work.rows[i], work.scratch)
        elif track.status == NEWBORN:
            moves.release_slot(work, t)
        else:
            copy(track.state, claim.prior, work.classes[track.class_id].dims)


@routine
def birth_log_odds(frame: Record, params: Record) -> float:
    return params.birth_log_odds + math.log(frame.weight) / 2


@routine
def _start(work: Workspace, f: int, i: int) -> int:
    """Make a detection that nobody took a candidate for a new track. Returns its slot, or -1."""
    detection, frame, params = work.detections[i], work.frames[f], work.parameters[0]
    t = moves.free_slot(work)
    track, claim, cls = work.tracks[t], work.claims[t], work.classes[detection.class_id]
    claim.views, surface = -1, FLOOR
    v = moves.add_view(work, t, f)
    view = work.views[v]
    view.detection = i
    if not is_flat(work) and cls.dims < DIMS:
        other, log_odds = likeliest_surface(work, cls, v, FLOOR)
        surface = other if log_odds > 0 else FLOOR
    suppose_on(work, claim.prior, cls, v, surface)
    begin(track, claim, detection.class_id, birth_log_odds(frame, params))
    claim.views = v
    if _take(work, t, view, i) <= IMPOSSIBLE / 2:
        detection.owner = -1
        moves.release_slot(work, t)
        return -1
    view.evidence = _hit_evidence(detection, math.inf, params)
    return t


@routine
def _gain(matrix: CostMatrix, row: int, column: int) -> float:
    for pair in range(matrix.starts[row], matrix.starts[row + 1]):
        if matrix.columns[pair] == column:
            return matrix.gains[pair]
    return 0.0


@routine
def _contest(work: Workspace, first: int, matrix: CostMatrix, chosen: Ints, holders: Ints) -> None:
    """Mark the tracks and detections for which some trade, or a miss, would do nearly as well."""
    contest = work.parameters[0].contest
    for row, pair in enumerate(chosen):
        if pair >= 0:
            holders[matrix.columns[pair]] = row
            work.detections[first + matrix.columns[pair]].ambiguity = 0.0
    for row, own in enumerate(chosen):
        for pair in range(matrix.starts[row], matrix.starts[row + 1]):
            rival = holders[matrix.columns[pair]] if pair != own else -1
            loss = (matrix.gains[own] if own >= 0 else 0.0) - (pair != own) * matrix.gains[pair]
            if rival >= 0:
                loss += matrix.gains[chosen[rival]]
                loss -= _gain(matrix, rival, matrix.columns[own]) if own >= 0 else 0.0
            if loss >= contest:
                continue
            for party in (row, rival):
                if party >= 0:
                    work.claims[matrix.tracks[party]].contested = True
                if party >= 0 and chosen[party] >= 0:
                    detection = work.detections[first + matrix.columns[chosen[party]]]
                    detection.ambiguity = max(detection.ambiguity, math.exp(-3 * loss / contest))


@allocating
def match_frame(work: Workspace, f: int, candidates: Ints, count: int, matrix: CostMatrix) -> int:
    """Assign frame f's open detections to the first `count` candidate tracks, or to new ones.

    The new ones' slots are left at the start of `candidates`, and their number is returned.
    """
    frame, rows = work.frames[f], 0
    for k in range(count):
        rows += _add_row(work, candidates[k], f, matrix, rows)
    chosen = assign(matrix.starts, matrix.columns, matrix.gains, rows, frame.last - frame.first)
    _contest(work, frame.first, matrix, chosen, np.full(frame.last - frame.first, -1))
    for row in range(rows):
        view = work.views[matrix.views[row]]
        if chosen[row] >= 0:
            view.occlusion_bin = matrix.occlusions[chosen[row]]
            _take(work, matrix.tracks[row], view, frame.first + matrix.columns[chosen[row]])
        elif view.detectable > 0.5:
            work.claims[matrix.tracks[row]].contested = True

    started = 0
    for i in range(frame.first, frame.last):
        detection = work.detections[i]
        has_room = work.cursors[VIEWS_USED] < len(work.views)
        if detection.owner < 0 and detection.can_start and has_room:
            candidates[started] = _start(work, f, i)
            started += candidates[started] >= 0
    return started
