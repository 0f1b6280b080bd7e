"""Where the scenes come from: a file, or SceneScape's Manager."""

import re
from collections.abc import Iterable
from pathlib import Path

from floortrack.calibration.scene.files import load_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.common.errors import InputError
from floortrack.common.names import TOPIC_FILTER, is_uid
from floortrack.tracker.service.mqtt.topics import CameraTopics, own_topics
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


def camera_topics(settings: ServiceSettings, further: Iterable[str] = ()) -> CameraTopics:
    """All that a service with these settings hears, and `further` ones, each as CAMERA=TOPIC."""
    has_scenes = settings.scene_file or settings.manager
    own = own_topics(open_source(settings).load()) if has_scenes else {}
    for argument in further:
        camera, _, topic = argument.partition("=")
        if not is_uid(camera) or not re.fullmatch(TOPIC_FILTER, topic):
            raise InputError(f"{argument!r} is not CAMERA=TOPIC, as in east=cam1/onvif-mj/#")
        own[camera] = topic
    return CameraTopics(settings, own)
