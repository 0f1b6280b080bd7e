"""SceneScape's event, region and regulated messages. Topics are given without their prefix."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from msgspec import Raw
from msgspec.json import encode

from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.common.timestamps import format_time
from floortrack.tracker.zones.roster import Roster
from floortrack.tracker.zones.visits import Exit

Message = tuple[str, bytes]  # topic, JSON


def region_event(
    scene: Scene,
    region: Region,
    now: Roster,
    counts: dict[str, int],
    entered: list[str],
    exited: list[Exit],
) -> bytes:
    return encode(
        _event(scene, now, "region", region, area="poly", fromSensor=False)
        | {
            "counts": counts,
            "objects": now.objects(now.occupants.get(region.uid, [])),
            "entered": now.objects(entered),
            "exited": [
                {"object": leaver.track, "dwell": round(leaver.dwell, 3), "reason": leaver.reason}
                for leaver in exited
            ],
        }
    )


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
