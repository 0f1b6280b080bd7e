"""Everything that can be wrong with the input, and the tally of it."""

import reprlib
from collections import Counter
from collections.abc import Callable
from enum import StrEnum, auto


class Fault(StrEnum):
    TOO_LARGE = auto()
    BAD_UTF8 = auto()
    BAD_JSON = auto()
    BAD_XML = auto()
    MISSING_FIELD = auto()
    WRONG_TYPE = auto()
    BAD_TIMESTAMP = auto()
    UNKNOWN_CAMERA = auto()
    TOO_MANY_BOXES = auto()
    BAD_IMAGE = auto()
    DUPLICATE = auto()
    OUT_OF_ORDER = auto()
    TIME_JUMP = auto()
    TOO_LATE = auto()
    OVERLOAD = auto()
    BAD_DIGEST = auto()

    BAD_BOX = auto()
    NOT_FINITE = auto()
    EMPTY_BOX = auto()
    BAD_CONFIDENCE = auto()
    BAD_CATEGORY = auto()
    TOO_MANY_CATEGORIES = auto()

    BAD_EMBEDDING = auto()
    BAD_METADATA = auto()

    LATE = auto()
    CLOCK_OFFSET = auto()
    CLOCK_STEP = auto()
    CAMERA_RETURNED = auto()
    NEW_TIMELINE = auto()
    UNSCALED_CONFIDENCE = auto()

    @property
    def cost(self) -> str:
        """What is lost: a "message", a "box", an "attribute" of a box, or "" for nothing."""
        return _COSTS.get(self, "message")


_COSTS = {
    Fault.BAD_BOX: "box",
    Fault.NOT_FINITE: "box",
    Fault.EMPTY_BOX: "box",
    Fault.BAD_CONFIDENCE: "box",
    Fault.BAD_CATEGORY: "box",
    Fault.TOO_MANY_CATEGORIES: "box",
    Fault.BAD_EMBEDDING: "attribute",
    Fault.BAD_METADATA: "attribute",
    Fault.LATE: "",
    Fault.CLOCK_OFFSET: "",
    Fault.CLOCK_STEP: "",
    Fault.CAMERA_RETURNED: "",
    Fault.NEW_TIMELINE: "",
    Fault.UNSCALED_CONFIDENCE: "",
}


class Refused(Exception):
    """A message, or a part of one, that cannot be used."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(detail)
        self.fault, self.detail = fault, detail


class Faults:
    """Counts faults and passes each on to `listener(fault, camera, detail)`.

    `camera` is a uid of the scene or "", so it is safe as a metric's label.
    """

    def __init__(self, listener: Callable[[Fault, str, str], None] | None = None) -> None:
        self.counts: Counter[Fault] = Counter()
        self._listener = listener

    def add(self, fault: Fault, camera: str = "", detail: str = "") -> None:
        self.counts[fault] += 1
        if self._listener:
            self._listener(fault, camera, detail)


_brief = reprlib.Repr()
_brief.maxstring, _brief.maxlevel = 72, 2


def quote(value: object) -> str:
    """A sender's value for a log: short, on one line, and free of control characters."""
    return _brief.repr(value)


def printable(text: str) -> str:
    """Text from a file or a sender, with its control characters spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
