"""SceneScape's event, region and regulated messages. Topics are given without their prefix."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec import Raw
from msgspec.json import encode

from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.common.timestamps import format_time
from floortrack.tracker.io.wire.scene_messages import TrackObject, track_objects
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones.rules import Key, Visit

Message = tuple[str, bytes]  # topic, JSON


class Roster:
    """One step's tracks by ID. Each is encoded when first needed, and once for all messages."""

    def __init__(
        self,
        tracks: Tracks,
        visits: Mapping[Key, Visit],
        objects: Sequence[TrackObject] | None = None,
    ) -> None:
        self.tracks, self._visits, self._given = tracks, visits, objects
        self._encoded: dict[str, Raw] = {}

    @cached_property
    def rows(self) -> dict[str, int]:
        return {track: row for row, track in enumerate(self.tracks.ids)}

    @cached_property
    def occupants(self) -> dict[str, list[str]]:
        """Region to the tracks in it."""
        occupants = defaultdict(list)
        for region, track in self._visits:
            occupants[region].append(track)
        return occupants

    @cached_property
    def _objects(self) -> Sequence[TrackObject]:
        return track_objects(self.tracks) if self._given is None else self._given

    @cached_property
    def _regions(self) -> dict[str, dict[str, Any]]:
        regions: dict[str, dict[str, Any]] = defaultdict(dict)
        for (region, track), (entered, _) in self._visits.items():
            dwell = round(1000 * (self.tracks.time - entered)) / 1000
            regions[track][region] = {"entered": format_time(entered), "dwell": dwell}
        return regions

    def category(self, track: str) -> str:
        return self.tracks.categories[self.rows[track]]

    def plain(self, track: str, **fields: Any) -> Raw:
        """The track's object in a scene message, with more fields spliced in."""
        whole = encode(self._objects[self.rows[track]])
        return Raw(b"%b,%b" % (whole[:-1], encode(fields)[1:]) if fields else whole)

    def objects(self, tracks: Iterable[str]) -> list[Raw]:
        """These tracks' objects, each with the regions that it is in."""
        encoded, regions = self._encoded, self._regions
        return [
            encoded.get(t) or encoded.setdefault(t, self.plain(t, regions=regions.get(t, {})))
            for t in tracks
        ]


def region_events(
    scene: Scene,
    region: Region,
    now: Roster,
    entered: list[str],
    exited: list[tuple[Raw, str, float]],
) -> list[Message]:
    """`exited` holds each leaver's object, its category on entry and its dwell time."""
    inside = now.occupants.get(region.uid, [])
    counts = {category: 0 for _, category, _ in exited} | Counter(map(now.category, inside))
    payload = encode(
        _event(scene, now, "region", region, area="poly", fromSensor=False)
        | {
            "counts": counts,
            "objects": now.objects(inside),
            "entered": now.objects(entered),
            "exited": [{"object": track, "dwell": round(dwell, 3)} for track, _, dwell in exited],
        }
    )
    recounted = Counter(map(now.category, entered)) != Counter(c for _, c, _ in exited)
    kinds = ("objects", "count") if recounted else ("objects",)
    return [(f"event/region/{scene.uid}/{region.uid}/{kind}", payload) for kind in kinds]


def tripwire_event(
    scene: Scene, wire: Tripwire, now: Roster, crossings: list[tuple[Raw, str]]
) -> Message:
    """`crossings` holds each crosser's object and category."""
    event = _event(scene, now, "tripwire", wire) | {
        "counts": Counter(category for _, category in crossings),
        "objects": [track for track, _ in crossings],
        "entered": [],
        "exited": [],
    }
    return f"event/tripwire/{scene.uid}/{wire.uid}/objects", encode(event)


def region_message(
    scene: Scene, region: str, category: str, now: Roster, tracks: list[str]
) -> Message:
    return f"data/region/{scene.uid}/{region}/{category}", encode(_snapshot(scene, now, tracks))


def regulated_message(
    scene: Scene, now: Roster, scene_rate: float, camera_rates: Mapping[str, float]
) -> Message:
    rates = {camera: round(float(rate), 1) for camera, rate in camera_rates.items()}
    extra = {"scene_rate": round(scene_rate, 1), "rate": rates}
    return f"regulated/scene/{scene.uid}", encode(_snapshot(scene, now, now.tracks.ids) | extra)


def _snapshot(scene: Scene, now: Roster, tracks: list[str]) -> dict[str, Any]:
    return {
        "id": scene.uid,
        "name": scene.name,
        "timestamp": format_time(now.tracks.time),
        "objects": now.objects(tracks),
    }


def _event(
    scene: Scene, now: Roster, kind: str, zone: Region | Tripwire, **metadata: Any
) -> dict[str, Any]:
    points = [(float(x), float(y)) for x, y in zone.points]
    return {
        "timestamp": format_time(now.tracks.time),
        "scene_id": scene.uid,
        "scene_name": scene.name,
        f"{kind}_id": zone.uid,
        f"{kind}_name": zone.name,
        "metadata": {"title": zone.name, "uuid": zone.uid, "points": points, **metadata},
    }
