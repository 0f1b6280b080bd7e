"""SceneScape's child scenes, each of which has a frame of its own within its parent's.

One that lies on its parent's floor joins it, with its cameras and zones. Any other, such as an
upper storey, is taken into the parent's frame, and the two become scenes of one site.
"""

import logging
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from floortrack.calibration.scene.camera_entry import Extrinsics, camera_document
from floortrack.calibration.scene.entries import label
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.placement import Placement
from floortrack.calibration.scene.scene_entry import parse_scene
from floortrack.calibration.scene.surface_entry import STEEPEST
from floortrack.common.documents import about, refuse_repeats
from floortrack.common.errors import InputError
from floortrack.common.units import metres_per

log = logging.getLogger(__name__)

DEEPEST = 20


@dataclass
class _Family:
    head: Scene | None = None  # with the children that have joined it; None if none has a camera
    members: list[tuple[Scene, Placement]] = field(default_factory=list)  # in the head's frame
    apart: list[Scene] = field(default_factory=list)  # whose place is not known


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
    """None for a child with no transform, or one that is stretched or too steep to stand on."""
    transform = child.get("transform")
    if not isinstance(transform, dict):
        return None
    with about("transform"):
        pose = Extrinsics.model_validate(transform | {"scale": None})
    shift = np.multiply(pose.translation, metres_per(str(child.get("units") or "m")))
    rotation = pose.turn().as_matrix()
    match transform.get("scale") or [1, 1, 1]:
        case [int() | float() as x, y, z] if x == y == z and 1e-3 <= x <= 1e3:
            upright = rotation[2, 2] >= 1 / math.hypot(1, STEEPEST)
            return Placement(rotation, shift, x) if upright else None
    return None


def joins(child: dict[str, Any], place: Placement) -> bool:
    return place.flat and place.scale == 1 and not child.get("area")  # a scene has one area


def parse_family(entry: Any, folder: Path | None, listed: Collection[str]) -> list[Scene]:
    """The scene, unless it is left with no cameras, and its descendants that do not join it."""
    return _scenes(_parse(entry, folder, listed, 0), entry, folder)


def _scenes(family: _Family, entry: Any, folder: Path | None) -> list[Scene]:
    scenes = [family.head] if family.head else []
    if family.members:
        head = family.head or _without_cameras(entry, folder, family.members[0][0])
        site, earth = head.site or head.uid, head.georeference
        scenes = [replace(scene, site=site) for scene in scenes]
        for scene, place in family.members:
            lla = bool(earth) and (scene.output_lla or head.output_lla)
            scenes.append(
                replace(place.scene(scene), site=site, georeference=earth, output_lla=lla)
            )
    return scenes + family.apart


def _parse(entry: Any, folder: Path | None, listed: Collection[str], depth: int) -> _Family:
    if not isinstance(entry, dict) or not entry.get("children"):
        return _Family(parse_scene(entry, folder))
    if depth > DEEPEST:
        raise InputError(f"child scenes are nested over the limit of {DEEPEST} deep")
    family, joining = _Family(), []
    for index, child in enumerate(children(entry, listed)):
        name = label("child scene", child, index)
        if not any(child.get(key) for key in ("cameras", "children")):
            log.warning("The %s has no cameras in this file, so it is not tracked.", name)
            continue
        with about(name):
            own, place = _parse(child, folder, listed, depth + 1), placement(child)
            if not place:
                log.warning("The %s has no usable transform, and is tracked apart.", name)
                family.apart += _scenes(own, child, folder)
                continue
        if own.head and joins(child, place):
            joining.append(place.scene(own.head))
        elif own.head:
            family.members.append((own.head, place))
        family.members += [(scene, inner.then(place)) for scene, inner in own.members]
        family.apart += own.apart
    if entry.get("cameras") or isinstance(entry.get("sensors"), dict):
        family.head = parse_scene(entry, folder)
    elif joining:
        family.head = _without_cameras(entry, folder, joining[0])
    else:
        log.warning("The %s has no cameras on its floor: it is left out.", label("scene", entry, 0))
    for scene in joining:
        family.head = family.head and _joined(family.head, scene)
    return family


def _without_cameras(entry: dict[str, Any], folder: Path | None, lender: Scene) -> Scene:
    """An entry must have a camera, so it borrows one."""
    aloft = replace(lender.cameras[0], position=np.array([0.0, 0, 3]))
    return replace(parse_scene(entry | {"cameras": [camera_document(aloft)]}, folder), cameras=())


def _joined(parent: Scene, child: Scene) -> Scene:
    def renamed(own: tuple[Any, ...], others: tuple[Any, ...]) -> dict[str, str]:
        taken = {item.uid for item in own}
        return {o.uid: f"{child.uid}-{o.uid}" if o.uid in taken else o.uid for o in others}

    def zones(own: tuple[Any, ...], others: tuple[Any, ...]) -> tuple[Any, ...]:
        uids = renamed(own, others)
        return own + tuple(replace(z, uid=uids[z.uid], level=levels.get(z.level)) for z in others)

    cameras, levels = parent.cameras + child.cameras, renamed(parent.surfaces, child.surfaces)
    refuse_repeats("camera", [camera.uid for camera in cameras])
    return replace(
        parent,
        cameras=cameras,
        classes=child.classes | parent.classes,
        feeds=child.feeds | parent.feeds,
        surfaces=parent.surfaces + tuple(replace(s, uid=levels[s.uid]) for s in child.surfaces),
        regions=zones(parent.regions, child.regions),
        tripwires=zones(parent.tripwires, child.tripwires),
        ignore=parent.ignore + child.ignore,
    )
