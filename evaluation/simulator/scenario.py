"""The scenario file: a floor, cameras, who moves there, and what goes wrong. Metres and seconds."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_validator, model_validator

from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.entries import parse_each
from floortrack.calibration.scene.model import ObjectClass
from floortrack.calibration.scene.surface_entry import parse_surface
from floortrack.common.documents import about, read_document
from floortrack.common.errors import InputError

Coordinate = Annotated[float, Field(ge=-10_000, le=10_000)]
Point = tuple[Coordinate, Coordinate]
Place = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)]  # z is 0 if left out
Length = Annotated[float, Field(gt=0, le=10_000)]
Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Rate = Annotated[float, Field(ge=0.1, le=240)]
Pixels = Annotated[int, Field(ge=64, le=16_384)]
MOST_COPIES, MOST_SURFACES = 2_000, 100


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class Repeated(Section):
    repeat: tuple[tuple[Annotated[int, Field(ge=1)], Coordinate, Coordinate], ...] = ()

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if math.prod(count for count, _, _ in self.repeat) > MOST_COPIES:
            raise ValueError(f"repeat makes more than {MOST_COPIES} copies")
        return self

    def shifts(self) -> list[tuple[float, float]]:
        """Where each copy lies. Every (count, dx, dy) in `repeat` adds an axis to a grid."""
        axes = [[(i * dx, i * dy) for i in range(count)] for count, dx, dy in self.repeat]
        return [
            (sum(dx for dx, _ in steps), sum(dy for _, dy in steps))
            for steps in itertools.product(*axes)
        ]


class Mount(Repeated):
    at: tuple[Coordinate, Coordinate, Length]
    looks_at: Place
    fov: float = Field(80, ge=5, le=150)  # horizontal, in degrees, before distortion
    resolution: tuple[Pixels, Pixels] = (1920, 1080)
    k1: float = Field(0, ge=-0.3, le=0.3)
    uid: str = Field("", pattern=r"^[\w.-]*$")
    fps: Rate | None = None
    clock_s: float | None = Field(None, ge=-600, le=600)


class Obstacle(Repeated):
    at: Point  # the corner with the least x and y
    size: tuple[Length, Length, Length]


class Queue(Section):
    at: Place
    towards: Point  # the line grows this way
    service_s: Seconds = 8
    share: Share = 0.6


class Crowd(Section):
    count: int = Field(ge=1, le=5_000)
    places: tuple[Place, ...] = Field((), max_length=200)  # none: spread over the free floor
    doors: tuple[Place, ...] = Field((), max_length=200)  # none: nobody comes or goes
    stay_s: Seconds = 60
    away_s: Seconds = 10
    pause_s: Seconds = 4
    speed: float = Field(1.3, ge=0.2, le=5)
    groups: Share = 0.25
    queue: Queue | None = None


class Leg(Section):
    through: tuple[Place, ...] = Field(min_length=1)
    reverse: bool = False
    wait_s: Seconds = 1


class Route(Repeated):
    kinds: dict[Literal["car", "truck", "forklift", "load"], Length] = Field(min_length=1)
    start: Place
    legs: tuple[Leg, ...] = Field(min_length=1)
    speed: float = Field(ge=0.05, le=100)
    turn_m: float = Field(1.5, ge=0.1, le=500)
    every_s: float | None = Field(None, ge=0.5, le=86_400)  # none: one vehicle, round and round
    heading_deg: float | None = None  # for something that does not turn as it travels

    @model_validator(mode="after")
    def _is_drivable(self) -> Self:
        stops = [self.start, *(place for leg in self.legs for place in leg.through)]
        stops = [(*stop, 0)[:3] for stop in stops]
        if any(math.dist(a, b) < 0.01 for a, b in itertools.pairwise(stops)):
            raise ValueError("a route names the same point twice in a row")
        if self.every_s is None and stops[0] != stops[-1]:
            raise ValueError("a route without every_s must end where it starts")
        return self


class Zone(Section):
    """Its points alone will do, on the floor."""

    points: tuple[Point, ...] = Field(min_length=2)
    level: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_points(cls, zone: Any) -> Any:
        return zone if isinstance(zone, Mapping) else {"points": zone}


class Polygon(Zone):
    points: tuple[Point, ...] = Field(min_length=3)


class DetectorErrors(Section):
    noise: float = Field(default=0.025, ge=0, le=0.5)
    misses: Share = 0.02
    false_boxes: float = Field(default=0.02, ge=0, le=100)
    confusion: Share = 0
    occlusion: bool = True
    embedding: int = Field(default=0, ge=0, le=4096)


class RigErrors(Section):
    """Standard deviations of what the scene file and the cameras' clocks get wrong."""

    rotation_deg: float = Field(default=0.1, ge=0, le=20)
    position_m: float = Field(default=0.02, ge=0, le=2)
    focal: float = Field(default=0.002, ge=0, le=0.2)
    clock_s: float = Field(default=0, ge=0, le=100)
    stagger: bool = True


