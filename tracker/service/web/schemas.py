"""What the REST API gives. The docstrings and examples are shown at /docs."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from floortrack.tracker.service.cameras import Status

CAMERA = {
    "uid": "entrance",
    "resolution": [1920, 1080],
    "intrinsics": {"fx": 1048, "fy": 1048, "cx": 960, "cy": 540},
    "extrinsics": {"translation": [0.3, 0.3, 3.8], "rotation": [-132.1, 45.2, 32.7]},
}
SCENE = {
    "uid": "shop",
    "name": "Shop",
    "cameras": [CAMERA],
    "regions": [{"uid": "queue", "name": "Queue", "points": [[11, 2], [18, 2], [18, 4], [11, 4]]}],
    "tripwires": [{"uid": "door", "name": "Door", "points": [[1.6, 2], [6.6, 2]]}],
}
SceneDocument = Annotated[dict[str, Any], Field(examples=[SCENE])]
_POINT = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [13.40006, 52.50003]}}
GEOJSON = {
    "content": {
        "application/geo+json": {"example": {"type": "FeatureCollection", "features": [_POINT]}}
    }
}
TIME = "2026-04-07T08:15:30.250Z"


def example(value: Any, **more: Any) -> Any:
    return Field(examples=[value], **more)


class Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, allow_inf_nan=False)


class Refusal(Schema):
    detail: str = example("no such scene; /api/scenes lists them")
    """The cause, and what to do."""


class Health(Schema):
    status: Literal["healthy", "unhealthy"] = example("healthy")
    """Whether every thread is at work."""
    store: Literal["failing"] | None = example(None, default=None)
    """Present only if it is failing; /api/health says why."""


class Readiness(Schema):
    status: Literal["ready", "notready"] = example("ready")
    """Whether messages that are sent now will be tracked."""


class StoreHealth(Schema):
    status: Literal["ok", "failing", "none"] = example("ok")
    """Whether it can be written."""
    place: str | None = example("/var/lib/floortrack", default=None)
    """Its folder or address, without any password."""
    problem: str = example("", default="")
    """What is wrong with it, if anything is."""
    waiting_s: float = example(0, default=0)
    """Of history that is not stored yet."""
    dropped_s: float = example(0, default=0)
    """Of history that never will be."""


class Trouble(Schema):
    title: str = example("No broker")
    """In a few words."""
    detail: str = example("the broker at mqtt://hub:1883 cannot be used: Connection refused")
    """The cause, and what follows from it."""
    scene: str | None = example(None)
    """The scene that it concerns, unless it concerns all."""


class HealthDetails(Schema):
    status: Literal["healthy", "unhealthy"] = example("healthy")
    """As at /healthz."""
    store: StoreHealth
    """Where state and history are kept."""
    standby: list[str] = example([])
    """The scenes that another instance writes."""
    problems: list[Trouble]
    """All that the page's header shows, but for single cameras' faults."""


class SceneSummary(Schema):
    uid: str = example("shop")
    """As in its topics."""
    name: str = example("Shop")
    """For people."""
    cameras: list[str] = example(["entrance", "tills"])
    """Their uids."""
    tracks: int = example(14)
    """How many objects are tracked now."""
    warning: str = example("")
    """Empty, unless the calibration makes giants or dwarfs."""


class SiteSummary(Schema):
    uid: str = example("depot")
    """As in its topics."""
    scenes: list[str] = example(["dock", "hall"])
    """Those that the scene file has of it, whichever replicas serve them."""
    heard: list[str] = example(["dock", "hall"])
    """The scenes whose tracks are coming in now."""
    publishes: bool = example(True)
    """Whether it is this replica that publishes the site's topic."""
    tracks: int = example(31)
    """How many objects are tracked now."""


class TrackEntry(Schema):
    """As in the scene messages, further fields included. It is in the world frame."""

    model_config = ConfigDict(extra="allow")

    id: str = example("6f1c0a52-3d4e-5b7a-9c21-8e0f4d6b2a13")
    """It stays the same for as long as the object is tracked."""
    category: str = example("person")
    """The detectors' label for it."""
    translation: tuple[float, float, float] = example([4.21, 2.87, 0])
    """The centre of its base, in metres."""
    velocity: tuple[float, float, float] = example([0.92, -0.31, 0])
    """In metres a second."""
    size: tuple[float, float, float] = example([0.45, 0.45, 1.76])
    """Length, width and height in metres."""
    rotation: tuple[float, float, float, float] = example([0, 0, -0.162, 0.987])
    """Its heading, as a quaternion x, y, z, w."""


class SceneTracks(Schema):
    """A scene message with all categories."""

    id: str = example("shop")
    """The scene's uid."""
    name: str = example("Shop")
    """And its name."""
    timestamp: str | None = example(TIME)
    """The capture time of the latest step; null while the cameras are silent."""
    objects: list[TrackEntry]
    """One for each object."""


class CameraReport(Schema):
    uid: str = example("entrance")
    """As in its topic."""
    name: str = example("Entrance")
    """For people."""
    scene: str = example("shop")
    """The uid of its scene."""
    status: Status = example("late")
    """Its worst fault, or `ok`."""
    detail: str = example("its frames come 0.6 s after the other cameras': check its link")
    """The cause of that status."""
    messages: int = example(53_211)
    """Frames that could be read."""
    dropped: int = example(2)
    """Messages that were of no use."""
    rate: float | None = example(15.0)
    """Frames in a second of capture time."""
    lag_s: float = example(0.6)
    """Behind the scene's quickest camera."""
    age_s: float | None = example(0.03)
    """Since its last frame arrived."""
    clock_offset_s: float = example(0.0)
    """By which its stamps run ahead of the scene's time, stated and learned together."""
    noise_m: float | None = example(0.04)
    """Of its boxes' edges, as the engine has learned it."""
    moved: bool = example(False)
    """Whether it seems to have been knocked."""
    set_aside: bool = example(False)
    """Whether it disagrees with the other cameras, as the scene states it."""
    residual_m: float | None = example(0.06)
    """By how much it disagrees with the other cameras."""


class MaskOffer(Schema):
    category: str = example("person")
    """What it is taken for."""
    position: tuple[float, float] = example([3.0, 2.0])
    """Where it stands, in metres."""
    polygon: list[tuple[float, float]] = example([[2.6, 1.6], [3.4, 1.6], [3.4, 2.4], [2.6, 2.4]])
    """For the scene's `ignore`."""


class Visits(Schema):
    occupancy: int = example(3)
    """Shown inside now."""
    hidden: int = example(1)
    """Out of sight, but not taken to have left."""
    entries: int = example(128)
    """Visits that have begun."""
    exits: int = example(124)
    """Visits that have ended."""
    dwell_s: float = example(5332.5)
    """The length of those that have ended, together."""


class Crossings(Schema):
    forward: int = example(412)
    """Along the arrowhead, which is direction +1 in events."""
    backward: int = example(398)
    """Against it."""


class Zone(Schema):
    id: str = example("queue")
    """Its uid."""
    name: str = example("Queue")
    """For people."""
    since: str | None = example(TIME)
    """When it began to count."""


class RegionCounts(Visits, Zone):
    mean_dwell_s: float | None = example(43.0)
    """Of the visits that have ended."""
    categories: dict[str, Visits]
    """The same counts for each category."""


class TripwireCounts(Crossings, Zone):
    categories: dict[str, Crossings]
    """The same counts for each category."""


class ZoneReport(Schema):
    regions: list[RegionCounts]
    """In the scene's order."""
    tripwires: list[TripwireCounts]
    """Likewise."""
