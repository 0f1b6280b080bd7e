"""Boxes that were found in pictures of another size than their camera's."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from floortrack.calibration.camera import Size, start_outside
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.tracker.frame import Frame

_STRAYS, _FEWEST_STRAYS = 0.1, 5  # a share and a count of boxes that start outside it
_BATCH = 64  # frames of a camera that are counted at once


def rescaled(frames: Iterable[Frame], scene: Scene, size: Size) -> Iterator[Frame]:
    """From the pixels of pictures of this size to their cameras' own."""
    scales = {camera.uid: (camera, camera.scale_from(size)) for camera in scene.cameras}
    for frame in frames:
        camera, scale = scales[frame.camera]
        if scale is None:
            raise InputError(
                f"--resolution {_text(size)} has another shape than the {_text(camera.resolution)} "
                f"of camera {camera.uid!r}: if its picture is stretched and not cropped, give it "
                "a stream_resolution in the scene"
            )
        yield replace(frame, boxes=frame.boxes * np.tile(scale, 2))


def within_images(frames: Iterable[Frame], scene: Scene, name: str) -> Iterator[Frame]:
    """Passes one source's frames on, and refuses it at the end if none of its cameras fits.

    One that does not fit among others that do is a mishap, which the engine sets aside.
    """
    sizes = {camera.uid: camera.resolution for camera in scene.cameras}
    boxes, strays = Counter[str](), Counter[str]()
    uncounted: dict[str, list[Floats]] = {uid: [] for uid in sizes}

    def count(uid: str) -> None:
        outside = start_outside(np.concatenate(uncounted[uid]), sizes[uid])
        boxes[uid] += len(outside)
        strays[uid] += int(np.count_nonzero(outside))
        uncounted[uid].clear()

    for frame in frames:
        if len(frame.boxes):
            (batch := uncounted[frame.camera]).append(frame.boxes)
            if len(batch) == _BATCH:
                count(frame.camera)
        yield frame
    for uid in filter(uncounted.get, sizes):
        count(uid)
    if boxes and all(strays[uid] >= max(_STRAYS * boxes[uid], _FEWEST_STRAYS) for uid in boxes):
        uid = min(boxes)
        raise InputError(
            f"{name}: {strays[uid] / boxes[uid]:.0%} of the boxes of {uid!r} lie outside its "
            f"{_text(sizes[uid])} image. Give the size of the pictures that they were found in, "
            "with --resolution WxH or as the camera's stream_resolution in the scene"
        )


def _text(size: Size) -> str:
    return f"{size[0]}x{size[1]}"
