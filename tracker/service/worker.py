"""One scene's work: camera messages in, scene messages out. The wall clock is read only here."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from math import inf
from threading import Event, Thread
from time import monotonic, time
from typing import NamedTuple

from floortrack.calibration.scene.model import Scene
from floortrack.tracker.faults import Fault, Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.health.still_objects import StillObjects, offer_text
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.io.wire.scene_messages import SceneEncoder
from floortrack.tracker.pipeline import Pipeline, Step
from floortrack.tracker.service.backlog import Backlog
from floortrack.tracker.service.cameras import CameraMonitor, CameraStatus, silence_s
from floortrack.tracker.service.crew import ROUND_S, Crew, Task
from floortrack.tracker.service.memory import Memory
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.settings import ServiceSettings
from floortrack.tracker.service.sites import Member, Sites
from floortrack.tracker.service.states import ZoneStates
from floortrack.tracker.service.tally import Tally
from floortrack.tracker.store.seat import Role
from floortrack.tracker.sync.clock import MAX_WAIT_S
from floortrack.tracker.tracks import Tracks
from floortrack.tracker.zones.monitor import ZoneMonitor
from floortrack.tracker.zones.visits import Reason

log = logging.getLogger(__name__)

INBOX_MESSAGES, INBOX_BYTES, INBOX_S = 10_000, 64 << 20, 10.0
CHORES_S = 0.2  # how often silence, a new scene and the store are looked at
REPORT_S = 0.5  # how often the cameras' report is renewed
OPENING_S = 0.02  # how often it asks whether the store has answered
SAVE_S = 0.4  # on stopping, for the store
STUCK_S = 60.0
MAX_FAILURES = 10  # with no good step between them


class Arrival(NamedTuple):
    camera: str
    payload: bytes
    time: float  # monotonic


class SceneWorker:
    """Other threads may read `scene`, `tracks` and `cameras`, which are only ever replaced whole.

    While another process is the scene's writer, it stands by: it drops what comes, and is silent.

    Args:
        observe: Takes the seconds from a step's last message arriving to its publication.
    """

    def __init__(
        self,
        scene: Scene,
        settings: ServiceSettings,
        connection: Connection,
        crew: Crew,
        observe: Callable[[float], object],
        memory: Memory,
        sites: Sites | None = None,
    ) -> None:
        self.scene = self.next_scene = scene  # any thread may assign `next_scene`
        self.tracks: Tracks | None = None  # None while all cameras are silent
        self.received = self.steps = self.deadlines = self.errors = 0
        self.tally = Tally(scene.uid)
        self.inbox: Backlog[Arrival] = Backlog(INBOX_MESSAGES, INBOX_BYTES)
        self.monitor, self.memory = CameraMonitor(scene), memory
        self.still = StillObjects()  # not the watcher's, which skips steps when it falls behind
        self.role = Role.OPENING
        self._settings, self._sites = settings, sites
        self._begin()
        self._connection, self._prefix, self._observe = connection, settings.prefix, observe
        self._publishes_zones = not settings.manager if settings.zones is None else settings.zones
        retains = self._publishes_zones or settings.home_assistant
        self._states = ZoneStates(settings, connection.retain) if retains else None
        self._removed = self._retired = False
        self._least_patience = settings.deadline_s
        self._stop_by = inf
        self._last_arrival = self._last_step = self._last_chores = monotonic()
        self._gaps: deque[float] = deque([0.0, 0.0], 2)  # between the latest steps, by the clock
        self._failures = 0
        self._report()
        self._ending, self._ended = False, Event()
        self._crew, self._task = crew, Task(self._turn)
        crew.call(self._task)

    @property
    def healthy(self) -> bool:
        return not self._ended.is_set() and monotonic() - self._last_chores < STUCK_S

    def submit(self, camera: str, payload: bytes) -> None:
        self.received += 1
        for lost in self.inbox.put(Arrival(camera, payload, monotonic()), len(payload)):
            self.tally(Fault.OVERLOAD, lost.camera, "the scene's queue is full")
        self._crew.call(self._task)

    def stop(self, drain_s: float) -> None:
        """Work off the queue for at most `drain_s`, then publish empty lists and end."""
        self._stop_by = monotonic() + drain_s
        self._crew.call(self._task)

    def remove(self, retire: bool) -> None:
        """Stop at once, and end the visits. `retire` leaves nothing of the scene at the broker."""
        self._removed, self._retired = True, retire
        self.stop(0)

    def join(self, timeout: float) -> None:
        self._ended.wait(max(timeout, 0))

    def _begin(self) -> None:
        """With no tracks and no counts."""
        scene, tracking, faults = self.scene, self._settings.tracking, Faults(self.tally)
        self.zones = ZoneMonitor(scene, tracking, self.memory.count)
        self._decoder = Decoder(scene, faults)
        self._pipeline = Pipeline(scene, tracking, faults)
        self._encoder = SceneEncoder(scene)
        self._member = Member(self._sites, scene)
        self.memory.watch(self._pipeline, self.zones, self._member)
        self._announced = 0  # connections
        self._deadline = self._lost_by = inf

    def _turn(self) -> float:
        """Work for a moment. Returns when to go on, if no message comes before."""
        if self._ending:
            return inf
        if self._stop_by < inf and not (self.inbox and monotonic() < self._stop_by):
            self._ending = True  # that waits for the store, which all scenes can do at once
            Thread(target=self._end, name=f"ending-{self.scene.uid}", daemon=True).start()
            return inf
        try:
            self._work()
        except Exception:
            self._fail()
        if self.role is Role.OPENING:
            return monotonic() + OPENING_S
        if self.inbox or self._stop_by < inf:
            return 0.0
        due = self._last_arrival + self._least_patience if self._decoder.waiting else self._deadline
        return min(due, self._last_chores + CHORES_S)

    def _fail(self) -> None:
        log.exception("scene %s: a step failed", self.scene.uid)
        self.errors += 1
        self._failures += 1
        if self._failures >= MAX_FAILURES:
            log.critical("scene %s has stopped: it fails again and again", self.scene.uid)
            self.tracks, self._ending = None, True
            self.memory.leave()
            self._ended.set()

    def _end(self) -> None:
        try:
            if self.role is Role.ACTIVE:
                self._sign_off()
            if self._removed:  # otherwise a standby could begin before our last messages are out
                self.memory.leave()
            self.monitor.stop()
        finally:
            self._ended.set()

    def _sign_off(self) -> None:
        """Visits stay open if the store has them, for the next run to carry on."""
        if left := len(self.inbox):
            log.warning("scene %s stops with %d messages not tracked", self.scene.uid, left)
        self._push(self._decoder.flush())
        self._emit(self._pipeline.flush())
        if not self._removed and self.memory.save_now(SAVE_S):
            self._send_zones(self.zones.pause())
        else:
            self._send_zones(self.zones.finish())
            self.memory.save_now(SAVE_S)
        self._clear_tracks()
        self._report()
        self._retain_counts()
        if self._states and self._retired:
            self._states.withdraw()

    def _follow_store(self) -> None:
        """Stand by, take over, or take up a saved state, as the store has decided."""
        if (role := self.memory.role) is not self.role:
            if role is Role.STANDBY:
                log.warning("scene %s has another writer: standing by", self.scene.uid)
                self.tracks = None
                self._begin()
            elif self.role is Role.STANDBY:
                log.warning("taking over scene %s", self.scene.uid)
        events = self.memory.restore() if role is Role.ACTIVE else None
        self.role = role  # only now, since whoever sees it may read the totals
        if events is not None:
            self._send_zones(events)
            self._lost_by = monotonic() + self.zones.hold_s

    def _work(self) -> None:
        now = monotonic()
        if chores := now >= self._last_chores + CHORES_S:
            self._last_chores = now
        if self.next_scene is not self.scene:
            self._apply(self.next_scene)
        self._follow_store()
        if self.role is Role.ACTIVE:
            self._track(now + ROUND_S)
            self.memory.save_if_due()
        while self.role is Role.STANDBY and self.inbox.get():
            pass
        if chores:
            self._retain_counts()
        if now >= self._last_report + REPORT_S:
            self._report()

    def _track(self, until: float) -> None:
        if (connections := self._connection.connections) != self._announced:
            self._announced = connections  # consumers may have missed any change meanwhile
            self._send_zones(self.zones.announce(time()))
        while arrival := self.inbox.get():
            self._take(arrival)
            if monotonic() >= until:
                break
        now = monotonic()
        # While messages are queued, their capture times decide, as they do in a file.
        if not self.inbox:
            if self._decoder.waiting:
                if now - self._last_arrival >= self._least_patience:
                    self._push(self._decoder.flush())
            elif now >= self._deadline:
                self.deadlines += 1
                self._deadline = inf
                self._emit(self._pipeline.close_step())
            elif self._deadline == inf:
                self._bear_silence(now)

    def _take(self, arrival: Arrival) -> None:
        if monotonic() - arrival.time > INBOX_S:
            self.tally(Fault.OVERLOAD, arrival.camera, f"it was queued for over {INBOX_S:g} s")
            return
        frames = self._decoder.frames(arrival.payload, arrival.camera)
        if frames or self._decoder.waiting:
            self._last_arrival = arrival.time
        self._push(frames)

    def _push(self, frames: list[Frame]) -> None:
        for frame in frames:
            self.monitor.heard(frame, self._last_arrival)
            self._emit(self._pipeline.push(frame))

    def _emit(self, steps: list[Step]) -> None:
        for step in steps:
            self._publish_step(step)
        if not self._pipeline.waiting:
            self._deadline = inf
        elif steps or self._deadline == inf:
            self._deadline = monotonic() + max(self._pipeline.patience, self._least_patience)

    def _publish_step(self, own: Step) -> None:
        step = self._member.name(own, self._pipeline.tracker)
        told = self._encoder.encode(step.tracks)
        self._send_tracks(told)
        now = monotonic()
        if step.frames:
            self._observe(now - self._last_arrival)
            self._gaps.append(now - self._last_step)
        self._last_step = now
        events = self.zones.update(step.tracks, told=told)
        self.memory.step(step)
        self._send_zones(events)
        self.monitor.update(own)
        for offer in self.still.add(own.tracks):
            log.warning("scene %s: %s", self.scene.uid, offer_text(offer))
        self.tracks, self._lost_by = step.tracks, now + self.zones.hold_s
        self.steps += 1
        self._failures = 0

    def _bear_silence(self, now: float) -> None:
        """A lull's steps trail the wall clock, to overtake no frame that is on its way."""
        quiet, allowed = now - self._last_arrival, self._silence_s()
        if self._connection.connected and self._pipeline.may_rest(max(quiet, allowed)):
            self._emit(self._pipeline.rest(quiet - allowed))
            allowed += MAX_WAIT_S  # frames that are all dropped make no lull, and no step
        if now - self._last_step > allowed:
            self._fall_silent()

    def _silence_s(self) -> float:
        """A slow replay stretches the period; one long outage does not."""
        return silence_s(max(self._pipeline.period, min(self._gaps)))

    def _fall_silent(self) -> None:
        """Show nobody at once, but end the visits only when no track can come back."""
        if self.tracks is not None:
            self._clear_tracks()
            self._send_zones(self.zones.pause())
        elif monotonic() > self._lost_by:
            self._lost_by = inf
            self._send_zones(self.zones.finish(Reason.LOST))

    def _clear_tracks(self) -> None:
        if (last := self.tracks) is not None:
            self.tracks = None
            # Just after the last step, so that stamps keep rising whenever the cameras resume.
            self._send_tracks(self._encoder.clear(last.time + 0.001))

    def _send_tracks(self, messages: Iterable[tuple[str, bytes]]) -> None:
        for category, payload in messages:
            self._publish(f"data/scene/{self.scene.uid}/{category}", payload)

    def _send_zones(self, events: list[tuple[str, bytes]]) -> None:
        if self.role is Role.ACTIVE:
            messages = events + self.zones.streams(self._rates) if self._publishes_zones else []
            self.memory.when_stored(partial(self._publish_all, messages))

    def _publish_all(self, messages: list[tuple[str, bytes]]) -> None:
        for message in messages:
            self._publish(*message)

    def _publish(self, topic: str, payload: bytes) -> None:
        self._connection.publish(f"{self._prefix}/{topic}", payload)

    def _apply(self, scene: Scene) -> None:
        self.scene = self._encoder.scene = scene
        self._decoder.set_scene(scene)
        self._pipeline.set_scene(scene)
        self._member.set_scene(scene, self.tracks)
        self.monitor.set_scene(scene)
        self.still.forget(scene.ignore)
        events = self.zones.set_scene(scene)
        self.memory.set_scene()
        self._send_zones(events)
        self._report()
        self._retain_counts()

    def _report(self) -> None:
        self._last_report = now = monotonic()
        self.cameras: list[CameraStatus] = self.monitor.report(self._pipeline, self.tally, now)
        self._rates = {camera.uid: round(camera.rate, 1) for camera in self.cameras if camera.rate}

    def _retain_counts(self) -> None:
        if self._states and self.role is Role.ACTIVE:
            self._states.update(self.scene, self.zones.counts())
