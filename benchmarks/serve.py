"""`floortrack serve` under real-time load through Mosquitto: python -m benchmarks.serve [ROW...]

Latency is taken outside the service, from sending a step's last message to receiving its
tracks, so it includes the broker both ways. Run it on an otherwise idle machine.
"""

import argparse
import gc
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import msgspec
import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.measure import parsing_time
from benchmarks.mosquitto import Mosquitto
from benchmarks.results import Cell, Results
from floortrack.calibration.scene.files import save_scenes
from floortrack.calibration.scene.model import Scene
from floortrack.evaluation.blackbox import Exchange, running_service
from floortrack.evaluation.demo import free_address
from floortrack.evaluation.simulator.load import load_recording
from floortrack.tracker.io.wire.limits import MAX_BOXES
from floortrack.tracker.service.address import LOOPBACK, Address
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.mqtt.embedded import EmbeddedBroker
from floortrack.tracker.service.mqtt.replay import Message, from_frames, paced, send

FPS = 15
START_S = 2  # in which scenes wait for their cameras and check clocks; not in the percentiles


@dataclass(frozen=True)
class Row:
    people: int  # in each hall of four cameras
    halls: int = 1
    scenes: int = 1
    seconds: float = 10
    stagger: bool = False  # the cameras of a scene
    spread: bool = False  # the scenes' shutters over a frame period; otherwise all open at once
    one_core: bool = False  # for the service, and the others for the broker and the cameras
    flooded_neighbour: bool = False  # one more scene, which gets the worst input allowed
    embedded: bool = False
    viewers: int = 0  # open pages


ROWS = {
    "25-scenes": Row(10, scenes=25, seconds=20, spread=True),
    "25-scenes-at-once": Row(10, scenes=25, seconds=20),
    "300-cameras": Row(10, scenes=75, seconds=45, spread=True, one_core=True),
    "300-cameras-at-once": Row(10, scenes=75, one_core=True),
    "300-people": Row(300),
    "300-people-10-viewers": Row(300, viewers=10),
    "300-people-embedded": Row(300, embedded=True),
    "1000-people": Row(1000),
    "100-cameras": Row(40, halls=25),
    "100-cameras-staggered": Row(40, halls=25, stagger=True),
    "flooded-neighbour": Row(40, flooded_neighbour=True),
}
COLUMNS = ["Load", "Cores", "Yardsticks", "Median (ms)", "99th percentile (ms)", "Longest (ms)"]
COLUMNS += ["Dropped", "Lost", "Tracks", "People"]


def make_load(row: Row, uid: str, seed: int) -> tuple[Scene, list[Message]]:
    recording = load_recording(
        people=row.people, halls=row.halls, seconds=row.seconds, stagger=row.stagger, seed=seed
    )
    cameras = tuple(replace(c, uid=f"{uid}.{c.uid}") for c in recording.scene.cameras)
    phase = round(seed / row.scenes / FPS, 3) * row.spread
    frames = (
        msgspec.structs.replace(f, camera=f"{uid}.{f.camera}", time=f.time + phase)
        for f in recording.frames()
    )
    if uid == "flooded":  # every box on one spot, once a second
        frames = (
            msgspec.structs.replace(f, boxes=np.tile(f.boxes[0], (MAX_BOXES, 1)), scores=None)
            for f in frames
            if f.time % 1 < 0.01
        )
    return Scene(uid, uid, cameras), list(from_frames(frames))


@contextmanager
def own_core(wanted: bool) -> Iterator[Callable[[int], None]]:
    """Keeps this thread and what it starts off one core. Yields what moves a process onto it."""
    cores = os.sched_getaffinity(0) if wanted and sys.platform == "linux" else set()
    if len(cores) < 2:
        yield lambda _: None
        return

    def move(process: int) -> None:
        for thread in psutil.Process(process).threads():
            os.sched_setaffinity(thread.id, {max(cores)})

    os.sched_setaffinity(0, cores - {max(cores)})
    try:
        yield move
    finally:
        os.sched_setaffinity(0, cores)


