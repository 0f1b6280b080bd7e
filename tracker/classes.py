"""Object classes: what is known of each category before it is seen."""

import re
from collections.abc import Mapping

from floortrack.calibration.scene.model import ObjectClass

Size = tuple[float, float, float]


def _box(family: str, size: Size, spread: Size, speed: float, agility: float) -> ObjectClass:
    return ObjectClass(
        shape="box", family=family, size=size, size_spread=spread, speed=speed, agility=agility
    )


PERSON = ObjectClass(
    shape="upright",
    family="person",
    size=(0.54, 0.54, 1.72),
    size_spread=(0.08, 0.08, 0.12),
    speed=1.2,
    agility=0.6,
)
_LABELS = {
    "person people pedestrian human man woman worker": PERSON,
    "bicycle bike cyclist motorcycle motorbike": _box(
        "bicycle", (1.8, 0.6, 1.3), (0.2, 0.15, 0.3), 5, 1.5
    ),
    "car automobile sedan suv": _box("vehicle", (4.5, 1.8, 1.5), (0.5, 0.12, 0.2), 20, 1.5),
    "vehicle": _box("vehicle", (4.8, 1.9, 1.7), (2.5, 0.3, 0.7), 20, 1.5),
    "van minivan pickup": _box("vehicle", (5.4, 2.0, 2.2), (0.7, 0.15, 0.35), 20, 1.5),
    "truck lorry semi hgv": _box("vehicle", (12, 2.5, 3.6), (5, 0.2, 0.5), 20, 1.2),
    "bus coach": _box("vehicle", (12, 2.55, 3.2), (2.5, 0.1, 0.4), 15, 1.2),
    "forklift forklifttruck": _box("forklift", (2.8, 1.2, 2.2), (0.6, 0.2, 0.3), 2, 0.8),
    "robot mobilerobot amr agv": _box("robot", (0.9, 0.6, 0.5), (0.3, 0.2, 0.3), 1.2, 0.6),
}
BUILT_IN = {label: known for labels, known in _LABELS.items() for label in labels.split()}
UNKNOWN = ObjectClass(shape="upright", speed=2, agility=0.8, on_floor=True)
# Bodies narrow towards feet and heads, wheels and cabins. All as shares: what the footprint loses
# at the floor and at the top, and the heights between which it is widest.
SHAPES = {
    "person": (0.4, 0.4, 0.3, 0.8),
    "car": (0.3, 0.45, 0.15, 0.6),
    "van": (0.25, 0.15, 0.15, 0.6),
    "truck": (0.15, 0.0, 0.15, 0.6),
    "bus": (0.2, 0.0, 0.15, 0.6),
    "forklift": (0.15, 0.3, 0.15, 0.6),
}
PRISM = (0.0, 0.0, 0.3, 0.8)


def _plain(label: str) -> str:
    return re.sub(r"[\s_.-]", "", label).casefold()


def class_of(label: str, own: Mapping[str, ObjectClass]) -> ObjectClass:
    """A label's class in full: a scene's `own` figures, then the built-in ones, then a guess."""
    name = _plain(label)
    known = {"family": name}
    for source in (BUILT_IN, {_plain(label): given for label, given in own.items()}):
        if name in source:
            known |= source[name].model_dump(exclude_none=True)
    return UNKNOWN.model_copy(update=known)


def is_person(label: str, own: Mapping[str, ObjectClass]) -> bool:
    return class_of(label, own).family == PERSON.family


def shape_of(label: str) -> tuple[float, ...]:
    known = BUILT_IN.get(_plain(label))
    return next((shape for like, shape in SHAPES.items() if BUILT_IN[like] is known), PRISM)
