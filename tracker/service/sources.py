"""Where the scenes come from: a file, or SceneScape's Manager."""

import re
from collections.abc import Iterable
from pathlib import Path

from floortrack.calibration.scene.files import parse_site, unseen_map
from floortrack.calibration.scene.model import Scene
from floortrack.common.documents import read_document
from floortrack.common.errors import InputError
from floortrack.common.names import TOPIC_FILTER, is_uid
from floortrack.tracker.service.mqtt.topics import CameraTopics, own_topics
from floortrack.tracker.service.scenescape.manager import Manager
from floortrack.tracker.service.settings import ServiceSettings


class SceneFile:
    """With N shards, shard I serves the scenes in places I, I + N, ... of the file.

    Args:
        awaited: It has no scenes until it is first written, and that is no fault.
    """

    def __init__(self, path: Path, share: tuple[int, int], awaited: bool = False) -> None:
        self._path, self._share, self._awaited = path, share, awaited
        self.unseen_maps: dict[str, str] = {}  # by scene: why its map cannot be drawn
        self.every: list[Scene] = []  # as last loaded, with those of other shards
        self._loaded: object = None

    def changed(self) -> bool:
        return self._version() != self._loaded

    def load(self) -> list[Scene]:
        self._loaded = self._version()
        if self._awaited and not (self._path.exists() and self._path.stat().st_size):
            return []
        data, (index, count) = read_document(self._path), self._share
        self.every = parse_site(data, str(self._path), self._path.parent)
        scenes = self.every[index::count]
        self._awaited = False
        self.unseen_maps = {s.uid: why for s in scenes if (why := unseen_map(data, s))}
        return scenes

    def _version(self) -> object:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def open_source(settings: ServiceSettings) -> SceneFile | Manager:
    if settings.scene_file:
        return SceneFile(settings.scene_file, settings.share, settings.edit)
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
