"""Tables of boxes, in any of their formats, to frames.

Their rows come in any order, so a table is read whole, at 88 bytes a row.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from floortrack.calibration.camera import Size
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Bools, Floats
from floortrack.common.documents import about
from floortrack.common.errors import InputError
from floortrack.common.inputs import CutShort, open_text, plain_name
from floortrack.tracker.faults import Fault, Faults, Refused
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.merge import merge_frames
from floortrack.tracker.io.files.tables import geometry, times, ultralytics
from floortrack.tracker.io.files.tables.clock_steps import clock_runs
from floortrack.tracker.io.files.tables.delimited import read_delimited
from floortrack.tracker.io.files.tables.labels import categories
from floortrack.tracker.io.files.tables.rows import (
    BOX,
    CAMERA,
    FRAME,
    LABEL,
    PLACE,
    SCORE,
    TIME,
    TRACK,
    Rows,
    TableOptions,
)
from floortrack.tracker.io.files.tables.summer_time import HOUR_S, unfold
from floortrack.tracker.io.files.tables.yolo import read_folder
from floortrack.tracker.io.wire.detections import pixel_detection
from floortrack.tracker.io.wire.limits import MAX_BOXES, MAX_COORDINATE, MIN_EXTENT
from floortrack.tracker.io.wire.names import Categories

_LONGEST_FILL_S = 60.0  # of empty frames between two that have boxes
_NO_SCENE = Scene("", "", ())


def holds_table(path: Path) -> bool:
    """As opposed to messages, which are often captured to a .txt too."""
    if path.is_dir():
        return True
    start = _start(path)
    named = plain_name(path).suffix.lower() in (".csv", ".tsv", ".txt")
    messages = any(f'"{key}"' in start for key in ("objects", "timestamp", "@timestamp"))
    opens = start.lstrip().startswith(("{", "<"))
    return ultralytics.recognises(start) or (
        named and not opens and not (messages and "{" in start)
    )


def _start(path: Path) -> str:
    with suppress(CutShort), open_text(path) as file:
        return file.read(2**16)
    return ""


def read_boxes(
    path: Path | str,
    camera: str | None,
    fps: float | None = None,
    faults: Faults | None = None,
    scene: Scene = _NO_SCENE,
    advance: Callable[[float], None] | None = None,
    **unsaid: Any,
) -> Iterator[Frame]:
    """Frames in time order. A frame number with no rows gives an empty frame.

    Args:
        camera: Whose boxes these are, unless the rows say so themselves.
        fps: Needed where the rows have frame numbers and no times.
        scene: Has the cameras that rows may name, and the sizes of their images.
        advance: Is told how many more of the file's bytes have been tracked.
        unsaid: The other fields of TableOptions.
    """
    path, faults, options = Path(path), faults or Faults(), TableOptions(fps, **unsaid)
    images = {one.uid: options.resolution or one.resolution for one in scene.cameras}
    if path.is_dir():
        rows = read_folder(path, camera, images, faults)
    elif ultralytics.recognises(_start(path)):
        rows = ultralytics.read_file(path, camera, images)
    else:
        rows = read_delimited(path, camera, images, options, faults)
    with about(str(path)):
        _to_pixels(rows, faults, images)
        _name(rows, faults, options, scene)
        if not len(rows.values):
            return
        _check_scores(rows.values[:, SCORE], path, faults)
        numbered = bool(np.isnan(rows.values[0, TIME]))
        set_back = _time(rows, faults, options, numbered)
    size, count = path.stat().st_size, len(rows.values)
    parts = np.split(rows.values, _changes(rows.values[:, CAMERA])[1:-1]) if count else []
    for frame in merge_frames([_frames(part, rows, options, numbered, faults) for part in parts]):
        if advance:
            advance(size * len(frame.boxes) / count)
        yield frame if frame.time < set_back else replace(frame, time=frame.time - HOUR_S)


def _keep(rows: Rows, sound: Bools, faults: Faults, explain: Callable[[Floats], Refused]) -> None:
    if not sound.all():
        for row in rows.values[~sound]:
            refused = explain(row)
            faults.add(refused.fault, "", f"{rows.where(int(row[PLACE]))}: {refused.detail}")
        rows.values = rows.values[sound]


@np.errstate(all="ignore")  # what overflows is left out
def _to_pixels(rows: Rows, faults: Faults, images: dict[str, Size]) -> None:
    boxes = rows.values[:, BOX].copy()
    for code, uid in enumerate(rows.cameras):
        own = rows.values[:, CAMERA] == code if len(rows.cameras) > 1 else slice(None)
        if len(boxes[own]) and geometry.are_fractions(boxes[own]):
            if uid not in images:
                raise InputError("the boxes are fractions of the image: write them in pixels")
            boxes[own] *= np.tile(images[uid], 2)
        if not rows.stated:
            geometry.check_form(boxes[own], rows.form, images.get(uid))
    rows.values[:, BOX] = corners = geometry.to_corners(boxes, rows.form)
    left, top, right, bottom = corners.T
    sizes = np.array([right - left, bottom - top, np.abs(left), np.abs(top)])
    sound = (sizes[:2].min(axis=0) >= MIN_EXTENT) & (sizes.max(axis=0) <= MAX_COORDINATE)
    _keep(rows, sound, faults, _box_fault)


def _box_fault(row: Floats) -> Refused:
    left, top, right, bottom = row[BOX].tolist()
    try:
        pixel_detection(left, top, right - left, bottom - top, None)
    except Refused as refused:
        return refused
    return Refused(Fault.BAD_BOX, "the box is out of range")


def _name(rows: Rows, faults: Faults, options: TableOptions, scene: Scene) -> None:
    codes = rows.values[:, LABEL].astype(int)
    counted = np.flatnonzero(np.bincount(codes[rows.values[:, SCORE] != 0]))  # truth has 0s too
    seen = [rows.labels[code] for code in counted]
    safe, refusals = Categories(), {}
    for code, name in enumerate(categories(rows.labels, seen, rows.names, options, scene.classes)):
        try:
            rows.labels[code] = safe[name]
        except Refused as refused:
            refusals[code] = refused
    _keep(rows, ~np.isin(codes, list(refusals)), faults, lambda row: refusals[int(row[LABEL])])
    first = {name: code for code, name in reversed(list(enumerate(rows.labels)))}
    merged = np.array([first[name] for name in rows.labels])  # `Person` and `person` are one
    rows.values[:, LABEL] = merged[rows.values[:, LABEL].astype(int)]


def _check_scores(scores: Floats, path: Path, faults: Faults) -> None:
    if ((scores < 0) | (scores > 1)).any():
        span = f"{np.nanmin(scores):g} to {np.nanmax(scores):g}"
        faults.add(Fault.UNSCALED_CONFIDENCE, "", f"{path}: confidences of {span} are not used")
        scores[:] = math.nan


@np.errstate(all="ignore")
def _time(rows: Rows, faults: Faults, options: TableOptions, numbered: bool) -> float:
    """Give each row its time, and sort by camera and order of capture.

    Returns the time from which they are an hour later than written, to stay in order.
    """
    if not numbered:
        times.to_seconds(rows, options)
    elif options.fps:
        rows.values[:, TIME] = options.start + (rows.values[:, FRAME] - 1) / options.fps
    else:
        raise InputError("it has frame numbers and no times: give its frame rate with --fps")
    refusal = Refused(Fault.BAD_TIMESTAMP, "its time is not between the years 1900 and 2199")
    _keep(rows, times.in_range(rows.values[:, TIME]), faults, lambda _: refusal)
    values = rows.values
    set_back = unfold(values[:, TIME], values[:, CAMERA]) if rows.clock == "local" else math.inf
    runs = values[:, CAMERA] if numbered else clock_runs(values)
    order = np.lexsort((values[:, FRAME], values[:, TIME], runs))
    rows.values = values[order]
    if not numbered and len(values):
        for part in np.split(rows.values, _changes(runs[order])[1:-1]):
            part[:, TIME] = times.by_frames(part, options.fps)
    return set_back


def _changes(column: Floats) -> list[int]:
    """Where each run of equal values begins, and where the last ends."""
    return [0, *(np.flatnonzero(np.diff(column)) + 1).tolist(), len(column)]


def _frames(
    values: Floats, rows: Rows, options: TableOptions, numbered: bool, faults: Faults
) -> Iterator[Frame]:
    camera, fps = rows.cameras[int(values[0, CAMERA])], options.fps or 1.0
    stamps = values[:, FRAME if numbered else TIME]
    spans = ((stamps[begin].item(), slice(begin, end)) for begin, end in pairwise(_changes(stamps)))
    if numbered:
        found = dict(spans)
        spans = ((n, found.get(n, slice(0, 0))) for n in _filled(list(map(int, found)), fps))
    boxes, scores = values[:, BOX].copy(), values[:, SCORE].copy()
    tracked = (values[:, TRACK] >= 0) & (values[:, TRACK] < 2**63)
    tracks = np.where(tracked, values[:, TRACK], -1).astype(int) if tracked.any() else None
    codes = values[:, LABEL].astype(int)
    labels = np.array(rows.labels, object)[codes] if np.ptp(codes) else rows.labels[codes[0]]
    for stamp, span in spans:
        if (count := span.stop - span.start) > MAX_BOXES:
            faults.add(Fault.TOO_MANY_BOXES, camera, f"{count} boxes; the limit is {MAX_BOXES}")
            continue
        yield Frame(
            camera,
            options.start + (stamp - 1) / fps if numbered else stamp,
            boxes[span],
            scores[span],
            labels if isinstance(labels, str) else labels[span].tolist(),
            track_ids=None if tracks is None else tracks[span],
        )


def _filled(numbers: list[int], fps: float) -> Iterator[int]:
    """The frames that the detector looked at, which may be every nth, from the first on."""
    stride = math.gcd(*(number - numbers[0] for number in numbers)) if len(numbers) > 2 else 1
    previous = (numbers[0] - 1) % stride + 1 - stride
    for number in numbers:
        yield from range(
            previous + stride, min(number, previous + int(_LONGEST_FILL_S * fps)), stride
        )
        yield number
        previous = number
