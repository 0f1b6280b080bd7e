"""Other boxes in place of a dataset's own: from MOTChallenge files, or a detector on its videos."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from floortrack.common.errors import InputError
from floortrack.evaluation.losses import reported_losses
from floortrack.evaluation.readers.mot import box_files
from floortrack.evaluation.recording import Recording
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.boxes import read_boxes
from floortrack.tracker.io.files.merge import merge_frames

OVERHANG = 0.05  # a video may run on a little after its annotations end


def with_box_files(whole: Recording, part: Recording, folder: Path) -> Recording:
    """Frame n of a camera's file, from 1, stands in for its n-th frame in the whole recording."""
    times, counts = _picture_times(whole, part)
    paths = box_files(folder, list(times))

    def camera_frames(uid: str) -> Iterator[Frame]:
        wanted, last = times[uid], -1.0
        with reported_losses(str(paths[uid])) as faults:
            for frame in read_boxes(paths[uid], uid, fps=1, faults=faults):
                last = frame.time  # at 1 fps from time 0, the picture's number
                if last % 1 or not 0 <= last < counts[uid] * (1 + OVERHANG):
                    raise InputError(
                        f"{paths[uid]} has a frame {last + 1:g}, but {whole.name} has "
                        f"{counts[uid]}: number its frames from 1 to {counts[uid]}"
                    )
                if int(last) in wanted:
                    yield msgspec.structs.replace(frame, time=wanted[int(last)])
        yield from (Frame(uid, time, np.empty((0, 4))) for k, time in wanted.items() if k > last)

    return replace(
        part,
        frames=lambda: merge_frames([camera_frames(uid) for uid in times], part.scene),
        boxes="detector",
    )


def with_detector(whole: Recording, part: Recording, model: str, size: int | None) -> Recording:
    """The model sees only the pictures of the part, and each only once: its boxes are cached."""
    from floortrack.tracker.video.cache import cached_detections

    times, _ = _picture_times(whole, part)
    if missing := [uid for uid in times if uid not in whole.videos]:
        raise InputError(f"{whole.name} has no video or images to detect in for {missing}")
    footage = {uid: whole.videos[uid] for uid in times}
    return replace(
        part,
        frames=lambda: cached_detections(footage, times, part.scene, model, size),
        boxes="detector",
    )


def _picture_times(
    whole: Recording, part: Recording
) -> tuple[dict[str, dict[int, float]], dict[str, int]]:
    """By camera: the part's capture times by picture number, and how many the whole has."""
    numbers: dict[str, dict[float, int]] = defaultdict(dict)
    for frame in whole.frames():
        numbers[frame.camera].setdefault(frame.time, len(numbers[frame.camera]))
    times: dict[str, dict[int, float]] = defaultdict(dict)
    for frame in part.frames():
        times[frame.camera][numbers[frame.camera][frame.time]] = frame.time
    return dict(times), {uid: len(pictures) for uid, pictures in numbers.items()}
