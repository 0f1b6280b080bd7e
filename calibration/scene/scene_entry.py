"""One scene as scene files write it."""

import logging
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, Field

from floortrack.calibration.ground import Ground
from floortrack.calibration.levels import Levels
from floortrack.calibration.scene.camera_entry import FeedEntry, camera_document, parse_camera
from floortrack.calibration.scene.earth import Corners, Georeference, georeference
from floortrack.calibration.scene.entries import (
    Entry,
    TimeZone,
    Uid,
    label,
    parse_each,
    present,
    warn_of_misspellings,
)
from floortrack.calibration.scene.model import Feed, ObjectClass, Region, Scene, Tripwire
from floortrack.calibration.scene.outlines import (
    Masks,
    Outline,
    outline_document,
    parse_masks,
    parse_polygon,
)
from floortrack.calibration.scene.surface_entry import parse_surface, surface_document
from floortrack.common.documents import about
from floortrack.common.errors import InputError
from floortrack.common.units import metres_per

log = logging.getLogger(__name__)

MAP_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")  # the Manager's maps may also be meshes
_IF_SET = ("min_stay_s", "level")  # the keys of zones that SceneScape does not write
Extent = Annotated[float, Field(ge=0, le=1e6)]
Entries = Annotated[list[dict[str, Any]], Field(max_length=10_000)]


class TripwireEntry(Entry):
    uid: Uid = Field(validation_alias=AliasChoices("uid", "uuid", "name"))
    name: str = ""
    points: Outline
    level: str | None = None


class RegionEntry(TripwireEntry):
    volumetric: bool = False
    height: Extent | None = None
    buffer_size: Extent = 0.0
    min_stay_s: Annotated[float, Field(ge=0, le=86_400)] = 0.0


class SceneEntry(Entry):
    uid: Uid
    name: str = ""
    site: Uid | None = None
    units: str | None = None
    cameras: Entries
    surfaces: Annotated[list[dict[str, Any]], Field(max_length=500)] = Field(default_factory=list)
    area: Outline = Field(default_factory=list)
    ignore: Masks = Field(default_factory=list)
    classes: dict[str, ObjectClass] = Field(default_factory=dict)
    regions: Entries = Field(default_factory=list)
    tripwires: Entries = Field(default_factory=list)
    map: str = ""
    scale: Extent = 0.0
    regulated_rate: Annotated[float, Field(gt=0, le=1000)] = 30.0
    time_zone: TimeZone = "UTC"
    output_lla: bool = False
    map_corners_lla: Any = None


class _Placed(Entry):
    map_corners_lla: Corners


def is_legacy(entry: dict[str, Any]) -> bool:
    return isinstance(entry.get("sensors"), dict) and "cameras" not in entry


def _from_legacy(entry: dict[str, Any]) -> dict[str, Any]:
    cameras = [
        {**camera, "uid": uid} if isinstance(camera, dict) else camera
        for uid, camera in entry["sensors"].items()
    ]
    uid = entry.get("uuid") or uid_from(str(entry.get("name") or "scene"))
    return {"uid": uid, **present(entry), "cameras": cameras}


def uid_from(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name) or "scene"


def parse_scene(entry: Any, folder: Path | None) -> Scene:
    if isinstance(entry, dict) and "units" not in entry:
        with suppress(InputError):
            metres_per(str(entry.get("unit")))
            entry["units"] = entry.pop("unit")  # in place, for whoever writes the entry back
    legacy = isinstance(entry, dict) and is_legacy(entry)
    parsed = SceneEntry.model_validate(_from_legacy(entry) if legacy else entry)
    warn_of_misspellings(entry, SceneEntry, f"scene {parsed.uid!r}")
    if not parsed.cameras:
        raise InputError("cameras is empty: add at least one camera")
    map_image = _map_image(parsed, folder)
    if legacy and map_image and parsed.scale:
        _map_pixels_to_metres(parsed, map_image)
    metres = metres_per(parsed.units or "m")
    surfaces = parse_each("surface", parsed.surfaces, parse_surface, metres)
    lowest = min([0.0, *(z for surface in surfaces for _, _, z in surface.points)])
    cameras = parse_each(
        "camera", parsed.cameras, partial(parse_camera, lowest=lowest), parsed.units
    )
    levels = Levels(Ground(surfaces))
    with about("area"):
        area = parse_polygon(parsed.area, metres) if parsed.area else ()
    return Scene(
        uid=parsed.uid,
        name=parsed.name or parsed.uid,
        cameras=cameras,
        area=area,
        classes=parsed.classes,
        regions=parse_each("region", parsed.regions, partial(_region, levels=levels), metres),
        tripwires=parse_each(
            "tripwire", parsed.tripwires, partial(_tripwire, levels=levels), metres
        ),
        map_image=map_image,
        map_scale=parsed.scale or None,
        regulated_rate=parsed.regulated_rate,
        ignore=parse_masks(parsed.ignore, metres),
        feeds=_feeds(parsed.cameras, [camera.uid for camera in cameras]),
        georeference=_georeference(parsed, map_image),
        output_lla=parsed.output_lla,
        time_zone=parsed.time_zone,
        surfaces=surfaces,
        site=parsed.site,
    )


