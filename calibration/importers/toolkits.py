"""Files that hold cameras in OpenCV's terms: FileStorage and its kin, ROS, Kalibr, EasyMocap."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.documents import Document, numbers
from floortrack.calibration.importers.frame import posed
from floortrack.calibration.importers.opencv import lens_from
from floortrack.calibration.importers.poses import rigid, with_pose
from floortrack.calibration.importers.records import Record, camera_entries
from floortrack.calibration.importers.rig import Options, Rig
from floortrack.calibration.scene.scene_entry import uid_from
from floortrack.common.documents import about
from floortrack.common.errors import InputError

WILDTRACK = {"CVLab1", "CVLab2", "CVLab3", "CVLab4", "IDIAP1", "IDIAP2", "IDIAP3"}
_HALF = re.compile(r"(?i)^(intr|extr)(i|insics?)?([_-]|$)|[_-](intr|extr)(insics?)?$")
_PER_CAMERA = re.compile(r"(K|dist|D|R|Rot|T|H|W)_(.+)")  # EasyMocap's keys


def read_opencv(documents: list[Document], options: Options) -> Rig:
    """`intr_X` and `extr_X` are the two halves of camera X. Anipose's tables are read here too."""
    entries: dict[str, list[dict[str, Any]]] = {}
    for document in documents:
        found = list(camera_entries(document.data, ""))
        own = _HALF.sub("", document.stem) or document.path.resolve().parent.name
        for key, entry in found:
            several = len(found) > 1 or (key and len(documents) == 1 and Record(entry).has_pose)
            name = Record(entry).take("name cameraname cameraid id") if several else None
            uid = uid_from(str(name if isinstance(name, str | int) else key)) if several else own
            entries.setdefault(uid, []).append(entry)
        if document.path.suffix.lower() == ".toml":  # Anipose marks its fisheyes
            options = replace(options, model=options.model or "pinhole")
    if entries.keys() <= WILDTRACK:
        options = replace(options, resolution=options.resolution or (1920, 1080))
        return replace(_rig(entries, options), units="cm")
    return _rig(entries, options)


def _rig(entries: dict[str, list[dict[str, Any]]], options: Options) -> Rig:
    cameras = []
    for uid, parts in sorted(entries.items()):
        with about(f"camera {uid!r}"):
            halves = [Record(part) for part in parts]
            if sum(h.has_lens for h in halves) > 1 or sum(h.has_pose for h in halves) > 1:
                raise InputError("it is calibrated a second time: remove one file")
            record = Record(*parts)
            if len(entries) == 1 and not record.has_pose:
                name = uid_from(str(record.take("cameraname") or uid))
                return Rig([_as_streamed(name, record, parts[0], options)], posed=False)
            lens = _as_streamed(uid, record, parts[0], options)
            cameras.append(lens if options.lens_of else with_pose(lens, record, options.pose))
    return Rig(cameras)


def _as_streamed(uid: str, record: Record, entry: dict[str, Any], options: Options) -> Camera:
    """The lens after ROS's region of interest and binning, in both of which 0 means none."""
    lens = lens_from(uid, record, options)
    roi = entry["roi"] if isinstance(entry.get("roi"), dict) else {}
    values = [roi.pop(key, None) or 0 for key in ("x_offset", "y_offset", "width", "height")]
    left, top, width, height = numbers({"roi": values}, "roi", 4)
    across, down = (max(record.number(key, 1), 1) for key in ("binningx", "binningy"))
    crop = np.array([[1 / across, 0, -left / across], [0, 1 / down, -top / down], [0, 0, 1]])
    size = int((width or lens.resolution[0]) / across), int((height or lens.resolution[1]) / down)
    return replace(lens, matrix=crop @ lens.matrix, resolution=size)


def is_easymocap(data: dict[str, Any]) -> bool:
    return "names" in data and any(map(_PER_CAMERA.fullmatch, data))


def read_easymocap(documents: list[Document], options: Options) -> Rig:
    """intri.yml and extri.yml, whose keys end in their camera's name, as in K_01 and T_01."""
    entries: dict[str, list[dict[str, Any]]] = {}
    for document in documents:
        parts: dict[str, dict[str, Any]] = {}
        del document.data["names"]
        for match in filter(None, map(_PER_CAMERA.fullmatch, list(document.data))):
            parts.setdefault(match[2], {})[match[1]] = document.data.pop(match[0])
        for name, part in parts.items():
            entries.setdefault(uid_from(name), []).append(part)
    return replace(_rig(entries, replace(options, model=options.model or "pinhole")), units="m")


def is_kalibr(data: dict[str, Any]) -> bool:
    return isinstance(first := data.get("cam0"), dict) and "distortion_coeffs" in first


def read_kalibr(documents: list[Document], options: Options) -> Rig:
    """A camchain: T_cn_cnm1 takes points from the previous camera's frame into this one's."""
    if len(documents) > 1:
        raise InputError("it holds several of Kalibr's camera chains: give one file")
    chain, cameras = documents[0].data, list[Camera]()
    rotation, translation = np.eye(3), np.zeros(3)
    while isinstance(entry := chain.get(uid := f"cam{len(cameras)}"), dict):
        with about(f"camera {uid!r}"):
            if cameras:
                turn, shift = rigid(numbers(entry, "T_cn_cnm1", 16))
                rotation, translation = turn @ rotation, turn @ translation + shift
            cameras.append(posed(lens_from(uid, Record(entry), options), rotation, translation))
    return Rig(cameras, "m", floorless="Kalibr's world is its first camera", posed=len(cameras) > 1)
