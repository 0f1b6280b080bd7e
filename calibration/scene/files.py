"""Scene files: SceneScape's format with optional additions, as JSON or YAML."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene import camera_entry
from floortrack.calibration.scene.children import children, joins, parse_family, placement
from floortrack.calibration.scene.entries import label
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.placement import Placement
from floortrack.calibration.scene.scene_entry import (
    MAP_SUFFIXES,
    is_legacy,
    parse_scene,
    scene_document,
    uid_from,
)
from floortrack.common.documents import about, read_document, refuse_repeats, write_document
from floortrack.common.errors import InputError
from floortrack.common.units import metres_per


def load_scenes(path: Path | str) -> list[Scene]:
    """Every scene in a JSON or YAML scene file."""
    return parse_site(read_document(path), str(path), Path(path).parent)


def load_scene(path: Path | str, uid: str | None = None) -> Scene:
    """The only scene in a JSON or YAML scene file, or the one with this uid or name."""
    return choose_scene(load_scenes(path), uid, path)


def choose_scene(scenes: list[Scene], uid: str | None, path: Path | str) -> Scene:
    chosen = [s for s in scenes if uid in (None, s.uid)] or [s for s in scenes if s.name == uid]
    if len(chosen) != 1:
        problem = "holds several scenes" if chosen else f"has no scene {uid!r}"
        raise InputError(f"{path} {problem}: choose one of {[scene.uid for scene in scenes]}")
    return chosen[0]


def parse_site(data: Any, source: str, folder: Path | None = None) -> list[Scene]:
    """Like `parse_scenes`, with the child scenes that are not listed in their own right."""
    scenes: list[Scene] = []
    with about(source):
        listed = _listed(data)
        for index, entry in enumerate(scene_entries(data)):
            with about(label("scene", entry, index)):
                scenes += parse_family(entry, folder, listed)
        if not scenes:
            raise InputError("none of its scenes has a camera: add at least one")
        refuse_repeats("scene", [scene.uid for scene in scenes])
    return scenes


def _listed(data: Any) -> set[str]:
    return {_uid(entry) for entry in scene_entries(data) if isinstance(entry, dict)}


def parse_scenes(data: Any, source: str, folder: Path | None = None) -> list[Scene]:
    """The scenes in parsed JSON. Errors name `source`; maps are looked for only in `folder`."""
    scenes = []
    with about(source):
        for index, entry in enumerate(scene_entries(data)):
            with about(label("scene", entry, index)):
                scenes.append(parse_scene(entry, folder))
        refuse_repeats("scene", [scene.uid for scene in scenes])
    return scenes


def scene_entries(data: Any) -> list[Any]:
    entries = data.get("results", [data]) if isinstance(data, dict) else data
    if not isinstance(entries, list) or not entries:
        raise InputError("there is no scene in it: give a list of scenes with uid and cameras")
    return entries


def save_scenes(scenes: Iterable[Scene], path: Path | str) -> None:
    """Write a JSON scene file, or a YAML one if it is named so."""
    entries = [scene_document(scene) for scene in scenes]
    for entry in entries:
        _point_to_map(entry, Path(), Path(path))
    write_document(entries, path)


def save_cameras(cameras: Iterable[Camera], scene_uid: str, source: Path, output: Path) -> None:
    """Copy a scene file with `cameras` updated in one scene, or added to it.

    An update is of the pose, the lens and the clock. Everything else survives: masks, the stream's
    size, unknown keys, other scenes, the file's form and its units.
    """
    data = read_document(source)
    scenes = {scene.uid: scene for scene in parse_site(data, str(source), source.parent)}
    for camera in cameras:
        put_camera(data, camera, scenes[scene_uid])
    for entry in _all_entries(data):
        _point_to_map(entry, source.parent, output)
    write_document(data, output)


def put_camera(data: Any, camera: Camera, scene: Scene) -> None:
    """Update a camera in a file's content, or add it. `scene` is as the file has had it."""
    owner, local = _place_of(data, scene.uid, camera)
    entry = _entry_for(local, owner)
    _set_pose(entry, local, metres_per(owner.get("units") or "m"))
    known = next((each for each in scene.cameras if each.uid == camera.uid), camera)
    if (lens := camera_entry.lens_document(camera)) != camera_entry.lens_document(known):
        entry.pop("distortion", None)
        entry.update(lens)


