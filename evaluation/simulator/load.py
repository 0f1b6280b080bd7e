"""Recordings of any size for measuring speed. Nobody crosses or hides anybody."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from floortrack.calibration.ground import Ground
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.common.documents import about
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.simulator.bodies import BODIES, KINDS
from floortrack.evaluation.simulator.poses import COLUMNS, COS, HEIGHT, KIND, LENGTH, SIN, START
from floortrack.evaluation.simulator.rig import aimed_camera, shutter_times
from floortrack.evaluation.simulator.scenario import Rate, Section
from floortrack.evaluation.simulator.sight import WHOLE, Fixtures, outlines
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

SPACING_M, SWAY_M = 2.0, 0.5
EDGE_NOISE = 0.02  # of a box's height
CORNERS = [(-1, -1), (1, -1), (1, 1), (-1, 1)]


class Load(Section):
    people: int = Field(300, ge=1, le=10_000)  # in each hall
    halls: int = Field(1, ge=1, le=1_000)
    fps: Rate = 15
    seconds: float = Field(10, gt=0, le=31 * 86_400)
    stagger: bool = False


def load_recording(*, seed: int = 0, **options: Any) -> Recording:
    """Halls of people swaying on a grid, each hall seen whole by four cameras. See `Load`."""
    with about("load"):
        halls = _Halls(Load.model_validate(options), seed)
    scene = Scene("load", "load", tuple(halls.cameras))
    return Recording("load", scene, halls.load.fps, halls.frames, halls.truth, boxes="simulated")


class _Halls:
    def __init__(self, load: Load, seed: int) -> None:
        self.load, self._seed = load, seed
        rng = np.random.default_rng(seed)
        width = SPACING_M * math.ceil(math.sqrt(load.people)) + 4
        centres = _grid(load.halls) * 10 * width
        self._homes = centres[:, None] + _grid(load.people) * SPACING_M
        shape = self._homes.shape
        self._phases, self._rates = rng.uniform(0, 2 * np.pi, shape), rng.uniform(0.6, 1.4, shape)
        self._looks = np.zeros((*shape[:2], COLUMNS))
        self._looks[..., KIND] = KINDS.index("person")
        for look in self._looks.reshape(-1, COLUMNS):
            look[LENGTH : HEIGHT + 1] = BODIES["person"].draw_size(rng)
        facing = rng.uniform(0, 2 * np.pi, shape[:2])
        self._looks[..., COS], self._looks[..., SIN] = np.cos(facing), np.sin(facing)
        self.cameras = [
            aimed_camera(
                f"hall{hall + 1}-{corner + 1}",
                (*(centre + 0.8 * width * np.array(side)), 0.75 * width),
                centre,
                fov=80,
                resolution=(3840, 2160),
            )
            for hall, centre in enumerate(centres)
            for corner, side in enumerate(CORNERS)
        ]
        phases = rng.random(len(self.cameras)) * load.stagger
        self._shutters = np.floor(phases * (1000 / load.fps - 1)) / 1000

    def frames(self) -> Iterator[Frame]:
        rng, bare = (np.random.default_rng([self._seed, 1]), Fixtures(np.empty((0, 5)), Ground()))
        for start in self._rounds():
            for index in np.argsort(self._shutters, kind="stable").tolist():
                camera, time = self.cameras[index], round(start + self._shutters[index].item(), 3)
                poses = self._poses(time, slice(index // 4, index // 4 + 1))
                boxes = rng.permutation(outlines(camera, poses, bare, False)[0, :, WHOLE])
                boxes += EDGE_NOISE * (boxes[:, 3:] - boxes[:, 1:2]) * rng.normal(size=boxes.shape)
                yield Frame(camera.uid, START + time, boxes.round(1), np.full(len(boxes), 0.9))

    def truth(self) -> Iterator[Snapshot]:
        ids = list(range(self.load.people * self.load.halls))
        for start in self._rounds():
            time = round(start + self._shutters.max().item(), 3)
            poses = self._poses(time, slice(None)).reshape(-1, COLUMNS)
            yield Snapshot(START + time, ids, ["person"] * len(ids), poses[:, :3])

    def _rounds(self) -> list[float]:
        return shutter_times(self.load.fps, 0, 0, self.load.seconds).tolist()

    def _poses(self, time: float, halls: slice) -> Floats:
        poses = self._looks[halls].copy()
        sway = SWAY_M * np.sin(self._rates[halls] * time + self._phases[halls])
        poses[..., :2] = self._homes[halls] + sway
        return poses


def _grid(count: int) -> Floats:
    """(count, 2) points one apart, filling a square round the origin."""
    side = math.ceil(math.sqrt(count))
    return np.column_stack(np.divmod(np.arange(count), side)) - (side - 1) / 2
