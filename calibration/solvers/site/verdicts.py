"""What the solver says of each camera, in figures and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from floortrack.calibration.camera import start_outside
from floortrack.calibration.solvers.site.floors import FEWEST_WHOLE, whole_walkers
from floortrack.calibration.solvers.site.frame import Scale
from floortrack.calibration.solvers.site.subject import Subject
from floortrack.calibration.solvers.site.verification import Looseness, Proof

GOOD_M = 0.35  # of expected error
GOOD_POSITION, GOOD_ZOOM = 0.1, 0.1  # of its distance from its people; and of its focal length
GOOD_SCALE = 0.13  # its standard deviation, as a share
SLOWEST_S = 1.6  # between frames
GOOD_SHARE = 0.55  # of the walkers that a neighbour should see too
STRAYS = 0.1  # the share of boxes that may start outside their image
NO_FLOOR = (
    "its boxes fit no upright people on one floor: check its resolution, and if it is a fisheye"
)
NO_LENS = "its boxes leave its focal length open: give its lens, or add a view from another side"
NAMED = 3  # of a camera's neighbours

Status = Literal["good", "rough", "alone", "kept", "left out"]


@dataclass(frozen=True)
class Placing:
    """The verdict on one camera."""

    camera: str
    status: Status
    detail: str  # a sentence for the user, about "it"
    error_m: float | None = None  # to expect in where it puts people, against its neighbours
    shared_boxes: int = 0  # held out, and of people that another camera saw too


def placed(
    uid: str,
    neighbours: Sequence[str],
    error: float,
    proof: Proof,
    loose: Looseness,
    scale: Scale | None,
) -> Placing:
    """`neighbours` are the cameras that it shares people with, the most first."""
    detail = f"it shares people with {', '.join(neighbours[:NAMED])}"
    detail += f" and {len(neighbours) - NAMED} more" * (len(neighbours) > NAMED)
    if proof.share < GOOD_SHARE:
        detail += f", but only {proof.share:.0%} of those that it should: "
        detail += "check its resolution and its lens"
    elif loose.position_m > GOOD_POSITION * loose.range_m:
        detail += f", but its own position is unsure by {loose.position_m:.1f} m: "
        detail += "give its lens, or have people walk all over its view"
    elif loose.zoom > GOOD_ZOOM:
        detail += f", but its focal length is unsure by {loose.zoom:.0%}: "
        detail += "give its lens, or add a view from another side"
    elif scale and scale.sd > GOOD_SCALE:
        detail += f", but the site's scale is unsure by {scale.sd:.0%}: "
        detail += "give a longer --distance" if scale.lengths else "give a --distance or a --height"
    elif error > GOOD_M:
        detail += f"; to do better, {more_walking(uid, neighbours[0])}"
    else:
        return Placing(uid, "good", detail, error, proof.people)
    return Placing(uid, "rough", detail, error, proof.people)


def alone(uid: str, error: float, zoom_sd: float, among_others: bool) -> Placing:
    detail = "it has a floor of its own"
    detail += ", as no other camera was found to see its people" * among_others
    if zoom_sd:
        detail += (
            f"; one view leaves its focal length, and so distances along that view, unsure by "
            f"{zoom_sd:.0%}, which a known lens would mend"
        )
    return Placing(uid, "alone", detail, error)


def left_out(uid: str, detail: str) -> Placing:
    return Placing(uid, "left out", detail)


def more_walking(uid: str, other: str) -> str:
    return f"more people must walk where both {uid} and {other} see them"


def hindrance(subject: Subject) -> str:
    """Why a camera's boxes can give it no floor, if that shows without trying."""
    footage, (width, height) = subject.footage, subject.camera.resolution
    if not len(footage.time):
        return "it saw nobody: people must walk through its view for a minute"
    outside = start_outside(footage.boxes, (width, height)).mean()
    if outside > STRAYS:
        return f"{outside:.0%} of its boxes lie outside {width}x{height}: check its resolution"
    if (
        len(footage.stamps) > FEWEST_WHOLE
        and (gap := np.median(np.diff(footage.stamps))) > SLOWEST_S
    ):
        return f"it has boxes only every {gap:.1f} s, and must have a frame a second or more"
    if footage.walker.sum() < FEWEST_WHOLE:
        return "hardly anyone walks in its view: people must do so for a minute, not only stand"
    if len(whole_walkers(subject)) < FEWEST_WHOLE:
        return "the image's border cuts off all who walk: check its resolution, or aim it anew"
    return ""
