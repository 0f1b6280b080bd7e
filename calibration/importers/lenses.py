"""Intrinsics without a pose: our lens files, ROS camera_info, and OpenCV's."""

from pathlib import Path

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.documents import load
from floortrack.calibration.importers.projection import Resolution
from floortrack.calibration.importers.records import camera_entries
from floortrack.calibration.importers.rig import Options
from floortrack.calibration.importers.toolkits import read_opencv
from floortrack.calibration.scene.camera_entry import lens_document, parse_lens
from floortrack.calibration.scene.scene_entry import uid_from
from floortrack.common.documents import about, write_document
from floortrack.common.errors import InputError


def save_lens(lens: Camera, path: Path) -> None:
    """A lens file is a scene file's camera without its extrinsics."""
    write_document({"uid": lens.uid, **lens_document(lens)}, path)


def read_lens(path: Path, resolution: Resolution = None, rectified: bool = False) -> Camera:
    """The lens in a file, as a camera at the origin. `rectified` picks ROS's rectified image."""
    document = load(path)
    data = document.data
    with about(str(path)):
        if isinstance(data, dict) and "intrinsics" in data and "distortion_model" not in data:
            lens = parse_lens({"uid": uid_from(path.stem), "resolution": resolution} | data)
            if resolution not in (None, lens.resolution):
                raise InputError(f"it was calibrated at {lens.resolution}: leave out --resolution")
            return lens
        if len(list(camera_entries(data, ""))) != 1:
            raise InputError(
                "this is not one lens: use `calibrate lens` or `calibrate import --lens-of`"
            )
        options = Options(resolution=resolution, rectified=rectified, lens_of=document.stem)
        return read_opencv([document], options).cameras[0]
