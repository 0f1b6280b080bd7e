"""The cameras as they are, and as the scene file says they are."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.solvers.pose import moved
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.evaluation.simulator.scenario import RigErrors, Scenario


@dataclass(frozen=True)
class Station:
    true: Camera  # with its clock's error as `clock_offset`
    told: Camera
    fps: float
    shutter_s: float  # when it first fires


def aimed_camera(
    uid: str, at: ArrayLike, looks_at: ArrayLike, fov: float, resolution: tuple[int, int]
) -> Camera:
    """A level camera at x, y, z that faces x, y (z is 0 if left out); `fov` is horizontal."""
    position = np.asarray(at, float)
    dx, dy, dz = np.append(looks_at, 0)[:3] - position
    pan, tilt = math.atan2(-dx, dy + 0.0), math.atan2(-dz, math.hypot(dx, dy))
    rotation = Rotation.from_euler("ZX", [pan, -math.pi / 2 - tilt]).as_matrix()
    width, height = resolution
    focal = width / 2 / math.tan(math.radians(fov) / 2)
    matrix = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    return Camera(uid, resolution, matrix, rotation, position, name=uid)


def shutter_times(fps: float, first: float, start: float, stop: float) -> Floats:
    """The times in [start, stop) of a shutter that fires from `first` on, in whole milliseconds."""
    counts = np.arange(max(0, math.floor((start - first) * fps)), (stop - first) * fps + 1)
    times = np.round(first + counts / fps, 3)
    return times[(times >= start) & (times < stop)]


def build_rig(scenario: Scenario, rng: np.random.Generator) -> list[Station]:
    stations: dict[str, Station] = {}
    for mount in scenario.cameras:
        for copy, (dx, dy) in enumerate(mount.shifts(), 1):
            uid = f"{mount.uid}{copy if mount.repeat else ''}"
            uid = uid if mount.uid else f"camera{len(stations) + 1}"
            if uid in stations:
                raise InputError(f"{scenario.name}: two cameras are called {uid!r}; rename one")
            at, looks_at = np.add([mount.at, (*mount.looks_at, 0)[:3]], (dx, dy, 0))
            camera = aimed_camera(uid, at, looks_at, mount.fov, mount.resolution)
            if mount.k1:  # a real lens's second term, which keeps the image from folding back
                camera = replace(camera, distortion=(mount.k1, mount.k1**2 / 2, 0.0, 0.0, 0.0))
            clock_s, phase = rng.normal() * scenario.faults.clock_s, rng.random()
            clock_s = clock_s if mount.clock_s is None else mount.clock_s
            fps = mount.fps or scenario.fps
            stations[uid] = Station(
                true=replace(camera, clock_offset=round(clock_s, 3)),
                told=_miscalibrated(camera, scenario.faults, rng),
                fps=fps,
                shutter_s=math.floor(1000 * phase / fps) / 1000 if scenario.faults.stagger else 0,
            )
    return list(stations.values())


def _miscalibrated(camera: Camera, faults: RigErrors, rng: np.random.Generator) -> Camera:
    turn = np.radians(rng.normal(size=3) * faults.rotation_deg)
    zoom = 1 + rng.normal() * faults.focal
    camera = moved(camera, turn, rng.normal(size=3) * faults.position_m)
    return replace(camera, matrix=camera.matrix * [zoom, zoom, 1])
