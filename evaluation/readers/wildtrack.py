"""Wildtrack: seven cameras over a square, annotated on a grid of 2.5 cm."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from floortrack.calibration.importers.rig import Options
from floortrack.calibration.importers.sources import read_cameras
from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.evaluation.readers import annotations
from floortrack.evaluation.recording import Recording, require_files
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

CAMERAS = ("CVLab1", "CVLab2", "CVLab3", "CVLab4", "IDIAP1", "IDIAP2", "IDIAP3")  # by viewNum
CALIBRATIONS = ("calibrations/extrinsic/extr_{}.xml", "calibrations/intrinsic_zero/intr_{}.xml")
FILES_PER_SECOND = 10  # every fifth is annotated
ORIGIN, CELL_M, COLUMNS = (-3.0, -9.0, 0.0), 0.025, 480


class _View(msgspec.Struct, rename={"camera": "viewNum"}):
    camera: Annotated[int, msgspec.Meta(ge=0, lt=len(CAMERAS))]
    xmin: float  # all four are -1 where the camera does not see the person
    ymin: float
    xmax: float
    ymax: float


class _Person(msgspec.Struct, rename={"id": "personID", "cell": "positionID"}):
    id: int
    cell: Annotated[int, msgspec.Meta(ge=0, lt=COLUMNS * 1440)]
    views: list[_View]


def read_wildtrack(folder: Path) -> Recording:
    needed = [pattern.format(uid) for uid in CAMERAS for pattern in CALIBRATIONS]
    require_files(folder, ["annotations_positions", "calibrations"], "Wildtrack")
    require_files(folder, needed, "Wildtrack")
    cameras = read_cameras(folder / "calibrations", Options("cm", (1920, 1080), model="pinhole"))
    files = sorted((folder / "annotations_positions").glob("[0-9]" * 8 + ".json"))
    if not files:
        raise InputError(f"{folder / 'annotations_positions'} has no file like 00000000.json")

    def annotated_frames() -> Iterator[tuple[float, list[_Person]]]:
        for file in files:
            time = annotations.frame_time(int(file.stem), FILES_PER_SECOND)
            yield time, annotations.decode(file.read_bytes(), list[_Person], file)

    def frames() -> Iterator[Frame]:
        for time, people in annotated_frames():
            views = [view for person in people for view in person.views]
            for number, uid in enumerate(CAMERAS):
                boxes = [(v.xmin, v.ymin, v.xmax, v.ymax) for v in views if v.camera == number]
                yield annotations.annotated(uid, time, boxes, "person")

    def truth() -> Iterator[Snapshot]:
        for time, people in annotated_frames():
            cells = np.array([(p.cell % COLUMNS, p.cell // COLUMNS, 0) for p in people])
            positions = np.round(ORIGIN + CELL_M * cells.reshape(-1, 3), 3)
            yield Snapshot(time, [p.id for p in people], ["person"] * len(people), positions)

    images = {uid: folder / "Image_subsets" / f"C{n}" for n, uid in enumerate(CAMERAS, 1)}
    return annotations.annotated_recording(
        Scene("wildtrack", "Wildtrack", tuple(cameras)), 2, frames, truth, images
    )
