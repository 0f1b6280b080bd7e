"""Which column of a table holds what: by its header, by --columns, or as in MOTChallenge."""

import logging
from collections import Counter
from contextlib import suppress

import numpy as np

from floortrack.common.errors import InputError
from floortrack.common.numerals import is_number, to_number
from floortrack.common.tables import Table, heading_key
from floortrack.tracker.faults import quote
from floortrack.tracker.io.files.tables.rows import Form
from floortrack.tracker.io.files.tables.times import SECONDS

log = logging.getLogger(__name__)

_TIMES = ("time", "timestamp", "ts", "t", "datetime", "pts", "epoch", "unixtime", "elapsed", "pos")
_TIME_UNITS = {"seconds": "s"} | {name + unit: unit for name in _TIMES for unit in SECONDS}
_SPELLINGS = {  # without case and punctuation, the likeliest first
    "frame": "frame frameid frameindex frameidx framenumber frameno framenum framenr framecount "
    "imageid image imagename filename",
    "time": " ".join([*_TIMES[:-1], "frametime", "capturetime", *_TIME_UNITS]),
    "date": "date",
    "left": "left x1 xmin bbleft bboxleft bboxx1 boxx1 bboxxmin xtl bboxx boxx x",
    "top": "top y1 ymin bbtop bboxtop bboxy1 boxy1 bboxymin ytl bboxy boxy y",
    "right": "right x2 xmax bbright bboxright bboxx2 boxx2 bboxxmax xbr",
    "bottom": "bottom y2 ymax bbbottom bboxbottom bboxy2 boxy2 bboxymax ybr",
    "xc": "xc cx xcenter centerx xcentre centrex",
    "yc": "yc cy ycenter centery ycentre centrey",
    "width": "bbwidth bboxwidth bboxw boxwidth boxw w width",
    "height": "bbheight bboxheight bboxh boxheight boxh h height",
    "confidence": "confidence conf score confidencescore confscore detconf detscore "
    "detectionconfidence detectionscore probability prob",
    "category": "category label classname name class categoryname labelname clsname objecttype "
    "objectclass classlabel classid cls clsid categoryid labelid classindex classidx type",
    "track_id": "trackid trackerid",
    "camera": "camera cameraid cam",
    "source": "camid cameraname sensor sensorid source sourceid stream streamid view video",
}
_ROLES = {key: role for role, keys in _SPELLINGS.items() for key in keys.split()}
_RANK = {key: rank for rank, key in enumerate(_ROLES)}
_FORMS: dict[Form, tuple[str, ...]] = {
    "corners": ("left", "top", "right", "bottom"),
    "sizes": ("left", "top", "width", "height"),
    "centres": ("xc", "yc", "width", "height"),
}
_MOT = ("frame", "id", "left", "top", "width", "height", "confidence")
_HIGHEST_SCORE = 150  # the unscaled detectors of MOTChallenge stay under this
NAME_THEM = "name its columns in order, as in --columns frame,id,left,top,right,bottom,confidence"


def find_columns(table: Table, given: str | None, category: str) -> tuple[Form, tuple[str, ...]]:
    """Sets the table's columns, and returns the form of its boxes with their four columns."""
    if given:
        headings = given.split(",")
        if unknown := [h for h in headings if heading_key(h) not in (*_ROLES, "", "id")]:
            known = ", ".join(role for role in _SPELLINGS if role != "source")
            raise InputError(f"--columns has {quote(unknown[0])}: use {known}, or - to skip one")
        table.find_numbers(len(headings), 4)
        table.columns = _choose(table, headings)
    elif _has_words(table) and any(table.find_header(_ROLES, box) for box in _FORMS.values()):
        table.columns = _choose(table, table.header)
    elif table.find_numbers(5, 4) and not table.header:
        table.columns = _as_motchallenge(table, category)
    forms = [form for form, box in _FORMS.items() if table.columns.keys() >= set(box)]
    if not forms or not table.columns.keys() & {"frame", "time"}:
        raise InputError(
            f"{table.path}: no table of boxes found: it needs the columns frame (or time), left, "
            f"top, width, height. Give it such a header, or {NAME_THEM}"
        )
    left = table.columns.get("left", 0)
    if forms[0] == "sizes" and "centres" in forms and heading_key(table.header[left:][0]) == "x":
        forms.reverse()  # beside a centre, x and y are a place on the floor
    spare = {table.columns.get(name) for box in _FORMS.values() for name in box}
    used = {*table.columns.values()} - spare | {table.columns[n] for n in _FORMS[forms[0]]}
    if unused := [h for n, h in enumerate(table.header) if h.strip() and n not in used]:
        log.warning("note: %s: columns not used: %.300s", table.path, ", ".join(map(quote, unused)))
    return forms[0], _FORMS[forms[0]]


