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
from floortrack.tracker.service.web.state import SceneState
from floortrack.tracker.tracks import Tracks

MIN_PERIOD_S = 0.05  # between looks at a scene
MAX_PERIOD_S = 0.5  # between updates: camera health changes even if no track does

_encode = msgspec.json.Encoder(enc_hook=float).encode  # the hook is for NumPy's scalars


@dataclass
class _Update:
    state: SceneState
    made: float  # monotonic seconds
    looked: float
    version: str
    layout_version: str
    floor: bytes
    cameras: dict[str, bytes] = field(default_factory=dict)


class ViewerFeed:
    """For use in one event loop."""

    def __init__(
        self, scenes: Callable[[], Sequence[Scene]], state: Callable[[str], SceneState]
    ) -> None:
        self._scenes, self._state = scenes, state
        self._updates: dict[str, _Update] = {}

    async def next(self, scene: str, camera: str, after: str) -> bytes | None:
        """The first update whose version is not `after`; None if there is no scene at all.

        The first scene stands in for one that is unknown.
        """
        while (update := self._newest(scene)) and update.version == after:
            await asyncio.sleep(update.looked + MIN_PERIOD_S - time.monotonic())
        if update is None:
            return None
        return b'{"floor":%b,"camera":%b}' % (update.floor, _camera(update, camera))

    def _newest(self, uid: str) -> _Update | None:
        names = {scene.uid: scene.name for scene in self._scenes()}
        self._updates = {key: update for key, update in self._updates.items() if key in names}
        if not names:
            return None
        uid = uid if uid in names else next(iter(names))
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
            "scenes": list(names.items()),
            "tracks": None if state.tracks is None else _columns(state.tracks),
            "zones": state.zones,
            "standby": state.standby,
            "problem": state.problem,
            "cameras": list(state.cameras.items()),
        }
        self._updates[uid] = _Update(state, now, now, version, layout, _encode(floor))
        return self._updates[uid]


def _camera(update: _Update, uid: str) -> bytes:
    state = update.state
    camera = next((camera for camera in state.scene.cameras if camera.uid == uid), None)
    if camera and uid not in update.cameras:
        update.cameras[uid] = _encode(camera_view(camera, state.frames.get(uid), state.tracks))
    return update.cameras.get(uid, b"null")


def _columns(tracks: Tracks) -> dict[str, Any]:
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
        "hundredths": {k: np.rint(100 * v).astype(np.int64).tolist() for k, v in numbers.items()},
    }
