"""Tables of boxes: MOTChallenge files, and CSV files with a header.

Their rows come in any order, so a table is read whole, at 72 bytes a row.
"""

import math
from array import array
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.common.tables import Row, read_table
from floortrack.common.timestamps import EARLIEST, LATEST, has_zone, parse_time
from floortrack.tracker.classes import BUILT_IN
from floortrack.tracker.faults import Fault, Faults, Refused, quote
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.merge import merge_frames
from floortrack.tracker.io.files.summer_time import HOUR_S, unfold
from floortrack.tracker.io.wire.detections import pixel_detection, source_id
from floortrack.tracker.io.wire.limits import MAX_BOXES, MAX_COORDINATE, MIN_EXTENT
from floortrack.tracker.io.wire.names import DEFAULT_CATEGORY, Categories

_MOT_COLUMNS = {
    "frame": ["frame_id", "frame_index", "frame_idx", "frame_number", "frame_no"],
    "id": [],
    "left": ["x", "x1", "x_min", "bb_left", "bbox_left", "bbox_x"],
    "top": ["y", "y1", "y_min", "bb_top", "bbox_top", "bbox_y"],
    "width": ["w", "bb_width", "bbox_width", "bbox_w"],
    "height": ["h", "bb_height", "bbox_height", "bbox_h"],
    "confidence": ["conf", "score"],
}
_COLUMNS = _MOT_COLUMNS | {
    "left": _MOT_COLUMNS["left"][1:],
    "top": _MOT_COLUMNS["top"][1:],
    "x": [],  # MOTChallenge's own header has these beside bb_left and bb_top
    "y": [],
    "right": ["x2", "x_max"],
    "bottom": ["y2", "y_max"],
    "time": ["timestamp", "seconds"],
    "category": ["label", "name", "class_name"],
    "class": [],
    "track_id": ["tracker_id"],
    "camera": ["camera_id", "cam"],
}
_PER_SECOND = {"ms": 1e3, "msec": 1e3, "milliseconds": 1e3, "us": 1e6, "µs": 1e6, "ns": 1e9}
_LONGEST_FILL_S = 60.0  # of empty frames between two that have boxes
_STAMP, _CAMERA, _LABEL, _SCORE, _BOX, _TRACK = 0, 1, 2, 3, slice(4, 8), 8  # of a loaded table


@dataclass(frozen=True)
class _Table:
    values: Floats  # (n, 9), sorted by camera, then stamp
    cameras: list[str]
    labels: list[str]
    numbered: bool  # the stamps are frame numbers, not times
    set_back: float  # from this stamp on they are an hour later than written, to stay in order


def read_boxes(
    path: Path | str,
    camera: str | None,
    fps: float | None = None,
    start: float = 0.0,
    category: str = DEFAULT_CATEGORY,
    faults: Faults | None = None,
    known: Collection[str] | None = None,
    advance: Callable[[float], None] | None = None,
) -> Iterator[Frame]:
    """Frames in time order. A frame number with no rows gives an empty frame.

    Args:
        camera: Whose boxes these are, unless the rows say so themselves.
        fps: Needed where the rows have frame numbers and no times.
        start: The time of frame 1, and of 0 in a column of seconds.
        category: For rows that name none.
        known: The cameras that rows may name.
        advance: Is told how many more of the file's bytes have been tracked.
    """
    path, faults = Path(path), faults or Faults()
    table = _load(path, camera, start, category, faults, known)
    if table.numbered and not fps:
        raise InputError(f"{path} has frame numbers and no times: give its frame rate with --fps")
    _check_units(table.values, path, faults)
    parts = _split(table.values, _CAMERA)
    size = path.stat().st_size
    for frame in merge_frames([_frames(rows, table, fps or 1, start, faults) for rows in parts]):
        if advance:
            advance(size * len(frame.boxes) / len(table.values))
        yield frame if frame.time < table.set_back else replace(frame, time=frame.time - HOUR_S)


def _rows(path: Path) -> Iterator[Row]:
    if path.stat().st_size == 0:
        return iter(())
    layouts = [(_COLUMNS, ["left", "top"]), (_COLUMNS, ["x", "y"])]
    for columns, required in [*layouts, (_MOT_COLUMNS, list(_MOT_COLUMNS)[:6])]:
        rows = read_table(path, columns, required, headerless=columns is _MOT_COLUMNS)
        try:
            return chain(list(islice(rows, 1)), rows)
        except InputError as error:
            if "no table found" not in str(error):
                raise
    raise InputError(
        f"{path}: no table of boxes found: save it as CSV UTF-8 with the columns frame (or time), "
        "left, top, width, height, or in MOTChallenge's layout"
    )


