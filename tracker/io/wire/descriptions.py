"""What the formats of other makers have in common, and its way to a Frame."""

import math
from collections.abc import Iterable
from functools import lru_cache
from struct import Struct
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.tracker.faults import Fault, Refused, printable, quote
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire import limits
from floortrack.tracker.io.wire.attributes import Report, stack_embeddings
from floortrack.tracker.io.wire.detections import source_id
from floortrack.tracker.io.wire.names import DEFAULT_CATEGORY, Categories, fewest

Item = TypeVar("Item")
Name = Annotated[str, msgspec.Meta(max_length=256)]
TrackId = int | Name | None
# Label (None if unclassified), score, the source's ID, and left, top, right, bottom in pixels.
Row = tuple[str | None, float | None, TrackId, float, float, float, float]

_PERSON = {"human", "humanbody"}
_PARTS = {"face", "humanface", "head", "licenseplate", "license_plate", "barcode"}
_FARTHEST = 20  # image sizes from its corner

_pack_corners = Struct("4d").pack
_number = lru_cache(maxsize=2 * limits.MAX_BOXES)(source_id)


class Description(msgspec.Struct, gc=False):
    """One image's objects. `Frame` explains the flags."""

    timestamp: str
    rows: list[Row]
    embeddings: list[Any] | None = None  # one for each row
    moving_only: bool = False
    skips_empty: bool = False


def sound_items(items: Any, kind: type[Item], report: Report) -> list[Item]:
    """The objects of a parsed message that are of this `kind`. Any other costs only itself."""
    items = listed(items)
    limit_boxes(len(items))
    sound = []
    for item in items:
        try:
            sound.append(msgspec.convert(item, kind, strict=False))
        except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
            report(Fault.BAD_BOX, printable(str(error)[:200]))
    return sound


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def limit_boxes(count: int) -> None:
    if count > limits.MAX_BOXES:
        detail = f"{count} boxes in a message; the limit is {limits.MAX_BOXES}"
        raise Refused(Fault.TOO_MANY_BOXES, detail)


def is_part(label: str | None) -> bool:
    """A face or a number plate lies on an object that has its own box, and identifies it."""
    return label is not None and label.strip().lower() in _PARTS


class Framer:
    """Makes one camera's frames. It remembers what a source says only once."""

    def __init__(self, camera: Camera, categories: Categories, report: Report) -> None:
        self._uid, self._categories, self._report = camera.uid, categories, report
        self._reach = min(_FARTHEST * max(camera.resolution), limits.MAX_COORDINATE)
        self._names: dict[str | None, str] = {}  # label to category
        self._last: list[Row] = []
        self._classifies = self._moving_only = False

    def frame(self, time: float, description: Description) -> Frame:
        rows, embeddings = description.rows, description.embeddings
        corners = self._sound_corners(rows)
        labels = [row[0] for row in rows]
        kinds = set(labels)
        if len(corners) < len(rows) or not kinds <= self._names.keys():
            mended = self._mend(rows)
            rows, embeddings = list(mended.values()), embeddings and [embeddings[k] for k in mended]
            corners, labels = self._sound_corners(rows), [row[0] for row in rows]
            kinds = set(labels)
        name, ids = self._names.__getitem__, [row[2] for row in rows]
        self._last = rows
        self._moving_only |= description.moving_only
        return Frame(
            self._uid,
            time,
            np.frombuffer(bytearray().join(corners)).reshape(-1, 4),
            np.array([row[1] for row in rows], float),
            name(*kinds) if len(kinds) == 1 else fewest(list(map(name, labels))),
            stack_embeddings(embeddings, self._report) if embeddings else None,
            track_ids=None if ids.count(None) == len(ids) else np.array(list(map(_number, ids))),
            moving_only=self._moving_only,
            skips_empty=description.skips_empty,
        )

    def _sound_corners(self, rows: Iterable[Row]) -> list[bytes]:
        low, high, least = -float(self._reach), float(self._reach), limits.MIN_EXTENT
        return [
            _pack_corners(left, top, right, bottom)
            for _, score, _, left, top, right, bottom in rows
            if low < left < right - least < high
            and low < top < bottom - least < high
            and (score is None or 0.0 <= score <= 1.0)
        ]

    def _mend(self, rows: list[Row]) -> dict[int, Row]:
        """By index, those that can be tracked, each with a label that has a category.

        An unclassified object keeps the class that its ID last had. Without one it is some other
        motion, such as a shadow, unless this source never classifies anything.
        """
        self._classifies = self._classifies or any(row[0] for row in rows)
        earlier: dict[TrackId, str | None] = {
            row[2]: row[0] for row in self._last if row[2] is not None
        }
        mended: dict[int, Row] = {}
        for index, row in enumerate(rows):
            label = row[0] or earlier.get(row[2], None if self._classifies else DEFAULT_CATEGORY)
            if label is None or is_part(label):
                continue
            try:
                if not self._sound_corners([row]):
                    raise _diagnose(row)
                if label not in self._names:
                    self._names[label] = self._categories[_category(label)]
                mended[index] = (label, *row[1:])
            except Refused as refused:
                self._report(refused.fault, refused.detail)
        if len(self._names) > 2 * limits.MAX_CATEGORIES:  # endless spellings of the same names
            self._names = {row[0]: self._names[row[0]] for row in mended.values()}
        return mended


def _category(label: str) -> str:
    """These sources say "Human" or "Person" where consumers expect "person"."""
    name = label.strip().lower()
    return DEFAULT_CATEGORY if name in _PERSON else "vehicle" if name == "vehical" else name


def _diagnose(row: Row) -> Refused:
    _, score, _, left, top, right, bottom = row
    if not all(map(math.isfinite, (score or 0.0, left, top, right, bottom))):
        return Refused(Fault.NOT_FINITE, "a box or its score is NaN or infinite")
    if score is not None and not 0 <= score <= 1:
        return Refused(Fault.BAD_CONFIDENCE, f"a score is {quote(score)}; it must be from 0 to 1")
    place = f"a box from ({left:g}, {top:g}) to ({right:g}, {bottom:g}) in pixels"
    if min(right - left, bottom - top) <= limits.MIN_EXTENT:
        return Refused(Fault.EMPTY_BOX, f"{place} is empty")
    return Refused(Fault.BAD_BOX, f"{place} is far outside the image: check the source's units")
