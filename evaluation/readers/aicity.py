"""AI City Challenge 2024, track 1: a folder per camera, and one text file of truth."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from floortrack.calibration.importers.rig import Options
from floortrack.calibration.importers.sources import read_cameras
from floortrack.calibration.scene.model import Scene
from floortrack.evaluation.number_tables import read_numbers
from floortrack.evaluation.readers import annotations
from floortrack.evaluation.recording import Recording, require_files
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

LAYOUT, FPS = "an AI City 2024 scene", 30
COLUMNS = ("camera_id", "obj_id", "frame_id", "xmin", "ymin", "width", "height", "xworld", "yworld")


def read_aicity(folder: Path) -> Recording:
    require_files(folder, ["ground_truth.txt"], LAYOUT)
    rows = read_numbers(folder / "ground_truth.txt", COLUMNS, whole=3)
    groups = annotations.by_frame(rows[:, 2], folder / "ground_truth.txt")
    uids = {int(number): f"camera_{number:04.0f}" for number in np.unique(rows[:, 0])}
    for path in folder.glob("camera_*"):
        if (digits := path.name.removeprefix("camera_")).isdecimal():
            uids[int(digits)] = path.name
    uids = dict(sorted(uids.items()))
    require_files(folder, [f"{uid}/calibration.json" for uid in uids.values()], LAYOUT)
    cameras = [
        read_cameras(folder / uid / "calibration.json", Options())[0] for uid in uids.values()
    ]

    def frames() -> Iterator[Frame]:
        for number, group in enumerate(groups):
            seen, time = rows[group], annotations.frame_time(number, FPS)
            boxes = np.hstack([seen[:, 3:5], seen[:, 3:5] + seen[:, 5:7]])
            for camera, uid in uids.items():
                yield annotations.annotated(uid, time, boxes[seen[:, 0] == camera], "person")

    def truth() -> Iterator[Snapshot]:
        for number, group in enumerate(groups):
            yield people(annotations.frame_time(number, FPS), rows[group])

    name = folder.resolve().name
    videos = {uid: folder / uid / "video.mp4" for uid in uids.values()}
    return annotations.annotated_recording(
        Scene(name, name, tuple(cameras)), FPS, frames, truth, videos
    )


def people(time: float, rows: np.ndarray) -> Snapshot:
    """One frame's rows. Each person has one for each camera, and stands at their mean."""
    ids, person, views = np.unique(rows[:, 1], return_inverse=True, return_counts=True)
    positions = np.zeros((len(ids), 3))
    np.add.at(positions[:, :2], person, rows[:, 7:9])
    return Snapshot(
        time, ids.astype(int).tolist(), ["person"] * len(ids), positions / views[:, None]
    )
