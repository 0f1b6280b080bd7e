"""From a source's world frame and units to ours: right-handed, z up, in metres."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.rig import Options, Rig
from floortrack.calibration.scene.model import Point
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.common.units import metres_per

log = logging.getLogger(__name__)

_X, _Y, _Z = np.eye(3)
UP_AXES = {  # the rotation that brings each to z
    "z": np.array([_X, _Y, _Z]),
    "-z": np.array([_X, -_Y, -_Z]),
    "y": np.array([_X, -_Z, _Y]),
    "-y": np.array([_X, _Z, -_Y]),
    "x": np.array([_Y, _Z, _X]),
    "-x": np.array([_Y, -_Z, -_X]),
}
FRAME_REMEDIES = (
    "give --up if another axis is vertical, --pose camera-to-world if the poses are inverted, or "
    "--align if the world's origin is not on the floor"
)


def posed(lens: Camera, rotation: Floats, translation: Floats) -> Camera:
    """From OpenCV's convention: camera point = rotation @ world point + translation."""
    return replace(lens, rotation=rotation.T, position=-rotation.T @ translation)


def unit_length(units: str) -> float:
    """In metres, from a unit's name or from that length itself, as for a pixel of a floor plan."""
    with suppress(ValueError):
        if 1e-6 <= float(units) <= 1e6:
            return float(units)
    return metres_per(units)


def to_floor_frame(rig: Rig, options: Options) -> Rig:
    """For a world whose origin is on the floor."""
    if options.up is None and not rig.z_vertical:
        _refuse_other_axes(rig.cameras)
    turn = UP_AXES[options.up or "z"]
    cameras = [_in_axes(camera, turn) for camera in rig.cameras]
    _refuse_floorless(cameras, signed=options.up is not None)
    axes = np.diag(axis_signs(cameras[0])) @ turn
    if (units := options.units or rig.units) is None:
        heights = [abs(camera.position[2]) for camera in cameras]
        span = f"{min(heights):.4g}" + (f" to {max(heights):.4g}" if len(cameras) > 1 else "")
        raise InputError(
            f"it does not state its units, and its cameras are {span} above the floor: "
            "give --units m, cm, mm, ft or in, or the metres in one unit"
        )
    if changes := [
        f"{name} is now {'-' if row.sum() < 0 else ''}{'xyz'[np.abs(row).argmax()]}"
        for name, row, same in zip("xyz", axes, np.eye(3), strict=True)
        if (row != same).any()
    ]:
        log.warning("The source's world is not right-handed with z up: %s.", " and ".join(changes))
    metres = unit_length(units)

    def placed(points: tuple[Point, ...]) -> tuple[Point, ...]:
        return tuple((x, y) for x, y in (np.array(points) @ axes[:2, :2].T * metres).tolist())

    onward = 1 if np.linalg.det(axes[:2, :2]) > 0 else -1  # a mirror swaps a wire's sides
    return Rig(
        [_in_axes(camera, axes, metres) for camera in rig.cameras],
        regions=[replace(zone, points=placed(zone.points)) for zone in rig.regions],
        tripwires=[replace(zone, points=placed(zone.points)[::onward]) for zone in rig.tripwires],
    )


def _in_axes(camera: Camera, axes: Floats, metres: float = 1.0) -> Camera:
    """`axes` (3, 3) may be a reflection."""
    rotation = axes @ camera.rotation * np.sign(np.linalg.det(axes))
    return replace(camera, rotation=rotation, position=axes @ camera.position * metres)


def axis_signs(camera: Camera) -> list[int]:
    """The signs to give the source's x, y and z so that this camera sees the floor from above.

    A left-handed world projects correctly from a camera that faces away from it, at negative
    depth. Such a camera shows itself by looking steeply up, or by being upside down as well.
    """
    up = 1 if camera.position[2] >= 0 else -1
    _, image_down, forward = camera.rotation[2] * up
    mirrored = forward > 0.7 or (image_down > 0 and forward > -0.17)
    return [1, -up if mirrored else up, up]


def _refuse_other_axes(cameras: Sequence[Camera]) -> None:
    """Cameras are mounted level and look down, which shows which way is up."""
    best = max(_mounted(cameras, UP_AXES[axis], z=True) for axis in ("z", "-z"))
    rivals = {axis: _mounted(cameras, UP_AXES[axis], z=False) for axis in ("y", "-y", "x", "-x")}
    axis = max(rivals, key=rivals.__getitem__)
    if rivals[axis] > max(best, 0.4):
        height = np.median([(UP_AXES[axis] @ camera.position)[2] for camera in cameras])
        raise InputError(
            f"it does not say which way is up, and its cameras are level, {height:.4g} above the "
            f"floor, if {axis} is up: give --up {axis}, or --up z if they really hang askew"
        )


def _mounted(cameras: Sequence[Camera], turn: Floats, z: bool) -> float:
    """From 0 to 1: how usual the cameras are if this axis is up. `z` has the benefit of doubt."""
    total = 0.0
    for camera in (_in_axes(camera, turn) for camera in cameras):
        if camera.position[2] <= 0:
            return 0.0
        handed = axis_signs(camera)[1]
        right, down, forward = camera.rotation[2] * handed
        level = abs(right) < 0.15 and down < 0 and forward < (0.2 if z else -0.09)
        if level or (z and forward < -0.985):  # a camera that looks straight down has no level
            total += 1.0 if handed > 0 else 0.6
    return total / len(cameras)


def _refuse_floorless(cameras: Sequence[Camera], signed: bool) -> None:
    spread = np.ptp([camera.position for camera in cameras], axis=0).max()
    for camera in cameras:
        height = camera.position[2] if signed else abs(camera.position[2])
        if height <= 1e-5 * spread:
            raise InputError(f"camera {camera.uid!r} is at or under the floor: {FRAME_REMEDIES}")
    axes = {tuple(axis_signs(camera)): camera.uid for camera in cameras}
    if len(axes) > 1:
        first, second, *_ = axes.values()
        raise InputError(
            f"cameras {first!r} and {second!r} disagree on which way is up or on the world's "
            f"handedness: {FRAME_REMEDIES}"
        )
