"""The other commands and the Python interface on simulated scenarios, without start-up."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import REPEATS, count_input, least_time, scratch_folder, yardstick
from benchmarks.mosquitto import PROGRAM, Mosquitto
from benchmarks.results import Cell, Results
from floortrack import Pipeline, Tracker
from floortrack.cli.calibrate_site import refine
from floortrack.cli.evaluate import convert, evaluate
from floortrack.cli.replay import replay
from floortrack.cli.simulate import simulate
from floortrack.cli.track import track
from floortrack.evaluation.recording import DETECTIONS, SCENE, read_recording

# Each scenario with its length in seconds, and what it is here for.
SCENARIOS = {
    "shop": (60, "zones"),
    "corridor": (60, "embeddings"),
    "highway": (20, "vehicles"),
    "concourse": (10, "a crowd"),
    "warehouse": (5, "100 cameras"),
}
SEED = 7


def run(results: Results) -> None:
    seconds: dict[str, dict[str, float]] = defaultdict(dict)  # by call and scenario
    yardsticks, millions = {}, {}
    with scratch_folder() as scratch:
        for scenario in SCENARIOS:
            for name, call in calls(scenario, scratch):
                seconds[name][scenario] = least_time(call)
            yardsticks[scenario] = min(yardstick(scratch / scenario) for _ in range(REPEATS))
            millions[scenario] = count_input(scratch / scenario)[1] / 1e6

    def rows(units: dict[str, float]) -> Iterator[list[Cell]]:
        for name, times in seconds.items():
            yield [f"`{name}`", *(times[s] / units[s] if s in times else None for s in SCENARIOS)]

    headings = [
        f"`{name}` ({purpose}, {length} s)" for name, (length, purpose) in SCENARIOS.items()
    ]
    results.table("commands", ["Yardsticks", *headings], rows(yardsticks))
    results.table("commands-seconds", ["Seconds", *headings], rows(dict.fromkeys(SCENARIOS, 1.0)))
    results.table("commands-per-box", ["µs a box", *headings], rows(millions))


def calls(scenario: str, scratch: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    """Named calls, to be made in turn: the first writes the recording, to scratch/SCENARIO."""
    folder, tracks = scratch / scenario, scratch / "tracks.jsonl"
    yield "simulate", lambda: simulate(scenario, folder, SEED, SCENARIOS[scenario][0])

    recording, files = read_recording(folder), (folder / SCENE, [str(folder / DETECTIONS)])
    steps = [step.frames for step in Pipeline(recording.scene).run(recording.frames())]

    def update() -> None:
        tracker = Tracker(recording.scene)
        for frames in steps:
            list(tracker.update(frames))

    yield "Tracker.update", update
    yield "track", lambda: track(*files, tracks)
    if recording.scene.regions:
        yield "track --events", lambda: track(*files, tracks, events=scratch / "events.jsonl")
    yield "track --smooth", lambda: track(*files, tracks, smooth=True)
    yield "evaluate", lambda: evaluate(str(folder))
    yield "convert", lambda: convert(str(folder), scratch / f"converted-{scenario}")
    if scenario != "highway":  # it needs people
        yield "calibrate refine", lambda: refine(*files, scratch / "refined.json")
    if PROGRAM:
        with Mosquitto(scratch) as server:
            yield "replay", lambda: replay(str(folder), str(server.broker), speed=0)
