"""The camera and the frame that a picture's name stands for."""

from collections.abc import Collection

import numpy as np

from floortrack.common.errors import InputError
from floortrack.tracker.faults import quote
from floortrack.tracker.io.files.tables.rows import CAMERA, FRAME, PLACE, TIME, Rows, numbered_name

_FIRST_TIME = 10**9  # a higher number is a Unix time, in seconds or less


def number_pictures(
    rows: Rows, names: list[str], camera: str | None, known: Collection[str]
) -> None:
    """Fill in the cameras and frames of rows whose PLACE is an index into `names`.

    `east_12.txt` is frame 12 of the camera east, or of `camera` if all are of one video.
    """
    pictures: dict[tuple[str, int], str] = {}
    for name in names:
        if (picture := numbered_name(name)) is None:
            raise InputError(f"the picture {quote(name)} has no frame number in its name")
        if picture in pictures:
            raise InputError(f"{quote(pictures[picture])} and {quote(name)} are the same frame")
        pictures[picture] = name
    videos = sorted({video for video, _ in pictures})
    rows.cameras = [camera] if camera and len(videos) == 1 else videos
    if strangers := [uid for uid in rows.cameras if known and uid not in known]:
        raise InputError(
            f"its pictures are called {quote(strangers[0])}, which is no camera of the scene: "
            "give each video's apart, as CAMERA=FOLDER"
        )
    codes = {video: code for code, video in enumerate(videos)}
    table = np.array([(codes[video], number) for video, number in pictures], float).reshape(-1, 2)
    column = TIME if (table[:, 1] > _FIRST_TIME).all() else FRAME
    rows.values[:, FRAME] = np.nan
    rows.values[:, [CAMERA, column]] = table[rows.values[:, PLACE].astype(int)]
