"""Telling a person what was wrong with the input, without flooding the terminal."""

import sys
from collections.abc import Iterable, Iterator

from floortrack.common.errors import InputError
from floortrack.tracker.faults import Fault, Faults
from floortrack.tracker.frame import Frame

_SHOWN = 10  # of each kind
_HEADINGS = {
    "message": "Messages skipped",
    "box": "Boxes skipped",
    "attribute": "Attributes left out",
    "": "Noted, with nothing lost",
}


class Report:
    """Prints the first faults of each kind on standard error as they come, and counts them all."""

    def __init__(self) -> None:
        self.faults = Faults(self._show)
        self.frames = self.boxes = 0

    def count(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Passes the frames on, and raises InputError at their end if none could be used."""
        for frame in frames:
            self.frames += 1
            self.boxes += len(frame.boxes)
            yield frame
        if not self.frames or (not self.boxes and any(f.cost == "box" for f in self.faults.counts)):
            why = " ".join(self.summary()) or "It is empty."
            if Fault.BAD_JSON in self.faults.counts:
                why += " Each line must be one whole JSON message."
            raise InputError(f"nothing in the input can be tracked. {why}")

    def summary(self) -> list[str]:
        lines = []
        for cost, heading in _HEADINGS.items():
            counts = [f"{n} {f}" for f, n in self.faults.counts.most_common() if f.cost == cost]
            if counts:
                lines.append(f"{heading}: {', '.join(counts)}.")
        return lines

    def _show(self, fault: Fault, camera: str, detail: str) -> None:
        count = self.faults.counts[fault]
        if fault is Fault.LATE or count > _SHOWN + 1:
            return
        about = f"{fault}, camera {camera}" if camera else fault
        line = f"{detail} ({about})" if count <= _SHOWN else f"further {fault} is only counted"
        print("warning:" if fault.cost else "note:", line, file=sys.stderr)