def _feeds(entries: list[dict[str, Any]], uids: list[str]) -> dict[str, Feed]:
    feeds = {}
    for index, (uid, entry) in enumerate(zip(uids, entries, strict=True)):
        with about(label("camera", entry, index)):
            feeds[uid] = Feed(**FeedEntry.model_validate(entry).model_dump())
    return {uid: feed for uid, feed in feeds.items() if feed != Feed()}


def _georeference(scene: SceneEntry, map_image: Path | None) -> Georeference | None:
    """Corners that cannot be used are a fault only if the scene asks for `lat_long_alt`."""
    if not scene.map_corners_lla:
        if scene.output_lla:
            log.warning("scene %r has output_lla, which needs map_corners_lla", scene.uid)
        return None
    try:
        corners = _Placed(map_corners_lla=scene.map_corners_lla).map_corners_lla
        extent = None
        if map_image and scene.scale:
            width, height = _size_of(map_image)
            extent = width / scene.scale, height / scene.scale
        with about("map_corners_lla"):
            return georeference(corners, extent)
    except ValueError:
        if scene.output_lla:
            raise
        return None


def _size_of(map_image: Path) -> tuple[int, int]:
    from PIL import Image

    with Image.open(map_image) as image:
        return image.size


def _map_image(scene: SceneEntry, folder: Path | None) -> Path | None:
    """Scene files often travel without their map, which tracking does not need."""
    if folder is None or not scene.map.lower().endswith(MAP_SUFFIXES):
        return None
    path = folder / scene.map
    return path.resolve() if path.is_file() else None


def _map_pixels_to_metres(scene: SceneEntry, map_image: Path) -> None:
    """SceneScape's rule: points beyond twice the map's extent in metres are pixels of the map."""
    width, height = _size_of(map_image)
    pixels_per_unit = scene.scale * metres_per(scene.units or "m")
    for entry in [*scene.cameras, *scene.regions, *scene.tripwires]:
        key = "map points" if "map points" in entry else "points"
        try:
            points = [[float(value) for value in point] for point in entry[key]]
            if any(max(x / width, y / height) * pixels_per_unit > 2 for x, y, *_ in points):
                entry[key] = [
                    [u / pixels_per_unit, (height - v) / pixels_per_unit, *z] for u, v, *z in points
                ]
        except (KeyError, TypeError, ValueError):
            continue  # absent, or malformed and reported when the entry is parsed


def _region(entry: dict[str, Any], metres: float, levels: Levels) -> Region:
    region = RegionEntry.model_validate(entry)
    warn_of_misspellings(entry, RegionEntry, f"region {region.uid!r}")
    return Region(
        region.uid,
        region.name or region.uid,
        parse_polygon(region.points, metres),
        region.volumetric,
        1.0 if region.height is None else region.height * metres,
        region.buffer_size * metres,
        region.min_stay_s,
        _level(region, levels),
    )


def _tripwire(entry: dict[str, Any], metres: float, levels: Levels) -> Tripwire:
    wire = TripwireEntry.model_validate(entry)
    warn_of_misspellings(entry, TripwireEntry, f"tripwire {wire.uid!r}")
    if len(set(wire.points)) < 2:
        raise InputError(f"its points are {wire.points[:4]}: give two or more different points")
    points = tuple((x * metres, y * metres) for x, y in wire.points)
    return Tripwire(wire.uid, wire.name or wire.uid, points, _level(wire, levels))


def _level(zone: TripwireEntry, levels: Levels) -> str | None:
    if zone.level and levels.ground.flat:
        log.warning("zone %r has a level, but its scene has only the floor", zone.uid)
        return None
    levels.surface(zone.level)
    return zone.level or None


def scene_document(scene: Scene) -> dict[str, Any]:
    """A scene in the nested form, as plain JSON values."""
    additions = {
        "site": scene.site,
        "surfaces": list(map(surface_document, scene.surfaces)),
        "area": outline_document(scene.area),
        "ignore": list(map(outline_document, scene.ignore)),
        "classes": {
            name: known.model_dump(mode="json", exclude_none=True)
            for name, known in scene.classes.items()
        },
        "regions": list(map(_zone_document, scene.regions)),
        "tripwires": list(map(_zone_document, scene.tripwires)),
        "map": scene.map_image and str(scene.map_image),
        "scale": scene.map_scale,
        "time_zone": scene.time_zone != Scene.time_zone and scene.time_zone,
        "regulated_rate": scene.regulated_rate != Scene.regulated_rate and scene.regulated_rate,
        "output_lla": scene.output_lla,
        "map_corners_lla": scene.georeference and list(map(list, scene.georeference.corners)),
    }
    return {
        "uid": scene.uid,
        "name": scene.name,
        "units": "m",
        "cameras": [
            camera_document(camera) | present(vars(scene.feeds.get(camera.uid, Feed())))
            for camera in scene.cameras
        ],
        **{key: value for key, value in additions.items() if value},
    }


def _zone_document(zone: Region | Tripwire) -> dict[str, Any]:
    stated = {key: value for key, value in vars(zone).items() if value or key not in _IF_SET}
    return stated | {"points": outline_document(zone.points)}
