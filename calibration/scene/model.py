"""A scene: cameras that share one world frame, and what is defined on its floor."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from floortrack.calibration.camera import Camera, Polygon
from floortrack.calibration.ground import Ground, Surface
from floortrack.calibration.levels import Levels
from floortrack.calibration.scene.earth import Georeference

Point = tuple[float, float]  # world x, y in metres
Length = Annotated[float, Field(ge=0.01, le=500)]


class ObjectClass(BaseModel):
    """What is known of a category beforehand. Whatever is left out keeps its built-in value."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    shape: Literal["upright", "box"] | None = None  # a cylinder, or a cuboid with a heading
    size: tuple[Length, Length, Length] | None = None  # typical length, width, height in metres
    size_spread: tuple[Length, Length, Length] | None = None  # their standard deviations
    speed: Annotated[float, Field(gt=0, le=200)] | None = None  # typical, m/s
    agility: Annotated[float, Field(gt=0, le=100)] | None = None  # velocity change in 1 s, m/s
    on_floor: bool | None = None
    family: str | None = None  # categories of one family may label the same object


@dataclass(frozen=True)
class Region:
    uid: str
    name: str
    points: tuple[Point, ...]  # polygon, closed implicitly
    volumetric: bool = False
    height: float = 1.0
    buffer_size: float = 0.0
    min_stay_s: float = 0.0  # whoever is inside for less is passing by, and is not counted
    level: str | None = None  # the uid of a surface; None for the floor


@dataclass(frozen=True)
class Tripwire:
    uid: str
    name: str
    points: tuple[Point, ...]  # open line
    level: str | None = None


@dataclass(frozen=True)
class Feed:
    """How a camera's detections come, where the scene says so."""

    topic: str | None = None  # an MQTT filter of its own
    moving_only: bool | None = None  # None leaves it to the format of its messages


@dataclass(frozen=True, eq=False)
class Scene:
    uid: str
    name: str
    cameras: tuple[Camera, ...]
    area: tuple[Point, ...] = ()  # polygon outside which nothing is reported; empty: everywhere
    classes: dict[str, ObjectClass] = field(default_factory=dict)
    regions: tuple[Region, ...] = ()
    tripwires: tuple[Tripwire, ...] = ()
    map_image: Path | None = None  # floor plan whose bottom-left corner is the world origin
    map_scale: float | None = None  # its pixels per metre
    regulated_rate: float = 30.0  # Hz
    ignore: tuple[Polygon, ...] = ()  # floor on which no track is shown
    feeds: dict[str, Feed] = field(default_factory=dict)  # by camera
    georeference: Georeference | None = None
    output_lla: bool = False  # whether its messages have `lat_long_alt`
    time_zone: str = "UTC"  # whose hours and days its history has
    surfaces: tuple[Surface, ...] = ()  # elsewhere the floor is z = 0
    site: str | None = None  # scenes of one site share a world frame, and hand IDs over

    @cached_property
    def ground(self) -> Ground:
        return Ground(self.surfaces, min((c.position[2] for c in self.cameras), default=1.0))

    @cached_property
    def levels(self) -> Levels:
        return Levels(self.ground)