class Scenario(Section):
    name: str = Field("scenario", pattern=r"\S")
    floor: tuple[Length, Length]
    seconds: float = Field(60, gt=0, le=31 * 86_400)
    fps: Rate = 10
    cameras: tuple[Mount, ...] = Field(min_length=1)
    surfaces: tuple[Surface, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    crowds: tuple[Crowd, ...] = ()
    routes: tuple[Route, ...] = ()
    detector: DetectorErrors = DetectorErrors()
    faults: RigErrors = RigErrors()
    scored_area: tuple[float, float, float, float] | None = None
    classes: dict[str, ObjectClass] = {}
    regions: dict[str, Polygon] = {}
    tripwires: dict[str, Zone] = {}

    @field_validator("surfaces", mode="plain")
    @classmethod
    def _as_in_a_scene(cls, entries: Any) -> tuple[Surface, ...]:
        listed = Annotated[list[dict[str, Any]], Field(max_length=MOST_SURFACES)]
        return parse_each("surface", TypeAdapter(listed).validate_python(entries), parse_surface, 1)

    @model_validator(mode="after")
    def _has_movers(self) -> Self:
        if not self.crowds and not self.routes:
            raise ValueError("nothing moves; add crowds or routes")
        return self

    @model_validator(mode="after")
    def _has_the_levels(self) -> Self:
        for name, zone in [*self.regions.items(), *self.tripwires.items()]:
            if zone.level and zone.level not in [surface.uid for surface in self.surfaces]:
                raise ValueError(f"the level of {name!r}, {zone.level!r}, is no surface's uid")
        return self

    def blocks(self) -> list[tuple[float, float, float, float, float]]:
        """Every obstacle as x from, y from, x to, y to, height."""
        return [
            (x + dx, y + dy, x + dx + length, y + dy + width, height)
            for obstacle in self.obstacles
            for (x, y), (length, width, height) in [(obstacle.at, obstacle.size)]
            for dx, dy in obstacle.shifts()
        ]


def shipped() -> dict[str, Path]:
    """The scenarios that come with floortrack: in the wheel, or else in the checkout."""
    here = Path(__file__).parent
    folder = here / "scenarios"
    if not folder.is_dir():
        folder = here.parents[1] / "datasets" / "scenarios"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_scenario(source: str | Path | Mapping[str, Any], /, **overrides: Any) -> Scenario:
    """From a shipped name, a file or its contents. An override that is a mapping is merged."""
    document = dict(source) if isinstance(source, Mapping) else _read(source)
    for key, value in overrides.items():
        mergeable = isinstance(value, dict) and isinstance(document.get(key), dict)
        document[key] = document[key] | value if mergeable else value
    with about("scenario" if isinstance(source, Mapping) else str(source)):
        return Scenario.model_validate(document)


def _read(source: str | Path) -> dict[str, Any]:
    path = Path(source) if Path(source).is_file() else shipped().get(str(source).lower())
    if path is None:
        raise InputError(f"{source} is neither a scenario file nor one of: {', '.join(shipped())}")
    document = read_document(path)
    if not isinstance(document, dict):
        raise InputError(f"{path} should hold keys such as floor, cameras and crowds")
    return {"name": path.stem} | document
