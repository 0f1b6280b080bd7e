"""A recording: a scene, what its cameras detected, and the truth."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from calibration.scene import Scene
from evaluation.snapshots import Snapshot
from tracker.frame import Frame

Boxes = Literal["annotated", "detector", "simulated", "unknown"]
Area = tuple[float, float, float, float]  # x from, x to, y from, y to, in metres


@dataclass(frozen=True, eq=False)
class Recording:
    """Each call of `frames` or `truth` starts a new stream, in order of time."""

    name: str
    scene: Scene
    fps: float  # of the truth
    frames: Callable[[], Iterator[Frame]]
    truth: Callable[[], Iterator[Snapshot]]
    boxes: Boxes = "unknown"
    scored_area: Area | None = None  # for the scorer alone: truth outside it does not count
    videos: Mapping[str, Path] = field(default_factory=dict)  # by camera: a file or image folder
