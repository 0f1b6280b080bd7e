"""The real service as a process, with small simulated sites to feed it."""

import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from itertools import groupby

import httpx
from prometheus_client.parser import text_string_to_metric_families

from floortrack.calibration.scene.files import save_scenes
from floortrack.evaluation.demo import free_address
from floortrack.evaluation.simulator.load import load_recording
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.service.mqtt.connection import Connection

COMMAND = [sys.executable, "-m", "floortrack"]
PEOPLE, FPS = 4, 10
PATIENCE_S = 120


def until(condition, timeout=PATIENCE_S):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def environment(**variables):
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("FLOORTRACK_", "TRACKER_"))}
    return clean | {name: str(value) for name, value in variables.items()}


def floortrack(*arguments, **variables):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=600,
    )


class Site:
    """A hall with four cameras. `rounds[i][k]` is camera k's message at step i, as a dict."""

    def __init__(self, uid, seconds=4, fps=FPS, people=PEOPLE, **extras):
        recording = load_recording(people=people, fps=fps, seconds=seconds)
        self.uid = uid
        self.cameras = [f"{uid}-{k}" for k in range(4)]
        cameras = [
            replace(camera, uid=name)
            for camera, name in zip(recording.scene.cameras, self.cameras, strict=True)
        ]
        self.scene = replace(recording.scene, uid=uid, name=uid, cameras=tuple(cameras), **extras)
        self.rounds = [
            [
                json.loads(encode_frame(frame)) | {"id": name}
                for frame, name in zip(frames, self.cameras, strict=True)
            ]
            for _, frames in groupby(recording.frames(), key=lambda frame: frame.time)
        ]

    def messages(self, start=0, stop=None):
        return [message for messages in self.rounds[start:stop] for message in messages]


class Client:
    """Publishes camera messages, and keeps whatever the tracker publishes."""

    def __init__(self, broker, prefix="scenescape"):
        self.heard = []
        self.prefix = prefix
        kinds = ("data/scene", "data/region", "event", "regulated", "status")
        topics = [f"{prefix}/{kind}/#" for kind in kinds]
        self.connection = Connection(broker, topics, lambda t, p, _: self.heard.append((t, p)))

    def __enter__(self):
        self.connection.__enter__()
        return self

    def __exit__(self, *_):
        self.connection.close(1)

    def send(self, messages):
        """Each is a dict, or a camera and a payload."""
        for item in messages:
            camera, payload = item if isinstance(item, tuple) else (item["id"], item)
            payload = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
            self.connection.publish(f"{self.prefix}/data/camera/{camera}", payload, wait=True)

    def on(self, start):
        return [p for topic, p in list(self.heard) if topic.startswith(f"{self.prefix}/{start}")]

    def outputs(self, uid):
        return [json.loads(payload) for payload in self.on(f"data/scene/{uid}/")]

    def play(self, site, start=0, stop=None, messages=None):
        """Send some rounds, or `messages` in their place, and return the last round's tracks."""
        before = len(self.on(f"data/scene/{site.uid}/"))
        self.send(site.messages(start, stop) if messages is None else messages)
        stamp = site.rounds[start:stop][-1][0]["timestamp"].encode()

        def answers():
            recent = self.on(f"data/scene/{site.uid}/")[before:]
            return [payload for payload in recent if b'"timestamp":"' + stamp in payload]

        return json.loads(until(answers)[0])["objects"]

    def status(self, shard=0):
        return (self.on(f"status/tracker/{shard}") or [b""])[-1].decode()


class Serve:
    """`floortrack serve`. A long deadline keeps a busy machine from closing steps early."""

    def __init__(self, folder, *arguments, sites=(), http=None, command="serve", **variables):
        self.scene_file = folder / "scenes.json"
        if sites:
            save_scenes([site.scene for site in sites], self.scene_file)
            arguments = (self.scene_file, *arguments)
        self.address = http or free_address()
        self.http = httpx.Client(base_url=f"http://{self.address}", timeout=60, trust_env=False)
        self._log = folder / f"serve-{self.address.port}.log"
        variables = {"FLOORTRACK_DEADLINE_S": 30} | variables
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*COMMAND, command, *map(str, arguments)]
                + ([] if http else ["--http", str(self.address)]),
                env=environment(**variables),
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.kill()
        self.process.wait()
        self.http.close()
        if failure:
            print(self.log)

    @property
    def log(self):
        return self._log.read_text()

    def status(self, path):
        assert self.process.poll() is None, self.log
        try:
            return self.http.get(path).status_code
        except httpx.TransportError:
            return None

    def ready(self):
        until(lambda: self.status("/readyz") == 200, 900)  # it may have to compile the engine
        return self

    def samples(self, name, **labels):
        """Parsing only the wanted lines keeps this quick with many scenes."""
        lines = self.http.get("/metrics").text.splitlines()
        wanted = "\n".join(line for line in lines if line.startswith(f"floortrack_{name}"))
        return [
            sample
            for family in text_string_to_metric_families(wanted)
            for sample in family.samples
            if sample.name == f"floortrack_{name}" and labels.items() <= sample.labels.items()
        ]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))

    def faults(self, scene):
        found = self.samples("dropped_total", scene=scene)
        found += self.samples("notices_total", scene=scene)
        return {sample.labels["reason"]: sample.value for sample in found if sample.value}


def ids(objects):
    return {track["id"] for track in objects}
