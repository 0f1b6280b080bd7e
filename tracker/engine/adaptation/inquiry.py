"""Realign a suspect camera that has turned, or whose stream has another size.

An inquiry gathers testimony, and is heard at growing intervals until some alignment convinces or
none can. A wrong one would do more harm than none, so it must explain far more than the present
alignment does, and than the same boxes do against the bodies of other times.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Record
from floortrack.tracker.engine.adaptation.realignment import AS_STATED, Alignment, Fit, Pairs
from floortrack.tracker.engine.adaptation.testimony import testify
from floortrack.tracker.engine.input.cameras import realign
from floortrack.tracker.engine.state import Inquiries, Testimony
from floortrack.tracker.engine.vector import X, Y
from floortrack.tracker.engine.workspace import Workspace

HEARINGS = 3, 5, 8, 12, 18, 26, 40  # numbers of testimonies
PATIENCE = 18  # after which one that is far out is realigned though another would do nearly as well
MOST_PAIRS = 3000  # in a search
ASTRAY_M = 0.5  # by which a turned camera misplaces what it still shares
MARGIN = 1.15  # the ratio of two fits that tells them apart


class Hearing(NamedTuple):
    present: Fit
    best: Fit


def inquire(work: Workspace, inquiries: Inquiries, cameras: Sequence[Camera]) -> None:
    """Take this step's testimony, and realign at most one camera.

    Reads: tracks, cameras, classes, claims, views, frames, detections.
    Writes: cameras, tracks, and the trial row of rows.
    """
    table, params = work.cameras, work.parameters[0]
    for number in _take_testimony(inquiries, work):
        camera, row, file = cameras[number], table[number], inquiries[number]
        named = row["set_aside"] or row["realigned"]
        least = 0 if named else _betterment(HEARINGS[-1], params)
        present, best = hearing = _hear(camera, row, file, least)
        if _convinces(hearing, camera, row, file, params):
            urgent = named or best.matched > params["betterment"] * present.matched
            lead = 1 if urgent and len(file) >= PATIENCE else MARGIN
            if _claim(hearing, row) >= lead * _best_rival(number, inquiries, work, cameras):
                _loosen_tracks(work, number)
                realign(row, *best.alignment)
                inquiries.clear()  # the others' suspicion may have been its doing
                return
        acquitted = 2 * params["conviction"] < present.matched > best.matched / MARGIN
        if (
            acquitted
            and row["set_aside"]
            and _surplus(present, camera, file) > params["conviction"]
        ):
            row["displaced"] = 0
        if acquitted or len(file) == HEARINGS[-1]:
            row["suspected_s"] = math.inf
            del inquiries[number]


def _loosen_tracks(work: Workspace, number: int) -> None:
    """Those that a camera has placed with only one other are astray, and so is that one's noise."""
    if work.cameras[number]["set_aside"]:
        return
    detections = work.detections[work.detections["owner"] >= 0]
    cameras, owners = work.frames["camera"][detections["frame"]], detections["owner"]
    astray = owners[(cameras == number) & (work.claims["hits"][owners] <= 2)]
    for axis in (X, Y):
        work.tracks["state"]["P"][astray, axis, axis] += ASTRAY_M**2
    partners = cameras[np.isin(owners, astray)]
    work.cameras["noise"][partners] = work.cameras["noise"][partners].clip(max=1)
    work.cameras["strain"][partners] = 0


def _take_testimony(inquiries: Inquiries, work: Workspace) -> list[int]:
    """Returns the cameras whose hearing is due."""
    due, frames = [], work.frames
    for f in np.flatnonzero(frames["testifies"]).tolist():
        number = int(frames[f]["camera"])
        # What it showed before suspicion last rose may have been before a knock.
        age = work.cameras[number]["suspected_s"] + work.parameters[0]["agreement_s"]
        file = inquiries[number] = _since(inquiries.get(number, []), frames[f]["time"] - age)
        if testimony := testify(work, f, file[-1] if file else None):
            file.append(testimony)
            due += [number] * (len(file) in HEARINGS and number not in due)
    return due


def _since(file: list[Testimony], time: float) -> list[Testimony]:
    return [testimony for testimony in file if testimony.time >= time]


def _hear(camera: Camera, row: Record, file: list[Testimony], better: float) -> Hearing:
    """The search is spared where no alignment could match `better` times as many boxes."""
    pairs = Pairs(camera, file)
    present = pairs.fit(Alignment(row["stated_rotation"].T @ row["rotation"], row["stretch"]))
    if better * present.matched > sum(testimony.news.sum() for testimony in file):
        return Hearing(present, present)
    sample = Pairs(camera, file[:: -(len(pairs) // MOST_PAIRS + 1)])
    fits = pairs.fit(sample.best_turn()), pairs.fit(sample.best_stretch())
    best = max(fits, key=lambda fit: fit.matched)
    if row["realigned"] and (stated := pairs.fit(AS_STATED)).matched * MARGIN > best.matched:
        best = stated  # it has been put back, or what was wrong was its clock
    return Hearing(present, best)


def _convinces(
    hearing: Hearing, camera: Camera, row: Record, file: list[Testimony], params: Record
) -> bool:
    """A camera that is set aside or realigned already has less to lose."""
    present, best = hearing
    if row["realigned"] and best.alignment is AS_STATED:
        return bool(best.matched > max(present.matched / MARGIN, params["conviction"]))
    better = params["betterment"] / 2 if row["set_aside"] else _betterment(len(file), params)
    better = MARGIN if row["realigned"] else better
    if best.matched <= better * present.matched:
        return False
    return bool(
        _surplus(best, camera, file) > params["conviction"] + params["luck"] * best.possible
    )


def _betterment(testimonies: int, params: Record) -> float:
    """The more boxes, the smaller a ratio of fits that chance can explain."""
    return float(params["betterment"] * np.interp(testimonies, (8, 26), (1, 2 / 3)))


def _surplus(fit: Fit, camera: Camera, file: list[Testimony]) -> float:
    """Of matched boxes, over those that also match the bodies of another time."""
    mixed = [one._replace(bodies=file[k - len(file) // 2].bodies) for k, one in enumerate(file)]
    return fit.matched - Pairs(camera, mixed).fit(fit.alignment).matched


def _best_rival(
    number: int, inquiries: Inquiries, work: Workspace, cameras: Sequence[Camera]
) -> float:
    """Of two cameras that disagree, a turn of either may nearly explain it."""
    claims, better = [0.0], MARGIN
    for other, file in inquiries.items():
        if other != number and len(file := _since(file, inquiries[number][0].time)) > 1:
            present, best = hearing = _hear(cameras[other], work.cameras[other], file, better)
            if best.matched > better * present.matched:
                claims.append(_claim(hearing, work.cameras[other]))
    return max(claims)


def _claim(hearing: Hearing, row: Record) -> float:
    """To be the one at fault. It is stronger for a camera that has lately lost its objects."""
    return float(hearing.best.objects * MARGIN ** (2 * min(row["jolted"], 1)))
