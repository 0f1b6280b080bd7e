"""Tracks to SceneScape's scene messages."""

from itertools import repeat
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from floortrack.calibration.scene.earth import Georeference
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.common.timestamps import format_time
from floortrack.tracker.io.wire.names import DEFAULT_CATEGORY
from floortrack.tracker.tracks import Tracks

Vector = tuple[float, float, float]


class TrackObject(msgspec.Struct, gc=False, omit_defaults=True):
    """A track as it is published: world frame, metres and seconds."""

    id: str
    category: str
    translation: Vector
    velocity: Vector
    size: Vector
    rotation: tuple[float, float, float, float]  # quaternion x, y, z, w about the vertical
    confidence: float
    visibility: tuple[str, ...]
    first_seen: str
    position_covariance: tuple[tuple[float, float], tuple[float, float]]  # of x and y
    unseen_for: float
    metadata: dict[str, Any] | None = None
    lat_long_alt: list[float] | None = None


# Rounded to what means something: a micrometre of position keeps the jerk at 60 fps intact.
_SCALES = 10.0 ** np.array([6, 6, 6, 3, 3, 3, 3, 3, 3, 5, 5, 3, 8, 8, 8, 3])[:, None]


def track_objects(tracks: Tracks, scene: Scene | None = None) -> list[TrackObject]:
    """One object for each row of `tracks`, in the same order, with what `scene` asks for."""
    earth = scene.georeference if scene and scene.output_lla else None
    places = on_earth(earth, tracks.positions).tolist() if earth else repeat(None)
    table = np.empty((len(_SCALES), len(tracks)))
    table[0:3], table[3:6], table[6:9] = tracks.positions.T, tracks.velocities.T, tracks.sizes.T
    half_turn = tracks.headings / 2
    table[9], table[10], table[11] = np.sin(half_turn), np.cos(half_turn), tracks.confidences
    table[12:14], table[14] = tracks.covariances[:, 0].T, tracks.covariances[:, 1, 1]
    table[15] = tracks.unseen_for
    columns = (np.rint(table * _SCALES) / _SCALES).tolist()
    qz, qw, confidence, xx, xy, yy, unseen_for = columns[9:]
    zero = [0.0] * len(tracks)
    return list(
        map(
            TrackObject,
            tracks.ids,
            tracks.categories,
            zip(*columns[0:3], strict=True),
            zip(*columns[3:6], strict=True),
            zip(*columns[6:9], strict=True),
            zip(zero, zero, qz, qw, strict=True),
            confidence,
            tracks.cameras,
            map(format_time, tracks.first_seen.tolist()),
            zip(zip(xx, xy, strict=True), zip(xy, yy, strict=True), strict=True),
            unseen_for,
            tracks.metadata,
            places,
        )
    )


def on_earth(earth: Georeference, points: ArrayLike) -> Floats:
    """(n, 3) latitude, longitude and altitude, to about a millimetre."""
    return np.rint(earth.lat_long_alt(points) * (1e8, 1e8, 1e3)) / (1e8, 1e8, 1e3)


Messages = list[tuple[str, bytes]]  # category and payload

_encode = msgspec.json.Encoder().encode


class SceneEncoder:
    """One message for each category with tracks, and an empty one when a category loses its last.

    Every step gives at least one message, so that an empty floor differs from a dead tracker.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._shown = [DEFAULT_CATEGORY]  # those that last had tracks
        self._emptied = True

    def encode(self, tracks: Tracks, objects: list[TrackObject] | None = None) -> Messages:
        """`objects` are `track_objects(tracks, scene)`, for a caller that already has them."""
        if not len(tracks):
            return self.clear(tracks.time)
        groups = _by_category(objects or track_objects(tracks, self.scene), tracks.categories)
        gone = [] if self._emptied else [name for name in self._shown if name not in groups]
        self._shown, self._emptied = list(groups), False
        return self._messages(tracks.time, groups | {name: [] for name in gone})

    def clear(self, time: float) -> Messages:
        """Empty lists for the categories that last had tracks."""
        self._emptied = True
        return self._messages(time, {name: [] for name in self._shown})

    def _messages(self, time: float, groups: dict[str, list[TrackObject]]) -> Messages:
        head = {"id": self.scene.uid, "name": self.scene.name, "timestamp": format_time(time)}
        return [(name, _encode({**head, "objects": group})) for name, group in groups.items()]


def _by_category(objects: list[TrackObject], names: list[str]) -> dict[str, list[TrackObject]]:
    if names.count(names[0]) == len(names):
        return {names[0]: objects}
    groups: dict[str, list[TrackObject]] = {name: [] for name in sorted(set(names))}
    for item in objects:
        groups[item.category].append(item)
    return groups
