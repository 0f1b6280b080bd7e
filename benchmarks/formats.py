"""What decoding a message costs in each format, and what recordings score when rewritten in it."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from time import sleep
from typing import Annotated

import numpy as np
import typer
from msgspec.structs import replace

from benchmarks.measure import cpu_time, scratch_folder
from benchmarks.mosquitto import Mosquitto
from benchmarks.results import Cell, JsonOption, Results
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


def run(results: Results) -> None:
    """The other formats' columns are their CPU times against SceneScape's."""
    columns = [
        "Boxes in a frame",
        "IDs",
        "SceneScape, µs a message",
        "µs a box",
        *list(WRITERS)[1:],
    ]
    results.table("formats", columns, costs())


def costs() -> Iterator[list[Cell]]:
    scene = load_recording(people=1, seconds=1).scene
    camera, rng = scene.cameras[0], np.random.default_rng(0)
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
        each = 1e6 * times[0] / len(frames)
        yield [count, "yes" if ids else "no", each, each / count, *(times[1:] / times[0])]


def scores_of(recording: Recording, folder: Path) -> Iterator[list[Cell]]:
    """HOTA without embeddings, from a file for each camera and through Mosquitto."""
    save_scenes([recording.scene], folder / "scene.json")
    sizes = {camera.uid: camera.resolution for camera in recording.scene.cameras}
    scores: dict[str, list[Cell]] = {"files": [], "live": []}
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
        yield [recording.name, way, *row]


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
    json: JsonOption = None,
) -> None:
    run(results := Results(json))
    if datasets:
        with scratch_folder() as scratch:
            rows = (row for name in datasets for row in scores_of(open_dataset(name), scratch))
            results.table("formats-hota", ["Recording", "From", *WRITERS], rows)


if __name__ == "__main__":
    typer.run(main)
