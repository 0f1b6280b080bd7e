"""A site's scenes in one process."""

from collections.abc import Iterable, Sequence

import numpy as np

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.common.polygons import union
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.engine.tracker import DEFAULT_SETTINGS
from floortrack.tracker.site import columns as c
from floortrack.tracker.site.appearance import Observer
from floortrack.tracker.site.board import Board
from floortrack.tracker.site.digest import tracks_of
from floortrack.tracker.site.handover import Handover
from floortrack.tracker.site.view import View
from floortrack.tracker.tracks import Tracks

PATIENCE_S = 2.0  # of capture time, for a scene that is behind the others


class Site:
    """Gives each object one ID in all of these scenes, which share a world frame.

    Each scene has a tracker of its own, with these `settings`. Use it from one thread.

    Args:
        merge: Whether `update` also gives the site's own steps.
    """

    def __init__(
        self, scenes: Iterable[Scene], settings: Settings = DEFAULT_SETTINGS, merge: bool = True
    ) -> None:
        scenes, board = list(scenes), Board(settings.memory_s)
        board.areas = union(scene.area for scene in scenes)
        self._handovers = {scene.uid: Handover(scene, board) for scene in scenes}
        self._view = View(self._handovers, PATIENCE_S) if merge else None

    def update(
        self, scene: str, tracks: Tracks, tracker: Observer | None = None
    ) -> tuple[Tracks, list[Tracks]]:
        """Take a step of the scene with this uid. Give its `tracker` to let appearance count.

        Returns that step under the site's IDs, and the steps of the whole site that it completes.
        """
        if scene not in self._handovers:
            raise InputError(f"the site has no scene {scene!r}, only {list(self._handovers)}")
        named, digest = self._handovers[scene].name(tracks, tracker)
        return named, self._view.add(digest) if self._view else []

    def flush(self) -> list[Tracks]:
        """The site's last steps, at the end of the input."""
        return self._view.flush() if self._view else []


def sites_of(scenes: Iterable[Scene]) -> dict[str, list[Scene]]:
    sites: dict[str, list[Scene]] = {}
    for scene in scenes:
        if scene.site:
            sites.setdefault(scene.site, []).append(scene)
    return sites


def as_one(scenes: Sequence[Scene]) -> Scene:
    """A scene with no cameras that stands for the site of these, in its output."""
    uid = scenes[0].site or ""
    earth = next((scene.georeference for scene in scenes if scene.georeference), None)
    lla = any(scene.output_lla for scene in scenes)
    return Scene(uid, uid, (), georeference=earth, output_lla=lla, site=uid)


def warm_up() -> None:
    """Load the kernels, compiling those that are not yet cached."""
    table = np.ones((1, c.COLUMNS))
    table[:, c.XY : c.YY] = 0
    site = Site(Scene(uid, uid, ()) for uid in "ab")
    for time, scene, key in (0.0, "a", "1"), (0.0, "b", "2"), (1.0, "a", "3"), (1.0, "b", "4"):
        site.update(scene, tracks_of(time, table, [key], ["person"], [()], [None]))
