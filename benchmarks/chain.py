"""`calibrate auto` on a simulated corridor of ever more cameras: its CPU time and its errors.

python -m benchmarks.chain 20 100
"""

import sys
from time import process_time
from typing import Any

import numpy as np

from floortrack.calibration.solvers.site.subject import guessed_camera
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.health.auto import Newcomer, calibrate_site

APART_M = 7


def corridor(cameras: int) -> dict[str, Any]:
    """People keep to their own stretch of it, so that it is equally busy at any length."""
    length = APART_M * cameras + 2
    crowds = [
        [
            [min(max(middle + x, 0.5), length - 0.5), y]
            for x in range(-22, 23, 11)
            for y in (0.7, 3.3)
        ]
        for middle in range(0, length + 1, 28)
    ]
    mount = {"at": [0.2, 2, 3.2], "looks_at": [4.6, 2], "k1": -0.1}
    return {
        "floor": [length, 4],
        "cameras": [mount | {"repeat": [[cameras, APART_M, 0]]}],
        "crowds": [{"count": 11, "pause_s": 1, "places": places} for places in crowds],
    }


def measure(cameras: int) -> str:
    simulation = simulate(corridor(cameras), 7, seconds=90, fps=4)
    true = {camera.uid: camera for camera in simulation.true_scene.cameras}
    frames, started = list(simulation.frames()), process_time()
    newcomers = [Newcomer(guessed_camera(uid, camera.resolution)) for uid, camera in true.items()]
    found = calibrate_site(frames, newcomers).sites[0].cameras
    seconds = process_time() - started
    ours = np.array([complex(*camera.position[:2]) for camera in found])
    theirs = np.array([complex(*true[camera.uid].position[:2]) for camera in found])
    errors = np.polyval(np.polyfit(ours, theirs, 1), ours) - theirs
    return (
        f"{len(found)} of {cameras} cameras in {seconds:.0f} s. Once the frames are aligned, the "
        f"worst is {np.abs(errors).max():.2f} m off, and {np.abs(np.diff(errors)).max():.2f} m "
        "against its neighbour."
    )


if __name__ == "__main__":
    for argument in sys.argv[1:] or ["20"]:
        print(measure(int(argument)), flush=True)
