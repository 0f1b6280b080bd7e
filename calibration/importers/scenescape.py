"""SceneScape's scenes: its legacy files, its Manager's answers and its zip exports."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from floortrack.calibration.importers.documents import Document
from floortrack.calibration.importers.rig import Options
from floortrack.calibration.scene.camera_entry import CameraEntry
from floortrack.calibration.scene.files import parse_site, scene_entries
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.scene_entry import (
    MAP_SUFFIXES,
    RegionEntry,
    SceneEntry,
    TripwireEntry,
    is_legacy,
)
from floortrack.common.errors import InputError

_FLAT = "extrinsics translation rotation scale distortion width height"  # a camera's other forms
_USED = {
    "cameras": {*CameraEntry.model_fields, *_FLAT.split(), "camera points", "map points"},
    "regions": {*RegionEntry.model_fields, "uuid"},
    "tripwires": {*TripwireEntry.model_fields, "uuid"},
}


def is_scene(data: Any) -> bool:
    first = data[0] if isinstance(data, list) and data else data
    if not isinstance(first, dict):
        return False
    named = bool(first.keys() & {"uid", "uuid"} and first.keys() & {"cameras", "children"})
    return named or "results" in first or is_legacy(first)


def read_scenes(document: Document, options: Options) -> list[Scene]:
    if options.up or options.pose or options.align:
        raise InputError("a scene has its floor and poses: leave out --up, --pose and --align")
    entries = [entry for entry in scene_entries(document.data) if isinstance(entry, dict)]
    for entry in entries:
        if options.units:
            entry.setdefault("units", options.units)
        _find_map(entry, document.path.parent)
    scenes = parse_site(
        _nested(deepcopy(scene_entries(document.data))), document.path.name, document.path.parent
    )
    mapped = {scene.name for scene in scenes if scene.map_image}
    document.data = [_unused(entry, mapped) for entry in entries]
    return scenes


def _nested(entries: list[Any]) -> list[Any]:
    """The Manager lists each child by itself too. It belongs under its parent, which places it."""
    loose = {str(entry.get("uid")): entry for entry in entries if isinstance(entry, dict)}
    stated = {str(c.get("uid")) for entry in loose.values() for c in _listed(entry, "children")}
    adopted: set[str] = set()
    parents = [entry for uid, entry in loose.items() if uid not in stated]
    for parent in parents:
        for child in _listed(parent, "children"):
            uid = str(child.get("uid"))
            if child.get("uid") and uid in loose.keys() - adopted and child.get("transform"):
                adopted.add(uid)
                child.update(loose[uid] | {"transform": child["transform"]})
            parents.append(child)
    return [e for e in entries if not (isinstance(e, dict) and str(e.get("uid")) in adopted)]


def _find_map(entry: dict[str, Any], folder: Path) -> None:
    """An export keeps the map's address on the server, and the picture under the scene's name."""
    if (address := entry.get("map")) and isinstance(address, str):
        names = [address, Path(address).name, f"{entry.get('name')}{Path(address).suffix}"]
        present = {path.name for path in folder.iterdir() if path.suffix.lower() in MAP_SUFFIXES}
        entry["map"] = next((name for name in names if name in present), address)
    for child in _listed(entry, "children"):
        _find_map(child, folder)


def _listed(entry: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = entry.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _unused(entry: dict[str, Any], mapped: set[str]) -> dict[str, Any]:
    if is_legacy(entry):
        entry["cameras"] = list(entry.pop("sensors").values())
    used = {*SceneEntry.model_fields, "uuid", "transform", "link", "parent"}
    used -= set() if str(entry.get("name") or entry.get("uid")) in mapped else {"map"}
    left: dict[str, Any] = {
        key: bool(value) or None for key, value in entry.items() if key not in used
    }
    for kind, keys in _USED.items():
        items = _listed(entry, kind)
        left[kind] = {key: True for item in items for key in item if key not in {*keys, "scene"}}
    return left | {"children": [_unused(child, mapped) for child in _listed(entry, "children")]}
