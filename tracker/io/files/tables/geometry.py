"""A table's four numbers to corners in pixels, unless they plainly mean something else."""

import numpy as np

from floortrack.calibration.camera import Size
from floortrack.common.arrays import Bools, Floats
from floortrack.common.errors import InputError
from floortrack.tracker.io.files.tables.rows import Form

_FEWEST = 10  # boxes from which anything is concluded
_BORDER_PX = 1.5


def are_fractions(boxes: Floats) -> bool:
    """Of the image's width and height."""
    sample = boxes[:: len(boxes) // 1000 + 1]
    return bool(np.mean(np.abs(sample).max(axis=1) <= 2) > 0.9)


def to_corners(boxes: Floats, form: Form) -> Floats:
    """(n, 4) in any form to left, top, right, bottom."""
    if form == "corners":
        return boxes
    origin = boxes[:, :2] - boxes[:, 2:] / 2 if form == "centres" else boxes[:, :2]
    return np.hstack([origin, origin + boxes[:, 2:]])


def check_form(boxes: Floats, form: Form, image: Size | None) -> None:
    """Refuse one camera's boxes (n, 4), in pixels, if they look like those of another form."""
    if len(boxes) < _FEWEST:
        return
    ordered = np.mean((boxes[:, 2:] > boxes[:, :2]).all(axis=1))
    if form == "corners" and ordered < 0.5:
        raise _mistaken("right and bottom look like a width and a height", "left,top,width,height")
    if form == "corners":
        return
    beyond = _beyond(to_corners(boxes, form), image)
    # A right edge moves with the left one, which a width does not.
    near, far, between = (np.std(x, axis=0) for x in _edges(boxes))
    follows = ((near > 10) & (between < 0.5 * far) & (far > 0.7 * near)).any()
    fits = not _beyond(boxes, image).any()
    if ordered > 0.98 and (follows or (fits and beyond.mean() > 0.5)):
        raise _mistaken("width and height look like the far corner", "left,top,right,bottom")
    if form == "sizes" and image and beyond.any():
        centred = to_corners(boxes, "centres")
        touching = (np.abs(centred[:, 2:] - image) <= _BORDER_PX).any(axis=1)
        if not _beyond(centred, image).any() and len(np.unique(boxes[touching], axis=0)) >= 3:
            raise _mistaken("left and top look like the middle of the box", "xc,yc,width,height")


def _edges(boxes: Floats) -> tuple[Floats, Floats, Floats]:
    return boxes[:, :2], boxes[:, 2:], boxes[:, 2:] - boxes[:, :2]


def _beyond(corners: Floats, image: Size | None) -> Bools:
    right, bottom = np.add(image or (np.inf, np.inf), _BORDER_PX)
    return (corners[:, 2] > right) | (corners[:, 3] > bottom)


def _mistaken(problem: str, columns: str) -> InputError:
    return InputError(
        f"its {problem}. Say what each column holds with --columns, in which the box would be "
        f"{columns}"
    )
