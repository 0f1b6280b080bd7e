"""Where the scenes come from: a file, or SceneScape's Manager."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.files import load_scene, load_scenes, save_cameras
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.scene_entry import scene_document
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
        self._writing = Lock()

    def changed(self) -> bool:
        return self._version() != self._loaded

    def load(self) -> list[Scene]:
        self._loaded = self._version()
        index, count = self._share
        return load_scenes(self._path)[index::count]

    def save_pose(self, scene: Scene, camera: Camera) -> None:
        """Only the pose of one camera of a scene that is being served. A copy of the file as it was
        stays beside it, since YAML loses its comments."""
        with self._writing:
            folder = self._path.resolve().parent
            if not self._path.stat().st_mode & 0o222 or not os.access(folder, os.W_OK):
                raise InputError("its file is read-only. Put the pose in the file yourself")
            stored = load_scene(self._path, scene.uid)
            if scene_document(stored)["cameras"] != scene_document(scene)["cameras"]:
                raise InputError("its cameras have changed in the file since this was proposed")
            (stated,) = (each for each in stored.cameras if each.uid == camera.uid)
            posed = replace(stated, rotation=camera.rotation, position=camera.position)
            copy = folder / f"{self._path.name}.{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.bak"
            shutil.copy(self._path, copy)
            try:
                save_cameras([posed], scene.uid, self._path, self._path)
            except (InputError, OSError):
                if filecmp.cmp(self._path, copy, shallow=False):
                    copy.unlink()
                raise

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
