"""What the readers of annotated datasets share."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats, Ints
from floortrack.common.errors import InputError
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

EPOCH = 1_704_067_200.0  # 2024-01-01T00:00:00Z, for datasets that only number their frames
MAX_FRAMES = 10_000_000

T = TypeVar("T")


def frame_time(number: int, fps: float) -> float:
    """In whole milliseconds, as on the wire."""
    return round(EPOCH + number / fps, 3)


def annotated(camera: str, time: float, boxes: ArrayLike, categories: list[str] | str) -> Frame:
    corners = np.array(boxes, float).reshape(-1, 4)
    return Frame(camera, time, corners, np.ones(len(corners)), categories)


def annotated_recording(
    scene: Scene,
    fps: float,
    frames: Callable[[], Iterator[Frame]],
    truth: Callable[[], Iterator[Snapshot]],
    videos: dict[str, Path],
) -> Recording:
    """With the boxes shuffled, and those of the videos that were downloaded."""
    present = {uid: path for uid, path in videos.items() if path.exists()}
    return Recording(
        scene.uid, scene, fps, lambda: _shuffled(frames()), truth, "annotated", videos=present
    )


def _shuffled(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Annotators keep objects in order, which would give their identities away.

    Boxes without an area, which annotations have at the image's border, are left out.
    """
    rng = np.random.default_rng(0)
    for frame in frames:
        order = rng.permutation(np.flatnonzero((frame.boxes[:, 2:] > frame.boxes[:, :2]).all(1)))
        labels = frame.categories
        yield Frame(
            frame.camera,
            frame.time,
            frame.boxes[order],
            None if frame.scores is None else frame.scores[order],
            labels if isinstance(labels, str) else [labels[i] for i in order],
        )


def by_frame(numbers: Floats, source: object) -> list[Ints]:
    """The indices of the rows of frame 0, 1, 2 and so on, given each row's frame number."""
    if len(bad := numbers[(numbers < 0) | (numbers > MAX_FRAMES) | (numbers % 1 != 0)]):
        raise InputError(f"{source}: frame {bad[0]:g} is not a whole number from 0 to {MAX_FRAMES}")
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.searchsorted(numbers[order], np.arange(1, numbers.max() + 1)))


def decode(data: bytes | memoryview | msgspec.Raw, kind: type[T], source: object) -> T:
    start = 3 * (memoryview(data)[:3] == b"\xef\xbb\xbf")  # a byte-order mark
    try:
        return msgspec.json.decode(memoryview(data)[start:], type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{source}: {error}") from None
