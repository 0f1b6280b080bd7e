"""A day of scene time at full speed: `python -m benchmarks.endurance [HOURS] [--json FILE]`.

People come and go in a simulated room with zones. Its messages go through the service's own scene
worker, watch and store, and only the broker is left out. Every hour has a mishap, and the worker is
stopped or killed now and then. Exits non-zero unless memory and the time of a step stay flat, no
step fails, every covariance stays positive definite, and the totals are those that were published.
"""

import gc
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from multiprocessing import Process, SimpleQueue
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated, Any, cast

import msgspec
import numpy as np
import psutil
import typer

from benchmarks.restarts import KEYS, counted
from benchmarks.results import Cell, JsonOption, Results
from floortrack.calibration.scene.model import Region, Scene, Tripwire
from floortrack.evaluation.simulator.poses import START
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.engine.records import ACTIVE
from floortrack.tracker.engine.tracker import Tracker
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.pipeline import warm_up
from floortrack.tracker.service import memory
from floortrack.tracker.service.crew import Task
from floortrack.tracker.service.memory import StoredMemory
from floortrack.tracker.service.settings import ServiceSettings
from floortrack.tracker.service.worker import SceneWorker
from floortrack.tracker.store.database import open_store
from floortrack.tracker.store.keeper import Keeper
from floortrack.tracker.store.seat import Role
from floortrack.tracker.tracks import Tracks

ROOM = {
    "floor": [14, 10],
    "fps": 3,
    "cameras": [
        {"at": [0.3, 0.3, 3.8], "looks_at": [6, 4.5], "fov": 85, "k1": -0.1},
        {"at": [13.7, 0.3, 3.8], "looks_at": [8, 4.5], "fov": 85, "k1": -0.1},
        {"at": [7, 9.7, 3.8], "looks_at": [7, 4.5], "fov": 95, "k1": -0.1},
    ],
    "crowds": [
        {"count": 7, "doors": [[0.2, 8], [13.8, 8]], "stay_s": 40, "away_s": 10},
        {"count": 1},  # who never leaves
    ],
    "detector": {"embedding": 32},
}
ZONES: dict[str, Any] = {
    "regions": (Region("west", "West", ((1, 1), (6, 1), (6, 9), (1, 9))),),
    "tripwires": (Tripwire("middle", "Middle", ((7, 0), (7, 10))),),
}
RESTARTS = {2: "stop", 3: "kill", 4: "kill", 22: "stop", 23: "kill"}  # before these hours
DOWN_S = 3
SAVE_S = 10.0  # instead of the service's one second, which would take most of the run's time
MISHAP_FROM_S, MISHAP_S = 1800, 120  # in each hour
BATCH = 45  # messages between two looks at the covariances
MOST_MEMORY_GROWTH, MOST_TIME_GROWTH = 1.02, 1.25

_changed = msgspec.structs.replace
MISHAPS: dict[str, Callable[[Frame], list[Frame | bytes]]] = {  # of the first camera
    "outage": lambda frame: [],
    "clock 40 s ahead": lambda frame: [_changed(frame, time=frame.time + 40)],
    "knock": lambda frame: [_changed(frame, boxes=np.add(frame.boxes, (60, 0, 60, 0)))],
    "duplicates": lambda frame: [frame, frame],
    "garbage": lambda frame: [b'{"timestamp": "%f' % frame.time, frame],
    "new labels": lambda frame: [_changed(frame, categories=f"kind{frame.time:.0f}")],
}

Sent = tuple[float, str, bytes]  # seconds into the day, the camera, and the payload


@dataclass
class Hour:
    mishap: str
    restart: str
    steps: int = 0
    seconds: float = 0.0  # of CPU, on the thread that tracks
    all_seconds: float = 0.0  # with the store's and the watch's
    least_eigenvalue: float = np.inf
    megabytes: float = 0.0  # resident at its end


class Bench:
    """Stands in for the worker's crew and its connection, and counts the events published."""

    connections, connected = 1, True

    def __init__(self, scene: Scene, data: str) -> None:
        self.published: Counter[tuple[str, str]] = Counter()
        self.errors = 0
        self._scene, self._data = scene, data
        self._start()

    def call(self, task: Task) -> None:
        self._turn = task.turn

    def publish(self, topic: str, payload: bytes) -> None:
        if "/event/" in topic:
            self.published.update(key for _, key in counted([(topic, payload)]))

    def retain(self, topic: str, payload: bytes) -> None: ...

    def track(self, messages: list[Sent]) -> None:
        for _, camera, payload in messages:
            self.worker.submit(camera, payload)
        while self.worker.inbox and self.worker.healthy:
            self._turn()

    def restart(self, how: str) -> None:
        """A kill leaves the store with what it had been given, and no last save."""
        if how == "stop":
            self.worker.stop(0)
            self._turn()
            self.worker.join(60)
        self.close()
        del self.worker, self._memory, self._keeper, self._turn
        gc.collect()  # a real restart is a new process
        self._start()

    def close(self) -> None:
        self._memory.seat.settle(60)
        self.errors += self.worker.errors + self._keeper.failures
        self.worker.monitor.stop()
        self._keeper.close(60)

    def totals(self) -> Counter[tuple[str, str]]:
        zones: list[Any] = [*chain(*self.worker.zones.counts().values())]
        return Counter({(z["id"], key): z[key] for z in zones for key in KEYS if key in z})

    def _start(self) -> None:
        self._keeper = Keeper(open_store(self._data), keep_paths=1)
        self._memory, stand_in = StoredMemory(self._keeper, self._scene), cast(Any, self)
        self.worker = SceneWorker(
            self._scene, ServiceSettings(), stand_in, stand_in, lambda _: None, self._memory
        )
        while self.worker.role is Role.OPENING:
            time.sleep(0.01)
            self._turn()


