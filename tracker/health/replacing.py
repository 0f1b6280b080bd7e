"""Placing a knocked camera again, however far it has turned, by the people that the others see."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.pose import angle_between
from floortrack.calibration.solvers.site.solve import Progress
from floortrack.calibration.solvers.site.verdicts import Placing
from floortrack.tracker.health.auto import Newcomer, place_newcomers
from floortrack.tracker.health.footage import Reel

NEIGHBOURS = 12  # of each lost camera, by which it is placed


@dataclass(frozen=True)
class Replacement:
    camera: Camera | None  # None if it could not be placed
    placing: Placing
    turn_deg: float = 0.0
    shift_m: float = 0.0


def place_again(
    scene: Scene, reels: Mapping[str, Reel], lost: Collection[str], progress: Progress | None = None
) -> dict[str, Replacement]:
    """The `lost` cameras keep their lenses, and all others their poses.

    `reels` are in the scene's time, as the pipeline's steps give them.
    """
    stated = {camera.uid: camera for camera in scene.cameras}
    timed = [replace(camera, clock_offset=0.0) for camera in scene.cameras]
    sound, near = [camera for camera in timed if camera.uid not in lost], set()
    for uid in lost:
        sound.sort(key=lambda camera: math.dist(camera.position, stated[uid].position))
        near |= set(sound[:NEIGHBOURS])
    into = replace(scene, cameras=tuple(camera for camera in timed if camera in near))
    if not into.cameras:
        detail = "no other camera is left to place it by"
        return {uid: Replacement(None, Placing(uid, "left out", detail)) for uid in lost}
    newcomers = [Newcomer(camera, lens_known=True) for camera in timed if camera.uid in lost]
    solution = place_newcomers(reels, newcomers, into, progress=progress)
    placed = {camera.uid: camera for site in solution.sites for camera in site.cameras}
    return {
        placing.camera: _replacement(stated[placing.camera], placed.get(placing.camera), placing)
        for placing in solution.placings
        if placing.camera in lost
    }


def _replacement(old: Camera, new: Camera | None, placing: Placing) -> Replacement:
    if new is None:
        return Replacement(None, placing)
    new = replace(new, clock_offset=round(old.clock_offset + new.clock_offset, 3) + 0.0)
    shift = float(np.linalg.norm(new.position - old.position))
    return Replacement(new, placing, angle_between(old, new), shift)
