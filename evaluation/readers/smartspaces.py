"""NVIDIA PhysicalAI-SmartSpaces 2025: warehouses with people, forklifts and robots in 3D boxes."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from floortrack.calibration.importers.rig import Options
from floortrack.calibration.importers.sources import read_cameras
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.evaluation.readers import annotations
from floortrack.evaluation.recording import Recording, require_files
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

FPS = 30
Triple = tuple[float, float, float]


class _Object(msgspec.Struct):
    id: int = msgspec.field(name="object id")
    category: str = msgspec.field(name="object type")
    centre: Triple = msgspec.field(name="3d location")
    scale: Triple = msgspec.field(name="3d bounding box scale")
    rotation: Triple = msgspec.field(name="3d bounding box rotation")
    boxes: dict[str, tuple[float, float, float, float]] = msgspec.field(
        name="2d bounding box visible", default_factory=dict
    )


def from_nvidia(boxes: Floats) -> tuple[Floats, Floats, Floats]:
    """Base centres, sizes and headings of (n, 7) centre, width, length, height and yaw.

    NVIDIA's length lies along the object's y axis, and ours along the heading.
    """
    positions = boxes[:, :3] - boxes[:, 5:6] * [0, 0, 0.5]
    return positions, boxes[:, [4, 3, 5]], boxes[:, 6] - np.pi / 2


def to_nvidia(positions: Floats, sizes: Floats, headings: Floats) -> Floats:
    yaws = (headings + 1.5 * np.pi) % (2 * np.pi) - np.pi
    return np.column_stack([positions + sizes * [0, 0, 0.5], sizes[:, [1, 0, 2]], yaws])


def read_smartspaces(folder: Path) -> Recording:
    require_files(folder, ["calibration.json", "ground_truth.json"], "a SmartSpaces 2025 scene")
    cameras = read_cameras(folder / "calibration.json", Options())
    uids, path = [camera.uid for camera in cameras], folder / "ground_truth.json"

    def frames() -> Iterator[Frame]:
        for time, objects in _annotations(path):
            if unknown := {uid for item in objects for uid in item.boxes}.difference(uids):
                raise InputError(f"{path} has boxes of {min(unknown)!r}; calibration.json lacks it")
            for uid in uids:
                seen = [item for item in objects if uid in item.boxes]
                labels = [item.category.lower() for item in seen]
                yield annotations.annotated(uid, time, [item.boxes[uid] for item in seen], labels)

    def truth() -> Iterator[Snapshot]:
        for time, objects in _annotations(path):
            boxes = np.array([(*o.centre, *o.scale, o.rotation[2]) for o in objects]).reshape(-1, 7)
            labels = [item.category.lower() for item in objects]
            yield Snapshot(time, [item.id for item in objects], labels, *from_nvidia(boxes))

    name = folder.resolve().name
    videos = {uid: folder / "videos" / f"{uid}.mp4" for uid in uids}
    return annotations.annotated_recording(
        Scene(name, name, tuple(cameras)), FPS, frames, truth, videos
    )


def _annotations(path: Path) -> Iterator[tuple[float, list[_Object]]]:
    """The file runs to gigabytes, so it is mapped into memory and parsed a frame at a time."""
    data = np.memmap(path, mode="r").data if path.stat().st_size else b""
    frames = annotations.decode(data, dict[int, msgspec.Raw], path)
    if not frames or min(frames) < 0 or max(frames) > annotations.MAX_FRAMES:
        raise InputError(
            f"{path}: its keys must be frame numbers from 0 to {annotations.MAX_FRAMES}"
        )
    for number in range(max(frames) + 1):
        objects = annotations.decode(
            frames.get(number, b"[]"), list[_Object], f"{path}, frame {number}"
        )
        yield annotations.frame_time(number, FPS), objects
