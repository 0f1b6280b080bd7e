"""Where the scenes come from: a file, or SceneScape's Manager."""

from pathlib import Path

from floortrack.calibration.scene.files import load_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.tracker.service.scenescape.manager import Manager
from floortrack.tracker.service.settings import ServiceSettings


class SceneFile:
    """With N shards, shard I serves the scenes in places I, I + N, ... of the file."""

    def __init__(self, path: Path, share: tuple[int, int]) -> None:
        self._path, self._share = path, share
        self._loaded: object = None

    def changed(self) -> bool:
        return self._version() != self._loaded

    def load(self) -> list[Scene]:
        self._loaded = self._version()
        index, count = self._share
        return load_scenes(self._path)[index::count]

    def _version(self) -> object:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def open_source(settings: ServiceSettings) -> SceneFile | Manager:
    if settings.scene_file:
        return SceneFile(settings.scene_file, settings.share)
    if settings.manager and settings.manager_auth:
        return Manager(
            settings.manager, settings.manager_auth, settings.manager_ca_cert, settings.share
        )
    raise InputError("there are no scenes to serve: give a scene file, --manager or --config")
