"""Folders with a file for each picture: YOLO's labels, or Ultralytics' JSON."""

import math
from array import array
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from floortrack.common.documents import about, read_text
from floortrack.common.errors import InputError
from floortrack.tracker.faults import Fault, Faults
from floortrack.tracker.io.files.tables import ultralytics
from floortrack.tracker.io.files.tables.labels import names_in
from floortrack.tracker.io.files.tables.pictures import number_pictures
from floortrack.tracker.io.files.tables.rows import (
    BOX,
    PLACE,
    SCORE,
    TRACK,
    WIDTH,
    Rows,
    numbered_name,
)

_NAME_FILES = ("classes.txt", "obj.names", "data.yaml")
_KEYPOINTS = 17 * 3  # numbers that a pose model writes after the box


def read_folder(folder: Path, camera: str | None, known: Collection[str], faults: Faults) -> Rows:
    folder = folder / "labels" if (folder / "labels").is_dir() else folder
    files = sorted(p for p in folder.iterdir() if numbered_name(p.name) and p.name[0] != ".")
    for suffix in (".txt", ".json"):
        if paths := [path for path in files if path.suffix.lower() == suffix]:
            rows = _labels(paths, faults) if suffix == ".txt" else ultralytics.read_each(paths)
            with about(str(folder)):
                number_pictures(rows, [path.name for path in paths], camera, known)
            beside = [parent / name for parent in (folder, folder.parent) for name in _NAME_FILES]
            rows.names = next((names_in(path) for path in beside if path.is_file()), {})
            return rows
    raise InputError(f"{folder} holds no numbered labels, such as video_1.txt or video_1.json")


def _labels(paths: list[Path], faults: Faults) -> Rows:
    """A line is class, x, y, width, height, then perhaps keypoints, a confidence and an ID."""
    values, labels = array("d"), dict[str, int]()
    for index, path in enumerate(paths):
        for line, words in _lines(path):
            if 5 <= len(words) - _KEYPOINTS <= 7:
                del words[5 : 5 + _KEYPOINTS]
            if len(words) > 7:
                raise InputError(
                    f"{path}, line {line} has {len(words)} values, like an outline or a rotated "
                    "box: save plain boxes, or Ultralytics' JSON"
                )
            try:
                x, y, width, height, *rest = map(float, words[1:])
            except ValueError:
                faults.add(Fault.BAD_BOX, "", f"{path}, line {line}: write class x y width height")
                continue
            score, track = rest + [math.nan, -1][len(rest) :]
            label = labels.setdefault(words[0], len(labels))
            values.extend((index, 0, 0, math.nan, label, score, track, x, y, width, height))
    table = np.frombuffer(values).reshape(-1, WIDTH)
    # Without save_conf, a tracker's ID stands in the place of the confidence.
    lone = (table[:, TRACK] < 0) & (table[:, SCORE] >= 0)
    if (table[lone, SCORE] > 1).any() and (
        np.floor(table[lone, SCORE]) == table[lone, SCORE]
    ).all():
        table[lone, TRACK], table[lone, SCORE] = table[lone, SCORE], math.nan
    if (pixels := np.abs(table[:, BOX]).max(axis=1) > 2).sum() > len(table) / 2:
        raise InputError(
            f"{paths[int(table[pixels.argmax(), PLACE])]} is not YOLO's label of a picture, whose "
            "boxes are fractions of it: give a table as a file, not by its folder"
        )
    return Rows(table, [], list(labels), "centres", lambda index: str(paths[index]))


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    with about(str(path)):
        lines = read_text(path).splitlines()
    return ((n, words) for n, line in enumerate(lines, 1) if (words := line.split()))
