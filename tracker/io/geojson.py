"""Tracks and zones as GeoJSON features (RFC 7946): longitude, latitude and altitude in WGS 84."""

from array import array
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from floortrack.calibration.scene.earth import Georeference
from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.common.timestamps import format_time
from floortrack.tracker.io.wire.scene_messages import on_earth
from floortrack.tracker.tracks import Tracks

Feature = dict[str, Any]


def earth_of(scene: Scene) -> Georeference:
    if not scene.georeference:
        raise InputError(
            f"GeoJSON needs to know where scene {scene.uid!r} is: give it map_corners_lla, the "
            "[latitude, longitude, altitude] of four corners, anticlockwise from the origin"
        )
    return scene.georeference


def present_features(scene: Scene, tracks: Tracks | None) -> Iterator[Feature]:
    """The zones, and a point for each track."""
    earth = earth_of(scene)
    for region in scene.regions:
        x, y = np.transpose(region.points)
        outline = region.points if x @ np.roll(y, -1) > y @ np.roll(x, -1) else region.points[::-1]
        ring = _positions(earth, [(*point, 0) for point in (*outline, outline[0])])
        yield _feature("Polygon", [ring], kind="region", id=region.uid, name=region.name)
    for wire in scene.tripwires:
        line = _positions(earth, [(*point, 0) for point in wire.points])
        yield _feature("LineString", line, kind="tripwire", id=wire.uid, name=wire.name)
    if tracks:
        time, places = format_time(tracks.time), _positions(earth, tracks.positions)
        for uid, category, place in zip(tracks.ids, tracks.categories, places, strict=True):
            yield _feature("Point", place, kind="track", id=uid, category=category, timestamp=time)


class Paths:
    """A line for each track of one scene, given once the track has been gone for `gone_s`."""

    def __init__(self, scene: Scene, gone_s: float) -> None:
        self._scene, self._earth, self._gone_s = scene, earth_of(scene), gone_s
        self._points: dict[str, array] = {}  # x, y, z and time, one after another
        self._categories: dict[str, str] = {}
        self._swept = 0.0

    def add(self, tracks: Tracks) -> list[Feature]:
        for uid, position in zip(tracks.ids, tracks.positions.tolist(), strict=True):
            if uid not in self._points:
                self._points[uid] = array("d")
            self._points[uid].extend((*position, tracks.time))
        self._categories.update(zip(tracks.ids, tracks.categories, strict=True))
        if abs(tracks.time - self._swept) < self._gone_s:
            return []
        now = self._swept = tracks.time
        gone = [uid for uid, path in self._points.items() if abs(now - path[-1]) > self._gone_s]
        return list(self._take(gone))

    def finish(self) -> Iterator[Feature]:
        return self._take(list(self._points))

    def _take(self, uids: Iterable[str]) -> Iterator[Feature]:
        for uid in uids:
            path = np.frombuffer(self._points.pop(uid)).reshape(-1, 4)
            line, times = _positions(self._earth, path[:, :3]), path[:, 3].tolist()
            yield _feature(
                *(("LineString", line) if len(line) > 1 else ("Point", line[0])),
                kind="track",
                id=uid,
                scene=self._scene.uid,
                category=self._categories.pop(uid),
                start=format_time(times[0]),
                end=format_time(times[-1]),
                times=list(map(format_time, times)),
            )


def _positions(earth: Georeference, points: ArrayLike) -> list[list[float]]:
    return on_earth(earth, points)[:, [1, 0, 2]].tolist()


def _feature(shape: str, coordinates: list, /, **properties: Any) -> Feature:
    geometry = {"type": shape, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