def _load(
    path: Path,
    camera: str | None,
    start: float,
    category: str,
    faults: Faults,
    known: Collection[str] | None,
) -> _Table:
    values, categories, numbered = array("d"), Categories(), None
    cameras: dict[str, int] = {}
    labels: dict[str, int] = {}
    local = False  # the times may be, since they name no zone
    for row in _rows(path):
        try:
            uid = _camera(row, camera, known)
            by_number = "time" not in row if numbered is None else numbered
            stamp = row.integer("frame") if by_number else _time(row, start)
            label = categories[_label(row) or category]
            score = row.number("confidence") if "confidence" in row else -1
            box = _box(row)
        except Refused as refused:
            faults.add(refused.fault, "", f"{row.where}: {refused.detail}")
        except InputError as error:
            faults.add(Fault.BAD_BOX, "", str(error))
        else:
            if numbered is None:
                local = not by_number and ":" in row.text("time") and not has_zone(row.text("time"))
            numbered = by_number
            codes = cameras.setdefault(uid, len(cameras)), labels.setdefault(label, len(labels))
            track = source_id(row.text("track_id")) if "track_id" in row else -1
            values.extend((stamp, *codes, math.nan if score == -1 else score, *box, track))
    table = np.frombuffer(values).reshape(-1, 9)
    set_back = unfold(table[:, _STAMP], table[:, _CAMERA], path) if local else math.inf
    order = np.lexsort((table[:, _STAMP], table[:, _CAMERA]))
    return _Table(table[order], list(cameras), list(labels), bool(numbered), set_back)


def _camera(row: Row, camera: str | None, known: Collection[str] | None) -> str:
    uid = row.text("camera") if "camera" in row else camera
    if uid is None:
        detail = "it names no camera: add a camera column, or give the file as CAMERA=FILE"
        raise Refused(Fault.UNKNOWN_CAMERA, detail)
    if known is not None and uid not in known:
        raise Refused(Fault.UNKNOWN_CAMERA, f"no camera {quote(uid)} in the scene")
    return uid


def _label(row: Row) -> str:
    label = next((row.text(name) for name in ("category", "class") if name in row), "")
    return label.lower() if label.lower() in BUILT_IN else label


def _time(row: Row, start: float) -> float:
    text = row.text("time")
    per_second = _PER_SECOND.get((row.unit("time") or "").lower(), 1)
    try:
        time = parse_time(text) if ":" in text else start + row.number("time") / per_second
    except ValueError:
        time = math.nan
    if not EARLIEST <= time <= LATEST:
        detail = f"time is {quote(text)}: write seconds, or a time like 2026-04-07T08:15:30.250Z"
        raise Refused(Fault.BAD_TIMESTAMP, detail)
    return time


def _box(row: Row) -> tuple[float, float, float, float]:
    left = row.number("left" if "left" in row or "x" not in row else "x")
    top = row.number("top" if "top" in row or "y" not in row else "y")
    width = row.number("right") - left if "right" in row else row.number("width")
    height = row.number("bottom") - top if "bottom" in row else row.number("height")
    if min(width, height) < MIN_EXTENT or max(abs(left), abs(top), width, height) > MAX_COORDINATE:
        pixel_detection(left, top, width, height, None)  # raises, with the reason
    return left, top, left + width, top + height


def _check_units(values: Floats, path: Path, faults: Faults) -> None:
    if len(values) and np.abs(values[:, _BOX]).max() <= 2:
        raise InputError(f"{path}: the boxes are fractions of the image: write them in pixels")
    scores = values[:, _SCORE]
    if ((scores < 0) | (scores > 1)).any():
        span = f"{np.nanmin(scores):g} to {np.nanmax(scores):g}"
        faults.add(Fault.UNSCALED_CONFIDENCE, "", f"{path}: confidences of {span} are not used")
        scores[:] = math.nan


def _split(values: Floats, column: int) -> list[Floats]:
    return np.split(values, np.flatnonzero(np.diff(values[:, column])) + 1) if len(values) else []


def _frames(
    values: Floats, table: _Table, fps: float, start: float, faults: Faults
) -> Iterator[Frame]:
    camera = table.cameras[int(values[0, _CAMERA])]
    groups = {rows[0, _STAMP].item(): rows for rows in _split(values, _STAMP)}
    for stamp in _filled(list(map(int, groups)), fps) if table.numbered else groups:
        rows = groups.get(stamp, values[:0])
        if len(rows) > MAX_BOXES:
            faults.add(Fault.TOO_MANY_BOXES, camera, f"{len(rows)} boxes; the limit is {MAX_BOXES}")
            continue
        labels = [table.labels[code] for code in rows[:, _LABEL].astype(int).tolist()]
        yield Frame(
            camera,
            start + (stamp - 1) / fps if table.numbered else stamp,
            rows[:, _BOX].copy(),
            rows[:, _SCORE].copy(),
            labels if len(table.labels) > 1 else table.labels[0],
            track_ids=rows[:, _TRACK].astype(int) if (rows[:, _TRACK] >= 0).any() else None,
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
