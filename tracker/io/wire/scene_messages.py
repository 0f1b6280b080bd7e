"""Tracks to SceneScape's scene messages."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from floortrack.calibration.scene.earth import Georeference
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.common.timestamps import format_time
from floortrack.tracker.io.wire.blanks import BLANK, fill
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


# The numbers of a TrackObject, in the order of its text. They are rounded to what means something:
# a micrometre of position keeps the jerk at 60 fps intact.
_DECIMALS = np.array([6, 6, 6, 3, 3, 3, 3, 3, 3, 5, 5, 3, 8, 8, 8, 8, 3])
_SCALES = 10.0**_DECIMALS
_BLANKS = [
    repeat(msgspec.Raw(form.replace(b"_", BLANK)))
    for form in (b"[_,_,_]", b"[_,_,_]", b"[_,_,_]", b"[0.0,0.0,_,_]", b"_", b"[[_,_],[_,_]]", b"_")
]


def track_objects(tracks: Tracks, scene: Scene | None = None) -> list[TrackObject]:
    """One object for each row of `tracks`, in the same order, with what `scene` asks for."""
    columns, zero = (_units(tracks) / _SCALES).T.tolist(), [0.0] * len(tracks)
    qz, qw, confidence, xx, xy, yx, yy, unseen_for = columns[9:]
    vectors = (zip(*columns[first : first + 3], strict=True) for first in (0, 3, 6))
    rotation = zip(zero, zero, qz, qw, strict=True)
    covariance = zip(zip(xx, xy, strict=True), zip(yx, yy, strict=True), strict=True)
    return _objects(tracks, scene, [*vectors, rotation, confidence, covariance, unseen_for])


def _objects(tracks: Tracks, scene: Scene | None, numbers: Sequence[Any]) -> list[TrackObject]:
    translation, velocity, size, rotation, confidence, covariance, unseen_for = numbers
    earth = scene.georeference if scene and scene.output_lla else None
    return list(
        map(
            TrackObject,
            tracks.ids,
            tracks.categories,
            translation,
            velocity,
            size,
            rotation,
            confidence,
            tracks.cameras,
            map(format_time, tracks.first_seen.tolist()),
            covariance,
            unseen_for,
            tracks.metadata,
            on_earth(earth, tracks.positions).tolist() if earth else repeat(None),
        )
    )


def _units(tracks: Tracks) -> Floats:
    """(n, 17) each track's numbers, in whole units of their last decimals."""
    table, half_turn = np.empty((len(tracks.ids), len(_SCALES))), tracks.headings / 2
    table[:, 0:3], table[:, 3:6], table[:, 6:9] = tracks.positions, tracks.velocities, tracks.sizes
    table[:, 9], table[:, 10] = np.sin(half_turn), np.cos(half_turn)
    table[:, 11], table[:, 16] = tracks.confidences, tracks.unseen_for
    table[:, 12:16] = tracks.covariances.reshape(-1, 4)
    table[:, 14] = table[:, 13]  # or rounding could leave it asymmetric
    table *= _SCALES
    return np.rint(table, table)


def on_earth(earth: Georeference, points: ArrayLike) -> Floats:
    """(n, 3) latitude, longitude and altitude, to about a millimetre."""
    return np.rint(earth.lat_long_alt(points) * (1e8, 1e8, 1e3)) / (1e8, 1e8, 1e3)


class _Message(msgspec.Struct, gc=False):
    id: str
    name: str
    timestamp: str
    objects: list[TrackObject]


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
        fill(b"", np.empty((0, len(_DECIMALS))), _DECIMALS)  # loaded now, so that no step waits

    def encode(self, tracks: Tracks) -> Messages:
        names = tracks.categories
        if not names:
            return self.clear(tracks.time)
        objects, units = _objects(tracks, self.scene, _BLANKS), _units(tracks)
        if names.count(names[0]) == len(names):
            shown, messages = names[:1], [(names[0], self._payload(tracks.time, objects, units))]
        else:
            shown, messages = sorted(set(names)), []
            rows: dict[str, list[int]] = {name: [] for name in shown}
            for row, name in enumerate(names):
                rows[name].append(row)
            for name, some in rows.items():
                group = [objects[row] for row in some]
                messages.append((name, self._payload(tracks.time, group, units.take(some, 0))))
        if shown != self._shown and not self._emptied:
            messages += [told for told in self.clear(tracks.time) if told[0] not in shown]
        self._shown, self._emptied = shown, False
        return messages

    def clear(self, time: float) -> Messages:
        """Empty lists for the categories that last had tracks."""
        self._emptied, payload = True, self._text(time, [])
        return [(name, payload) for name in self._shown]

    def _payload(self, time: float, objects: list[TrackObject], units: Floats) -> bytes:
        return fill(self._text(time, objects), units, _DECIMALS)

    def _text(self, time: float, objects: list[TrackObject]) -> bytes:
        return _encode(_Message(self.scene.uid, self.scene.name, format_time(time), objects))