def time_unit(table: Table, given: str | None) -> str | None:
    """What the heading says, as `time (ms)` and `timestamp_ns` do."""
    headings = given.split(",") if given else table.header
    unit = _TIME_UNITS.get(heading_key(headings[table.columns["time"]]))
    bracketed = (table.unit("time") or "").strip().lower()
    return unit if bracketed in ("", "utc", "unix", "epoch") else bracketed


def _has_words(table: Table) -> bool:
    """Searching for a header is slow where there is none."""
    return any(any(map(str.isalpha, "".join(row.cells))) for row in table.sample)


def _choose(table: Table, headings: list[str]) -> dict[str, int]:
    """Of several columns for one thing: the finest time, a name before a number, the likeliest."""
    keys = list(map(heading_key, headings))
    if repeated := [key for key, count in Counter(keys).items() if count > 1 and key in _ROLES]:
        raise InputError(f"{table.path}: two columns are called {repeated[0]}: rename one")

    def merit(index: int) -> tuple[int, int]:
        cells = {row.cells[index].strip() for row in table.sample if index < len(row.cells)} - {""}
        role, rank = _ROLES[keys[index]], -_RANK[keys[index]]
        if role == "category":
            return bool(cells) + (not all(map(is_number, cells - {headings[index]}))), rank
        return len(cells) if role == "time" else bool(cells), rank

    known = [index for index, key in enumerate(keys) if key in _ROLES]
    columns = {_ROLES[keys[index]]: index for index in sorted(known, key=merit)}
    if "date" in columns and "time" not in columns and "frame" not in columns:
        columns["time"] = columns.pop("date")
    return columns


def _as_motchallenge(table: Table, category: str) -> dict[str, int]:
    """Many tools write bare numbers in other orders, so the values must bear the layout out."""
    rows = [row.cells for row in table.sample if not row.cells[0].startswith("#")]
    width = int(np.median([len(cells) - (not cells[-1].strip()) for cells in rows]))
    values = np.full((len(rows), max(width, 8)), np.nan)
    for index, cells in enumerate(rows):
        for column, cell in enumerate(cells[:width]):
            with suppress(ValueError):
                values[index, column] = to_number(cell.strip(), table.marks)
    labels = {c.strip().lower() for cells in rows for c in cells[6:] if c.strip().isalpha()}
    doubt = _doubt(values[np.isfinite(values[:, :6]).all(axis=1)], len(rows), width)
    if not doubt and (labels := labels - {category.lower(), "nan", "none"}):
        doubt = f"it has labels such as {quote(min(labels))}"
    if doubt:
        raise InputError(
            f"{table.path} has no header, and is not in MOTChallenge's layout (frame, id, left, "
            f"top, width, height, confidence): {doubt}. To read it, {NAME_THEM}"
        )
    # Ground truth, VisDrone and BoxMOT put a class next, where detections have -1 or a position.
    eighth = values[np.isfinite(values[:, 7]), 7]
    classed = len(eighth) and np.isin(eighth, np.arange(100)).all()
    return {name: n for n, name in enumerate([*_MOT, "category"] if classed else _MOT)}


def _doubt(values: np.ndarray, count: int, width: int) -> str:
    if width == 5:
        return "it has five columns, like one of YOLO's labels, for which give the whole folder"
    if len(values) < count / 2:
        return "its first six columns are not all numbers"
    frames, ids, scores = values[:, 0], values[:, 1], np.nan_to_num(values[:, 6])
    if np.mean((frames % 1 != 0) | (ids % 1 != 0)) > 0.5:
        return "its first two columns are not whole numbers"
    if np.median(values[:, 4:6].min(axis=1)) <= 1 and np.median(values[:, 2:6].max(axis=1)) > 2:
        return "its boxes would be no more than a pixel wide or high"
    if np.median(scores) > (1 if width == 9 else _HIGHEST_SCORE):
        return f"its confidences would be about {np.median(scores):g}"
    if np.ptp(ids) and len(np.unique(values[:, :2], axis=0)) < 0.9 * len(values):
        return "an ID would appear several times in one frame"
    if len(values) > 20 and np.median(np.diff(np.unique(frames)) if np.ptp(frames) else 0) > 300:
        return "its frame numbers would be hundreds apart"
    return ""
