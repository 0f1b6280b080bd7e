"""Ultralytics' JSON: a list for each picture from `to_json`, or the COCO results of `val`."""

import math
import re
from collections.abc import Collection
from pathlib import Path
from struct import Struct
from typing import Any

import msgspec
import numpy as np

from floortrack.common.documents import about, parsing
from floortrack.common.errors import InputError
from floortrack.common.inputs import encoding, open_bytes
from floortrack.tracker.io.files.tables.pictures import number_pictures
from floortrack.tracker.io.files.tables.rows import (
    BOX,
    FRAME,
    LABEL,
    PLACE,
    SCORE,
    TIME,
    TRACK,
    WIDTH,
    Rows,
)

LARGEST_FILE = 500_000_000  # bytes, or three million boxes
MOST_PICTURES = 5_000_000

_START = re.compile(r'[\[\],\s]*\[\s*\{[^{]*("box"\s*:\s*\{\s*"x1"|"(bbox|image_id)"\s*:)')
_NESTED = re.compile(rb"\s*\[\s*\[")
_pack_row, _pack = Struct(f"{WIDTH}d").pack, Struct("7d").pack


class _Box(msgspec.Struct, gc=False):
    x1: float
    y1: float
    x2: float
    y2: float
    x3: float | None = None  # a rotated box has four corners
    y3: float = 0.0
    x4: float = 0.0
    y4: float = 0.0


class _Found(msgspec.Struct, gc=False):
    box: _Box
    name: str = ""
    number: int = msgspec.field(default=-1, name="class")
    confidence: float = math.nan
    track_id: float | None = None
    frame: float = math.nan  # which scripts add


class _Result(msgspec.Struct, gc=False):
    image_id: int | str
    bbox: tuple[float, float, float, float]
    category_id: int = -1
    score: float = math.nan


def recognises(start: str) -> bool:
    return bool(_START.match(start))


def read_file(path: Path, camera: str | None, known: Collection[str]) -> Rows:
    """Lists one after another, or in a list, are frames 1, 2, 3 and so on."""
    with about(str(path)):
        content = _content(path)
        if re.match(rb'[^{]*\{[^{]*"(bbox|image_id)"', content[: 2**16]):
            return _results(_lists(content, _Result), camera, known, path)
        if camera is None:
            raise InputError("it names no camera: give the file as CAMERA=FILE")
        pictures = _lists(content, _Found)
        rows = _rows(pictures, lambda index: f"{path}, list {index + 1}")
        unnumbered = np.isnan(rows.values[:, FRAME])
        if len(pictures) == 1 and unnumbered.any():
            raise InputError(
                "it is one list, which does not say where a picture ends: save each picture's on "
                "a line of its own, or in a folder"
            )
    rows.values[unnumbered, FRAME] = rows.values[unnumbered, PLACE] + 1
    rows.cameras = [camera]
    return rows


def read_each(paths: list[Path]) -> Rows:
    """A file for each picture."""
    pictures = []
    for path in paths:
        with about(str(path)):
            pictures.append([one for found in _lists(_content(path), _Found) for one in found])
    return _rows(pictures, lambda index: str(paths[index]))


def _content(path: Path) -> bytes:
    with open_bytes(path) as file:
        content = file.read(LARGEST_FILE + 1)
    if len(content) > LARGEST_FILE or _has_too_many_lists(content):
        raise InputError(
            f"it is over the limit of {LARGEST_FILE // 10**6} MB or {MOST_PICTURES} lists: split it"
        )
    codec = encoding(content)
    return content if codec == "utf-8" else content.decode(codec, "replace").encode()


def _has_too_many_lists(content: bytes) -> bool:
    return len(content) > 2 * MOST_PICTURES and content.count(b"[") > MOST_PICTURES


def _lists(content: bytes, item: Any) -> list[list[Any]]:
    with parsing("Ultralytics JSON", msgspec.MsgspecError):
        if _NESTED.match(content):
            return msgspec.json.decode(content, type=list[list[item]])
        return msgspec.json.Decoder(list[item]).decode_lines(content)


def _rows(pictures: list[list[_Found]], where: Any) -> Rows:
    found = [one for picture in pictures for one in picture]
    boxes = [one.box if one.box.x3 is None else _upright(one.box) for one in found]
    packed = b"".join(
        [
            _pack(
                one.frame,
                one.confidence,
                -1 if one.track_id is None else one.track_id,
                box.x1,
                box.y1,
                box.x2,
                box.y2,
            )
            for one, box in zip(found, boxes, strict=True)
        ]
    )
    numbers, values = np.frombuffer(packed).reshape(-1, 7), np.zeros((len(found), WIDTH))
    values[:, PLACE] = np.repeat(np.arange(len(pictures)), list(map(len, pictures)))
    values[:, FRAME], values[:, SCORE], values[:, TRACK] = numbers[:, :3].T
    values[:, TIME], values[:, BOX] = math.nan, numbers[:, 3:]
    names = [one.name or str(one.number) for one in found]
    codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
    values[:, LABEL] = list(map(codes.__getitem__, names)) if len(codes) > 1 else 0
    return Rows(values, [], list(codes), "corners", where)


def _upright(box: _Box) -> _Box:
    across, down = (box.x1, box.x2, box.x3 or 0.0, box.x4), (box.y1, box.y2, box.y3, box.y4)
    return _Box(min(across), min(down), max(across), max(down))


def _results(
    lists: list[list[_Result]], camera: str | None, known: Collection[str], path: Path
) -> Rows:
    pictures, labels, packed = dict[str, int](), dict[str, int](), bytearray()
    for one in (one for results in lists for one in results):
        place = pictures.setdefault(str(one.image_id), len(pictures))
        label = labels.setdefault(str(one.category_id), len(labels))
        packed += _pack_row(place, 0, 0, math.nan, label, one.score, -1, *one.bbox)
    names, values = list(pictures), np.frombuffer(packed).reshape(-1, WIDTH)
    rows = Rows(values, [], list(labels), "sizes", lambda n: f"{path}, picture {names[n][:80]!r}")
    number_pictures(rows, names, camera, known)
    return rows