def measure(row: Row, folder: Path) -> list[Cell]:
    """All COLUMNS but the first. Latencies are those of the scene that has the worst."""
    uids = [f"scene{index}" for index in range(row.scenes)]
    everything = [*uids, "flooded"] if row.flooded_neighbour else uids
    loads = [make_load(row, uid, seed) for seed, uid in enumerate(everything)]
    save_scenes([scene for scene, _ in loads], folder / "scenes.json")
    messages = sorted((m for _, some in loads for m in some), key=lambda m: m.time or 0)
    gc.freeze()
    yardstick = min(parsing_time([message.payload for message in messages]) for _ in range(2))
    exchanges = {uid: Exchange(f"scenescape/data/scene/{uid}/+", {}) for uid in uids}

    def receive(topic: str, payload: bytes, retained: bool) -> None:
        exchanges[topic.split("/")[3]].receive(topic, payload, retained)

    http = free_address()
    host: AbstractContextManager[EmbeddedBroker | Mosquitto]
    host = EmbeddedBroker(Address(LOOPBACK, 0)) if row.embedded else Mosquitto(folder)
    with (
        own_core(row.one_core) as move,
        host as server,
        running_service(folder / "scenes.json", server.broker, {"http": http}) as service,
        Connection(server.broker) as cameras,
        Connection(server.broker, [e.topic for e in exchanges.values()], receive),
        viewers(http, row.viewers, loads[0][0].cameras[0].uid),
    ):
        move(service.pid)
        await_ready(http)
        before = scrape(http, uids)
        for message in paced(messages, 1):
            if exchange := exchanges.get(message.camera.partition(".")[0]):
                exchange.note(message)
            send(cameras, "scenescape", message)
        with ThreadPoolExecutor(len(uids)) as pool:
            list(pool.map(Exchange.finish, exchanges.values()))
        after = scrape(http, uids)
    gc.unfreeze()
    cpu = after["cpu"] - before["cpu"]
    summaries = [exchange.summary() for exchange in exchanges.values()]
    for exchange in exchanges.values():
        exchange.sent = [sent for sent in exchange.sent if sent[0] > exchange.sent[0][0] + START_S]
    settled = [exchange.summary() for exchange in exchanges.values()]
    return [
        cpu / row.seconds,
        cpu / yardstick,
        *(max(s[f"latency_{rank}_ms"] or 0 for s in settled) for rank in ("p50", "p99")),
        max(s["latency_max_ms"] or 0 for s in summaries),
        int(after["dropped"]),
        int(sum(s["lost_messages"] or 0 for s in summaries)),
        int(after["tracks"]),
        row.people * row.halls * row.scenes,
    ]


def await_ready(http: Address) -> None:
    """A new store takes a moment to open."""
    while True:
        with closing(HTTPConnection(*http)) as connection:
            connection.request("GET", "/readyz")
            if connection.getresponse().status == 200:
                return
        time.sleep(0.1)


@contextmanager
def viewers(http: Address, count: int, camera: str) -> Iterator[None]:
    """Each asks for updates as the page does, with a camera's view open."""
    done = Event()

    def view() -> None:
        connection, version = HTTPConnection(*http), ""
        while not done.is_set():
            connection.request("GET", f"/view/live?camera={camera}&after={version}")
            version = connection.getresponse().read().split(b'"', 6)[5].decode()

    with ThreadPoolExecutor(max(count, 1)) as pool:
        viewing = [pool.submit(view) for _ in range(count)]
        try:
            yield
        finally:
            done.set()
        for viewer in viewing:
            viewer.result()


def scrape(http: Address, scenes: list[str]) -> dict[str, float]:
    names = {
        "process_cpu_seconds_total": "cpu",
        "floortrack_dropped_total": "dropped",
        "floortrack_outgoing_dropped_total": "dropped",
        "floortrack_tracks": "tracks",
    }
    connection = HTTPConnection(*http)
    connection.request("GET", "/metrics")
    totals: dict[str, float] = defaultdict(float)
    for family in text_string_to_metric_families(connection.getresponse().read().decode()):
        for sample in family.samples:
            if sample.name in names and sample.labels.get("scene", "") in ("", *scenes):
                totals[names[sample.name]] += sample.value
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--seconds", type=float, help="instead of each row's own length")
    parser.add_argument("--json", type=Path, help="keep the table in this file")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    sys.setswitchinterval(0.0005)  # or our own threads would add to the latency

    def rows() -> Iterator[list[Cell]]:
        for name in arguments.rows or ROWS:
            row = replace(ROWS[name], seconds=arguments.seconds or ROWS[name].seconds)
            with TemporaryDirectory() as folder:
                yield [name, *measure(row, Path(folder))]

    Results(arguments.json).table("serve", COLUMNS, rows())


if __name__ == "__main__":
    main()
