"""CPU time and memory of `floortrack track` on a recording folder."""

import io
import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from time import process_time
from unittest.mock import patch

from floortrack.cli.track import track
from floortrack.tracker.engine.tracker import Tracker
from floortrack.tracker.frame import Frame
from floortrack.tracker.tracks import Tracks


@dataclass(frozen=True)
class Timing:
    """CPU seconds."""

    yardstick: float  # `json.loads` of the input's lines
    total: float  # file to file
    engine: float  # the part of the total spent in `Tracker.update`


def time_track(folder: Path, output: Path, repeats: int) -> Timing:
    """The best of several runs in this process, so that start-up is left out."""
    runs = [(yardstick(folder), *_track(folder, output)) for _ in range(repeats)]
    _, total, engine = min(runs, key=lambda run: run[1])
    return Timing(min(run[0] for run in runs), total, engine)


def yardstick(folder: Path) -> float:
    return parsing_time((folder / "detections.jsonl").read_text(encoding="utf-8").splitlines())


def parsing_time(lines: Sequence[str | bytes]) -> float:
    start = process_time()
    for line in lines:
        json.loads(line)
    return process_time() - start


def cpu_time(call: Callable[[], object]) -> float:
    """Of all this process's threads. What the call prints is dropped."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        start = process_time()
        call()
        return process_time() - start


def _track(folder: Path, output: Path) -> tuple[float, float]:
    update, engine = Tracker.update, 0.0

    def timed(tracker: Tracker, frames: Sequence[Frame]) -> Tracks:
        nonlocal engine
        start = process_time()
        tracks = update(tracker, frames)
        engine += process_time() - start
        return tracks

    files = folder / "scene.json", [str(folder / "detections.jsonl")]
    with patch.object(Tracker, "update", timed):
        return cpu_time(lambda: track(*files, output)), engine


def track_arguments(folder: Path) -> list[str]:
    files = [str(folder / "scene.json"), str(folder / "detections.jsonl")]
    return ["-m", "floortrack", "track", *files, "-o", os.devnull]


# A child's peak memory counts its parent's from before it starts, so a small parent starts it.
_PARENT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def run_python(arguments: list[str], repeats: int) -> tuple[float, float]:
    """The least CPU seconds of a new interpreter, and its peak memory in the system's own unit."""
    command = [sys.executable, "-c", _PARENT, sys.executable, *arguments]
    outputs = [subprocess.run(command, capture_output=True, check=True) for _ in range(repeats)]
    return min(
        (float(seconds), float(peak)) for seconds, peak in (o.stdout.split() for o in outputs)
    )
