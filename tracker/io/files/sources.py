"""The detection files named on a command line."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.faults import Faults, quote
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.files.boxes import read_boxes
from floortrack.tracker.io.files.merge import merge_frames
from floortrack.tracker.io.files.messages import STDIN, read_messages


@dataclass(frozen=True)
class Source:
    path: Path
    camera: str | None  # whose boxes they are, if the user said so

    @property
    def size(self) -> int | None:
        """In bytes; None for a pipe."""
        return self.path.stat().st_size if self.path != STDIN and self.path.is_file() else None

    @property
    def is_table(self) -> bool:
        if self.path.suffix.lower() not in (".csv", ".tsv", ".txt") or self.size is None:
            return False
        with self.path.open("rb") as file:
            return b'{"' not in file.read(64)  # messages are often captured to a .txt


@dataclass(frozen=True)
class TableOptions:
    """What a table may leave unsaid."""

    fps: float | None
    start: float
    category: str


def parse_source(argument: str, scene: Scene) -> Source:
    """From FILE or CAMERA=FILE."""
    camera, equals, name = argument.partition("=")
    if not equals or Path(argument).exists():
        source = Source(Path(argument), None)
    elif camera in (uids := [camera.uid for camera in scene.cameras]):
        source = Source(Path(name).expanduser(), camera)
    else:
        raise InputError(f"{argument}: no camera {camera!r} in the scene, which has {quote(uids)}")
    if source.path != STDIN and (not source.path.exists() or source.path.is_dir()):
        raise InputError(f"{source.path}: no such file of detections")
    return source


def read_sources(
    sources: Sequence[Source],
    scene: Scene,
    options: TableOptions,
    faults: Faults,
    advance: Callable[[float], None] | None = None,
) -> Iterator[Frame]:
    """The frames of all the sources, merged by capture time."""
    known = {camera.uid for camera in scene.cameras}

    def read(source: Source) -> Iterator[Frame]:
        if not source.is_table:
            return read_messages(source.path, scene, faults, source.camera, advance)
        camera = source.camera or _named_by(source.path, known)
        fps, start, category = options.fps, options.start, options.category
        return read_boxes(source.path, camera, fps, start, category, faults, known, advance)

    if len(sources) == 1 and sources[0].size is None:
        return read(sources[0])  # a pipe may be live, so none of its frames is held back
    return merge_frames([read(source) for source in sources], scene)


def _named_by(path: Path, known: set[str]) -> str | None:
    """The camera of CAMERA.txt, CAMERA/det.txt or CAMERA/det/det.txt, or the scene's only one."""
    names = [path.stem, *(folder.name for folder in path.absolute().parents[:2])]
    return next((name for name in names if name in known), min(known) if len(known) == 1 else None)
