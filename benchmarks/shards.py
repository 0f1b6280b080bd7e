"""A recording's cameras cut into the scenes of a site, and played to two shards on Mosquitto."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from benchmarks.mosquitto import Mosquitto
from floortrack.calibration.camera import Camera
from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.evaluation.blackbox import STARTUP_S, running_service
from floortrack.evaluation.snapshots import Snapshot, parse_snapshot
from floortrack.tracker.frame import Frame
from floortrack.tracker.service.address import LOOPBACK
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.mqtt.replay import from_frames, paced, send
from floortrack.tracker.site.site import warm_up

SITE = "site"
QUIET_S = 2.0  # without output, after which the shards have finished


def cut(scene: Scene, part_of: Callable[[Camera], object]) -> list[Scene]:
    """A scene for each part, in the order of their names."""
    parts = defaultdict(list)
    for camera in scene.cameras:
        parts[str(part_of(camera))].append(camera)
    return [
        replace(scene, uid=uid, name=uid, cameras=tuple(parts[uid]), site=SITE)
        for uid in sorted(parts)
    ]


def on_two_shards(
    scenes: Sequence[Scene],
    frames: Iterable[Frame],
    folder: Path,
    speed: float = 1.0,
    kill_at: float = float("inf"),
) -> dict[str, list[Snapshot]]:
    """What was published, by the uid of the scene or the site.

    Shard 0, which is the one that publishes the site, is killed at the capture time `kill_at`.
    """
    warm_up()
    save_scenes(scenes, scene_file := folder / "site.json")
    messages = list(from_frames(frames))
    heard: list[tuple[str, bytes]] = []

    def online() -> set[str]:
        return {topic for topic, payload in heard[:] if payload == b"online"}

    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(folder)).broker
        topics = [f"scenescape/{kind}/#" for kind in ("data/scene", "data/site", "status")]
        stack.enter_context(Connection(broker, topics, lambda t, p, _: heard.append((t, p))))
        cameras = stack.enter_context(Connection(broker))
        # With a long deadline, a hiccup of this machine changes no step.
        settings = {"http": f"{LOOPBACK}:0", "deadline_s": 30}
        shards = [
            stack.enter_context(running_service(scene_file, broker, settings | {"shard": share}))
            for share in ("0/2", "1/2")
        ]
        deadline = time.monotonic() + STARTUP_S
        while len(online()) < len(shards) and time.monotonic() < deadline:
            time.sleep(0.05)
        for message in paced(messages, speed):
            if (message.time or 0.0) >= kill_at:
                shards[0].kill()
            send(cameras, "scenescape", message)
        count = -1
        while count < len(heard):
            count = len(heard)
            time.sleep(QUIET_S)
    published = defaultdict(list)
    for topic, payload in heard:
        if topic.startswith("scenescape/data/"):
            published[topic.split("/")[3]].append(parse_snapshot(payload))
    return published
