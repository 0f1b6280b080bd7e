"""The service's one way to change its scene file."""

import filecmp
import glob
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any

from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.camera_entry import pose_document
from floortrack.calibration.scene.edits import Document, editable_document, with_scene
from floortrack.calibration.scene.files import parse_site
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.scene.scene_entry import scene_document
from floortrack.common.documents import read_document, write_document
from floortrack.common.errors import InputError
from floortrack.common.inputs import plain_name
from floortrack.tracker.service.setup.plans import Plans

COPIES = 20  # of the file's latest versions


class Conflict(InputError):
    """The request is sound, but the file or the service is not in a state for it."""


@dataclass(frozen=True)
class Contents:
    version: str  # empty while there is no file, or an empty one
    data: Any
    scenes: dict[str, Scene]
    documents: dict[str, Document]


NOTHING = Contents("", None, {}, {})


class SceneEditor:
    """Safe on any thread."""

    def __init__(self, path: Path) -> None:
        self.path, self.plans = path, Plans(path.parent)
        self._contents, self._lock = NOTHING, Lock()

    def locked(self) -> str:
        """Why the file cannot be written, if it cannot."""
        if plain_name(self.path).name != self.path.name:
            return f"{self.path.name} is compressed, so it cannot be edited"
        target = self.path.resolve()
        folder = next(parent for parent in target.parents if parent.exists())
        for place in filter(Path.exists, (target, folder)):
            # Root may write anything, but should not what has been marked as read-only.
            if not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
                what = self.path.name if place is target else f"the folder of {self.path.name}"
                return f"{what} is read-only, so its scenes cannot be edited"
        return ""

    def read(self) -> Contents:
        version, contents = self._version(), self._contents
        if version != contents.version:
            contents = self._contents = self._parse(version) if version else NOTHING
        return contents

    def save(self, document: Document, version: str) -> Contents:
        """Change or add one scene, in the file that `version` was read from."""
        with self._lock:
            if reason := self.locked():
                raise Conflict(reason)
            self._expect(version)
            before = self.read()
            data = with_scene(before.data, document, self.path)
            if data == before.data:
                return before
            plan = document.get("map")
            if plan and plan != before.documents.get(str(document["uid"]), {}).get("map"):
                self.plans.keep(str(plan))
            self._expect(version)
            with self._backed_up() if version else nullcontext():
                write_document(data, self.path)
            return self.read()

    def save_pose(self, scene: Scene, camera: Camera) -> None:
        """Only the pose of one camera of a scene that is being served."""
        contents = self.read()
        stored = contents.documents.get(scene.uid, {})
        if stored.get("cameras") != scene_document(scene)["cameras"]:
            raise Conflict("its cameras have changed in the file since this was proposed")
        pose = {"extrinsics": pose_document(camera)}
        cameras = [each | pose if each["uid"] == camera.uid else each for each in stored["cameras"]]
        self.save(stored | {"cameras": cameras}, contents.version)

    @contextmanager
    def _backed_up(self) -> Iterator[None]:
        """The first copy is kept for good, since a rewritten YAML file has lost its comments."""
        target = self.path.resolve()
        copy = target.with_name(f"{target.name}.{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.bak")
        shutil.copy(target, copy)
        try:
            yield
        except (InputError, OSError):
            if filecmp.cmp(target, copy, shallow=False):
                copy.unlink()
            raise
        copies = sorted(target.parent.glob(f"{glob.escape(target.name)}.{'[0-9]' * 8}T*Z.bak"))
        for old in copies[1:-COPIES]:
            old.unlink()

    def _expect(self, version: str) -> None:
        if version != self._version():
            raise Conflict(f"{self.path.name} has been changed elsewhere since it was read")

    def _version(self) -> str:
        content = self.path.read_bytes() if self.path.exists() else b""
        return hashlib.sha256(content).hexdigest()[:16] if content else ""

    def _parse(self, version: str) -> Contents:
        try:
            data = read_document(self.path)
            scenes = {s.uid: s for s in parse_site(data, self.path.name, self.path.parent)}
        except InputError as error:
            raise Conflict(f"the scene file must first be mended by hand: {error}") from None
        documents = {uid: editable_document(data, scene) for uid, scene in scenes.items()}
        for uid, scene in scenes.items():
            if scene.map_image:
                self.plans.note(documents[uid]["map"], scene.map_image)
        return Contents(version, data, scenes, documents)
