"""Joins the messages of a source that sends each object of an image by itself."""

from dataclasses import dataclass

from floortrack.tracker.io.wire import limits
from floortrack.tracker.io.wire.descriptions import Description, TrackId
from floortrack.tracker.io.wire.detections import source_id

_SAME_IMAGE_S = 0.008  # between two parts, which may each be stamped as they are written

Whole = tuple[str, float, Description]  # with its camera and time


@dataclass(slots=True)
class _Image:
    time: float
    description: Description
    latest: float  # the stamp of its last part
    arrival: int  # likewise
    ids: set[TrackId]


class Joiner:
    """An image is whole once its camera begins the next, or another camera has begun two."""

    def __init__(self) -> None:
        self.open: dict[str, _Image] = {}  # by camera, the least recently heard first
        self._began: dict[str, int] = {}  # the arrival with which each camera's last image did
        self._arrivals = 0

    def add(self, camera: str, time: float, part: Description) -> list[Whole]:
        self._arrivals += 1
        image, (row,) = self.open.pop(camera, None), part.rows
        if image and _belongs(image, time, row[2]):
            whole, done = image.description, []
            if part.embeddings or whole.embeddings:
                whole.embeddings = whole.embeddings or [None] * len(whole.rows)
                whole.embeddings += part.embeddings or [None]
            whole.rows.append(row)
        else:
            done = self.begin(camera) + ([(camera, image.time, image.description)] if image else [])
            image = _Image(time, part, time, 0, set())
        image.latest, image.arrival = time, self._arrivals
        image.ids.add(row[2])
        self.open[camera] = image
        return done

    def begin(self, camera: str) -> list[Whole]:
        """A camera has begun an image. Returns those untouched since it began its last."""
        self._arrivals += 1
        before, self._began[camera] = self._began.get(camera, 0), self._arrivals
        done = []
        while self.open and self.open[oldest := next(iter(self.open))].arrival < before:
            image = self.open.pop(oldest)
            done.append((oldest, image.time, image.description))
        return done

    def flush(self) -> list[Whole]:
        images, self.open = self.open, {}
        return [(camera, image.time, image.description) for camera, image in images.items()]


def _belongs(image: _Image, time: float, track_id: TrackId) -> bool:
    repeats = track_id in image.ids and time != image.latest and source_id(track_id) >= 0
    roomy = len(image.description.rows) < limits.MAX_BOXES
    return abs(time - image.latest) <= _SAME_IMAGE_S and roomy and not repeats
