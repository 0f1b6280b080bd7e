"""Calibrating a site from nothing but the boxes of people who walk through it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.people.footing import FLAT
from floortrack.calibration.solvers.site.frame import Length
from floortrack.calibration.solvers.site.solve import Progress, Solution, solve
from floortrack.calibration.solvers.site.subject import Subject
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.footage import Collector, Reel


@dataclass(frozen=True)
class Newcomer:
    """A camera to place. Make one of unknown lens with `subject.guessed_camera`."""

    camera: Camera  # its pose is not used
    lens_known: bool = False


def calibrate_site(
    frames: Iterable[Frame],
    newcomers: Sequence[Newcomer],
    into: Scene | None = None,
    lengths: Sequence[Length] = (),
    progress: Progress | None = None,
) -> Solution:
    """Find the newcomers' poses, lenses and clock offsets.

    Args:
        frames: Of all cameras, each one's in order of time. Other cameras' are passed over.
        into: A scene whose cameras, but for any that a newcomer replaces, stay as they are and give
            the frame. Without it, each group of cameras that share a view gets its own.
        lengths: Measured ones, which set the scale in place of people's usual height.
        progress: Is told what is being done, and the share of the work that is. It may raise an
            exception to stop the work.
    """
    scene = staged(newcomers, into)
    collector = Collector(scene)
    for frame in frames:
        collector.add(frame)
    return place_newcomers(collector.reels, newcomers, into, lengths, progress)


def scenes_of(solution: Solution, uid: str, into: Scene | None = None) -> list[Scene]:
    """One for each site. A further one is called after its first camera too."""
    if into:
        placed = [Newcomer(camera) for site in solution.sites for camera in site.cameras]
        return [replace(into, cameras=staged(placed, into).cameras) for _ in solution.sites]
    uids = [f"{uid}-{site.cameras[0].uid}" if n else uid for n, site in enumerate(solution.sites)]
    return [Scene(uid, uid, site.cameras) for uid, site in zip(uids, solution.sites, strict=True)]


def staged(newcomers: Sequence[Newcomer], into: Scene | None) -> Scene:
    """All the cameras, for reading their boxes. Masks on the floor mean nothing to a newcomer."""
    cameras = {camera.uid: camera for camera in (into.cameras if into else ())}
    cameras |= {newcomer.camera.uid: newcomer.camera for newcomer in newcomers}
    return replace(into or Scene("", "", ()), cameras=tuple(cameras.values()), ignore=())


def place_newcomers(
    reels: Mapping[str, Reel],
    newcomers: Sequence[Newcomer],
    into: Scene | None = None,
    lengths: Sequence[Length] = (),
    progress: Progress | None = None,
) -> Solution:
    """`calibrate_site`, for frames that have been collected already."""
    known = {newcomer.camera.uid: newcomer.lens_known for newcomer in newcomers}
    subjects = [
        Subject(
            camera,
            reels[camera.uid].footage(),
            reels[camera.uid].shutter(),
            "pose" if camera.uid not in known else "lens" if known[camera.uid] else "size",
        )
        for camera in staged(newcomers, into).cameras
    ]
    return solve(subjects, lengths, progress, into.ground if into else FLAT)
