"""Whether an imported camera could be real. A convention that was misread seldom gives one."""

from collections.abc import Sequence

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.frame import FRAME_REMEDIES
from floortrack.common.errors import InputError
from floortrack.common.units import HIGHEST_CAMERA

LOWEST_CAMERA = 0.2  # metres
_GRID = np.stack(np.meshgrid(*[np.linspace(0, 1, 9)] * 2), axis=-1).reshape(-1, 2)


def check_lens(lens: Camera) -> None:
    (fx, _, cx), (_, fy, cy), _ = lens.matrix
    width, height = lens.resolution
    across, down = 2 * cx / width, 2 * cy / height  # 1 for a principal point in the middle
    resized = abs(across - down) < 0.15 * across and not 0.78 < across < 1.28
    if resized or not (0 < across < 2 and 0 < down < 2):
        raise _refusal(
            lens,
            f"has its principal point at ({cx:.0f}, {cy:.0f}) in an image of {width}x{height}: "
            "give the --resolution that it was calibrated at",
        )
    if not 0.4 < fx / fy < 2.5 or fx < width / 20:
        raise _refusal(lens, f"has focal lengths of {fx:.4g} and {fy:.4g}: give them in pixels")
    middle = (cx, cy) + (_GRID - 0.5) * min(width, height) / 2
    if np.isnan(lens.rays(middle)).any():
        raise _refusal(
            lens,
            "has a distortion that folds the middle of its image: check the coefficients' order, "
            "which is k1 k2 p1 p2 k3, and the --model",
        )


def check_cameras(cameras: Sequence[Camera], up_is_known: bool) -> None:
    """Those of one scene, in metres with z up."""
    askew = []
    for camera in cameras:
        check_lens(camera)
        if not LOWEST_CAMERA <= (height := float(camera.position[2])) <= HIGHEST_CAMERA:
            remedy = "check --units" + f", or {FRAME_REMEDIES}" * (height < LOWEST_CAMERA)
            raise _refusal(camera, f"would be {height:.3g} m above the floor: {remedy}")
        if np.isnan(camera.floor_points(_GRID * camera.resolution)).all():
            raise _refusal(camera, f"would not see the floor: {FRAME_REMEDIES}")
        right, down, forward = camera.rotation[2]
        roll = abs(np.degrees(np.arctan2(right, -down)))
        if roll > 25 and forward > -0.87:  # looking 60 degrees down, any roll is usual
            askew.append((camera, roll))
    if 2 * len(askew) > len(cameras) and not up_is_known:
        camera, roll = askew[0]
        problem = f"would have a roll of {roll:.0f} degrees, as if on its side or upside down"
        raise _refusal(camera, f"{problem}: {FRAME_REMEDIES}")


def _refusal(camera: Camera, problem: str) -> InputError:
    return InputError(f"camera {camera.uid!r} {problem}. If it really is so, give --no-check")
