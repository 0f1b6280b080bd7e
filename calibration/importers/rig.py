"""What each importer is told, and what it gives back."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from floortrack.calibration.camera import Camera, Size
from floortrack.calibration.scene.model import Region, Tripwire
from floortrack.common.arrays import Floats


@dataclass(frozen=True)
class Options:
    """What a source may leave unsaid: the options of `calibrate import` by these names."""

    units: str | None = None
    resolution: Size | None = None
    up: str | None = None
    pose: str | None = None  # "world-to-camera" or "camera-to-world"
    model: str | None = None
    focal: float | None = None
    align: Path | None = None
    lens_of: str | None = None
    rectified: bool = False
    check: bool = True


@dataclass
class Rig:
    """Cameras in their source's own world and units."""

    cameras: list[Camera]
    units: str | None = None  # if the source implies them
    z_vertical: bool = False  # the format says so
    floorless: str = ""  # why its world has no floor, if it has none
    posed: bool = True  # or else its one camera is only a lens
    regions: list[Region] = field(default_factory=list)
    tripwires: list[Tripwire] = field(default_factory=list)
    points: Callable[[Collection[str]], dict[str, Floats]] = lambda names: {}  # its landmarks
