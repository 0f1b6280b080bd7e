"""Prints what a box costs in each format, and what recordings score when rewritten in it."""

from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep
from typing import Annotated

import numpy as np
import typer
from msgspec.structs import replace

from benchmarks.measure import cpu_time
from benchmarks.mosquitto import Mosquitto
from benchmarks.rewriting import WRITERS
from floortrack.calibration.scene.files import save_scenes
from floortrack.cli.track import track
from floortrack.evaluation.blackbox import running_service
from floortrack.evaluation.metrics import score
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.simulator.load import load_recording
from floortrack.evaluation.snapshots import Snapshot, parse_snapshot, read_snapshots
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.mqtt.replay import Message, paced, send

COUNTS = (1, 5, 30, 300)  # of boxes in a frame
REPEATS = 9
LIVE_FPS = 60  # at which a recording is replayed


def decode(decoder: Decoder, payloads: list[bytes], camera: str) -> None:
    for payload in payloads:
        decoder.frames(payload, camera)


def print_costs() -> None:
    scene = load_recording(people=1, seconds=1).scene
    camera, rng = scene.cameras[0], np.random.default_rng(0)
    print("CPU time to decode the same frames, with scores, against SceneScape's format")
    print(f"  {'boxes in a frame':20}", *(f"{name:>16}" for name in WRITERS))
    for ids, count in product((True, False), COUNTS):
        frames = []
        for step in range(6000 // (count + 10)):
            corners = rng.uniform(0, 600, (count, 2))
            boxes, scores = np.hstack([corners, corners + 50]).round(1), rng.random(count).round(2)
            numbers = np.arange(count) if ids else None
            frames.append(Frame(camera.uid, step / 10, boxes, scores, track_ids=numbers))
        calls = [
            partial(
                decode,
                Decoder(scene),
                [payload for frame in frames for payload in write(frame, camera.resolution)],
                camera.uid,
            )
            for write in WRITERS.values()
        ]
        times = np.min([[cpu_time(call) for call in calls] for _ in range(REPEATS)], axis=0)
        each = f"{1e6 * times[0] / count / len(frames):.2f} µs a box"
        print(
            f"  {count:<4}{'with' if ids else 'without':>8} IDs    ",
            f"{each:>16}",
            *(f"{t / times[0]:16.2f}" for t in times[1:]),
        )


def print_scores(recording: Recording, folder: Path) -> None:
    save_scenes([recording.scene], folder / "scene.json")
    sizes = {camera.uid: camera.resolution for camera in recording.scene.cameras}
    scores: dict[str, list[float]] = {"files": [], "live": []}
    for write in WRITERS.values():
        messages = [
            Message(frame.camera, frame.time, payload)
            for frame in recording.frames()
            for payload in write(replace(frame, embeddings=None), sizes[frame.camera])
        ]
        scores["files"].append(score(recording, from_files(messages, folder))["HOTA"])
        live = through_service(messages, folder, LIVE_FPS / recording.fps)
        scores["live"].append(score(recording, live)["HOTA"])
    for way, row in scores.items():
        print(f"  {recording.name[:19]:20}", *(f"{hota:16.2f}" for hota in row), way, flush=True)


def from_files(messages: list[Message], folder: Path) -> list[Snapshot]:
    sources = []
    for number, uid in enumerate(dict.fromkeys(message.camera for message in messages)):
        payloads = [message.payload for message in messages if message.camera == uid]
        (folder / f"{number}.log").write_bytes(b"\n".join(payloads))
        sources.append(f"{uid}={folder / f'{number}.log'}")
    cpu_time(lambda: track(folder / "scene.json", sources, folder / "tracks.jsonl"))
    return list(read_snapshots(folder / "tracks.jsonl"))


def through_service(messages: list[Message], folder: Path, speed: float) -> list[Snapshot]:
    heard: list[bytes] = []
    settings: dict[str, object] = {"http": "127.0.0.1:0", "deadline_s": 1}
    with (
        Mosquitto(folder) as server,
        running_service(folder / "scene.json", server.broker, settings),
        Connection(server.broker, ["+/data/scene/#"], lambda _, p, __: heard.append(p)) as client,
    ):
        for message in paced(messages, speed):
            send(client, "scenescape", message)
        sleep(3)
    return list(map(parse_snapshot, heard))


def main(
    datasets: Annotated[list[str] | None, typer.Argument(help="As for evaluate.")] = None,
) -> None:
    print_costs()
    if datasets:
        print("HOTA, without embeddings, from a file for each camera and through Mosquitto")
    for dataset in datasets or []:
        with TemporaryDirectory() as scratch:
            print_scores(open_dataset(dataset), Path(scratch))


if __name__ == "__main__":
    typer.run(main)
