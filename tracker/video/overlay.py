"""Tracks drawn on a camera's video, as 3D boxes with their IDs."""

import colorsys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.cuboids import corners
from floortrack.calibration.ground import Ground
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.tracker.video.sources import Picture, calibrated_scale
from floortrack.tracker.video.writer import video_writer

LONGEST_GAP_S = 2.0  # between two outputs, for boxes to move from one to the other
UNKNOWN_SIZE = (0.5, 0.5, 1.7)

# Corners 0 to 3 go round the base and 4 to 7 round the top. Lenses bend the edges between them.
EDGES = np.array(
    [(i + a, (i + d) % 4 + b) for i in range(4) for a, d, b in [(0, 1, 0), (4, 1, 4), (0, 0, 4)]]
)
ALONG_EDGE = np.linspace(0, 1, 9)[:, None]
UP_THE_MIDDLE = np.outer([0.1, 0.5, 1], [0, 0, 1])  # in shares of a box's size


class Output(Protocol):
    """One message of a tracks file."""

    @property
    def time(self) -> float: ...
    @property
    def ids(self) -> Sequence[int | str]: ...
    @property
    def categories(self) -> Sequence[str]: ...
    @property
    def positions(self) -> Floats: ...
    @property
    def sizes(self) -> Floats | None: ...
    @property
    def headings(self) -> Floats | None: ...


class Cuboid(NamedTuple):
    category: str
    position: Floats
    size: Floats
    heading: float


Cuboids = dict[int | str, Cuboid]


class Timeline:
    """The boxes at ever later times, moving smoothly however seldom the tracks were published."""

    def __init__(self, outputs: Iterable[Output]) -> None:
        self._steps = _steps(outputs)
        self._before: tuple[float, Cuboids] = (-np.inf, {})
        self._after = next(self._steps)
        self.start = self._after[0]

    def at(self, time: float) -> Cuboids:
        while self._after[0] <= time + 0.001:  # timestamps are in whole milliseconds
            self._before, self._after = self._after, next(self._steps)
        (since, before), (until, after) = self._before, self._after
        if until - since > LONGEST_GAP_S:
            return before if time - since < 0.1 else {}
        share = (time - since) / (until - since)
        return {
            key: box._replace(
                position=box.position + share * (after.get(key, box).position - box.position)
            )
            for key, box in before.items()
        }


def _steps(outputs: Iterable[Output]) -> Iterator[tuple[float, Cuboids]]:
    """A step has a message for each category. The last step is at infinity."""
    for time, messages in groupby(outputs, attrgetter("time")):
        boxes: Cuboids = {}
        for output in messages:
            count = len(output.ids)
            sizes = np.full((count, 3), np.nan) if output.sizes is None else output.sizes
            sizes = np.where(np.isnan(sizes), UNKNOWN_SIZE, sizes)
            headings = (
                np.zeros(count) if output.headings is None else np.nan_to_num(output.headings)
            )
            columns = output.categories, output.positions, sizes, headings
            boxes.update(zip(output.ids, map(Cuboid, *columns), strict=True))
        yield time, boxes
    yield np.inf, {}


def write_overlay(
    pictures: Iterable[Picture],
    timeline: Timeline,
    camera: Camera,
    ground: Ground,
    path: Path,
    fps: float,
) -> int:
    """Returns the number of pictures that had a track to show, which is at least one."""
    shown = 0
    with video_writer(path, fps) as write:
        for picture in pictures:
            boxes = unhidden(timeline.at(picture.time - camera.clock_offset), camera, ground)
            shown += draw(picture.image, boxes, camera) > 0
            write(picture)
        if not shown:
            raise InputError("no track appears in the video: check the camera's name, and --start")
    return shown


def unhidden(boxes: Cuboids, camera: Camera, ground: Ground) -> Cuboids:
    """Without those that a surface hides from foot to head, as on another storey."""
    if ground.flat:
        return boxes
    return {
        key: box
        for key, box in boxes.items()
        if not ground.hides(camera.position, box.position + UP_THE_MIDDLE * box.size).all()
    }


def draw(image: np.ndarray, boxes: Cuboids, camera: Camera) -> int:
    """Draw on the image, which may be a resized one, and return how many boxes are in view."""
    if not boxes:
        return 0
    height, width = image.shape[:2]
    _, positions, sizes, headings = map(np.array, zip(*boxes.values(), strict=True))
    ends = corners(positions, sizes, headings)[:, EDGES, None]
    points = ends[:, :, 0] + ALONG_EDGE * (ends[:, :, 1] - ends[:, :, 0])
    pixels = camera.project(points) / calibrated_scale(camera, (width, height))
    inside = ((pixels >= 0) & (pixels < (width, height))).all(axis=-1)
    drawable = (np.abs(pixels) < 10 * width).all(axis=-1)
    weight, shown = max(1, round(height / 540)), 0
    for row, (key, box) in enumerate(boxes.items()):
        if inside[row].any():
            colour, shown = _colour(key), shown + 1
            lines = [
                edge[ok].round().astype(np.int32)
                for edge, ok in zip(pixels[row], drawable[row], strict=True)
            ]
            cv2.polylines(
                image, [line for line in lines if len(line)], False, colour, weight, cv2.LINE_AA
            )
            left, top = pixels[row][inside[row]].min(axis=0).astype(int).tolist()
            _label(image, f"{box.category} {str(key)[:6]}", left, top, colour, weight)
    return shown


def _colour(key: int | str) -> list[float]:
    hue = zlib.crc32(str(key).encode()) / 2**32
    return [255 * channel for channel in colorsys.hsv_to_rgb(hue, 0.65, 1)]


def _label(image: np.ndarray, text: str, x: int, y: int, colour: list[float], weight: int) -> None:
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.4 * weight
    (width, height), descent = cv2.getTextSize(text, font, scale, weight)
    x, y = min(x, image.shape[1] - width - 4), max(y - 2, height + descent + 2)
    cv2.rectangle(image, (x, y - height - descent - 2), (x + width + 4, y), colour, cv2.FILLED)
    cv2.putText(image, text, (x + 2, y - descent), font, scale, (0, 0, 0), weight, cv2.LINE_AA)
