"""One detection of a camera message: its types, and what to call it when it does not fit them."""

import math
import zlib
from typing import Annotated, Any

import msgspec

from floortrack.tracker.faults import Fault, Refused, quote
from floortrack.tracker.io.wire.limits import MAX_COORDINATE, MIN_EXTENT

# The ranges are part of the types, so that msgspec checks them while it parses. NaN fails them.
Coordinate = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Extent = Annotated[float, msgspec.Meta(ge=MIN_EXTENT, le=MAX_COORDINATE)]
Confidence = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Box(msgspec.Struct, gc=False):
    x: Coordinate
    y: Coordinate
    width: Extent
    height: Extent


class Detection(msgspec.Struct, gc=False):
    """Located by the first of these that it has: pixel box, normalised box, 3D form."""

    bounding_box_px: Box | None = None
    confidence: Confidence | None = None
    metadata: Any = None
    reid: Any = None
    track_id: Any = None  # from the source's own tracker
    bounding_box: Box | None = None
    translation: tuple[Coordinate, Coordinate, Coordinate] | None = None
    size: tuple[Extent, Extent, Extent] | None = None
    rotation: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | None = None
    # What other tools call the confidence, the embedding and the track's ID.
    score: Any = None
    conf: Any = None
    embedding: Any = None
    tracker_id: Any = None

    def other_confidence(self) -> float:
        """NaN if there is none."""
        given = self.conf if self.score is None else self.score
        sound = given is not None and type(given) in (int, float) and 0 <= given <= 1
        return float(given) if sound else math.nan


_FORMS = (("bounding_box_px",), ("bounding_box",), ("translation", "size", "rotation"))
_EXTRAS = {"metadata", "reid", "track_id", "score", "conf", "embedding", "tracker_id"}
NO_LOCATION = "a detection needs bounding_box_px, bounding_box, or translation with size"


def to_detection(item: Any) -> Detection:
    """Check one parsed detection, ignoring the location forms that will not be used."""
    if not isinstance(item, dict):
        raise Refused(Fault.BAD_BOX, f"a detection must be an object, not {quote(item)}")
    form = next((form for form in _FORMS if item.get(form[0]) is not None), ())
    used = {key: item[key] for key in (*form, "confidence", *_EXTRAS) if key in item}
    try:
        return msgspec.convert(used, Detection)
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        raise _diagnose(used, str(error)) from None


def source_id(given: Any) -> int:
    """A source's track ID as a number, or -1. DeepStream's "untracked" is 2^64 - 1."""
    if type(given) is int:
        return given if 0 <= given < 2**63 else -1
    if isinstance(given, str):
        if not given.removeprefix("-").isdecimal() or len(given) > 30:
            return zlib.crc32(given.encode(errors="replace")) if given else -1
        given = int(given)
    return int(given) if type(given) in (int, float) and 0 <= given < 2**63 else -1


def pixel_detection(
    x: float, y: float, width: float, height: float, confidence: float | None
) -> Detection:
    """The same checks for a box from a format other than the camera message."""
    box = {"x": x, "y": y, "width": width, "height": height}
    return to_detection({"bounding_box_px": box, "confidence": confidence})


def _diagnose(item: dict[str, Any], complaint: str) -> Refused:
    numbers = {
        name: value
        for key in item.keys() - _EXTRAS
        for name, value in _parts(key, item[key])
        if isinstance(value, int | float)
    }
    for name, value in sorted(numbers.items()):
        if isinstance(value, float) and not math.isfinite(value):
            return Refused(Fault.NOT_FINITE, f"{name} is {value}")
    for name, value in sorted(numbers.items()):
        if name.startswith(("width", "height", "size")) and value < MIN_EXTENT:
            return Refused(Fault.EMPTY_BOX, f"{name} is {quote(value)}; it must be positive")
    if "$.confidence" in complaint:
        detail = f"confidence is {quote(item['confidence'])}; it must be from 0 to 1"
        if 1 < numbers.get("confidence", 0) <= 100:
            detail += ", and this looks like per cent: divide the detector's scores by 100"
        return Refused(Fault.BAD_CONFIDENCE, detail)
    return Refused(Fault.BAD_BOX, complaint)


def _parts(key: str, value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, dict):
        return [(name, value.get(name)) for name in Box.__struct_fields__]
    if isinstance(value, list):
        return [(f"{key}[{index}]", part) for index, part in enumerate(value[:4])]
    return [(key, value)]
