"""Intrinsics without a pose: our lens files, ROS camera_info, and OpenCV's."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.frame import numbers
from floortrack.calibration.importers.opencv import read_storage, storage_lens
from floortrack.calibration.importers.projection import Resolution
from floortrack.calibration.scene.camera_entry import lens_document, parse_lens
from floortrack.calibration.scene.scene_entry import uid_from
from floortrack.common.documents import about, read_document, write_document
from floortrack.common.errors import InputError


def save_lens(lens: Camera, path: Path) -> None:
    """A lens file is a scene file's camera without its extrinsics."""
    write_document({"uid": lens.uid, **lens_document(lens)}, path)


def read_lens(path: Path, resolution: Resolution = None, rectified: bool = False) -> Camera:
    """The lens in a file, as a camera at the origin. `rectified` picks ROS's rectified image."""
    data = {} if path.suffix.lower() == ".xml" else read_document(path)
    entry = read_storage(path)
    with about(str(path)):
        if not isinstance(data, dict):
            raise InputError("this is not a lens file: make one with `calibrate lens`")
        if "intrinsics" in data:
            lens = parse_lens({"uid": uid_from(path.stem), "resolution": resolution} | data)
            if resolution not in (None, lens.resolution):
                raise InputError(f"it was calibrated at {lens.resolution}: leave out --resolution")
            return lens
        data = {str(key).lower(): value for key, value in data.items()}
        lens = storage_lens(uid_from(str(data.get("camera_name") or path.stem)), entry, resolution)
        if rectified:
            projection = numbers(data, "p" if "p" in data else "projection_matrix", 12)
            matrix = projection.reshape(3, 4)[:, :3]
            lens = replace(lens, matrix=matrix, distortion=(), fisheye=False)
        return _as_streamed(lens, data)


def _as_streamed(lens: Camera, info: dict[str, Any]) -> Camera:
    """Apply ROS's region of interest and binning, in both of which 0 means none."""
    roi = info["roi"] if isinstance(info.get("roi"), dict) else {}
    values = [roi.get(key) or 0 for key in ("x_offset", "y_offset", "width", "height")]
    values += [info.get(key) or 1 for key in ("binning_x", "binning_y")]
    left, top, width, height, across, down = numbers({"roi": values}, "roi", 6)
    crop = np.array([[1 / across, 0, -left / across], [0, 1 / down, -top / down], [0, 0, 1]])
    size = int((width or lens.resolution[0]) / across), int((height or lens.resolution[1]) / down)
    return replace(lens, matrix=crop @ lens.matrix, resolution=size)
