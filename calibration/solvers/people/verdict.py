"""What a survey says of each camera, in figures and in words."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from floortrack.calibration.solvers.people.adjustment import NEARLY, Fit
from floortrack.calibration.solvers.people.sightings import SHIFT, TURN, Views
from floortrack.common.arrays import Floats, Ints

FEWEST_BOXES = 20  # shared with other cameras, for a verdict
CLOSE_CALL = 4.0  # evidence within which two cameras alone cannot be told apart
LOST = 1.8  # times the others' error, after correction, at which its matches are mere chance
LEAST_MISS_M, LOST_SHARE = 0.02, 0.7  # unless the error is tiny, or this share of its boxes match

Status = Literal["ok", "moved", "clock", "resolution", "frozen", "unknown"]


@dataclass(frozen=True)
class Verdict:
    """Figures are relative to the other cameras; each `sd` is a standard deviation."""

    camera: str
    status: Status
    detail: str
    boxes: int = 0
    shared_boxes: int = 0  # of people that another camera saw too
    residual_m: float | None = None  # how far its rays pass from where those people are
    turn_deg: float | None = None
    turn_sd_deg: float | None = None
    shift_m: float | None = None
    shift_sd_m: float | None = None
    clock_s: float | None = None  # by which its stamps run ahead, as the pipeline has it
    clock_sd_s: float | None = None  # the pipeline gives none, but report.json has the key
    close_call: bool = False  # another camera having moved would explain the boxes nearly as well
    rival: str | None = None  # that camera


def judge(views: Views, fit: Fit, limit_m: float = np.inf) -> list[Verdict]:
    """A camera has moved if the fit names it, or if its residual is over `limit_m`."""
    cameras = views.sightings.camera[fit.equations.shared]
    known = np.bincount(cameras, minlength=len(views.cameras)) >= FEWEST_BOXES
    islands = _islands(views, fit)
    return [
        _verdict(views, fit, index, np.flatnonzero(known & (islands == islands[index])), limit_m)
        for index in range(len(views.cameras))
    ]


def _islands(views: Views, fit: Fit) -> Ints:
    """A label for each camera, the same for those that a chain of shared people joins."""
    where = views.sightings.camera[fit.equations.shared], views.group[fit.equations.shared]
    shape = len(views.cameras), int(views.group.max(initial=0)) + 1
    seen = csr_array((np.ones(len(fit.equations.shared)), where), shape=shape)
    return connected_components((seen @ seen.T).toarray() >= FEWEST_BOXES / 2)[1]


def _verdict(views: Views, fit: Fit, index: int, island: Ints, limit_m: float) -> Verdict:
    camera, own = views.cameras[index], fit.own[index]
    its, misses = views.sightings.camera[fit.equations.shared] == index, fit.equations.misses
    middles = fit.equations.middles[its]
    boxes, shared = len(views.of_camera[index]), len(middles)
    if index not in island or len(island) < 2:
        detail = f"no verdict: {shared} of its {boxes} boxes of people match another camera's"
        if boxes >= 5 * FEWEST_BOXES:
            detail += ", so either its view is its own, or its pose or clock is far off"
        return Verdict(camera.uid, "unknown", detail, boxes, shared)
    residual = _residual(middles - camera.position, own)
    is_moved = index in fit.named or residual > limit_m
    misfit = np.median(misses[its]) > LOST * max(np.median(misses[~its]), LEAST_MISS_M)
    if is_moved and misfit and shared < LOST_SHARE * boxes:
        detail = "it is too far off for people to place it: check its clock, or measure it anew"
        return Verdict(camera.uid, "moved", detail, boxes, shared)
    variances = np.diag(fit.covariance[index, :, index])
    verdict = Verdict(
        camera.uid,
        "moved" if is_moved else "ok",
        "",
        boxes,
        shared,
        residual_m=residual,
        turn_deg=float(np.degrees(np.linalg.norm(own[TURN]))),
        turn_sd_deg=float(np.degrees(np.sqrt(variances[TURN].mean()))),
        shift_m=float(np.linalg.norm(own[SHIFT])),
        shift_sd_m=float(np.sqrt(variances[SHIFT].mean())),
    )
    rival = max(island[island != index], key=lambda other: fit.evidence[other])
    other = views.cameras[rival].uid
    if len(island) == 2 and fit.named & set(island) and np.ptp(fit.evidence[island]) < CLOSE_CALL:
        detail = f"it or {other} has moved; a third view of their floor would tell which"
        return replace(verdict, status="moved", detail=detail, close_call=True, rival=other)
    if fit.named == {index} and fit.evidence[rival] > NEARLY * fit.evidence[index]:
        detail = f"{_describe(verdict)}; it is a close call with {other}, so check the floor grid"
        return replace(verdict, detail=detail, close_call=True, rival=other)
    return replace(verdict, detail=_describe(verdict))


def _residual(arms: Floats, correction: Floats) -> float:
    """The median distance by which a correction moves the rays, at the people's range."""
    moves = np.cross(correction[TURN], arms) + correction[SHIFT]
    across = np.linalg.norm(np.cross(moves, arms), axis=1) / np.linalg.norm(arms, axis=1)
    return float(np.median(across))


def _describe(verdict: Verdict) -> str:
    if verdict.status == "moved":
        return (
            f"it has turned by {verdict.turn_deg:.1f} degrees and shifted by {verdict.shift_m:.2f} "
            f"m, which puts people {verdict.residual_m:.2f} m from where the others see them"
        )
    return f"its pose agrees with the others to {verdict.residual_m:.2f} m"
