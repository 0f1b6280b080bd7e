"""From a source's world frame and units to ours: right-handed, z up, in metres."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.common.units import HIGHEST_CAMERA, metres_per

log = logging.getLogger(__name__)


def numbers(data: Any, key: str, *counts: int) -> Floats:
    """The flattened numbers under a key: a list, nested or not, or a `rows`/`cols`/`data` node."""
    value: Any = data.get(key) if isinstance(data, dict) else None
    if value is None:
        raise InputError(f"{key} is missing: add it")
    value = value.get("data") if isinstance(value, dict) else value
    try:
        rows = [row if isinstance(row, list) else [row] for row in value[:20]]
        array = np.array([float(number) for row in rows for number in row[:20]])
    except (TypeError, ValueError):
        array = np.array([np.nan])
    if len(array) not in counts or not np.all(np.abs(array) < 1e15):
        raise InputError(f"{key} must be {' or '.join(map(str, counts))} finite numbers")
    return array


def posed(lens: Camera, rotation: Floats, translation: Floats) -> Camera:
    """From OpenCV's convention: camera point = rotation @ world point + translation."""
    return replace(lens, rotation=rotation.T, position=-rotation.T @ translation)


def to_floor_frame(cameras: Sequence[Camera], units: str | None) -> list[Camera]:
    """Convert cameras that share a source's world, whose floor is at z = 0."""
    heights = [abs(camera.position[2]) for camera in cameras]
    span = f"{min(heights):.4g}" + (f" to {max(heights):.4g}" if len(cameras) > 1 else "")
    if units is None:
        raise InputError(
            f"it does not state its units, and its cameras are {span} above the floor: "
            "give --units m, cm, mm, ft or in"
        )
    metres = metres_per(units)
    if max(heights) * metres > HIGHEST_CAMERA or min(heights) * metres < 0.1:
        log.warning("The cameras are %s %s above the floor: check the units.", span, units)
    axes = {tuple(axis_signs(camera)): camera.uid for camera in cameras}
    if len(axes) > 1:
        first, second, *_ = axes.values()
        raise InputError(
            f"cameras {first!r} and {second!r} disagree on which way is up or on the world's "
            "handedness: calibrate them in one frame, with the floor at z = 0"
        )
    signs = np.array(next(iter(axes)))
    if changes := [f"{axis} is now -{axis}" for axis, s in zip("xyz", signs, strict=True) if s < 0]:
        log.warning("The source's world is not right-handed with z up: %s.", " and ".join(changes))
    return [
        replace(
            camera,
            rotation=signs[:, None] * camera.rotation * signs.prod(),
            position=signs * camera.position * metres,
        )
        for camera in cameras
    ]


def axis_signs(camera: Camera) -> list[int]:
    """The signs to give the source's x, y and z so that this camera sees the floor from above.

    A left-handed world projects correctly from a camera that faces away from it, at negative
    depth. Such a camera shows itself by looking steeply up, or by being upside down as well.
    """
    up = 1 if camera.position[2] >= 0 else -1
    _, image_down, forward = camera.rotation[2] * up
    mirrored = forward > 0.7 or (image_down > 0 and forward > -0.17)
    return [1, -up if mirrored else up, up]
