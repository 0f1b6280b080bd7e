"""Hand-over between the scenes of a site: python -m benchmarks.handover --help

By default it is timed. A recording's cameras can also be cut into scenes, to score the site's
tracks against those of one scene with all the cameras.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from benchmarks.measure import cpu_time, parsing_time
from benchmarks.results import Cell, JsonOption, Results
from benchmarks.shards import SITE, cut, on_two_shards
from floortrack.calibration.camera import Polygon
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats, Ints
from floortrack.evaluation.metrics import pair
from floortrack.evaluation.metrics.matching import Pairing
from floortrack.evaluation.metrics.standard import hota_scores
from floortrack.evaluation.metrics.table import tabulate_truth
from floortrack.evaluation.readers import open_dataset
from floortrack.evaluation.recording import Recording
from floortrack.evaluation.simulator.load import load_recording
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.faults import Faults
from floortrack.tracker.frame import Frame
from floortrack.tracker.io.wire.camera_messages import encode_frame
from floortrack.tracker.io.wire.decoder import Decoder
from floortrack.tracker.offline.run import track_scenes
from floortrack.tracker.offline.sites import Sites
from floortrack.tracker.site.site import Site, warm_up
from floortrack.tracker.tracks import Tracks

LOADS = {"Usual": (40, 2), "Ten times the people": (400, 2), "Ten times the scenes": (40, 20)}
SPLITS = ("0123", "012", "0246", "036", "0145", "25")  # the cameras of the first of two scenes
SIDE_S = 1.5  # before and after a crossing, at which the IDs are compared

Rows = Iterator[list[Cell]]


def timings(seconds: float = 4) -> Rows:
    """Each hall's four cameras make two scenes, which both see everybody: the worst case."""
    warm_up()
    for name, (people, halls) in LOADS.items():
        recording = load_recording(people=people, halls=halls, seconds=seconds)
        pairs = {camera: k // 2 for k, camera in enumerate(recording.scene.cameras)}
        scenes = [replace(scene, site=None) for scene in cut(recording.scene, pairs.get)]
        frames = list(recording.frames())
        steps = list(track_scenes(scenes, frames, Settings(), Faults()))
        lines = list(map(encode_frame, frames))
        yardstick = min(parsing_time(lines) for _ in range(3))
        naming, merging = (_time(scenes, steps, merge) for merge in (False, True))
        each = 1e6 * merging / len(steps)
        yield [
            name,
            len(scenes),
            people * halls,
            merging,
            each,
            naming / yardstick,
            merging / yardstick,
        ]


def _time(scenes: Sequence[Scene], steps: Sequence[tuple[Scene, Tracks]], merge: bool) -> float:
    def play() -> None:
        site = Site(scenes, merge=merge)
        for scene, tracks in steps:
            site.update(scene.uid, tracks)

    return min(cpu_time(play) for _ in range(2))


def from_files(
    scenes: Sequence[Scene], frames: Iterable[Frame], merge: bool = True
) -> dict[str, list[Snapshot]]:
    """As `track` gives them, by the uid of the site or the scene."""
    sites, tracked = Sites(scenes, Settings(), merge), defaultdict(list)
    for scene, step in sites.merged(
        track_scenes(scenes, frames, Settings(), Faults(), sites=sites)
    ):
        snapshot = Snapshot(step.time, step.ids, step.categories, step.positions)
        tracked[scene.uid].append(snapshot)
    return tracked


def halves(recording: Recording) -> Rows:
    scene, frames = recording.scene, list(recording.frames())
    truth = tabulate_truth(recording.truth())
    one = _hota(pair(recording, truth, from_files([scene], frames)[scene.uid]))
    for first in SPLITS:
        chosen = [camera for k, camera in enumerate(scene.cameras) if str(k) in first]
        two = _hota(
            pair(recording, truth, from_files(cut(scene, chosen.__contains__), frames)[SITE])
        )
        yield [recording.name, ", ".join(camera.uid for camera in chosen), one, two, two - one]


def quarters(recording: Recording, results: Results, speed: float) -> None:
    """Each scene's two neighbours are on the other shard."""
    scene, frames = recording.scene, list(recording.frames())
    middle = np.mean([camera.position[:2] for camera in scene.cameras], axis=0)

    def quarter(xy: Floats) -> Ints:
        east, north = (xy[..., :2] > middle).T
        return np.array([[0, 3], [1, 2]])[east.astype(int), north.astype(int)]

    scenes, truth = (
        cut(scene, lambda camera: quarter(camera.position)),
        tabulate_truth(recording.truth()),
    )

    def scores(name: str, snapshots: list[Snapshot]) -> list[Cell]:
        pairing = pair(recording, truth, snapshots)
        kept = kept_ids(pairing, quarter, round(SIDE_S * recording.fps))
        return [name, _hota(pairing), len(kept), 100 * float(np.mean(kept))]

    def runs(folder: Path) -> Rows:
        yield scores("One scene", from_files([scene], frames)[scene.uid])
        yield scores("Four scenes, from a file", from_files(scenes, frames)[SITE])
        tiled = [replace(one, area=_quadrant(middle, int(one.uid))) for one in scenes]
        yield scores("The same with areas that only touch", from_files(tiled, frames)[SITE])
        yield scores(
            "Four scenes on two shards", on_two_shards(scenes, frames, folder, speed)[SITE]
        )

    with TemporaryDirectory() as folder:
        columns = ["Tracked as", "HOTA", "Border crossings", "Keep their ID (%)"]
        results.table("handover-shards", columns, runs(Path(folder)))
        columns = ["Scene", "Steps", "As from a file", "Longest gap (s)"]
        results.table(
            "handover-kill",
            columns,
            killing(scenes, frames[: len(frames) // 3], Path(folder), speed),
        )


def _quadrant(middle: Floats, number: int) -> Polygon:
    """Anticlockwise from the south-west, and larger than any floor."""
    (x, y), (dx, dy) = middle.tolist(), ((-1, -1), (1, -1), (1, 1), (-1, 1))[number]
    return (x, y), (x + 1e4 * dx, y), (x + 1e4 * dx, y + 1e4 * dy), (x, y + 1e4 * dy)


def killing(scenes: Sequence[Scene], frames: Sequence[Frame], folder: Path, speed: float) -> Rows:
    """Shard 0 is killed half-way. The other's scenes are compared with each tracked alone."""
    live = on_two_shards(scenes, frames, folder, speed, frames[len(frames) // 2].time)
    for scene in scenes[1::2]:
        own, decoder = {camera.uid for camera in scene.cameras}, Decoder(scene)
        sent = (encode_frame(frame) for frame in frames if frame.camera in own)
        as_sent = chain.from_iterable(map(decoder.frames, sent))  # which rounds the boxes
        alone, steps = from_files([scene], as_sent, False)[scene.uid], live[scene.uid]
        places = {round(step.time, 3): step.positions for step in steps}
        same = sum(_alike(places.get(round(step.time, 3)), step.positions) for step in alone)
        yield [scene.uid, len(alone), same, _longest_gap(steps)]
    yield ["The site", len(live[SITE]), None, _longest_gap(live[SITE])]


def kept_ids(pairing: Pairing, part_of: Callable[[Floats], Ints], steps: int) -> list[bool]:
    """Whether the ID is the same so many tracked steps before and after each change of part."""
    true, tracked = pairing.matches
    crossings = np.flatnonzero(np.diff(part_of(true["position"])))
    return [
        bool(tracked["id"][k - steps] == tracked["id"][k + steps])
        for k in crossings
        if steps <= k < len(true) - steps and true["id"][k - steps] == true["id"][k + steps]
    ]


def _hota(pairing: Pairing) -> float:
    return hota_scores(pairing, *pairing.similar)["HOTA"]


def _alike(published: Floats | None, positions: Floats) -> bool:
    return (
        published is not None
        and published.shape == positions.shape
        and np.allclose(published, positions, rtol=0, atol=1e-5)
    )


def _longest_gap(steps: Sequence[Snapshot]) -> float:
    return float(np.diff(sorted(step.time for step in steps)).max())


def run(results: Results) -> None:
    columns = ["Load", "Scenes", "People", "Seconds", "µs a scene's step"]
    columns += ["Yardsticks, IDs alone", "With the site's tracks"]
    results.table("handover", columns, timings())


def main(
    halve: Annotated[list[str] | None, typer.Option(help="A recording of seven cameras.")] = None,
    quarter: Annotated[str | None, typer.Option(help="A recording or scenario: warehouse.")] = None,
    speed: Annotated[float, typer.Option(help="At which the shards get it.")] = 1.0,
    json: JsonOption = None,
) -> None:
    results = Results(json)
    if halve:
        columns = ["Recording", "Cameras of one scene", "HOTA as one", "As two", "Change"]
        results.table(
            "handover-halves", columns, (r for one in halve for r in halves(open_dataset(one)))
        )
    if quarter:
        quarters(open_dataset(quarter), results, speed)
    if not halve and not quarter:
        run(results)


if __name__ == "__main__":
    typer.run(main)
