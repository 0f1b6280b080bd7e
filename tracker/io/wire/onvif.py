"""ONVIF's scene description, in its JSON form.

The types name all that is read, so faces, ages, plates and images never leave the parser.
"""

from typing import Any, Self

import msgspec
from msgspec import field

from floortrack.calibration.camera import Size
from floortrack.tracker.io.wire.attributes import Report
from floortrack.tracker.io.wire.descriptions import (
    Description,
    Name,
    Row,
    TrackId,
    is_part,
    limit_boxes,
    listed,
    sound_items,
)

Affine = tuple[float, float, float, float]  # to pixels: x's scale and shift, then y's


class _Node(msgspec.Struct, gc=False, omit_defaults=True, rename="pascal"):
    pass


class _Vector(_Node):
    x: float = field(name="@x")
    y: float = field(name="@y")


class _Transformation(_Node):
    translate: _Vector | None = None
    scale: _Vector | None = None

    def within(self, outer: Affine) -> Affine:
        sx, tx, sy, ty = outer
        shift, scale = self.translate or _Vector(0, 0), self.scale or _Vector(1, 1)
        return sx * scale.x, sx * shift.x + tx, sy * scale.y, sy * shift.y + ty


class _Rectangle(_Node):
    left: float = field(name="@left")
    top: float = field(name="@top")
    right: float = field(name="@right")
    bottom: float = field(name="@bottom")


class _Shape(_Node):
    bounding_box: _Rectangle


class _Type(_Node):
    label: Name = field(name="#text")
    score: float | None = field(default=None, name="@Likelihood")


class _Candidate(_Node):
    """How older devices state a type."""

    label: Name = field(default="", name="Type")
    score: float | None = field(default=None, name="Likelihood")


class _Class(_Node):
    type: list[_Type | Name] | _Type | Name | None = None
    class_candidate: list[_Candidate] | _Candidate | None = None

    def likeliest(self) -> _Type | _Candidate:
        types = listed(self.type or self.class_candidate or None)
        types = [_Type(one) if isinstance(one, str) else one for one in types]
        return max(types, key=lambda one: one.score or 0.0, default=_UNCLASSIFIED)


_UNCLASSIFIED = _Candidate()


class _Appearance(_Node):
    shape: _Shape | None = None  # an object that is out of sight has none
    kind: _Class | None = field(default=None, name="Class")
    transformation: _Transformation | None = None
    vehicle_info: list[_Class] | _Class | None = None

    def likeliest(self) -> _Type | _Candidate:
        """A vehicle's own type, such as Bus, says more than its class."""
        found = self.kind.likeliest() if self.kind else _UNCLASSIFIED
        if self.vehicle_info and found.label.lower().startswith("vehic"):
            return _Type(listed(self.vehicle_info)[0].likeliest().label or found.label, found.score)
        return found


class _Behaviour(_Node):
    """Markers: only their presence counts."""

    idle: Any = msgspec.UNSET
    removed: Any = msgspec.UNSET

    def __post_init__(self) -> None:
        self.idle, self.removed = (
            msgspec.UNSET if marker is msgspec.UNSET or marker is False else True
            for marker in (self.idle, self.removed)
        )


class _Object(_Node):
    id: TrackId = field(default=None, name="@ObjectId")
    appearance: _Appearance | None = None
    behaviour: _Behaviour | str | None = None  # an empty element is empty text


class _Frame(_Node):
    timestamp: str = field(name="@UtcTime")
    transformation: _Transformation | None = None
    objects: list[_Object] = field(default_factory=list, name="Object")

    def describe(self, size: Size) -> Description:
        """Coordinates run from -1 to 1 with y up, unless a transformation says otherwise."""
        affine = size[0] / 2, size[0] / 2, -size[1] / 2, size[1] / 2
        affine = self.transformation.within(affine) if self.transformation else affine
        rows: list[Row] = []
        idle = False
        for one in self.objects:
            if one.behaviour and isinstance(one.behaviour, _Behaviour):
                idle = idle or one.behaviour.idle is True  # it will not be listed until it moves
                if one.behaviour.removed is True:  # the place that something was taken from
                    continue
            if (look := one.appearance) is None or look.shape is None:
                continue
            types = None if look.vehicle_info or look.kind is None else look.kind.type
            if type(types) is not list or len(types) != 1 or type(kind := types[0]) is not _Type:
                kind = look.likeliest()  # type: ignore[assignment]
            sx, tx, sy, ty = look.transformation.within(affine) if look.transformation else affine
            box = look.shape.bounding_box
            top, bottom = box.top * sy + ty, box.bottom * sy + ty
            if top > bottom:  # devices differ on which is which where y is up
                top, bottom = bottom, top
            left, right = box.left * sx + tx, box.right * sx + tx
            rows.append((kind.label, kind.score, one.id, left, top, right, bottom))  # type: ignore[union-attr]
        return Description(self.timestamp, rows, None, idle, True)


class OnvifMessage(_Node):
    frames: list[_Frame] = field(name="Frame")
    id: str = field(default="", name="id")  # of the camera: `record` adds it

    @classmethod
    def salvage(cls, document: dict[str, Any], report: Report) -> Self:
        """From a parsed message with a faulty object, or with one element in place of a list."""
        frames = []
        for given in _frames_in(document):
            bare = given | {"Object": []} if isinstance(given, dict) else given
            frames.append(frame := msgspec.convert(bare, _Frame, strict=False))
            frame.objects = sound_items(given.get("Object"), _Object, report)
        return cls(frames, msgspec.convert(document.get("id", ""), str))

    @property
    def timestamp(self) -> str:
        return self.frames[0].timestamp if self.frames else ""

    def describe(self, size: Size, report: Report) -> list[Description]:
        limit_boxes(sum([len(frame.objects) or 1 for frame in self.frames]))
        descriptions: list[Description] = []
        for frame in self.frames:
            found = frame.describe(size)
            if descriptions and descriptions[-1].timestamp == found.timestamp:  # another module's
                descriptions[-1].rows += found.rows
                descriptions[-1].moving_only |= found.moving_only
            else:
                descriptions.append(found)
        return descriptions

    def strip(self, embeddings: bool) -> None:
        for frame in self.frames:
            frame.objects = [
                one
                for one in frame.objects
                if not (one.appearance and is_part(one.appearance.likeliest().label))
            ]


ROOTS = ("MetadataStream", "VideoAnalytics", "Frame")  # each holds the next


def _frames_in(document: dict[str, Any]) -> list[Any]:
    nodes: list[Any] = [document]
    for name in ROOTS[[name in document for name in ROOTS].index(True) :]:
        nodes = [one for node in nodes if isinstance(node, dict) for one in listed(node.get(name))]
    limit_boxes(len(nodes))
    return nodes
