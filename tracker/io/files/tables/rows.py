"""What each reader of rows is told, and what it gives back."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from floortrack.calibration.camera import Size
from floortrack.common.arrays import Floats
from floortrack.tracker.io.wire.names import DEFAULT_CATEGORY

# The columns of `Rows.values`. FRAME, TIME and SCORE are NaN where there is none, and TRACK is -1.
PLACE, CAMERA, FRAME, TIME, LABEL, SCORE, TRACK, BOX, WIDTH = *range(7), slice(7, 11), 11

Form = Literal["corners", "sizes", "centres"]  # x1 y1 x2 y2; left top w h; middle x y, w h
Clock = Literal["number", "elapsed", "local", "zoned"]  # 12.5; 0:00:12.5; a date; one with a zone


@dataclass(frozen=True)
class TableOptions:
    """What a table may leave unsaid: the options of `track` by these names."""

    fps: float | None = None
    start: float = 0.0  # the time of frame 1, and of 0 in a column of elapsed times
    category: str = DEFAULT_CATEGORY  # of rows that name none
    classes: str | None = None
    columns: str | None = None
    time_unit: str | None = None
    resolution: Size | None = None  # of the pictures that the boxes were found in


@dataclass
class Rows:
    """Boxes as their file wrote them, in its order."""

    values: Floats  # (n, WIDTH)
    cameras: list[str]  # by the codes in CAMERA
    labels: list[str]  # likewise; a name, a class's number, or ""
    form: Form
    where: Callable[[int], str]  # names a PLACE in the file
    stated: bool = True  # the format or the user fixes the form, so it is not open to doubt
    clock: Clock = "number"
    time_unit: str | None = None
    names: dict[str, str] = field(default_factory=dict)  # of class numbers, if the source has them


def numbered_name(name: str) -> tuple[str, int] | None:
    """The video and the frame in a picture's name, such as `east_12.jpg`."""
    stem = re.sub(r"(\.rf\.\w+)?\.[a-zA-Z]\w*$", "", name)  # Roboflow adds a hash
    match = re.fullmatch(r"(.*?)[\W_]*(?<!\d)(\d{1,19})\D*", stem[-200:])
    return (match[1], int(match[2])) if match else None
