"""DeepStream's JSON payloads: the minimal schema has a frame's objects, the full one just one."""

from collections.abc import Iterator
from typing import Any, Self

import msgspec
from msgspec import field

from floortrack.calibration.camera import Size
from floortrack.tracker.faults import Fault, Refused, quote
from floortrack.tracker.io.wire.attributes import Report
from floortrack.tracker.io.wire.descriptions import Description, Row, TrackId, is_part, limit_boxes
from floortrack.tracker.io.wire.images import Described

_LONGEST_NAME = 256


class MinimalMessage(Described, gc=False, omit_defaults=True):
    """`msg-conv-payload-type=1`."""

    timestamp: str = field(name="@timestamp")
    id: str = field(name="sensorId")
    objects: list[Any] = field(default_factory=list)
    object: msgspec.UnsetType = msgspec.UNSET  # a message that has one is of the full schema

    @classmethod
    def salvage(cls, document: dict[str, Any], report: Report) -> Self:
        return msgspec.convert(document, cls)

    def describe(self, size: Size, report: Report) -> list[Description]:
        found = list(self._read(report))
        embeddings = [embedding for _, embedding in found]
        some = embeddings.count(None) < len(found)
        return [
            Description(self.timestamp, [row for row, _ in found], embeddings if some else None)
        ]

    def strip(self, embeddings: bool) -> None:
        self.objects = [
            _write_line(row, embedding if embeddings else None)
            for row, embedding in self._read(lambda fault, detail: None)
            if not is_part(row[0])
        ]

    def _read(self, report: Report) -> Iterator[tuple[Row, list[float] | None]]:
        limit_boxes(len(self.objects))
        for text in self.objects:
            try:
                yield _read_line(text)
            except (AttributeError, ValueError):
                report(Fault.BAD_BOX, f"expected id|left|top|right|bottom|label, not {quote(text)}")


def _read_line(text: str) -> tuple[Row, list[float] | None]:
    """Six fields, attributes and poses, the confidence, then an embedding and an SV3DT block.

    Each of the last two opens with `#|`, which may follow the confidence with no bar between.
    """
    text, _, vector = text.partition("#|SV3DT|")[0].partition("#|embedding|")
    track_id, left, top, right, bottom, label, *rest = text.rstrip("|").split("|")
    if max(len(track_id), len(label)) > _LONGEST_NAME:
        raise ValueError
    score = _confidence(rest[-1]) if rest else None
    row = label, score, track_id, float(left), float(top), float(right), float(bottom)
    return row, _numbers(vector.partition("|")[0]) if vector else None


def _write_line(row: Row, embedding: list[float] | None) -> str:
    label, score, track_id, *corners = row
    line = "|".join(map(str, [track_id, *corners, label])) + f"|#|{score}" * (score is not None)
    return f"{line}|#|embedding|{','.join(map(str, embedding))}|" if embedding else line


def _confidence(given: Any) -> float | None:
    """DeepStream writes -0.1 for a box that its own tracker predicted."""
    try:
        return score if given is not None and 0 <= (score := float(given)) <= 1 else None
    except (TypeError, ValueError, OverflowError):
        return None


def _numbers(text: str) -> list[float]:
    try:
        return list(map(float, text.rstrip(",").split(",")))
    except ValueError:
        return []  # counted as a bad embedding, which leaves the box alone


class _Sensor(msgspec.Struct, gc=False):
    id: str


class _Corners(msgspec.Struct, gc=False):
    topleftx: float
    toplefty: float
    bottomrightx: float
    bottomrighty: float


class _Object(msgspec.Struct, gc=False):
    bbox: _Corners
    id: TrackId = None
    embedding: Any = None


_NOT_LABELS = {"bbox", "location", "coordinate", "pose", "embedding", "SV3DT", "bbox3d", "info"}


class FullMessage(msgspec.Struct, gc=False):
    """`msg-conv-payload-type=0`. The object's label is the key of its attributes."""

    timestamp: str = field(name="@timestamp")
    sensor: _Sensor
    object: dict[str, Any]

    @classmethod
    def salvage(cls, document: dict[str, Any], report: Report) -> Self:
        return msgspec.convert(document, cls)

    @property
    def id(self) -> str:
        return self.sensor.id

    @id.setter
    def id(self, camera: str) -> None:
        self.sensor.id = camera

    def describe(self) -> Description:
        """Further messages may describe the same image."""
        label, score, found = self._read()
        box = found.bbox
        row = label, score, found.id, box.topleftx, box.toplefty, box.bottomrightx, box.bottomrighty
        embeddings = None if found.embedding is None else [found.embedding]
        return Description(self.timestamp, [row], embeddings, skips_empty=True)

    def strip(self, embeddings: bool) -> None:
        label, score, found = self._read()
        self.object = {
            "id": found.id,
            "bbox": _Corners(0, 0, 0, 0) if is_part(label) else found.bbox,
        }
        if label:
            self.object[label] = {"confidence": score}
        if embeddings and found.embedding and not is_part(label):
            self.object["embedding"] = found.embedding

    def _read(self) -> tuple[str | None, float | None, _Object]:
        try:
            found = msgspec.convert(self.object, _Object)
        except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
            raise Refused(Fault.BAD_BOX, f"in its object: {error}") from None
        for key, value in self.object.items():
            if type(value) is dict and key not in _NOT_LABELS:
                return key[:_LONGEST_NAME], _confidence(value.get("confidence")), found
        return None, None, found
