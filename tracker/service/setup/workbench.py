"""All that a service holds for setting up, while editing is on."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from floortrack.calibration.scene.edits import Document
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.tracker.service.setup.editor import Conflict, Contents, SceneEditor
from floortrack.tracker.service.setup.listener import Heard, Listener
from floortrack.tracker.service.setup.traffic import Traffic
from floortrack.tracker.service.setup.trails import Trails, carried
from floortrack.tracker.service.setup.walk import Walk
from floortrack.tracker.service.worker import SceneWorker


class Workbench:
    def __init__(self, path: Path, workers: Callable[[], Mapping[str, SceneWorker]]) -> None:
        self.editor, self.traffic = SceneEditor(path), Traffic()
        self.listener = Listener(self.traffic)
        self.walk: Walk | None = None
        self._workers = workers
        self._trails: dict[str, Trails] = {}

    def scenes(self) -> list[Scene]:
        """The file's, which the service follows a moment later; its own while that is broken."""
        with suppress(Conflict, OSError):
            return list(self.editor.read().scenes.values())
        return [worker.scene for worker in self._workers().values()]

    def cameras(self) -> dict[str, Heard]:
        return self.listener.look({c.uid: c for scene in self.scenes() for c in scene.cameras})

    def start_walk(self, into: Scene | None) -> None:
        """For every camera that is in no scene, and of which enough is known."""
        new = [one.newcomer for one in self.cameras().values() if not (one.placed or one.needs)]
        if not new:
            raise Conflict("no camera is both in need of a place and of a known resolution")
        self.stop_walk()
        self.walk = Walk(self.traffic, new, into, lambda: bool(self._workers()))

    def stop_walk(self) -> None:
        if self.walk:
            self.walk.stop()

    def save(self, document: Document, version: str) -> Contents:
        """A walk ends when a camera of it has been placed."""
        contents = self.editor.save(document, version)
        placed = {camera.uid for scene in contents.scenes.values() for camera in scene.cameras}
        if self.walk and placed & self.walk.coverage.keys():
            self.stop_walk()
        return contents

    def follow_tracks(self) -> None:
        """Call it about twice a second, on one thread."""
        workers, known = self._workers(), self._trails
        trails = {uid: known.get(uid) or Trails(w.scene.cameras) for uid, w in workers.items()}
        for uid, worker in workers.items():
            trails[uid].add(worker.scene.cameras, worker.tracks)
        self._trails = trails

    def paths(self, scene: Scene) -> list[Floats]:
        """(k, 2) metres each: those of the walk, and those that have been tracked since."""
        solution, paths = self.walk and self.walk.solution, []
        for site in solution.sites if solution else ():
            paths += carried(site.paths, site.cameras, scene.cameras)
        if trails := self._trails.get(scene.uid):
            paths += carried(trails.paths(), trails.cameras, scene.cameras)
        return paths
