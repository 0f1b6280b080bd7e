"""Any dataset in MOTChallenge's text files, with a scene file for its calibration."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from floortrack.calibration.cuboids import bottom_centres
from floortrack.calibration.scene.files import load_scene
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.evaluation.losses import reported_losses
from floortrack.evaluation.number_tables import read_numbers
from floortrack.evaluation.readers.annotations import by_frame, frame_time
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.boxes import read_boxes
from floortrack.tracker.io.files.merge import merge_frames

BOX_FILES = ("{}.txt", "{}/det.txt", "{}/det/det.txt")
COLUMNS = ("frame", "id", "bb_left", "bb_top", "bb_width", "bb_height", "conf", "x", "y", "z")
IMAGE_COLUMNS = COLUMNS[:7]  # what follows them differs from year to year


def read_mot(
    scene_file: Path, boxes: Path, truth: Path, fps: float, truth_camera: str | None = None
) -> Recording:
    """Frames count from 1. The truth is x, y, z, or else the feet of its boxes in one camera."""
    scene = load_scene(scene_file)
    paths = box_files(boxes, [camera.uid for camera in scene.cameras])
    rows, positions = _read_truth(truth, scene, truth_camera)
    if (rows[:, 0] == 0).any():
        raise InputError(f"{truth} has a frame 0, but MOTChallenge counts frames from 1")
    groups = by_frame(rows[:, 0] - 1, truth)
    labelled = np.unique(rows[:, 0] - 1).astype(int)
    # Truth may label only every n-th frame. Those of them that have no row are empty.
    numbers = range(labelled[0], len(groups), np.gcd.reduce(np.diff(labelled)) or 1)

    def camera_frames(uid: str) -> Iterator[Frame]:
        with reported_losses(str(paths[uid])) as faults:
            for frame in read_boxes(paths[uid], uid, fps=1, faults=faults):
                yield msgspec.structs.replace(frame, time=frame_time(round(frame.time), fps))

    def snapshots() -> Iterator[Snapshot]:
        for number in numbers:
            group = groups[number][rows[groups[number], 6] != 0]  # conf 0 says to ignore a row
            ids = rows[group, 1].astype(int).tolist()
            if len(set(ids)) < len(ids):
                raise InputError(f"{truth}: an ID is given more than once in frame {number + 1}")
            yield Snapshot(frame_time(number, fps), ids, ["person"] * len(ids), positions[group])

    def frames() -> Iterator[Frame]:
        return merge_frames(list(map(camera_frames, paths)), scene)

    return Recording(scene.name, scene, fps, frames, snapshots)


def box_files(folder: Path, uids: list[str]) -> dict[str, Path]:
    """By camera. For a single camera, `folder` may be its file."""
    if folder.is_file() and len(uids) == 1:
        return {uids[0]: folder}
    paths = {}
    for uid in uids:
        names = [pattern.format(uid) for pattern in BOX_FILES]
        if not (found := [folder / name for name in names if (folder / name).is_file()]):
            raise InputError(
                f"{folder} has no boxes for camera {uid!r}: looked for {', '.join(names)}"
            )
        paths[uid] = found[0]
    return paths


def _read_truth(path: Path, scene: Scene, uid: str | None) -> tuple[Floats, Floats]:
    """The rows, and their positions (n, 3)."""
    cameras = {camera.uid: camera for camera in scene.cameras}
    if uid is None:
        remedy = "If it holds image boxes, name their camera with --truth-camera"
        try:
            rows = read_numbers(path, COLUMNS, whole=2)
        except InputError as error:
            raise InputError(f"{error}. {remedy}") from None
        if (rows[:, 7:] == -1).all():
            raise InputError(f"{path} has no positions: its x, y and z are all -1. {remedy}")
        return rows, rows[:, 7:]
    if uid not in cameras:
        raise InputError(f"{scene.name} has no camera {uid!r}; it has {[*cameras]}")
    rows, camera = read_numbers(path, IMAGE_COLUMNS, whole=2, more=True), cameras[uid]
    feet = bottom_centres(np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]))
    positions, _ = scene.ground.cast(camera.position, camera.rays(feet))
    if len(lost := rows[np.isnan(positions[:, 0]) & (rows[:, 6] != 0)]):
        raise InputError(
            f"{path}: the feet of ID {lost[0, 1]:.0f} in frame {lost[0, 0]:.0f} are above the "
            f"horizon of {uid!r}. Check its calibration, or set that row's conf to 0"
        )
    return rows, positions.round(4)
