"""How each camera of a scene is doing."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.frame import Frame
from floortrack.tracker.pipeline import Pipeline, Step
from floortrack.tracker.service.watcher import Watcher

SILENT_PERIODS, SILENT_S = 3, 1.0  # silence is the longer of the two
LATE_PERIODS, LATE_S = 2, 0.3

Status = Literal["waiting", "ok", "late", "silent", "moved"]


@dataclass(frozen=True)
class CameraStatus:
    uid: str
    name: str
    scene: str
    status: Status
    messages: int  # accepted by the decoder
    dropped: int
    rate: float | None  # frames per second of capture time
    lag_s: float  # behind the scene's newest camera
    age_s: float | None  # since its last message arrived
    clock_offset_s: float
    noise_m: float | None  # of its box edges, as the engine has learned it
    moved: bool  # it no longer agrees with the other cameras
    residual_m: float | None
    detail: str


class CameraMonitor:
    def __init__(self, scene: Scene) -> None:
        self.frames: dict[str, Frame] = {}  # the newest of each camera
        self._watcher = Watcher(scene)
        self._heard: dict[str, float] = {}
        self._messages: Counter[str] = Counter()

    def set_scene(self, scene: Scene) -> None:
        self._watcher.scene = scene
        for uid in self._heard.keys() - {camera.uid for camera in scene.cameras}:
            self.frames.pop(uid, None)
            del self._heard[uid], self._messages[uid]

    def heard(self, camera: str, now: float) -> None:
        self._heard[camera] = now
        self._messages[camera] += 1

    def update(self, step: Step) -> None:
        self.frames.update((frame.camera, frame) for frame in step.frames)
        self._watcher.submit(step)

    def stop(self) -> None:
        self._watcher.stop()

    def report(self, pipeline: Pipeline, dropped: Counter[str], now: float) -> list[CameraStatus]:
        timings, healths = pipeline.cameras(), self._watcher.health
        noise = pipeline.tracker.camera_noise()
        report = []
        for camera in pipeline.scene.cameras:
            timing, health = timings[camera.uid], healths.get(camera.uid)
            age = now - self._heard[camera.uid] if camera.uid in self._heard else None
            moved = health is not None and health.status == "moved"
            status = _status(age, timing.period or pipeline.period, timing.lag, moved)
            if status == "silent":
                self.frames.pop(camera.uid, None)
            report.append(
                CameraStatus(
                    uid=camera.uid,
                    name=camera.name or camera.uid,
                    scene=pipeline.scene.uid,
                    status=status,
                    messages=self._messages[camera.uid],
                    dropped=dropped[camera.uid],
                    rate=0.0 if status == "silent" else timing.period and 1 / timing.period,
                    lag_s=timing.lag,
                    age_s=age,
                    clock_offset_s=timing.offset,
                    noise_m=noise.get(camera.uid),
                    moved=moved,
                    residual_m=health.residual_m if health else None,
                    detail=health.detail if health else "",
                )
            )
        return report


def silence_s(period: float) -> float:
    return max(SILENT_PERIODS * period, SILENT_S)


def _status(age: float | None, period: float, lag: float, moved: bool) -> Status:
    if age is None:
        return "waiting"
    if age > silence_s(period):
        return "silent"
    if moved:
        return "moved"
    return "late" if lag > max(LATE_PERIODS * period, LATE_S) else "ok"
