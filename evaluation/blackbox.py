"""Tracks a recording through MQTT alone, so that any tracker with these topics can be scored."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Condition

import msgspec
import numpy as np

from floortrack.calibration.scene.files import save_scenes
from floortrack.common.errors import InputError
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.snapshots import Snapshot, parse_snapshot
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.pipeline import warm_up
from floortrack.tracker.service.address import LOOPBACK, Address, Broker
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.mqtt.embedded import EmbeddedBroker
from floortrack.tracker.service.mqtt.replay import Message, capture_time, from_frames, paced, send
from floortrack.tracker.service.settings import load_settings

SAME_S = 0.0006  # timestamps are whole milliseconds
STARTUP_S = 600
# At full speed each round of frames waits briefly for its answer, since a tracker may need the
# next round to close its step. A few rounds ahead it waits longer, for a tracker that is slow.
BRIEF_S, ROUNDS_AHEAD, LONG_S = 0.1, 4, 5.0
MUTE_S = 30.0  # without any answer at all

# The `floortrack` command, which ends when its parent does, however that happens.
TETHERED = """
import os, runpy, signal, threading
end = lambda: os.read(0, 1) or os.kill(os.getpid(), signal.SIGTERM)
threading.Thread(target=end, daemon=True).start()
runpy.run_module("floortrack", run_name="__main__")
"""


@dataclass(frozen=True)
class BlackboxRun:
    snapshots: list[Snapshot]
    transport: dict[str, float | None]  # messages sent, received and lost; latency


def track_via_mqtt(
    recording: Recording,
    broker: str | None = None,
    speed: float | None = None,
    settings: Settings | None = None,
) -> BlackboxRun:
    """Without `broker`, start one and the service. Without `speed`, go as fast as the tracker."""
    if broker:
        client = load_settings(broker=broker)
        return exercise(recording, client.endpoint(), speed, client.prefix, shift_to_now=True)
    variables = (settings or Settings()).model_dump() | {"http": f"{LOOPBACK}:0"}
    with ExitStack() as stack:
        scene_file = Path(stack.enter_context(TemporaryDirectory())) / "scene.json"
        save_scenes([recording.scene], scene_file)
        own = stack.enter_context(EmbeddedBroker(Address(LOOPBACK, 0))).broker
        if not speed:  # a hiccup of this machine must not change the score
            variables["deadline_s"] = LONG_S / 2
        stack.enter_context(running_service(scene_file, own, variables))
        return exercise(recording, own, speed)


@contextmanager
def running_service(
    scene_file: Path, broker: Broker, settings: dict[str, object]
) -> Iterator[subprocess.Popen[bytes]]:
    """`floortrack serve` with these settings and no others, once it says that it is online.

    Unless they name a store, it has one of its own, which goes with it.
    """
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("FLOORTRACK_", "TRACKER_"))
    }
    for name, value in ({"log_level": "warning", "broker": broker} | settings).items():
        environment[f"FLOORTRACK_{name.upper()}"] = str(value)
    warm_up()  # here, where the user can be told why it takes long
    statuses: list[bytes] = []
    command = [sys.executable, "-P", "-c", TETHERED, "serve", str(scene_file)]
    with (
        TemporaryDirectory() as data,
        subprocess.Popen(
            command, env={"FLOORTRACK_DATA": data} | environment, stdin=subprocess.PIPE
        ) as process,
    ):
        try:
            topic = "scenescape/status/tracker/0"
            with Connection(broker, [topic], lambda _, status, __: statuses.append(status)):
                deadline = time.monotonic() + STARTUP_S
                while b"online" not in statuses:
                    time.sleep(0.05)
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise InputError("the service did not start; its log says why")
            yield process
        finally:
            process.terminate()


def exercise(
    recording: Recording,
    broker: Broker,
    speed: float | None,
    prefix: str = "scenescape",
    shift_to_now: bool = False,
) -> BlackboxRun:
    """Replay to the tracker on `broker`. SceneScape's needs the shift: it drops old messages."""
    start = next((frame.time for frame in recording.frames()), None)
    if start is None:
        raise InputError(f"{recording.name} has no detections to replay")
    shift = float(np.ceil(time.time() - start)) if shift_to_now else 0.0
    frames = (msgspec.structs.replace(f, time=f.time + shift) for f in recording.frames())
    offsets = {camera.uid: camera.clock_offset for camera in recording.scene.cameras}
    exchange = Exchange(f"{prefix}/data/scene/{recording.scene.uid}/+", offsets)
    messages = from_frames(frames)
    with Connection(broker, [exchange.topic], exchange.receive) as connection:
        for message in paced(messages, speed) if speed else exchange.in_step(messages):
            exchange.note(message)
            send(connection, prefix, message)
        exchange.finish()
    snapshots = (parse_snapshot(payload) for _, _, payload in exchange.received)
    return BlackboxRun([replace(s, time=s.time - shift) for s in snapshots], exchange.summary())


