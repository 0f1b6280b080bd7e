"""SceneScape's own test data: a scene file, a file of messages per camera, and gtLoc.json."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from floortrack.calibration.scene.files import load_scene
from floortrack.common.errors import InputError
from floortrack.evaluation.readers.annotations import annotated_recording
from floortrack.evaluation.recording import Recording, read_frames, require_files
from floortrack.evaluation.snapshots import Snapshot, read_snapshots
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.merge import merge_frames

LAYOUT = "a SceneScape dataset"


def read_scenescape(folder: Path) -> Recording:
    require_files(folder, ["config.json"], LAYOUT)
    scene = load_scene(folder / "config.json")
    uids = [camera.uid for camera in scene.cameras]
    require_files(folder, [f"{uid}.json" for uid in uids], LAYOUT)

    def frames() -> Iterator[Frame]:
        streams = [read_frames(folder / f"{uid}.json", scene) for uid in uids]
        return merge_frames(streams, scene)

    def truth() -> Iterator[Snapshot]:
        for snapshot in read_snapshots(folder / "gtLoc.json"):
            labels = ["person" if label == "Person" else label for label in snapshot.categories]
            yield replace(snapshot, categories=labels)

    periods = np.diff(np.unique([snapshot.time for snapshot in islice(truth(), 100)]))
    if not len(periods):
        raise InputError(f"{folder / 'gtLoc.json'} needs two timestamps or more")
    fps = float(1 / np.median(periods))  # stamps are whole milliseconds: 33 ms stands for 30 fps
    videos = {uid: folder / f"{uid}.mp4" for uid in uids}
    nominal = round(fps) if abs(round(fps) / fps - 1) < 0.02 else fps
    return annotated_recording(scene, nominal, frames, truth, videos)
