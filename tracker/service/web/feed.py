"""Updates for the page, encoded once however many browsers ask, and never if none does.

A browser asks for the next update when it has drawn the last. A slow one skips updates, and
nothing queues up for it.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.service.web.projection import camera_view
from floortrack.tracker.service.web.state import SceneState, ServiceState
from floortrack.tracker.tracks import Tracks

MIN_PERIOD_S = 0.05  # between looks at a scene
MAX_PERIOD_S = 0.5  # between updates: camera health changes even if no track does
ABSENT = "absent"  # what a browser gives as the version of an update without a floor

_encode = msgspec.json.Encoder(enc_hook=float).encode  # the hook is for NumPy's scalars


@dataclass
class _Update:
    state: SceneState
    made: float  # monotonic seconds
    looked: float
    version: str
    layout_version: str
    body: bytes  # all but the camera's part, and the closing brace
    cameras: dict[str, bytes] = field(default_factory=dict)


class ViewerFeed:
    """For use in one event loop."""

    def __init__(
        self,
        scenes: Callable[[], Sequence[Scene]],
        state: Callable[[str], SceneState],
        service: Callable[[], ServiceState] = ServiceState,
    ) -> None:
        self._scenes, self._state, self._service = scenes, state, service
        self._updates: dict[str, _Update] = {}

    async def next(self, scene: str, camera: str, after: str) -> bytes:
        """The first update whose version is not `after`.

        No name means the first scene. For one that is not served, the update's `floor` is null.
        """
        while (update := self._newest(scene)) and update.version == after:
            await asyncio.sleep(update.looked + MIN_PERIOD_S - time.monotonic())
        if update:
            return b'%b,"camera":%b}' % (update.body, _camera(update, camera))
        if after == ABSENT:
            await asyncio.sleep(MAX_PERIOD_S)
        return _encode({"floor": None, "camera": None} | self._about(scene))

    def _about(self, uid: str) -> dict[str, Any]:
        problems = [p._asdict() for p in self._service().problems if p.scene in (None, uid)]
        scenes = [(scene.uid, scene.name) for scene in self._scenes()]
        return {"scenes": scenes, "problems": problems}

    def _newest(self, uid: str) -> _Update | None:
        served = dict.fromkeys(scene.uid for scene in self._scenes())
        self._updates = {key: update for key, update in self._updates.items() if key in served}
        if (uid := uid or next(iter(served), "")) not in served:
            return None
        now, last = time.monotonic(), self._updates.get(uid)
        if last and now < last.looked + MIN_PERIOD_S:
            return last
        state = self._state(uid)
        if last and state.tracks is last.state.tracks and now < last.made + MAX_PERIOD_S:
            last.looked = now
            return last
        version = f"{time.time_ns():x}"
        layout = last.layout_version if last and last.state.scene is state.scene else version
        floor = {
            "version": version,
            "layout_version": layout,
            "scene": uid,
            "tracks": None if state.tracks is None else _columns(state.tracks, state.scene),
            "zones": state.zones,
            "standby": state.standby,
            "cameras": list(state.cameras.items()),
        }
        body = _encode({"floor": floor} | self._about(uid)).removesuffix(b"}")
        self._updates[uid] = _Update(state, now, now, version, layout, body)
        return self._updates[uid]


def _camera(update: _Update, uid: str) -> bytes:
    state = update.state
    camera = next((camera for camera in state.scene.cameras if camera.uid == uid), None)
    if camera and uid not in update.cameras:
        view = camera_view(camera, state.frames.get(uid), state.tracks, state.scene.levels)
        update.cameras[uid] = _encode(view)
    return update.cameras.get(uid, b"null")


def _columns(tracks: Tracks, scene: Scene) -> dict[str, Any]:
    """One list for each quantity, in hundredths of a metre, second or radian, to keep it short."""
    (xx, xy), (_, yy) = tracks.covariances.transpose(1, 2, 0)
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    numbers = {
        "x": tracks.positions[:, 0],
        "y": tracks.positions[:, 1],
        "z": tracks.positions[:, 2],
        "speed": np.linalg.norm(tracks.velocities, axis=1),
        "heading": tracks.headings,
        "length": tracks.sizes[:, 0],
        "width": tracks.sizes[:, 1],
        "height": tracks.sizes[:, 2],
        "major": np.sqrt(mean + spread),  # standard deviations along the ellipse's axes
        "minor": np.sqrt(np.maximum(mean - spread, 0)),
        "tilt": np.arctan2(2 * xy, xx - yy) / 2,
        "age": tracks.time - tracks.first_seen,
        "unseen": tracks.unseen_for,
    }
    return {
        "time": tracks.time,
        "ids": tracks.ids,
        "categories": tracks.categories,
        "levels": scene.levels.of(tracks.positions) if scene.surfaces else None,
        "hundredths": {k: np.rint(100 * v).astype(np.int64).tolist() for k, v in numbers.items()},
    }