class Exchange:
    """What was sent and what came back, each with its capture time and its time on our clock."""

    def __init__(self, topic: str, clock_offsets: dict[str, float]) -> None:
        self.topic = topic
        self.sent: list[tuple[float, float, str]] = []  # the third is the camera
        self.received: list[tuple[float, float, bytes]] = []
        self._offsets = clock_offsets
        self._changed = Condition()

    def note(self, message: Message) -> None:
        captured = (message.time or 0.0) - self._offsets.get(message.camera, 0.0)
        self.sent.append((captured, time.monotonic(), message.camera))
        if not self.received and self.sent[-1][1] > self.sent[0][1] + MUTE_S:
            self._expect_an_answer()

    def receive(self, _: str, payload: bytes, retained: bool) -> None:
        now = time.monotonic()
        if self.sent and not retained and (captured := capture_time(payload)) is not None:
            with self._changed:
                self.received.append((captured, now, payload))
                self._changed.notify_all()

    def in_step(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Pace by the tracker's answers. A round of frames ends before a camera repeats."""
        cameras: set[str] = set()
        rounds: list[float] = []  # capture time at the start of each that is unanswered
        for message in messages:
            if message.camera in cameras:
                rounds.append(self.sent[-len(cameras)][0])
                cameras.clear()
                crowded = len(rounds) >= ROUNDS_AHEAD
                if crowded and not self._await(rounds[0], LONG_S):
                    self._expect_an_answer()
                    rounds = rounds[-1:]
                self._await(rounds[-1], BRIEF_S)
                rounds = [start for start in rounds if not self._has_answered(start)]
            cameras.add(message.camera)
            yield message

    def finish(self) -> None:
        self._expect_an_answer()
        last = max(captured for captured, _, _ in self.sent)
        self._settle(LONG_S, lambda: self._has_answered(last))
        self._settle(0.3, lambda: False)  # for the last step's other categories

    def summary(self) -> dict[str, float | None]:
        """A message is lost if no answer is stamped between it and its camera's next.

        Latency runs from sending the newest message of a step to receiving its first answer.
        """
        stamps, first = np.unique([stamp for stamp, _, _ in self.received], return_index=True)
        answered_at = np.array([at for _, at, _ in self.received])[first]
        by_camera = defaultdict(list)
        for captured, _, camera in self.sent:
            by_camera[camera].append(captured - SAME_S)
        lost = sum(
            np.count_nonzero(np.diff(np.searchsorted(stamps, [*sorted(times), np.inf])) == 0)
            for times in by_camera.values()
        )
        sent_at = {round(captured * 1000): at for captured, at, _ in self.sent}
        delays = [
            1000 * (at - sent_at[key])
            for stamp, at in zip(stamps, answered_at, strict=True)
            if (key := round(stamp * 1000)) in sent_at
        ]
        return {
            "sent_messages": len(self.sent),
            "received_messages": len(self.received),
            "lost_messages": int(lost),
        } | {
            f"latency_{name}_ms": round(float(np.percentile(delays, rank)), 2) if delays else None
            for name, rank in {"p50": 50, "p99": 99, "max": 100}.items()
        }

    def _has_answered(self, captured: float) -> bool:
        return bool(self.received) and self.received[-1][0] >= captured - SAME_S

    def _await(self, captured: float, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._has_answered(captured), timeout)

    def _settle(self, quiet_s: float, done: Callable[[], bool]) -> None:
        """Until `done`, or until nothing has come for `quiet_s`. A chatty tracker is cut off."""
        deadline = time.monotonic() + 10 * quiet_s
        with self._changed:
            while not done() and time.monotonic() < deadline and self._changed.wait(quiet_s):
                pass

    def _expect_an_answer(self) -> None:
        with self._changed:
            left = self.sent[0][1] + MUTE_S - time.monotonic()
            if not self._changed.wait_for(lambda: self.received, left):
                raise InputError(
                    f"nothing came on {self.topic} for {MUTE_S:g} s. Is a tracker running on that "
                    "broker with this scene? `floortrack convert` writes its scene file."
                )
