"""Finding the cameras in a document, and their keys under the many names that people give them."""

import re
from collections.abc import Iterator
from typing import Any

from floortrack.calibration.importers.documents import flat_numbers, numbers
from floortrack.common.arrays import Floats

# Without case and punctuation, the likeliest first.
MATRIX = "cameramatrix k intrinsicmatrix intrinsicsmatrix intrinsics intrinsic mtx cammatrix cammtx"
MATRIX += " cameraintrinsics calibrationmatrix kmatrix matrix"
TRANSLATION = "tvec t translation translationvector translationmatrix trans"
POSITION = "position cameraposition center centre cameracenter"
TO_CAMERA = "worldtocamera worldtocam world2cam w2c tcw extrinsicmatrix extrinsics extrinsic rt"
TO_WORLD = "cameratoworld camtoworld cam2world c2w twc"
EITHER_WAY = "pose camerapose transform transformmatrix transformationmatrix"
POSES = " ".join([TRANSLATION, POSITION, TO_CAMERA, TO_WORLD, EITHER_WAY])

_SECTION = re.compile(
    r"(camera|image)?(intrinsics?|extrinsics?|pose|lens|calibration|info|size|resolution|dist\w*)?"
    r"(param(eter)?s|matrix)?"
)


class Record:
    """One camera's keys, from whichever sections and files hold them. Reading one removes it."""

    def __init__(self, *entries: dict[str, Any]) -> None:
        self.places: dict[str, tuple[dict[str, Any], str]] = {}
        for entry in entries:
            self.add(entry)

    def add(self, entry: dict[str, Any]) -> None:
        sections = []
        for key, value in entry.items():
            name = re.sub(r"[\W_]", "", key.lower().removeprefix("camera."))  # ORB-SLAM's prefix
            if isinstance(value, dict) and not value.keys() & {"data", "x"}:
                sections += [value] * bool(_SECTION.fullmatch(name))
            elif value is not None:
                self.places.setdefault(name, (entry, key))
        for section in sections:
            self.add(section)

    def find(self, names: str) -> str | None:
        return next((name for name in names.split() if name in self.places), None)

    def peek(self, name: str) -> Any:
        entry, key = self.places[name]
        return entry[key]

    def take(self, names: str) -> Any:
        if (name := self.find(names)) is None:
            return None
        entry, key = self.places.pop(name)
        return entry.pop(key)

    def numbers(self, names: str, *counts: int) -> Floats:
        name = self.find(names)
        entry, key = self.places.pop(name) if name else ({}, names.split()[0])
        return numbers(entry, key, *counts)

    def number(self, names: str, default: float | None = None) -> float:
        missing = default is not None and not self.find(names)
        return (default or 0.0) if missing else float(self.numbers(names, 1)[0])

    def _holds(self, names: str) -> bool:
        present = [name for name in names.split() if name in self.places]
        return any(len(flat_numbers(self.peek(name))) > 2 for name in present)

    @property
    def has_lens(self) -> bool:
        return self._holds(MATRIX) or "fx" in self.places

    @property
    def has_pose(self) -> bool:
        return self._holds(POSES)


def camera_entries(data: Any, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each mapping that holds a lens or a pose, at any depth, with the key that it stands under."""
    if isinstance(data, dict) and ((record := Record(data)).has_lens or record.has_pose):
        yield name, data
    elif isinstance(data, dict | list):
        for key, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from camera_entries(item, str(key))
