"""The detection files named on a command line."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.faults import Faults, quote
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.boxes import holds_table, read_boxes
from floortrack.tracker.io.files.image_sizes import rescaled, within_images
from floortrack.tracker.io.files.merge import merge_frames
from floortrack.tracker.io.files.messages import STDIN, camera_named_by, read_messages
from floortrack.tracker.io.files.runs import read_ahead
from floortrack.tracker.io.files.tables.rows import TableOptions


@dataclass(frozen=True)
class Source:
    path: Path
    camera: str | None  # whose boxes they are, if the user said so

    @property
    def size(self) -> int | None:
        """In bytes; None for a pipe."""
        stored = self.path != STDIN and (self.path.is_file() or self.path.is_dir())
        return self.path.stat().st_size if stored else None

    @property
    def is_table(self) -> bool:
        return self.size is not None and holds_table(self.path)


def parse_source(argument: str, scene: Scene) -> Source:
    """From FILE or CAMERA=FILE, where a file may be a folder of labels."""
    camera, equals, name = argument.partition("=")
    if not equals or Path(argument).exists():
        source = Source(Path(argument), None)
    elif camera in (uids := [camera.uid for camera in scene.cameras]):
        source = Source(Path(name).expanduser(), camera)
    else:
        raise InputError(f"{argument}: no camera {camera!r} in the scene, which has {quote(uids)}")
    if source.path != STDIN and not source.path.exists():
        raise InputError(f"{source.path}: no such file of detections")
    return source


def read_sources(
    sources: Sequence[Source],
    scene: Scene,
    options: TableOptions,
    faults: Faults,
    advance: Callable[[float], None] | None = None,
    strict: bool = False,
) -> Iterator[Frame]:
    """The frames of all the sources, merged by capture time.

    `strict` refuses a source whose boxes lie outside their images, which is otherwise passed on
    for the caller to diagnose.
    """
    known = {camera.uid for camera in scene.cameras}

    def read(source: Source) -> Iterator[Frame]:
        path, camera = source.path, source.camera
        if source.is_table:
            camera = camera or camera_named_by(path, known)
            frames = read_boxes(
                path, camera, faults=faults, scene=scene, advance=advance, **vars(options)
            )
        else:
            frames = read_messages(path, scene, faults, camera, advance, options.resolution)
        if options.resolution:
            frames = rescaled(frames, scene, options.resolution)
        return within_images(frames, scene, str(path)) if strict else frames

    if len(sources) == 1 and sources[0].size is None:
        return read(sources[0])  # a pipe may be live, so none of its frames is held back
    frames = merge_frames([read(source) for source in sources], scene)
    piped = any(source.size is None for source in sources)
    return frames if piped else read_ahead(frames, lambda frame: len(frame.boxes))
