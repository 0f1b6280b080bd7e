"""A day of scene time at full speed: `python -m benchmarks.endurance [HOURS]`.

People come and go in a simulated room. Exits non-zero unless memory and the time of a step stay
flat after the first hour, and every covariance stays positive definite.
"""

import resource
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from multiprocessing import Process, SimpleQueue
from statistics import median
from time import process_time

import numpy as np
import typer

from floortrack.evaluation.simulator.poses import START
from floortrack.evaluation.simulator.simulation import simulate
from floortrack.tracker.engine.records import ACTIVE
from floortrack.tracker.engine.tracker import Tracker, warm_up
from floortrack.tracker.frame import Frame
from floortrack.tracker.pipeline import Pipeline
from floortrack.tracker.tracks import Tracks

ROOM = {
    "floor": [14, 10],
    "fps": 5,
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
CHECK_EVERY = 10  # steps
MOST_MEMORY_GROWTH, MOST_TIME_GROWTH = 1.02, 1.25


@dataclass
class Hour:
    steps: int = 0
    tracks: int = 0  # summed over the steps
    seconds: float = 0.0  # of CPU, in the pipeline alone
    least_eigenvalue: float = np.inf
    megabytes: float = 0.0  # the process's peak so far


def least_eigenvalue(tracker: Tracker, tracks: Tracks) -> float:
    """Of the published covariances and of the filter's whole ones. NaN if any is not finite."""
    slots = tracker._state.tracks
    live = slots[slots["status"] == ACTIVE]
    dims = tracker._state.learned.classes["dims"][live["class_id"]]
    stacks = [tracks.covariances, *(live["state"]["P"][dims == n, :n, :n] for n in set(dims))]
    if not all(np.isfinite(stack).all() for stack in stacks):
        return np.nan
    return min(np.linalg.eigvalsh(stack).min(initial=np.inf) for stack in stacks)


def _simulate(hours: int, queue: SimpleQueue) -> None:
    frames = simulate(ROOM, seconds=hours * 3600 + 1).frames()
    while batch := list(islice(frames, 300)):
        queue.put(batch)
    queue.put(None)


def simulated_frames(hours: int) -> Iterator[Frame]:
    """From another process, so that the simulator's memory is not taken for the tracker's."""
    queue: SimpleQueue = SimpleQueue()
    Process(target=_simulate, args=(hours, queue), daemon=True).start()
    return chain.from_iterable(iter(queue.get, None))


def endure(hours: int) -> Iterator[Hour]:
    frames = simulated_frames(hours)
    pipeline, hour, end = Pipeline(simulate(ROOM).scene), Hour(), START + 3600
    warm_up()
    for frame in frames:
        start = process_time()
        steps = pipeline.push(frame)
        hour.seconds += process_time() - start
        for step in steps:
            hour.steps += 1
            hour.tracks += len(step.tracks)
            if hour.steps % CHECK_EVERY == 0:
                least = least_eigenvalue(pipeline.tracker, step.tracks)
                hour.least_eigenvalue = np.minimum(hour.least_eigenvalue, least)
        if frame.time >= end:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            hour.megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
            yield hour
            hour, end = Hour(), end + 3600


def main(hours: int = typer.Argument(24, min=3)) -> None:
    print("hour  tracks  peak MB  CPU us/step  least eigenvalue")
    rows = []
    for number, hour in enumerate(endure(hours), 1):
        rows.append(hour)
        print(
            f"{number:4} {hour.tracks / hour.steps:7.1f} {hour.megabytes:8.1f}"
            f" {hour.seconds / hour.steps * 1e6:12.0f}"
            f" {hour.least_eigenvalue:17.1e}",
            flush=True,
        )
    costs, third = [hour.seconds / hour.steps for hour in rows[1:]], hours // 3
    slower = median(costs[-third:]) / median(costs[:third])
    larger = rows[-1].megabytes / rows[0].megabytes
    definite = all(hour.least_eigenvalue > 0 for hour in rows)
    print(f"After the first hour: memory x {larger:.3f}, time of a step x {slower:.2f}.")
    print("Covariances", "stayed" if definite else "did NOT stay", "positive definite.")
    if larger > MOST_MEMORY_GROWTH or slower > MOST_TIME_GROWTH or not definite:
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