def least_eigenvalue(tracker: Tracker, tracks: Tracks) -> float:
    """Of the published covariances and of the filter's whole ones. NaN if any is not finite."""
    slots = tracker._state.tracks
    live = slots[slots["status"] == ACTIVE]
    dims = tracker._state.learned.classes["dims"][live["class_id"]]
    stacks = [tracks.covariances, *(live["state"]["P"][dims == n, :n, :n] for n in set(dims))]
    if not all(np.isfinite(stack).all() for stack in stacks):
        return np.nan
    return min(np.linalg.eigvalsh(stack).min(initial=np.inf) for stack in stacks)


def mishap_of(hour: int) -> str:
    return list(MISHAPS)[hour % len(MISHAPS)]


def _messages(hours: int) -> Iterator[Sent]:
    simulation = simulate(ROOM, seconds=hours * 3600 - 1)
    unlucky = simulation.scene.cameras[0].uid
    for frame in simulation.frames():
        hour, second = divmod(frame.time - START, 3600)
        if hour in RESTARTS and second < DOWN_S:
            continue
        spoilt = frame.camera == unlucky and 0 <= second - MISHAP_FROM_S < MISHAP_S
        for item in MISHAPS[mishap_of(int(hour))](frame) if spoilt else [frame]:
            payload = item if isinstance(item, bytes) else encode_frame(item, embeddings=True)
            yield frame.time - START, frame.camera, payload


def _simulate(hours: int, queue: SimpleQueue) -> None:
    messages = _messages(hours)
    while batch := list(islice(messages, 300)):
        queue.put(batch)
    queue.put(None)


def simulated_messages(hours: int) -> Iterator[Sent]:
    """From another process, so that the simulator's memory is not taken for the tracker's."""
    queue: SimpleQueue = SimpleQueue()
    Process(target=_simulate, args=(hours, queue), daemon=True).start()
    return chain.from_iterable(iter(queue.get, None))


def endure(bench: Bench, messages: Iterator[Sent]) -> Iterator[Hour]:
    for number, some in groupby(messages, lambda sent: int(sent[0] // 3600)):
        hour = Hour(mishap_of(number), RESTARTS.get(number, ""))
        if hour.restart:
            bench.restart(hour.restart)
        worker = bench.worker
        steps, others = worker.steps, time.process_time() - time.thread_time()
        while batch := list(islice(some, BATCH)):
            started = time.thread_time()
            bench.track(batch)
            hour.seconds += time.thread_time() - started
            if worker.tracks is not None:
                least = least_eigenvalue(worker._pipeline.tracker, worker.tracks)
                hour.least_eigenvalue = np.minimum(hour.least_eigenvalue, least)
        hour.all_seconds = hour.seconds + time.process_time() - time.thread_time() - others
        hour.steps, hour.megabytes = worker.steps - steps, psutil.Process().memory_info().rss / 1e6
        yield hour


def main(hours: Annotated[int, typer.Argument(min=9)] = 24, json: JsonOption = None) -> None:
    logging.disable(logging.WARNING)
    memory.SAVE_S = SAVE_S
    messages, results = simulated_messages(hours), Results(json)
    day: list[Hour] = []
    warm_up()

    def rows(bench: Bench) -> Iterator[list[Cell]]:
        for hour in endure(bench, messages):
            day.append(hour)
            costs = (1e6 * seconds / hour.steps for seconds in (hour.seconds, hour.all_seconds))
            least = f"{hour.least_eigenvalue:.1e}"
            yield [len(day), hour.restart, hour.mishap, round(hour.megabytes), *costs, least]

    with TemporaryDirectory() as data:
        bench = Bench(replace(simulate(ROOM).scene, **ZONES), data)
        columns = ["Hour", "Begins after", "Mishap", "MB", "µs a step", "With store and watch"]
        results.table("endurance-hours", [*columns, "Least eigenvalue"], rows(bench))
        bench.close()

    # By then each mishap has loaded the code that it needs.
    settled = day[len(MISHAPS) - 1 :]
    costs, third = [hour.seconds / hour.steps for hour in settled], len(settled) // 3
    slower = median(costs[-third:]) / median(costs[:third])
    larger = settled[-1].megabytes / settled[0].megabytes
    definite = all(hour.least_eigenvalue > 0 for hour in day)
    miscounted = (bench.totals() - bench.published) + (bench.published - bench.totals())
    summary: dict[str, Cell] = {
        f"Memory at the end, against hour {len(MISHAPS)}": f"{larger:.3f}",
        "Time of a step, last third against first": slower,
        "Failed steps and transactions": bench.errors,
        "Covariances stayed positive definite": "yes" if definite else "no",
        "Entries, exits and crossings published": bench.published.total(),
        "By which the totals differ": miscounted.total(),
    }
    results.table("endurance", ["Measure", "Result"], summary.items())
    flat = larger <= MOST_MEMORY_GROWTH and slower <= MOST_TIME_GROWTH
    if not flat or not definite or bench.errors or miscounted:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
