"""What the set-up routes take and give. The docstrings and examples are shown at /docs."""

from typing import Annotated, Any, Literal

from pydantic import Field

from floortrack.calibration.scene.entries import Coordinate, Pixels, TopicFilter
from floortrack.calibration.solvers.points import MOST_PAIRS
from floortrack.tracker.service.setup.listener import Need
from floortrack.tracker.service.web.schemas import CAMERA, SceneDocument, Schema, example

Point = tuple[Coordinate, Coordinate]
VERSION = "9f2c4e7a1b0d3c58"
CameraDocument = Annotated[dict[str, Any], Field(examples=[CAMERA])]
Paths = Annotated[list[list[Point]], Field(examples=[[[[1.2, 0.4], [1.5, 1.1], [2.3, 1.6]]]])]


class SceneFileContents(Schema):
    file: str = example("shop.json")
    """The scene file's name."""
    version: str = example(VERSION)
    """Of its content, to send back with a change. Empty while there is no file."""
    locked: str = example("")
    """Why it cannot be edited, if it cannot."""
    scenes: list[SceneDocument]
    """As in a scene file, but always in the nested form and in metres."""


class Draft(Schema):
    scene: SceneDocument
    """A whole scene, saved or not."""


class Change(Draft):
    version: str = example(VERSION)
    """Of the file that the scene was read from."""


class Move(Draft):
    turn_deg: Coordinate = example(90, default=0)
    """Anticlockwise, about the origin."""
    stretch: float = example(1.04, default=1, ge=0.01, le=100)
    """A factor for all places, and for the cameras' heights."""
    shift: Point = example([12.5, 0], default=(0, 0))
    """Metres, after turning and stretching."""


class Plan(Schema):
    map: str = example("plan-3fa85f645717.png")
    """Its name, for a scene's `map`."""
    resolution: tuple[int, int] = example([2000, 1200])
    """Width and height in pixels."""


class CameraFacts(Schema):
    """What a camera's messages do not say. Whatever is left out stays as it was."""

    resolution: tuple[Pixels, Pixels] | None = example([1920, 1080], default=None)
    """Of the picture that its boxes refer to."""
    fisheye: bool = example(False, default=False)
    """Whether it has a fisheye lens."""
    fov_deg: float | None = example(None, default=None, ge=1, le=170)
    """Across its diagonal. Needed only if its boxes are normalised by a lens that is not stated."""
    topic: TopicFilter | None = example(None, default=None)
    """An MQTT topic of its own, on which to listen for it."""


class HeardCamera(CameraFacts):
    """A camera that has been heard, or that is in a scene."""

    uid: str = example("entrance")
    """As in its topic."""
    scene: str | None = example(None)
    """The scene that has it, if one does."""
    needs: Need | None = example("resolution")
    """What must be said of it before it can be calibrated."""
    likely_resolution: tuple[int, int] = example([1920, 1080])
    """The smallest usual size that holds its boxes so far."""
    age_s: float | None = example(0.07)
    """Since its last message."""
    boxes: list[list[float]] = example([[812, 304, 901, 566]])
    """Of its last frame: left, top, right and bottom in pixels."""
    problem: str = example("")
    """Why its latest messages or boxes were refused, if they were."""


class Hearing(Schema):
    broker: str = example("mqtt://127.0.0.1:1883")
    """Where cameras should publish."""
    topic: str = example("scenescape/data/camera/")
    """And on which topic, before their uid."""
    cameras: list[HeardCamera]
    """In order of uid."""


class WalkStart(Schema):
    into: str | None = example(None, default=None)
    """A saved scene, whose cameras stay and give the frame. Without it the frame is new."""


class Verdict(Schema):
    uid: str = example("entrance")
    """The camera."""
    status: Literal["waiting", "good", "rough", "alone", "apart", "left out"] = example("good")
    """`good`, `rough` and `alone` are placed. `apart` shares no view with those."""
    detail: str = example("it shares people with tills, aisles")
    """The reason, and what would help."""
    error_m: float | None = example(0.12)
    """To expect in where it puts people."""
    seconds: int = example(48)
    """For which it has seen people."""
    coverage: list[list[int]] = example([[0, 0, 3], [5, 41, 12]])
    """How often feet were in each cell of its picture: 9 rows of 16, from the top left."""


class WalkState(WalkStart):
    running: bool = example(True)
    """It ends when stopped, when one of its cameras is saved, or after half an hour."""
    doing: str = example("placing tills")
    """What the solver is at, if it is."""
    done: float = example(0.45)
    """The share of that try."""
    tries: int = example(2)
    """That have ended. The result changes with this."""
    problem: str = example("")
    """Why the last one failed, if it did."""
    cameras: list[Verdict]
    """Those that are to be placed."""


class WalkResult(Schema):
    cameras: list[CameraDocument]
    """Those that were placed, for a scene's `cameras`."""
    paths: Paths
    """The walks that placed them, in metres."""
    scale_sd: float | None = example(0.06)
    """By what share the scale is unsure, if it rests on people's height."""


class Pair(Schema):
    pixel: Point = example([412, 880])
    """In the camera's picture, at the resolution of its boxes."""
    point: Point = example([3.5, 2.0])
    """The same spot on the floor, in metres."""


class Pairs(Schema):
    pairs: list[Pair] = Field(max_length=MOST_PAIRS)
    """Four or more. From six, a wrong one is found and left out."""
    solve_lens: bool = example(False, default=False)
    """Solve the focal length and distortion even though they are known."""


class PairFit(Schema):
    used: bool = example(True)
    """False for an outlier."""
    error_px: float | None = example(1.4)
    """In the picture; null if the point is out of the camera's sight."""
    error_m: float | None = example(0.02)
    """On the floor; null if the pixel is above the horizon."""


class PointsResult(Schema):
    camera: CameraDocument
    """For a scene's `cameras`."""
    position_sd_m: float = example(0.05)
    """How well its position is known."""
    pairs: list[PairFit]
    """In the order given."""
    grid: list[list[tuple[float | None, float | None]]] = example([[[10, 700], [640, 402]]])
    """Lines of the floor, in pixels. A null is a gap."""
    grid_m: float = example(1)
    """Their spacing."""
