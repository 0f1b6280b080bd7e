"""CPU time and memory of a call or a command, and the recordings that they are measured on."""

import io
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any, NamedTuple
from unittest.mock import patch

from floortrack.cli.track import track
from floortrack.evaluation.recording import (
    DETECTIONS,
    SCENE,
    Recording,
    read_recording,
    write_recording,
)
from floortrack.tracker.engine.tracker import Tracker
from floortrack.tracker.frame import Frame
from floortrack.tracker.tracks import Tracks

REPEATS = 3  # of which the best counts
STEADY_S = 2.0  # a call that takes so long is not repeated


class Timing(NamedTuple):
    """CPU seconds."""

    total: float  # file to file
    engine: float  # the part of the total spent in `Tracker.update`


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory() as name:
        yield Path(name)


def written(recording: Recording, folder: Path) -> Path:
    write_recording(recording, folder)
    return folder


def count_input(folder: Path) -> tuple[int, int]:
    """A recording's messages and boxes."""
    counts = [len(frame.boxes) for frame in read_recording(folder).frames()]
    return len(counts), sum(counts)


def time_track(
    scene: Path, sources: list[str], output: Path, repeats: int = REPEATS, **options: Any
) -> Timing:
    """In this process, so that start-up is left out."""
    return min(_track(lambda: track(scene, sources, output, **options)) for _ in range(repeats))


def least_time(call: Callable[[], object]) -> float:
    times = [cpu_time(call)]
    while len(times) < REPEATS and times[-1] < STEADY_S:
        times.append(cpu_time(call))
    return min(times)


def yardstick(folder: Path) -> float:
    """The CPU seconds that `json.loads` takes over a recording's lines."""
    return parsing_time((folder / DETECTIONS).read_text(encoding="utf-8").splitlines())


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


def _track(call: Callable[[], object]) -> Timing:
    update, engine = Tracker.update, 0.0

    def timed(tracker: Tracker, frames: Sequence[Frame]) -> Tracks:
        nonlocal engine
        start = process_time()
        tracks = update(tracker, frames)
        engine += process_time() - start
        return tracks

    with patch.object(Tracker, "update", timed):
        return Timing(cpu_time(call), engine)


def track_arguments(folder: Path) -> list[str]:
    files = [str(folder / SCENE), str(folder / DETECTIONS)]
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
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # an installation has bytecode
    outputs = [
        subprocess.run(command, capture_output=True, check=True, env=environment)
        for _ in range(repeats)
    ]
    return min(
        (float(seconds), float(peak)) for seconds, peak in (o.stdout.split() for o in outputs)
    )
