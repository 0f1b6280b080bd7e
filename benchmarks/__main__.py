"""Prints the speed of `track`, its growth with the load, start-up, and the other paths."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from benchmarks import paths
from benchmarks.measure import Timing, cpu_time, run_python, time_track, track_arguments, yardstick
from floortrack.evaluation.metrics import score
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.recording import Recording, write_recording
from floortrack.evaluation.simulator.load import load_recording
from floortrack.evaluation.snapshots import read_snapshots
from floortrack.tracker.engine.tracker import warm_up

# Each with its target in yardsticks.
LOADS: dict[str, tuple[dict[str, Any], float]] = {
    "300 people": ({"people": 300}, 6),
    "1,000 people": ({"people": 1000}, 6),
    "25 halls of 40": ({"people": 40, "halls": 25}, 6),
    "25 halls of 40, staggered": ({"people": 40, "halls": 25, "stagger": True}, 6),
    "10 people at 30 fps": ({"people": 10, "fps": 30, "seconds": 60}, 20),
}
RECORDING_TARGET = 25
BASE_LOAD = {"people": 100, "halls": 1, "seconds": 10}
GROWTH = {"people": "people", "cameras": "halls", "length": "seconds"}


class Bench:
    def __init__(self, scratch: Path, repeats: int) -> None:
        self._scratch, self._repeats = scratch, repeats
        self._output = scratch / "tracks.jsonl"

    def speed(self, recordings: list[Path]) -> None:
        print("track, file to file, in yardsticks (json.loads of the same lines)")
        print(f"  {'':32}{'ratio':>8}{'target':>8}{'':7}{'engine':>8}{'rest':>8}{'HOTA':>8}")
        for name, (options, target) in LOADS.items():
            self._speed_row(name, self._write(name, load_recording(**options)), target)
        concourse = self._write("concourse", open_dataset("concourse"))
        for folder in [concourse, *recordings]:
            self._speed_row(folder.name, folder, RECORDING_TARGET)

    def growth(self) -> None:
        print("growth, against 100 people seen by 4 cameras for 10 s")
        base = self._write("base", load_recording(**BASE_LOAD))
        seconds = self._time(base).total
        for name, option in GROWTH.items():
            options = BASE_LOAD | {option: 10 * BASE_LOAD[option]}
            folder = self._write(name, load_recording(**options))
            _row(f"time, 10 times the {name}", self._time(folder).total / seconds, 12)
        short, long = (run_python(track_arguments(f), 1)[1] for f in (base, base.parent / "length"))
        _row("memory, 10 times the length", long / short, 1.05)

    def start_up(self) -> None:
        print("start-up, with kernels cached")
        tiny = self._write("tiny", load_recording(people=2, seconds=1))
        bare = ["-m", "benchmarks.bare_kernel"]
        for name, ours, theirs, target in [
            ("--help / import numpy", ["-m", "floortrack", "--help"], ["-c", "import numpy"], 3),
            ("track / one cached kernel", track_arguments(tiny), bare, 1.5),
        ]:
            seconds = [run_python(arguments, self._repeats + 1)[0] for arguments in (ours, theirs)]
            _row(name, seconds[0] / seconds[1], target)

    def other_paths(self) -> None:
        print("other paths, start-up excluded, in yardsticks of each scenario's detections")
        table: dict[str, dict[str, str]] = defaultdict(dict)
        for scenario, (_, purpose) in paths.SCENARIOS.items():
            seconds = {
                name: self._best(call) for name, call in paths.calls(scenario, self._scratch)
            }
            unit = min(yardstick(self._scratch / scenario) for _ in range(5))
            table[""][scenario], table["for"][scenario] = scenario, purpose
            table["yardstick, ms"][scenario] = f"{unit * 1000:.1f}"
            for name, time in seconds.items():
                table[name][scenario] = f"{time / unit:.1f}"
        for name, cells in table.items():
            print(f"  {name:20}", *(f"{cells.get(s, '-'):>12}" for s in paths.SCENARIOS))

    def _best(self, call: Callable[[], object]) -> float:
        """A call of several seconds is steady enough, and is not repeated."""
        times = [cpu_time(call)]
        while len(times) < self._repeats and times[-1] < 2:
            times.append(cpu_time(call))
        return min(times)

    def _speed_row(self, name: str, folder: Path, target: float) -> None:
        timing = self._time(folder)
        total, engine = timing.total / timing.yardstick, timing.engine / timing.yardstick
        hota = score(open_dataset(folder), read_snapshots(self._output))["HOTA"]
        _row(name, total, target, f"{engine:8.2f}{total - engine:8.2f}{hota:8.1f}")

    def _write(self, name: str, recording: Recording) -> Path:
        write_recording(recording, self._scratch / name)
        return self._scratch / name

    def _time(self, folder: Path) -> Timing:
        return time_track(folder, self._output, self._repeats)


def _row(name: str, ratio: float, target: float, more: str = "") -> None:
    verdict = "met" if ratio <= target else "MISSED"
    print(f"  {name:32}{ratio:8.2f}{target:8g} {verdict:6}{more}", flush=True)


def main(
    recordings: Annotated[
        list[Path] | None, typer.Argument(exists=True, help="More recording folders to time.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Each time is the best of this many.")] = 3,
) -> None:
    """All times are CPU times."""
    warm_up()
    with TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), repeats)
        bench.speed(recordings or [])
        bench.growth()
        bench.start_up()
        bench.other_paths()
    print("The service in real time, with viewers: python -m benchmarks.serve")
    print("A day of scene time: python -m benchmarks.endurance")


if __name__ == "__main__":
    typer.run(main)
