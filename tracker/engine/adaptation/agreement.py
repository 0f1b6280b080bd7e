"""Set aside a camera that keeps disagreeing with the others, until it agrees again.

A wall makes a camera miss what others see, and a view of its own gives it boxes that nobody shares.
Only a camera that is wrong does both at once, in places where there has been sight. In a crowd its
boxes still land on somebody, so matches count for less the worse they fit than other cameras'.

Its boxes also land where nobody can deny them. Each object that it has lost accounts for one such
box, and only the rest can be of someone else.
"""

import math

import numpy as np

from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import brief, routine
from floortrack.tracker.engine.adaptation.census import (
    COUNTS,
    DENIED,
    IN_VIEW,
    LONE,
    LOST,
    MISFIT,
    MISSED,
    OUTNUMBERED,
    PROVEN,
    SHARED,
    STRAINED,
    WALKING,
    count,
)
from floortrack.tracker.engine.adaptation.stillness import note_stillness
from floortrack.tracker.engine.models.averages import follow
from floortrack.tracker.engine.records import ACTIVE, NEWBORN
from floortrack.tracker.engine.workspace import Workspace


@routine
def _shared_and_displaced(camera: Record, row: Floats, params: Record) -> tuple[float, float]:
    """Of a frame's boxes. Those of a picture that stands still agree with nothing."""
    camera.doubted = False
    if camera.still_s == 0:
        camera.shared, camera.frozen = row[SHARED], False
        camera.lone = max(row[LONE], camera.lone - camera.period / params.agreement_s)
    if camera.still_s <= params.correlation_s:
        return row[SHARED], min(row[DENIED], row[MISSED], row[PROVEN])
    # Nobody need deny its boxes, and those that others have walked out of prove sight.
    abandoned = max(min(row[LONE] - camera.lone, camera.shared - row[SHARED]), 0.0)
    displaced = min(row[LONE], row[MISSED], row[PROVEN] + abandoned)
    camera.doubted, camera.agreed = abandoned > 0, min(camera.agreed, params.agreement_s)
    camera.frozen |= camera.set_aside and displaced > 0
    return 0.0, displaced


@routine
def _note_faltering(camera: Record, row: Floats, displaced: float, params: Record) -> None:
    """A verdict takes seconds, in which a wrong camera would drag tracks off and start others.

    It falters while its picture stands still among walkers, or a third of its boxes are displaced.
    A new camera has had no time to prove sight, so it is taken to have it.
    """
    seconds, memory = min(camera.period, 2 * params.independent_s), params.agreement_s
    astray = min(row[DENIED], row[MISSED]) if camera.strayed[1] < memory else displaced
    surplus = camera.surplus * math.exp(-seconds / memory) + seconds * (astray - row[SHARED] / 2)
    camera.surplus = min(max(surplus, 0.0), 2 * params.faltering)
    abandoned = camera.shared > row[SHARED] and row[LONE] > camera.lone
    stalled = camera.still_s > params.independent_s and (row[WALKING] > 0 or abandoned)
    camera.faltering = (stalled or camera.surplus > params.faltering) and not camera.set_aside


@routine
def _remember(camera: Record, row: Floats, params: Record) -> None:
    """Take in a frame's census."""
    shared, displaced = _shared_and_displaced(camera, row, params)
    seconds, memory = min(camera.period, 2 * params.independent_s), params.agreement_s
    strayed = min(row[LONE], row[IN_VIEW])
    if row[SHARED] + strayed:
        follow(camera.strayed, (strayed + row[STRAINED]) / (row[SHARED] + strayed), seconds, memory)
    if row[OUTNUMBERED]:
        follow(camera.misfit, row[MISFIT] / row[OUTNUMBERED], seconds, memory)
    # Or the little that is displaced at a wall's edge would add up in the end.
    chances = shared + displaced + strayed * (not camera.set_aside)
    camera.displaced *= math.exp(-seconds * min(chances, 1.0) / memory)
    camera.agreed *= math.exp(-seconds * min(shared + displaced, 1.0) / memory)
    camera.displaced += seconds * displaced
    camera.agreed += seconds * shared
    _note_faltering(camera, row, displaced, params)


