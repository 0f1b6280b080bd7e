"""DeepStream's minimal JSON payload (`msg-conv-payload-type=1`)."""

from typing import Any

import msgspec

from floortrack.tracker.faults import Fault, Refused, quote
from floortrack.tracker.io.wire.detections import Detection, pixel_detection
from floortrack.tracker.io.wire.images import Described


class DeepStreamMessage(Described, gc=False):
    timestamp: str = msgspec.field(name="@timestamp")
    id: str = msgspec.field(name="sensorId")
    objects: list[Any] = msgspec.field(default_factory=list)


def read_object(text: Any) -> tuple[str, Detection]:
    """Label and detection from `id|left|top|right|bottom|label`, then blocks that `#` opens."""
    try:
        head, *blocks = text.split("|#|")
        track_id, left, top, right, bottom, label, *rest = head.split("|")
        x, y = float(left), float(top)
        width, height = float(right) - x, float(bottom) - y
    except (AttributeError, ValueError):
        detail = f"expected id|left|top|right|bottom|label, not {quote(text)}"
        raise Refused(Fault.BAD_BOX, detail) from None
    confidence, embedding = _confidence(rest[-1]) if rest else None, None
    for block in blocks:
        name, _, value = block.partition("|")
        if name == "embedding":
            embedding = _numbers(value.partition("|")[0])
        elif name != "SV3DT" and confidence is None:
            confidence = _confidence(block.rpartition("|")[2])
    detection = pixel_detection(x, y, width, height, confidence)
    detection.reid, detection.track_id = embedding, track_id
    # Its sample models say "Person" where consumers expect "person".
    return label.lower(), detection


def _confidence(text: str) -> float | None:
    """DeepStream writes -0.1 for a box that its own tracker predicted."""
    try:
        return float(text) if 0 <= float(text) <= 1 else None
    except ValueError:
        return None


def _numbers(text: str) -> list[float]:
    try:
        return list(map(float, text.rstrip(",").split(",")))
    except ValueError:
        return []  # counted as a bad embedding, which leaves the box alone
