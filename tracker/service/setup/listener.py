"""Every camera that is heard, in a scene or not: its latest boxes, and what is unknown of it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from threading import Lock
from typing import Literal

import numpy as np

from floortrack.calibration.camera import Camera, Size
from floortrack.calibration.scene.camera_entry import parse_lens
from floortrack.calibration.scene.model import Scene
from floortrack.calibration.solvers.site.subject import guessed_camera
from floortrack.common.errors import InputError
from floortrack.common.names import is_uid
from floortrack.tracker.faults import Fault, Faults
from floortrack.tracker.health.auto import Newcomer
from floortrack.tracker.health.newcomers import MOST_CAMERAS, stated_lens, stated_size
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.service.setup.traffic import Message, Traffic

USUAL_SIZES = [(640, 480), (1280, 720), (1920, 1080), (2560, 1440), (3840, 2160)]
STAND_IN = (1920, 1080)  # for reading boxes until the size is known
GLANCE = 64  # of a camera's newest messages, which may hold one box each

Need = Literal["resolution", "field of view"]


@dataclass(frozen=True)
class Told:
    """What the installer has said of a camera."""

    resolution: Size | None = None
    fisheye: bool = False
    fov_deg: float | None = None  # across the diagonal
    topic: str | None = None


class Heard:
    """One camera. `lens` is what its boxes are read with: a guess, unless it is in a scene."""

    def __init__(self, uid: str) -> None:
        self.uid, self.told = uid, Told()
        self.time: float | None = None  # monotonic, of its last message
        self.boxes = np.zeros((0, 4))
        self.problem = ""
        self._sample, self._has_boxes, self._reach = b"", False, np.zeros(2)
        self.settle(None)

    @property
    def likely_size(self) -> Size:
        """Boxes overhang their picture, but their middles do not."""
        fitting = (size for size in USUAL_SIZES if np.all(self._reach <= size))
        return next(fitting, USUAL_SIZES[-1])

    def settle(self, placed: Camera | None) -> None:
        self.placed = placed
        self.needs: Need | None = None
        self.newcomer = Newcomer(placed, lens_known=True) if placed else self._as_told()
        self.lens = self.newcomer.camera
        self._decoder = Decoder(Scene("", "", (self.lens,)), Faults(self._note))

    def take(self, messages: list[Message]) -> None:
        self.time, self.problem = messages[-1].time, ""
        payloads = [message.payload for message in messages[-GLANCE:]]
        if not self._has_boxes and not self.placed:  # only a box shows how it is measured
            self._sample = max(payloads, key=len)
            self.settle(None)
        for payload in payloads:
            for frame in self._decoder.frames(payload, self.uid):
                self.boxes = boxes = frame.boxes[np.isfinite(frame.boxes[:, 0])]
                middles = (boxes[:, :2] + boxes[:, 2:]) / 2
                self._reach = np.vstack([self._reach, middles]).max(axis=0)
                self._has_boxes |= len(boxes) > 0

    def _as_told(self) -> Newcomer:
        told = self.told
        size = told.resolution or stated_size(self._sample)
        guess = guessed_camera(self.uid, size or STAND_IN, told.fisheye)
        try:
            known = stated_lens(self._sample, guess) if self._sample else None
        except InputError:
            known, self.needs = None, None if told.fov_deg else "field of view"
        if told.fov_deg and not known:
            entry = {"uid": self.uid, "resolution": guess.resolution, "intrinsics": told.fov_deg}
            known = parse_lens(entry)
        self.needs = self.needs if size else "resolution"
        return Newcomer(replace(known, name=self.uid), True) if known else Newcomer(guess)

    def _note(self, fault: Fault, camera: str, detail: str) -> None:
        if fault.cost in ("message", "box"):
            self.problem = f"a {fault.cost} was refused: {detail}"


class Listener:
    """Decodes only when it is asked, on the thread that asks."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic, self._count, self._lock = traffic, 0, Lock()
        self._heard: dict[str, Heard] = {}

    @property
    def topics(self) -> dict[str, str]:
        """Of the cameras that have one of their own, and are in no scene yet."""
        cameras = list(self._heard.values())
        return {one.uid: one.told.topic for one in cameras if one.told.topic and not one.placed}

    def look(self, placed: Mapping[str, Camera]) -> dict[str, Heard]:
        with self._lock:
            messages, self._count = self._traffic.since(self._count)
            news = defaultdict(list)
            for message in messages:
                news[message.camera].append(message)
            for uid in filter(is_uid, [*placed, *news]):
                if uid not in self._heard and (uid in placed or len(self._heard) < MOST_CAMERAS):
                    self._heard[uid] = Heard(uid)
            for uid, heard in self._heard.items():
                if heard.placed is not placed.get(uid):
                    heard.settle(placed.get(uid))
                if uid in news:
                    heard.take(news[uid])
            return dict(sorted(self._heard.items()))

    def tell(self, uid: str, **facts: object) -> None:
        """The camera need not have been heard."""
        with self._lock:
            if uid not in self._heard and len(self._heard) >= MOST_CAMERAS:
                raise InputError(f"there are more cameras than the limit of {MOST_CAMERAS}")
            heard = self._heard.setdefault(uid, Heard(uid))
            heard.told = replace(heard.told, **facts)  # type: ignore[arg-type]
            heard.settle(heard.placed)

    def forget(self, uid: str) -> None:
        with self._lock:
            self._heard.pop(uid, None)