def entry_of(data: Any, uid: str) -> dict[str, Any]:
    """Of a scene in a file's content."""
    return next(entry for entry in _all_entries(data) if _uid(entry) == uid)


def camera_entry_of(data: Any, scene_uid: str, camera: Camera) -> dict[str, Any]:
    owner, local = _place_of(data, scene_uid, camera)
    return _entry_for(local, owner)


def unseen_map(data: Any, scene: Scene) -> str:
    """Why the map that a scene names cannot be drawn, if it cannot."""
    name = entry_of(data, scene.uid).get("map")
    if not name or (scene.map_image and scene.map_scale):
        return ""
    if scene.map_image:
        return "the scene has a map, but no scale: give its pixels per metre"
    if str(name).lower().endswith(MAP_SUFFIXES):
        return f"the scene's map is {name!r:.200}, and there is no such file"
    return f"the scene's map is {name!r:.200}, which is not named as a PNG, JPEG or WebP image"


def _all_entries(data: Any) -> list[dict[str, Any]]:
    return [entry for entry, _ in _placed_entries(data)]


def _placed_entries(data: Any) -> Iterator[tuple[dict[str, Any], Placement]]:
    """Each scene's and child scene's, and where its own frame lies in the one that is tracked."""

    def family(entry: dict[str, Any], place: Placement) -> Iterator[tuple[dict, Placement]]:
        yield entry, place
        for child in children(entry, listed):
            inner = placement(child)
            yield from family(child, inner.then(place) if inner else Placement())

    listed = _listed(data)
    for entry in scene_entries(data):
        yield from family(entry, Placement())


def _place_of(data: Any, scene_uid: str, camera: Camera) -> tuple[dict[str, Any], Camera]:
    top, place = next(pair for pair in _placed_entries(data) if _uid(pair[0]) == scene_uid)
    camera = place.inverse().camera(camera)
    return _owner(top, camera, _listed(data)) or (top, camera)


def _uid(entry: dict[str, Any]) -> str:
    return str(entry.get("uid") or entry.get("uuid") or uid_from(str(entry.get("name") or "scene")))


def _owner(
    scene: dict[str, Any], camera: Camera, listed: set[str]
) -> tuple[dict[str, Any], Camera] | None:
    """The entry that lists a camera, which may be a child's, and the camera in that one's frame."""
    if any(str(entry["uid"]) == camera.uid for entry in scene.get("cameras") or ()):
        return scene, camera
    for child in children(scene, listed):
        place = placement(child)
        if (
            place
            and joins(child, place)
            and (found := _owner(child, place.inverse().camera(camera), listed))
        ):
            return found
    return None


def _entry_for(camera: Camera, scene: dict[str, Any]) -> dict[str, Any]:
    if is_legacy(scene):
        key = next((key for key in scene["sensors"] if str(key) == camera.uid), camera.uid)
        return scene["sensors"].setdefault(key, camera_entry.camera_document(camera))
    scene["cameras"] = scene.get("cameras") or []
    for entry in scene["cameras"]:
        if str(entry["uid"]) == camera.uid:
            return entry
    scene["cameras"].append(camera_entry.camera_document(camera))
    return scene["cameras"][-1]


def _set_pose(entry: dict[str, Any], camera: Camera, metres: float) -> None:
    pose = camera_entry.pose_document(camera, metres)
    if entry.get("extrinsics") or "translation" not in entry:
        # A new mapping, since YAML may share the old one between cameras.
        entry["extrinsics"] = (entry.get("extrinsics") or {}) | pose
    if "translation" in entry:
        entry.update(camera_entry.pose_document(camera, metres))
    if camera.clock_offset or "clock_offset" in entry:
        entry["clock_offset"] = float(camera.clock_offset)


def _point_to_map(entry: dict[str, Any], folder: Path, output: Path) -> None:
    """Keep the map's path right from where the new file is."""
    if entry.get("map") and (image := folder / str(entry["map"])).is_file():
        entry["map"] = os.path.relpath(image.resolve(), output.resolve().parent)
