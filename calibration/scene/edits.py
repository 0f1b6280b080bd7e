"""Changing one scene of a file, and no more of its text than differs."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from floortrack.calibration.scene.files import (
    camera_entry_of,
    entry_of,
    parse_site,
    put_camera,
    scene_entries,
)
from floortrack.calibration.scene.model import Region, Scene
from floortrack.calibration.scene.scene_entry import is_legacy, parse_scene, scene_document
from floortrack.common.errors import InputError
from floortrack.common.units import metres_per

Document = dict[str, Any]

SHAPES = ("regions", "tripwires", "surfaces")  # lists of entries with a uid and points
LENGTHS = ("area", "ignore", "points", "height", "buffer_size")  # in the scene's units
CAMERA_KEYS = ("name", "ignore", "topic", "moving_only")  # besides its calibration
ZONE_DEFAULTS = vars(Region("", "", ()))


def editable_document(data: Any, scene: Scene) -> Document:
    """The scene in the nested form and in metres, with its `map` as the file spells it."""
    return _document(scene, entry_of(data, scene.uid).get("map"))


def with_scene(data: Any, document: Document, path: Path) -> Any:
    """The content `data` of the scene file `path`, with this scene changed or added.

    Unknown keys, other scenes, and the file's form and units survive. `data` is None for no file.
    """
    wanted = parse_scene(document, path.parent)
    new = _document(wanted, document.get("map"))
    if data is None:
        return [new]
    data = _copy(data)
    if not (present := _find(data, wanted.uid, path)):
        entries = [*scene_entries(data), new]
        is_listing = isinstance(data, dict) and "results" in data
        return data | {"results": entries} if is_listing else entries
    entry, old = entry_of(data, wanted.uid), editable_document(data, present)
    if present.georeference and any(old.get(key) != new.get(key) for key in ("map", "scale")):
        raise InputError("its map_corners_lla go with its present plan: change both in the file")
    metres = metres_per(entry.get("units") or "m")
    _update(entry, old, new, (old.keys() | new.keys()) - {"cameras", *SHAPES}, metres)
    for kind in SHAPES:
        if not _alike(old.get(kind), new.get(kind)):
            entry[kind] = _zones(
                entry.get(kind) or [], old.get(kind, []), new.get(kind, []), metres
            )
    _update_cameras(data, present, wanted)
    if not _alike(_comparable(_find(data, wanted.uid, path)), _comparable(wanted)):
        raise InputError(
            "the change reaches into a child scene, or into points that are given in pixels of the "
            "map: make it in the file"
        )
    return data


def _copy(value: Any) -> Any:
    """Unlike `deepcopy`, it parts what YAML's aliases share."""
    if isinstance(value, dict):
        return {key: _copy(each) for key, each in value.items()}
    return list(map(_copy, value)) if isinstance(value, list) else value


def _document(scene: Scene, plan: Any) -> Document:
    return scene_document(replace(scene, map_image=None)) | ({"map": plan} if plan else {})


def _find(data: Any, uid: str, path: Path) -> Scene | None:
    return next((s for s in parse_site(data, path.name, path.parent) if s.uid == uid), None)


def _update(entry: Document, old: Document, new: Document, keys: Any, metres: float = 1) -> None:
    for key in sorted(keys):
        if _alike(old.get(key), new.get(key)):
            continue
        if key == "name" and not (entry.get("uid") or entry.get("uuid")) and "uid" in old:
            entry["uid"] = old["uid"]  # which its name has stood for until now
        if key in new:
            entry[key] = _in_units(new[key], metres) if key in LENGTHS else new[key]
        else:
            entry.pop(key, None)


def _in_units(value: Any, metres: float) -> Any:
    if isinstance(value, list):
        return [_in_units(each, metres) for each in value]
    return value if metres == 1 else round(value / metres, 9)


def _zones(entries: list[Document], old: list[Document], new: list[Document], metres: float) -> Any:
    """`old` begins with the zones of `entries`, and goes on with those of any child scenes."""
    own = {zone["uid"]: (entry, zone) for entry, zone in zip(entries, old, strict=False)}
    result = []
    for zone in new:
        if any(_alike(zone, inherited) for inherited in old[len(entries) :]):
            continue
        defaults = {key: ZONE_DEFAULTS[key] for key in zone} | {"uid": zone["uid"]}
        entry, before = own.get(zone["uid"], ({"uid": zone["uid"]}, defaults))
        _update(entry, before, zone, before.keys() | zone.keys(), metres)
        result.append(entry)
    return result


def _update_cameras(data: Any, present: Scene, wanted: Scene) -> None:
    entry, old, new = entry_of(data, wanted.uid), _cameras(present), _cameras(wanted)
    for camera in wanted.cameras:
        before, after = old.get(camera.uid, {}), new[camera.uid]
        if not _alike(_calibration(before), _calibration(after)):
            put_camera(data, camera, present)
        _update(camera_entry_of(data, present.uid, camera), before, after, CAMERA_KEYS)
    if gone := old.keys() - new.keys():
        if is_legacy(entry):
            entry["sensors"] = {k: c for k, c in entry["sensors"].items() if str(k) not in gone}
        else:
            entry["cameras"] = [c for c in entry.get("cameras") or () if str(c["uid"]) not in gone]


def _calibration(camera: Document) -> Document:
    return {key: value for key, value in camera.items() if key not in CAMERA_KEYS}


def _cameras(scene: Scene) -> dict[str, Document]:
    """In the stream's pixels, and with matrices, since one rotation has several Euler angles."""
    streamed = tuple(replace(camera, calibrated_resolution=None) for camera in scene.cameras)
    entries = scene_document(replace(scene, cameras=streamed))["cameras"]
    return {
        camera.uid: entry | {"extrinsics": np.c_[camera.rotation, camera.position].tolist()}
        for camera, entry in zip(streamed, entries, strict=True)
    }


def _comparable(scene: Scene | None) -> Document | None:
    if scene is None:
        return None
    document = _document(scene, None)
    zones = {kind: {zone["uid"]: zone for zone in document.get(kind, ())} for kind in SHAPES}
    return document | zones | {"cameras": _cameras(scene)}


def _alike(one: Any, other: Any) -> bool:
    """Equal but for rounding."""
    match one, other:
        case dict(), dict():
            return one.keys() == other.keys() and all(_alike(one[k], other[k]) for k in one)
        case list(), list():
            return len(one) == len(other) and all(map(_alike, one, other))
        case float() | int(), float() | int():
            return math.isclose(one, other, rel_tol=1e-12, abs_tol=1e-7)
    return bool(one == other)
