"""Kills the service at random moments of a replay: python -m benchmarks.restarts [--kills 20]

The simulated shop plays in real time, and does not wait. The service's totals are held against
the events that a subscriber heard, and against those of the same detections tracked in one go.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from http.client import HTTPConnection
from itertools import pairwise, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import numpy as np
import psutil

from benchmarks.mosquitto import Mosquitto
from benchmarks.results import Cell, Results
from floortrack import Pipeline, ZoneMonitor
from floortrack.calibration.scene.files import save_scenes
from floortrack.common.timestamps import parse_time
from floortrack.evaluation.blackbox import running_service
from floortrack.evaluation.demo import free_address
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.evaluation.snapshots import Snapshot, parse_snapshot
from floortrack.tracker.service.address import Address
from floortrack.tracker.service.mqtt.connection import Connection
from floortrack.tracker.service.mqtt.replay import from_frames, paced, send

UP_S = 3.0, 7.0  # the least and the most, between two kills
STILL_M, SAME_M = 0.25, 0.4
KEYS = "entries", "exits", "forward", "backward"


def counted(messages: Iterable[tuple[str, bytes]]) -> Iterator[tuple[float, tuple[str, str]]]:
    """The time, and the zone and total, of each thing that these events count."""
    for event in (json.loads(payload) for topic, payload in messages if topic.endswith("/objects")):
        keys = ["entries"] * len(event["entered"]) + ["exits"] * len(event["exited"])
        if "tripwire_id" in event:
            keys = [KEYS[2 + (track["direction"] < 0)] for track in event["objects"]]
        zone = event.get("region_id") or event["tripwire_id"]
        yield from ((parse_time(event["timestamp"]), (zone, key)) for key in keys)


def totals(http: Address, scene: str) -> Counter[tuple[str, str]]:
    (connection := HTTPConnection(*http)).request("GET", f"/api/scenes/{scene}/zones")
    zones = [zone for some in json.load(connection.getresponse()).values() for zone in some]
    return Counter({(zone["id"], key): zone[key] for zone in zones for key in KEYS if key in zone})


def kept_ids(truth: list[Snapshot], before: Snapshot, after: Snapshot) -> list[bool]:
    """For each who stood still from a second before one step to another, and is tracked in both."""
    between = [s for s in truth if before.time - 1 <= s.time <= after.time]
    places = [dict(zip(s.ids, s.positions[:, :2], strict=True)) for s in between]
    kept = []
    for person, place in places[0].items():
        if all(np.hypot(*(then.get(person, np.inf) - place)) < STILL_M for then in places):
            apart = [np.linalg.norm(s.positions[:, :2] - place, axis=1) for s in (before, after)]
            if all(distances.min(initial=np.inf) < SAME_M for distances in apart):
                kept.append(before.ids[apart[0].argmin()] == after.ids[apart[1].argmin()])
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=Path, help="keep the tables in this file")
    arguments = parser.parse_args()
    rng, done, heard = np.random.default_rng(arguments.seed), Event(), []
    recording = simulate(
        "shop", arguments.seed, seconds=30 * (arguments.kills + 1), fps=10
    ).recording
    scene, http = recording.scene, free_address()
    topics = ["scenescape/event/#", "scenescape/data/scene/#"]
    with (
        TemporaryDirectory() as folder,
        Mosquitto(Path(folder)) as server,
        Connection(server.broker, topics, lambda topic, it, _: heard.append((topic, it))) as client,
    ):

        def play() -> None:
            for message in takewhile(
                lambda _: not done.is_set(), paced(from_frames(recording.frames()), 1)
            ):
                send(client, "scenescape", message)

        save_scenes([scene], scene_file := Path(folder) / "scene.json")
        player = Thread(target=play, daemon=True)
        starts = []  # CPU seconds until the first tracks
        for life in range(arguments.kills + 1):
            with running_service(scene_file, server.broker, {"http": http, "data": folder}) as it:
                if not life:
                    player.start()
                since = len(heard)
                while not any("/data/scene/" in topic for topic, _ in heard[since:]):
                    time.sleep(0.01)
                starts.append(sum(psutil.Process(it.pid).cpu_times()[:2]))
                time.sleep(rng.uniform(*UP_S))
                if life == arguments.kills:
                    done.set()
                    time.sleep(3)
                    found = totals(http, scene.uid)
                it.kill()
                it.wait()
                time.sleep(0.2)  # for its last will, lest the next be taken to be online

    steps = [parse_snapshot(payload) for topic, payload in heard if "/data/scene/" in topic]
    end, zones = steps[-1].time, ZoneMonitor(scene)
    gaps = [k for k, (a, b) in enumerate(pairwise(steps)) if b.time - a.time > 0.5]
    frames = takewhile(lambda frame: frame.time <= end, recording.frames())
    whole = list(counted(m for s in Pipeline(scene).run(frames) for m in zones.update(s.tracks)))
    published, true = (Counter(key for _, key in some) for some in (counted(heard), whole))
    missed = Counter(
        key for at, key in whole if any(steps[k].time < at <= steps[k + 1].time + 0.5 for k in gaps)
    )
    results = Results(arguments.json)
    results.table(
        "restarts-totals",
        ["Count", "Total", "Published", "In one go", "Of those, while down"],
        ([" ".join(key), *(it[key] for it in (found, published, true, missed))] for key in found),
    )
    truth = list(takewhile(lambda snapshot: snapshot.time <= end, recording.truth()))
    kept = [one for k in gaps for one in kept_ids(truth, steps[k], steps[k + 10])]
    down = np.median([steps[k + 1].time - steps[k].time for k in gaps])
    summary: dict[str, Cell] = {
        "Outages": len(gaps),
        "Their median length (s)": down,
        "CPU from a restart to the first tracks, median (s)": np.median(starts[1:]),
        "The same, at most (s)": max(starts[1:]),
        "People who stood still through a restart": len(kept),
        "Of those, who kept their IDs": sum(kept),
    }
    results.table("restarts", ["Measure", "Result"], summary.items())


if __name__ == "__main__":
    main()
