"""SceneScape's child scenes, each of which has a frame of its own within its parent's.

One that lies on its parent's floor joins it, with its cameras and zones. Any other, such as an
upper storey, stays a scene of its own.
"""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from floortrack.calibration.camera import Camera, Polygon
from floortrack.calibration.scene.camera_entry import Extrinsics, camera_document
from floortrack.calibration.scene.entries import label
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.scene_entry import parse_scene
from floortrack.common.arrays import Floats
from floortrack.common.documents import about, refuse_repeats
from floortrack.common.errors import InputError
from floortrack.common.units import metres_per

log = logging.getLogger(__name__)

DEEPEST = 20
_STEP_M, _TILT = 0.05, 1e-3  # by which a child's floor may differ from its parent's


@dataclass(frozen=True)
class Placement:
    """From a child's frame to its parent's, in metres."""

    rotation: Floats  # (3, 3)
    shift: Floats  # (3,)

    def camera(self, camera: Camera) -> Camera:
        position = self.rotation @ camera.position + self.shift
        return replace(camera, rotation=self.rotation @ camera.rotation, position=position)

    def outline(self, points: Polygon) -> Polygon:
        moved = np.array(points) @ self.rotation[:2, :2].T + self.shift[:2]
        return tuple((x, y) for x, y in moved.round(9).tolist())

    def inverse(self) -> "Placement":
        return Placement(self.rotation.T, -self.rotation.T @ self.shift)


def children(entry: Any, listed: Collection[str]) -> Iterator[dict[str, Any]]:
    """Those that are not `listed` as scenes beside it, as the Manager lists them."""
    items = entry.get("children") if isinstance(entry, dict) else None
    for child in items if isinstance(items, list) else ():
        child = child if isinstance(child, dict) else {"name": child}
        if str(child.get("uid")) not in listed:
            if entry.get("units"):
                child.setdefault("units", entry["units"])
            yield child


def placement(child: dict[str, Any]) -> Placement | None:
    """None unless the child lies on its parent's floor, at the same scale."""
    transform = child.get("transform")
    if not isinstance(transform, dict) or child.get("area"):  # a scene has one area
        return None
    with about("transform"):
        pose = Extrinsics.model_validate(transform | {"scale": None})
    shift = np.multiply(pose.translation, metres_per(str(child.get("units") or "m")))
    rotation, rigid = pose.turn().as_matrix(), transform.get("scale") in (None, [1, 1, 1])
    flat = abs(shift[2]) < _STEP_M and np.allclose(rotation[2], (0, 0, 1), atol=_TILT)
    return Placement(rotation, shift) if rigid and flat else None


def parse_family(
    entry: Any, folder: Path | None, listed: Collection[str], depth: int = 0
) -> tuple[Scene | None, list[Scene]]:
    """The scene, unless it is left with no cameras, and its descendants that stay apart."""
    if not isinstance(entry, dict) or not entry.get("children"):
        return parse_scene(entry, folder), []
    if depth > DEEPEST:
        raise InputError(f"child scenes are nested over the limit of {DEEPEST} deep")
    joining, apart = [], []
    for index, child in enumerate(children(entry, listed)):
        name = label("child scene", child, index)
        if not any(child.get(key) for key in ("cameras", "children")):
            log.warning("The %s has no cameras in this file, so it is not tracked.", name)
            continue
        with about(name):
            scene, others = parse_family(child, folder, listed, depth + 1)
            if scene and (place := placement(child)):
                joining.append((scene, place))
            elif scene:
                log.warning("The %s is not on its parent's floor, and is tracked apart.", name)
                apart.append(scene)
        apart += others
    if entry.get("cameras") or isinstance(entry.get("sensors"), dict):
        parent = parse_scene(entry, folder)
    elif joining:  # an entry must have a camera, so it borrows one
        borrowed = {"cameras": [camera_document(joining[0][0].cameras[0])]}
        parent = replace(parse_scene(entry | borrowed, folder), cameras=())
    else:
        log.warning("The %s has no cameras on its floor: it is left out.", label("scene", entry, 0))
        return None, apart
    for scene, place in joining:
        parent = _joined(parent, scene, place)
    return parent, apart


def _joined(parent: Scene, child: Scene, place: Placement) -> Scene:
    def zones(own: tuple[Any, ...], others: tuple[Any, ...]) -> tuple[Any, ...]:
        taken = {zone.uid for zone in own}
        moved = [replace(zone, points=place.outline(zone.points)) for zone in others]
        return own + tuple(
            replace(z, uid=f"{child.uid}-{z.uid}") if z.uid in taken else z for z in moved
        )

    cameras = (*parent.cameras, *map(place.camera, child.cameras))
    refuse_repeats("camera", [camera.uid for camera in cameras])
    return replace(
        parent,
        cameras=cameras,
        classes=child.classes | parent.classes,
        feeds=child.feeds | parent.feeds,
        regions=zones(parent.regions, child.regions),
        tripwires=zones(parent.tripwires, child.tripwires),
        ignore=(*parent.ignore, *map(place.outline, child.ignore)),
    )
