"""Where pictures come from, as users name it on the command line."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.common.documents import refuse_repeats
from floortrack.common.errors import InputError
from floortrack.common.names import is_uid

Source = Path | str | int  # a video or a folder of images; a stream's address; a device's number

# OpenCV's and FFmpeg's own complaints quote a stream's address, password and all.
os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
# Otherwise OpenCV opens one stream at a time, and a dead camera holds up the others.
os.environ["OPENCV_FFMPEG_IS_THREAD_SAFE"] = "true"


class Picture(NamedTuple):
    camera: str
    time: float  # Unix seconds
    image: np.ndarray  # (height, width, 3) bytes: blue, green, red


def parse_sources(arguments: Sequence[str]) -> dict[str, Source]:
    """From CAMERA=SOURCE. No message repeats text that may be part of an address."""
    pairs = []
    for number, argument in enumerate(arguments, 1):
        camera, _, text = argument.partition("=")
        if not is_uid(camera) or not text or re.search(":.*@", camera):
            raise InputError(
                f"source {number} should be CAMERA=SOURCE, such as door=door.mp4, where CAMERA is "
                "a camera's uid in the scene"
            )
        pairs.append((camera, _source(camera, text)))
    refuse_repeats("camera", [camera for camera, _ in pairs])
    return dict(pairs)


def _source(camera: str, text: str) -> Source:
    if device := re.fullmatch(r"(?:/dev/video)?(\d{1,3})", text):
        return Path(text) if Path(text).is_dir() else int(device[1])
    if re.match(r"\w+://", text):
        return text
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - Path's raises on an unknown user
    if not path.exists():
        shown = "its source" if re.search(r"[@?&=]|:\D*/", text) else text
        raise InputError(
            f"camera {camera!r}: {shown} does not exist. Give a video, a folder of images, a "
            "device's number, or an address such as rtsp://HOST/PATH"
        )
    return int(path.resolve().name[5:]) if path.resolve().match("/dev/video[0-9]*") else path


def camera_of(scene: Scene, uid: str) -> Camera:
    for camera in scene.cameras:
        if camera.uid == uid:
            return camera
    known = [camera.uid for camera in scene.cameras]
    raise InputError(f"the scene has no camera {uid!r}; it has {known}")


def calibrated_scale(camera: Camera, size: tuple[int, int]) -> np.ndarray:
    """(2,) factors from the pixels of a picture of this width and height to calibrated ones."""
    scale = camera.scale_from(size)
    if scale is None:
        raise InputError(
            "camera {!r} was calibrated at {}x{}, but its pictures are {}x{}, another shape. They "
            "may be cropped, stretched or from another camera. Use the calibrated stream, "
            "state their size as its stream_resolution if they are stretched, or give the scene "
            "its true resolution and intrinsics".format(camera.uid, *camera.resolution, *size)
        )
    return scale
