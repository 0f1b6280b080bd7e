"""How each camera of a scene is doing."""

from collections import Counter
from dataclasses import dataclass
from math import inf
from typing import Literal

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.faults import Fault
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.review import DISAGREES, Finding, Kind
from floortrack.tracker.pipeline import CameraTiming, Pipeline, Step
from floortrack.tracker.service.tally import Drop, Tally
from floortrack.tracker.service.watcher import Watcher
from floortrack.tracker.sync.clock import MAX_DELAY_S
from floortrack.tracker.sync.offsets import SLOWEST_LINK_S

SILENT_PERIODS, SILENT_S = 3, 1.0  # silence is the longer of the two
LATE_PERIODS, LATE_S = 2, 0.3
REFUSED = 10  # boxes or messages in a row
LATELY_S = 10.0  # after which a camera whose messages were refused is just silent
LINK = "check its link, and the load on its detector"
WAY = "its link, and that the broker's access rules let it write and us read"
WAITING = f"nothing has come from it since the service started: check its topic, {WAY}"
IDLE = "its source sends nothing while it sees nothing, so it cannot be told from one that is off"

Status = Literal["waiting", "ok", "late", "idle", "silent", "refused"] | Kind


@dataclass(frozen=True)
class CameraStatus:
    uid: str
    name: str
    scene: str
    status: Status
    messages: int  # accepted by the decoder
    dropped: int
    rate: float | None  # frames per second of capture time
    lag_s: float  # behind the scene's quickest camera
    age_s: float | None  # since its last message arrived
    clock_offset_s: float
    noise_m: float | None  # of its box edges, as the engine has learned it
    moved: bool  # it no longer agrees with the other cameras
    set_aside: bool  # as the scene states it, it disagrees with the others
    residual_m: float | None
    detail: str


class CameraMonitor:
    def __init__(self, scene: Scene) -> None:
        self.frames: dict[str, Frame] = {}  # the newest of each camera
        self.watcher = Watcher(scene)
        self._heard: dict[str, float] = {}
        self._messages: Counter[str] = Counter()
        self._refused: Counter[str] = Counter()  # boxes, as counted before its last good one
        self._boxed: set[str] = set()  # the cameras with a good box since the last report
        self._good: dict[str, tuple[int, int]] = {}  # frames tracked; messages dropped until then
        self._set_aside: tuple[str, ...] = ()

    def set_scene(self, scene: Scene) -> None:
        self.watcher.scene = scene
        for uid in self._heard.keys() - {camera.uid for camera in scene.cameras}:
            self.frames.pop(uid, None)
            del self._heard[uid], self._messages[uid]

    def heard(self, frame: Frame, now: float) -> None:
        self._heard[frame.camera] = now
        self._messages[frame.camera] += 1
        if len(frame.boxes):
            self._boxed.add(frame.camera)

    def update(self, step: Step) -> None:
        self.frames.update((frame.camera, frame) for frame in step.frames)
        self._set_aside = step.tracks.set_aside
        self.watcher.submit(step)

    def stop(self) -> None:
        self.watcher.stop()

    def report(self, pipeline: Pipeline, tally: Tally, now: float) -> list[CameraStatus]:
        timings, healths = pipeline.cameras(), self.watcher.health
        noise = pipeline.tracker.camera_noise()
        self.watcher.turns = pipeline.tracker.camera_turns()
        dropped, findings = tally.dropped("message"), self.watcher.findings
        refused = self._all_refused(tally.dropped("box"))
        report = []
        for camera in pipeline.scene.cameras:
            timing, health = timings[camera.uid], healths.get(camera.uid)
            age = now - self._heard[camera.uid] if camera.uid in self._heard else None
            set_aside, finding = camera.uid in self._set_aside, findings.get(camera.uid)
            finding = finding or (DISAGREES if set_aside else None)
            if not finding and health and health.status == "moved":
                finding = Finding("moved", health.detail)
            fault: Status | None = finding.kind if finding else None
            detail = finding.detail if finding else health.detail if health else ""
            if camera.uid in refused and (box := tally.latest(camera.uid, unit="box")):
                fault, detail = "refused", f"all of its boxes are refused: {box.detail}"
            drop = self._all_dropped(camera.uid, timing.frames, dropped[camera.uid], tally)
            period = timing.period or pipeline.period
            status, detail = _status(age, period, timing, drop, fault, detail)
            if status in ("idle", "silent"):
                self.frames.pop(camera.uid, None)
            report.append(
                CameraStatus(
                    uid=camera.uid,
                    name=camera.name or camera.uid,
                    scene=pipeline.scene.uid,
                    status=status,
                    messages=self._messages[camera.uid],
                    dropped=dropped[camera.uid],
                    rate=0.0
                    if status in ("idle", "silent")
                    else timing.period and 1 / timing.period,
                    lag_s=timing.lag + _unexplained(timing),
                    age_s=age,
                    clock_offset_s=timing.offset,
                    noise_m=noise.get(camera.uid),
                    moved=fault == "moved" and status != "late",
                    set_aside=set_aside,
                    residual_m=health.residual_m if health else None,
                    detail=detail,
                )
            )
        return report

    def _all_dropped(self, uid: str, tracked: int, dropped: int, tally: Tally) -> Drop | None:
        """Why, if none of a camera's recent messages has been of use."""
        if tracked != self._good.setdefault(uid, (0, 0))[0]:
            self._good[uid] = tracked, dropped
        in_a_row = dropped - self._good[uid][1]
        if not tracked:
            return tally.latest(uid) if in_a_row else None
        return tally.latest(uid, LATELY_S) if in_a_row >= REFUSED else None

    def _all_refused(self, refused: Counter[str]) -> set[str]:
        """The cameras that have had boxes refused, and none accepted since."""
        for uid in self._boxed:
            self._refused[uid] = refused[uid]
        self._boxed.clear()
        return {uid for uid, count in (refused - self._refused).items() if count >= REFUSED}


def silence_s(period: float) -> float:
    return max(SILENT_PERIODS * period, SILENT_S)


def _unexplained(timing: CameraTiming) -> float:
    """Seconds of lag that are taken for a slow clock, though no boxes have borne that out."""
    return -timing.presumed if -SLOWEST_LINK_S < timing.presumed < 0 else 0.0


def _status(
    age: float | None,
    period: float,
    timing: CameraTiming,
    drop: Drop | None,
    fault: Status | None,
    detail: str,
) -> tuple[Status, str]:
    """With its cause. A camera that is far behind disagrees with the others for that reason."""
    if drop and drop.fault not in (Fault.TOO_LATE, Fault.OVERLOAD):
        return "refused", f"all of its messages are refused: {drop.detail or drop.fault}"
    if age is None:
        return "waiting", WAITING
    if age > max(silence_s(period), timing.longest_lull):
        return "silent", f"its messages have stopped: check its power, its detector, {WAY}"
    late = f"its frames come {timing.lag:.1f} s after the other cameras'"
    if timing.lag > max(MAX_DELAY_S, LATE_PERIODS * period):
        return "late", f"{late}{', too late to be used' * bool(drop)}: {LINK}"
    if behind := _unexplained(timing):
        return "late", f"its frames come {behind:.1f} s late, or its clock is slow by that: {LINK}"
    if fault:
        return fault, detail
    if age > silence_s(period) and timing.longest_lull == inf:
        return "idle", IDLE
    if timing.lag > max(LATE_PERIODS * period, LATE_S):
        return "late", f"{late}: {LINK}"
    return "ok", detail
