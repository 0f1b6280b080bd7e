"""Recorded pictures: a video file, or a folder of images."""

import heapq
import logging
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from floortrack.common.errors import InputError
from floortrack.tracker.video.sources import Picture

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MOST_DAMAGED_FRAMES = 1000  # in a row; after that the video is taken to have ended

log = logging.getLogger(__name__)


class Shot(NamedTuple):
    number: int  # from 0
    seconds: float  # since the first
    load: Callable[[], np.ndarray | None]  # valid until the next shot; None if it is damaged


class Footage:
    """Opening it checks that it has pictures. `source_fps` is for those that carry no times."""

    def __init__(self, path: Path, source_fps: float | None) -> None:
        self.path = path
        self.files = _images_in(path) if path.is_dir() else [path]
        self._count, own_fps = (len(self.files), None) if path.is_dir() else _probe(path)
        self._timed, self.fps = own_fps is not None, own_fps or source_fps or 0.0
        if not self.fps:
            raise InputError(f"the pictures in {path} carry no times: give --source-fps")
        self.seconds = self._count / self.fps
        first = next((image for shot in self if (image := shot.load()) is not None), None)
        if first is None:
            raise InputError(f"no picture in {path} can be decoded: it is damaged")
        self.size = first.shape[1], first.shape[0]

    def __iter__(self) -> Iterator[Shot]:
        if not self.path.is_dir():
            return self._video_shots()
        return (Shot(k, k / self.fps, partial(_read, file)) for k, file in enumerate(self.files))

    def _video_shots(self) -> Iterator[Shot]:
        video, number, failures, seconds = _open(self.path), -1, 0, -1 / self.fps
        while failures <= MOST_DAMAGED_FRAMES:
            if not video.grab():
                failures += 1
                continue
            if failures:
                log.warning("%s is damaged after %.1f s; carrying on", self.path, max(seconds, 0))
            stamp = video.get(cv2.CAP_PROP_POS_MSEC) / 1000 if self._timed else -math.inf
            seconds = stamp if stamp > seconds else seconds + (1 + failures) / self.fps
            number, failures = number + 1 + failures, 0
            yield Shot(number, seconds, lambda: video.retrieve()[1])
        if number >= 0 and seconds < self.seconds - 1:
            log.warning("%s breaks off at %.1f s of its %.1f s", self.path, seconds, self.seconds)


def recorded_pictures(
    footage: Mapping[str, Footage], start: float, fps: float | None, seconds: float = math.inf
) -> Iterator[Picture]:
    """Of all cameras, in order of time. With `fps`, the first picture in each 1 / fps seconds."""

    def pictures(camera: str) -> Iterator[Picture]:
        last_slot = -1
        for shot in footage[camera]:
            offset = shot.seconds + 0.001  # containers round their times
            if offset >= seconds:
                return
            slot = math.floor(offset * fps) if fps else shot.number
            if slot > last_slot and (image := shot.load()) is not None:
                last_slot = slot
                yield Picture(camera, start + shot.seconds, image)

    return heapq.merge(*map(pictures, footage), key=attrgetter("time"))


def _probe(path: Path) -> tuple[int, float | None]:
    """A video's number of frames, or 0 if it does not say, and its rate if it has timestamps."""
    video = _open(path)
    count, fps = max(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT))), video.get(cv2.CAP_PROP_FPS)
    # For a bare stream with no container, such as a recorder's .h264, OpenCV makes up 25 fps.
    bare = video.grab() and video.grab() and not video.get(cv2.CAP_PROP_POS_MSEC)
    return count, None if bare or path.suffix.lower() in (".mjpeg", ".mjpg") else fps


def _open(path: Path) -> cv2.VideoCapture:
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    if not video.isOpened() or not video.get(cv2.CAP_PROP_FPS) > 0:
        raise InputError(
            f"{path} cannot be read as a video: it is missing, cut short, or in a format that "
            "OpenCV lacks. If it plays elsewhere, convert it to H.264 with ffmpeg"
        )
    return video


def _images_in(folder: Path) -> list[Path]:
    """Numbers in names sort by value, so that 9.png comes before 10.png."""
    files = [
        file
        for file in folder.iterdir()
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")
    ]
    if not files:
        raise InputError(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
    return sorted(files, key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f.name.lower()))


def _read(file: Path) -> np.ndarray | None:
    image = cv2.imread(str(file))
    if image is None:
        log.warning("%s cannot be read as an image; skipped", file)
    return image
