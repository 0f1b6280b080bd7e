"""The scenes of one site, each of which is tracked on its own."""

from collections.abc import Iterable

from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.engine.output.looks import Looks
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.engine.tracker import DEFAULT_SETTINGS, Tracker
from floortrack.tracker.site.board import Board
from floortrack.tracker.site.digest import Digest
from floortrack.tracker.site.handover import Handover
from floortrack.tracker.site.view import View
from floortrack.tracker.tracks import Tracks

PATIENCE_S = 2.0


class Site:
    def __init__(self, scenes: Iterable[Scene], settings: Settings = DEFAULT_SETTINGS) -> None:
        self._board = Board(settings.memory_s)
        self._handovers = {scene.uid: Handover(scene, self._board) for scene in scenes}
        self._view = View(self._handovers, PATIENCE_S)

    def update(self, scene: str, tracks: Tracks) -> tuple[Tracks, list[Tracks]]:
        named, digest = self._handovers[scene].name(tracks)
        return named, self._view.add(digest)

    def flush(self) -> list[Tracks]:
        return self._view.flush()