@routine
def _disagreement(camera: Record, params: Record) -> float:
    """Over 1 for a camera that should be set aside. It takes more to come back than to stay."""
    agreed = camera.agreed * math.exp(-max(camera.misfit[0] - params.misfit, 0.0))
    displaced = camera.displaced * (1 + 4 * camera.set_aside)
    return displaced / (params.disagreement * (agreed + params.correlation_s))


@routine
def _set_aside_worst(work: Workspace) -> None:
    """Only one at a time, since its ghosts may be all that speaks against the others."""
    worst, most = -1, 1.0
    for frame in work.frames:
        camera = work.cameras[frame.camera]
        disagreement = _disagreement(camera, work.parameters[0])
        camera.set_aside = camera.frozen or (camera.set_aside and disagreement > 1)
        if disagreement > most and not camera.set_aside:
            worst, most = frame.camera, disagreement
    if worst >= 0:
        work.cameras[worst].set_aside = True
        for camera in work.cameras:
            camera.displaced *= camera.set_aside


@routine
def _doubt_lone_boxes(work: Workspace, frame: Record, row: Floats) -> None:
    """Until its camera is set aside, only if that falters, or has lost more than it has kept."""
    camera, params = work.cameras[frame.camera], work.parameters[0]
    lost = row[LOST] - (row[DENIED] if camera.set_aside else row[SHARED])
    lone = row[LONE] - row[DENIED] * camera.set_aside
    doubt = 1.0 if camera.frozen or camera.faltering else min(max(lost, 0.0) / (lone + 1e-9), 1.0)
    doubt *= row[LONE] > 0
    camera.doubted |= camera.set_aside or doubt > 1 / 2
    camera.jolted += camera.period * (doubt - camera.jolted / params.learning_s)
    for detection in work.detections[frame.first : frame.last if doubt else 0]:
        t = detection.owner
        if t >= 0 and work.claims[t].hits == 1 and (camera.set_aside or not work.tracks[t].serial):
            work.claims[t].doubt = doubt


@routine
def _suspect(camera: Record, params: Record) -> None:
    """Open an inquiry whenever suspicion rises, and so again as the last one's fades.

    That takes seconds for a camera that has been named, and minutes for any other.
    """
    named = camera.set_aside + camera.realigned
    suspicion = named + camera.strayed[0] * camera.strayed[1] / params.agreement_s
    camera.suspected_s += camera.period
    if camera.suspected_s == math.inf:
        camera.suspicion *= 1 - camera.period / (params.learning_s * (1 / 2 if named else 4))
    if suspicion > camera.suspicion + params.straying and not camera.frozen:
        camera.suspicion, camera.suspected_s = suspicion, 0.0


@brief
def judge_cameras(work: Workspace) -> bool:
    """Returns whether a frame is wanted for an inquiry. A verdict stands while nobody is about.

    Reads: tracks, cameras, claims, views, frames, detections.
    Writes: cameras, claims, frames.
    """
    params, counts = work.parameters[0], np.zeros((len(work.frames), COUNTS))
    for t, track in enumerate(work.tracks):
        if track.status in (ACTIVE, NEWBORN):
            count(work, track, work.claims[t], counts)
    for f, frame in enumerate(work.frames):
        note_stillness(work, frame)
        _remember(work.cameras[frame.camera], counts[f], params)
    _set_aside_worst(work)
    wanted, interval = False, 2 * params.independent_s
    for f, frame in enumerate(work.frames):
        camera = work.cameras[frame.camera]
        _doubt_lone_boxes(work, frame, counts[f])
        _suspect(camera, params)
        due = frame.time % interval < camera.period
        frame.testifies = due and camera.suspected_s < math.inf and camera.still_s < interval
        wanted |= frame.testifies
    return wanted
