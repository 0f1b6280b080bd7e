"""Scenes and object classes from SceneScape's Manager."""

import json
import logging
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen
from zlib import crc32

from floortrack.calibration.scene.files import parse_scenes
from floortrack.calibration.scene.model import ObjectClass, Scene
from floortrack.common.documents import LARGEST_FILE
from floortrack.common.errors import InputError
from floortrack.tracker.classes import is_person
from floortrack.tracker.service.settings import read_credentials, trusting

log = logging.getLogger(__name__)

MANAGER_TIMEOUT_S = 10
UNSET_SIZE = 1.0  # what the Manager stores for an extent that nobody entered


class Unavailable(InputError):
    """The Manager did not answer properly, and may later."""


class Manager:
    """It lists scenes in no promised order, so shards divide them by a hash of the uid."""

    def __init__(self, url: str, auth: Path, authority: Path | None, share: tuple[int, int]):
        self._url = url.rstrip("/").removesuffix("/api/v1")
        self._auth, self._tls, self._share = auth, trusting(authority), share
        self._scenes: dict[str, Scene] = {}
        self._classes: dict[str, ObjectClass] = {}

    @property
    def every(self) -> list[Scene]:
        """The scenes of other shards are not read."""
        return list(self._scenes.values())

    def changed(self) -> bool:
        return False  # it says so over MQTT

    def load(self) -> list[Scene]:
        """A scene that is not valid is skipped, or stays as it was."""
        user, password = read_credentials(self._auth)
        token = self._ask("auth", "token", str, form={"username": user, "password": password})
        entries = self._ask("scenes", "results", list, token)
        try:
            self._classes = object_classes(self._ask("assets", "results", list, token))
        except InputError as error:
            log.warning("object classes were not loaded: %s", error)
        scenes = {}
        index, count = self._share
        for entry in entries:
            uid = str(entry.get("uid")) if isinstance(entry, dict) else ""
            if crc32(uid.encode(errors="replace")) % count != index:
                continue
            try:
                [scene] = parse_scenes([entry], "Manager")
                scenes[uid] = replace(scene, classes=self._classes | scene.classes)
            except InputError as error:
                log.warning("scene refused: %s", error)
                if uid in self._scenes:
                    scenes[uid] = self._scenes[uid]
        self._scenes = scenes
        return list(scenes.values())

    def _ask(
        self, path: str, key: str, kind: type, token: str = "", form: dict[str, str] | None = None
    ) -> Any:
        url = f"{self._url}/api/v1/{path}"
        request = Request(url, urlencode(form).encode() if form else None)
        if token:
            request.add_unredirected_header("Authorization", f"Token {token}")
        try:
            with urlopen(request, timeout=MANAGER_TIMEOUT_S, context=self._tls) as reply:
                answer = json.loads(reply.read(LARGEST_FILE))[key]
            if not isinstance(answer, kind):
                raise TypeError
        except HTTPError as error:
            if form and error.code in (400, 401, 403):
                raise InputError(f"{url} refused the user and password in {self._auth}") from None
            raise Unavailable(f"{url} answered with status {error.code}") from None
        except OSError as error:
            raise Unavailable(f"{url}: {getattr(error, 'reason', error)}") from None
        except (HTTPException, KeyError, TypeError, ValueError):  # their text may hold the token
            raise Unavailable(f"{url} did not answer with JSON that has {key!r}") from None
        return answer


def object_classes(assets: list[Any]) -> dict[str, ObjectClass]:
    """What the Manager's object library really says, as opposed to its defaults.

    People keep the built-in model: the library's figures for them are set to suit SceneScape's
    foot-point shift, and a height of 1 m would put everybody at the wrong range.
    """
    classes = {}
    for asset in assets:
        try:
            name = str(asset["name"])
            size = [asset.get(f"{axis}_size", UNSET_SIZE) for axis in "xyz"]
            entered = size[2] != UNSET_SIZE and size[:2] != [UNSET_SIZE] * 2
            known = ObjectClass.model_validate(
                {
                    "size": size if entered else None,
                    "shape": "box" if asset.get("shift_type") == 2 else None,
                }
            )
        except (KeyError, TypeError, ValueError):
            log.warning("object class skipped: %.200r", asset)
            continue
        if not is_person(name, {}) and known != ObjectClass():
            classes[name] = known
    return classes
