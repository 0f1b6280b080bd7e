"""Pictures to frames of detections."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.frame import Frame
from floortrack.tracker.video import THRESHOLD, models
from floortrack.tracker.video.sources import Picture, calibrated_scale, camera_of

T = TypeVar("T")


class FrameMaker:
    """Boxes are in the pictures' own pixels; `calibrated` converts them."""

    def __init__(
        self,
        model: str,
        threshold: float = THRESHOLD,
        labels: Collection[str] = (),
        embedder: str | None = None,
        size: int | None = None,
    ) -> None:
        self._detector = models.Detector(model, threshold, size)
        self._embedder = models.Embedder(embedder) if embedder else None
        known = self._detector.labels
        self._labels = [models.plain_label(label) for label in labels] or known
        for label in self._labels:
            if label not in known:
                nearest = ", ".join(get_close_matches(label, set(known), 5, cutoff=0))
                raise InputError(f"{model} has no label {label!r}; its nearest are {nearest}")

    def __call__(self, pictures: Sequence[Picture]) -> list[Frame]:
        found = self._detector([picture.image for picture in pictures])
        return list(map(self._frame, pictures, found))

    def _frame(self, picture: Picture, found: models.Found) -> Frame:
        # The tracker knows that an edge is cut off by its lying on the border.
        boxes = np.clip(found.boxes, 0, np.tile(size_of(picture), 2)).round(1)
        keep = np.isin(found.labels, self._labels) & (boxes[:, 2:] - boxes[:, :2] >= 1).all(axis=1)
        boxes, labels = boxes[keep], [found.labels[row] for row in np.flatnonzero(keep)]
        embeddings = self._embedder(picture.image, boxes) if self._embedder and labels else None
        scores = found.scores[keep].round(3)
        return Frame(picture.camera, picture.time, boxes, scores, labels, embeddings)

    def frames(self, batches: Iterable[Sequence[Picture]], scene: Scene | None) -> Iterator[Frame]:
        for batch in batches:
            for picture, frame in zip(batch, self(batch), strict=True):
                yield calibrated(frame, size_of(picture), scene) if scene else frame


def size_of(picture: Picture) -> tuple[int, int]:
    return picture.image.shape[1], picture.image.shape[0]


def calibrated(frame: Frame, size: tuple[int, int], scene: Scene) -> Frame:
    """From a picture of this width and height to its camera's resolution in the scene."""
    scale = calibrated_scale(camera_of(scene, frame.camera), size)
    return replace(frame, boxes=(frame.boxes * np.tile(scale, 2)).round(2))


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
