"""A run's tracks as a file, in the format that its name ends in."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.json import encode

from floortrack.calibration.scene.model import Scene
from floortrack.common.drafts import drafted, line_writers
from floortrack.tracker.engine.settings import Settings
from floortrack.tracker.io.files.track_tables import ParquetFile, Steps, csv_rows, file_columns
from floortrack.tracker.io.geojson import Feature, Paths
from floortrack.tracker.io.wire.scene_messages import SceneEncoder, track_objects
from floortrack.tracker.offline.sites import Sites
from floortrack.tracker.tracks import Tracks

if TYPE_CHECKING:
    from floortrack.tracker.store.filling import Filler

Run = Iterable[tuple[Scene, Tracks]]
Write = Callable[[bytes], None]  # takes one line

_BATCH_ROWS, _BATCH_STEPS = 32_768, 2_048


def write_run(
    scenes: Sequence[Scene],
    run: Run,
    output: Path,
    events: Path | None,
    settings: Settings,
    live: bool,
    fillers: "Mapping[Scene, Filler] | None" = None,
    sites: Sites | None = None,
) -> None:
    """`settings` are those of the tracker. In a `live` run, each line can be read at once.

    `fillers` are given the history. The tracks of `sites` are written in place of their scenes'.
    """
    suffix = output.suffix.lower()
    placed = any(scene.georeference for scene in scenes)
    paths = [events] * bool(events) + [output] * (suffix != ".parquet")
    with ExitStack() as stack:
        writers = stack.enter_context(line_writers(paths, live))  # type: ignore[arg-type]
        if events or fillers:
            run = _with_zones(scenes, run, writers[0] if events else None, fillers or {}, settings)
        if sites:
            scenes, run = sites.outputs(scenes), sites.merged(run)
        if suffix == ".parquet":
            draft = stack.enter_context(drafted(output))
            with closing(ParquetFile(draft, file_columns([], placed))) as file:
                for batch in _batches(run, _BATCH_ROWS):
                    file.write(file_columns(batch, placed))
        elif suffix == ".csv":
            _write_csv(_batches(run, 1 if live else _BATCH_ROWS // 8), placed, writers[-1])
        elif suffix == ".geojson":
            _write_features(_paths(scenes, run, settings), writers[-1])
        else:
            _write_messages(scenes, run, writers[-1])


def _write_messages(scenes: Sequence[Scene], run: Run, write: Write) -> None:
    encoders = {scene: SceneEncoder(scene) for scene in scenes}
    for scene, tracks in run:
        for _, payload in encoders[scene].encode(tracks):
            write(payload)


def _with_zones(
    scenes: Sequence[Scene],
    run: Run,
    write: Write | None,
    fillers: "Mapping[Scene, Filler]",
    settings: Settings,
) -> Run:
    from floortrack.tracker.zones.monitor import ZoneMonitor

    def write_all(messages: Iterable[tuple[str, bytes]]) -> None:
        for topic, payload in messages:
            if write and topic.endswith("/objects"):  # the topic /count repeats the same payload
                write(payload)

    listeners = {scene: filler.recorder.count for scene, filler in fillers.items()}
    monitors = {scene: ZoneMonitor(scene, settings, listeners.get(scene)) for scene in scenes}
    for scene, tracks in run:
        yield scene, tracks
        objects = track_objects(tracks, scene) if scene.output_lla else None
        write_all(monitors[scene].update(tracks, objects))
        if fillers:
            fillers[scene].step(tracks, monitors[scene])
    for monitor in monitors.values():
        write_all(monitor.finish())


def _batches(run: Run, rows: int) -> Iterator[Steps]:
    batch, count = [], 0
    for step in run:
        if step[1]:
            batch.append(step)
            count += len(step[1])
        if count >= rows or len(batch) >= _BATCH_STEPS:
            yield batch
            batch, count = [], 0
    if batch:
        yield batch


def _write_csv(batches: Iterable[Steps], placed: bool, write: Write) -> None:
    """The header waits for the first rows: a live run that fails at once replaces no file."""
    header = [",".join(file_columns([], placed)).encode()]
    for batch in batches:
        write(b"\n".join([*header, csv_rows(file_columns(batch, placed))]))
        header = []
    if header:
        write(header[0])


def _paths(scenes: Sequence[Scene], run: Run, settings: Settings) -> Iterator[Feature]:
    gone_s = 2 * max(settings.memory_s, settings.coast_s, 5)  # far past any return of an ID
    paths = {scene: Paths(scene, gone_s) for scene in scenes}
    for scene, tracks in run:
        yield from paths[scene].add(tracks)
    for rest in paths.values():
        yield from rest.finish()


def _write_features(features: Iterator[Feature], write: Write) -> None:
    """One a line."""
    last = next(features, None)
    write(b'{"type":"FeatureCollection","generator":"floortrack","features":[')
    for feature in features:
        write(encode(last) + b",")
        last = feature
    write(encode(last) + b"\n]}" if last else b"]}")
