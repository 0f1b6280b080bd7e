"""What one camera detected at one instant: the engine's input."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from floortrack.common.arrays import Floats, Ints


class Frame(msgspec.Struct, frozen=True, eq=False):
    """The n detections in one image. An empty frame says that the camera saw nothing.

    Attributes:
        camera: The camera's `uid` in the scene.
        time: Capture time in seconds, on the clock that all cameras share.
        boxes: (n, 4) left, top, right, bottom in pixels of the raw, still distorted image.
        scores: (n,) confidences from 0 to 1; NaN or None where the detector gives none.
        categories: One label for all the detections, or one each.
        embeddings: (n, d) appearance vectors; a row of zeros where there is none.
        cuboids: (n, 10) 3D detections in the sensor's frame: centre x, y, z and three extents in
            metres, then a quaternion x, y, z, w (NaN if unknown). A detection is a row of
            either `boxes` or `cuboids`, and NaN in the other.
        metadata: Attributes of each detection, carried on to its track.
        track_ids: (n,) the IDs that the source's own tracker gave them in this camera; -1 for none.
        moving_only: The source reports only what moves, so it says nothing of who stands still.
        skips_empty: The source may leave out empty frames, as one that is `moving_only` may too.
    """

    camera: str
    time: float
    boxes: Floats
    scores: Floats | None = None
    categories: str | Sequence[str] = "person"
    embeddings: np.ndarray | None = None
    cuboids: Floats | None = None
    metadata: Sequence[dict[str, Any] | None] | None = None
    track_ids: Ints | None = None
    moving_only: bool = False
    skips_empty: bool = False
