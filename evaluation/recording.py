"""A recording: a scene, what its cameras detected, and the truth. On disk it is a folder."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from floortrack.calibration.scene.files import load_scenes, save_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.common.documents import explain, read_document, write_document
from floortrack.common.drafts import drafted, line_writers
from floortrack.common.errors import InputError
from floortrack.evaluation.losses import reported_losses
from floortrack.evaluation.snapshots import Snapshot, encode_snapshot, read_snapshots
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.merge import merge_frames
from floortrack.tracker.io.files.messages import read_messages
from floortrack.tracker.io.wire.camera_messages import encode_frame

FILES = SCENE, DETECTIONS, TRUTH, ABOUT = (
    "scene.json",
    "detections.jsonl",
    "truth.jsonl",
    "about.json",
)
MAP = "map.png"

Boxes = Literal["annotated", "detector", "simulated", "unknown"]
Area = tuple[float, float, float, float]  # x from, x to, y from, y to, in metres


@dataclass(frozen=True, eq=False)
class Recording:
    """Each call of `frames` or `truth` starts a new stream, in order of time."""

    name: str
    scene: Scene
    fps: float  # nominal: the truth, or the cameras, may leave frames out
    frames: Callable[[], Iterator[Frame]]
    truth: Callable[[], Iterator[Snapshot]]
    boxes: Boxes = "unknown"
    scored_area: Area | None = None  # for the scorer alone: truth outside it does not count
    # By camera, a video or a folder of images. Picture k is that camera's k-th frame.
    videos: Mapping[str, Path] = field(default_factory=dict)
    members: tuple[Scene, ...] = ()  # the scenes of a site, if `scene` is all of them as one


class _About(BaseModel):
    fps: float = Field(gt=0, le=1000)
    scored_area: Area | None = None
    boxes: Boxes = "unknown"
    videos: dict[str, Path] = {}  # relative to the folder


def read_recording(folder: Path) -> Recording:
    require_files(folder, FILES, "a recording folder")
    try:
        about = _About.model_validate(read_document(folder / ABOUT))
    except ValidationError as error:
        raise InputError(f"{folder / ABOUT}: {explain(error)}") from None
    scenes = load_scenes(folder / SCENE)
    scene = scenes[0] if len(scenes) == 1 else _whole_site(scenes, folder / SCENE)
    return Recording(
        folder.resolve().name,
        scene,
        about.fps,
        partial(read_frames, folder / DETECTIONS, scene),
        partial(read_snapshots, folder / TRUTH),
        about.boxes,
        about.scored_area,
        {uid: folder / path for uid, path in about.videos.items()},
        tuple(scenes) if len(scenes) > 1 else (),
    )


def _whole_site(scenes: list[Scene], path: Path) -> Scene:
    site = scenes[0].site
    if not site or any(scene.site != site for scene in scenes):
        raise InputError(
            f"{path} holds several scenes, and the truth has one world frame: keep one of "
            f"{[scene.uid for scene in scenes]}, or give them all the same site"
        )
    cameras = {camera.uid: camera for scene in scenes for camera in scene.cameras}
    surfaces = {surface.points: surface for scene in scenes for surface in scene.surfaces}
    return Scene(site, site, tuple(cameras.values()), surfaces=tuple(surfaces.values()), site=site)


def holds_recording_of(scene: Scene, folder: Path) -> bool:
    try:
        return read_recording(folder).scene.uid == scene.uid
    except InputError:
        return False


def write_recording(
    recording: Recording, folder: Path, draw_map: Callable[[Path], float] | None = None
) -> None:
    """Nothing in the folder changes unless the whole recording could be read.

    `draw_map` writes a floor plan for the scene, and returns its pixels per metre.
    """
    scene = recording.scene
    with line_writers([folder / DETECTIONS, folder / TRUTH], live=False) as (detection, truth):
        for frame in recording.frames():
            detection(encode_frame(frame, embeddings=True))
        for snapshot in recording.truth():
            truth(encode_snapshot(snapshot))
    if draw_map:
        with drafted(folder / MAP) as draft:
            scene = replace(scene, map_image=folder / MAP, map_scale=draw_map(draft))
    save_scenes(recording.members or [scene], folder / SCENE)
    about = _About(fps=recording.fps, scored_area=recording.scored_area, boxes=recording.boxes)
    write_document(about.model_dump(mode="json", exclude_defaults=True), folder / ABOUT)


def read_frames(path: Path, scene: Scene) -> Iterator[Frame]:
    with reported_losses(str(path)) as faults:
        yield from merge_frames([read_messages(path, scene, faults)], scene)


def require_files(folder: Path, names: Iterable[str], layout: str) -> None:
    if missing := [name for name in names if not (folder / name).exists()]:
        raise InputError(f"{folder} looks like {layout}, but lacks {', '.join(missing)}")
