"""`floortrack track`: files of detections to a file of tracks."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from floortrack.cli import common
from floortrack.cli.calibrate import image_size
from floortrack.common.drafts import STDOUT
from floortrack.common.errors import InputError

app = typer.Typer()


@app.command()
def track(
    scene: common.SceneFile,
    detections: Annotated[
        list[str],
        Argument(
            help="Camera messages (- for standard input), or as CAMERA=FILE: ONVIF, Axis, CSV, "
            "MOTChallenge, Ultralytics' JSON or a folder of YOLO labels. Several files merge "
            "by time."
        ),
    ],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="A .csv, .parquet or .geojson file, or else JSON Lines of scene messages; "
            "- for standard output.",
        ),
    ] = STDOUT,
    events: Annotated[Path | None, Option(help="Also write region and tripwire events.")] = None,
    data: Annotated[
        str | None, Option(metavar="DIR|URL", help="Also add the history to this store.")
    ] = None,
    keep_paths: common.KeepPaths = None,
    smooth: Annotated[bool, Option("--smooth", help="Refine paths with hindsight.")] = False,
    scene_id: Annotated[str | None, Option(help="Track only this scene of the file.")] = None,
    whole_site: Annotated[
        bool, Option("--site", help="Write each site's tracks in place of its scenes'.")
    ] = False,
    share_embeddings: Annotated[
        bool, Option("--share-embeddings", help="Hand IDs over between scenes by appearance too.")
    ] = False,
    fps: Annotated[float | None, Option(help="Frame rate of tables with frame numbers.")] = None,
    start: Annotated[str, Option(help="Time of a table's frame 1.")] = "1970-01-01T00:00:00Z",
    category: Annotated[str, Option(help="Category of table rows that name none.")] = "person",
    classes: Annotated[
        str | None, Option(help="Names of class numbers: coco; 0=person,2=car; or a file.")
    ] = None,
    columns: Annotated[
        str | None, Option(help="A table's columns in order: frame,-,left,top,right,bottom.")
    ] = None,
    time_unit: Annotated[str | None, Option(help="Of a table's times: s, ms, us or ns.")] = None,
    resolution: Annotated[
        str | None, Option(metavar="WxH", help="Size of the pictures that the boxes are from.")
    ] = None,
    confirm_s: common.ConfirmS = None,
    coast_s: common.CoastS = None,
    memory_s: common.MemoryS = None,
    smoothing_s: common.SmoothingS = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Track recorded detections."""
    chosen = {name: value for name, value in locals().items() if value is not None}
    from floortrack.calibration.scene.files import choose_scene, load_scenes
    from floortrack.calibration.scene.model import Scene
    from floortrack.common.documents import about
    from floortrack.common.garbage import sparing_loaded
    from floortrack.tracker.engine.settings import Settings
    from floortrack.tracker.faults import Fault, Faults
    from floortrack.tracker.io.files.report import Report
    from floortrack.tracker.io.files.runs import read_ahead
    from floortrack.tracker.io.files.sources import TableOptions, parse_source, read_sources
    from floortrack.tracker.offline.outputs import write_run
    from floortrack.tracker.offline.run import track_scenes
    from floortrack.tracker.offline.sites import Sites
    from floortrack.tracker.offline.summary import Summary
    from floortrack.tracker.pipeline import Pipeline, Step

    with about("settings"):
        settings = Settings(
            **{name: chosen[name] for name in chosen.keys() & Settings.model_fields}
        )
    every = load_scenes(scene)
    scenes = [choose_scene(every, scene_id, scene)] if scene_id else every
    known = Scene(
        "",
        "",
        cameras=tuple(camera for one in every for camera in one.cameras),
        classes={name: kind for one in every for name, kind in one.classes.items()},
    )
    sources = [parse_source(argument, known) for argument in detections]
    maps = [one.map_image for one in every if one.map_image]
    _check_outputs(output, events, [scene, *maps, *(source.path for source in sources)], overwrite)
    if events and not any(one.regions or one.tripwires for one in scenes):
        raise InputError(f"{scene} has no regions or tripwires, so --events has nothing to write")
    if whole_site and not any(one.site for one in scenes):
        raise InputError(f"--site needs scenes with a site: give those in {scene} the same one")
    if fps is not None and not 0.01 <= fps <= 1000:
        raise InputError(f"--fps is {fps}: give a frame rate from 0.01 to 1000")
    if keep_paths is not None and not (data and 0 <= keep_paths <= 3650):
        raise InputError("--keep-paths needs --data, and a number of days from 0 to 3650")
    options = TableOptions(
        fps, common.start_time(start), category, classes, columns, time_unit, image_size(resolution)
    )
    report, summary = Report(), Summary(scenes)
    sites = Sites(scenes, settings, whole_site, share_embeddings)

    common.announce_compiling()
    with ExitStack() as stack:
        fillers = {}
        if data:
            from floortrack.tracker.store.database import open_store
            from floortrack.tracker.store.filling import filling

            fillers = stack.enter_context(filling(open_store(data), scenes, keep_paths or 0))

        def observe(pipeline: Pipeline, step: Step) -> None:
            summary.add(pipeline, step)
            if fillers:
                fillers[pipeline.scene].recorder.hear(pipeline, step)

        def misread(fault: Fault, camera: str, detail: str) -> None:
            report.faults.add(fault, camera, detail)
            summary.note(fault, camera, detail)

        advance = stack.enter_context(_progress([source.size for source in sources], output))
        frames = read_sources(sources, known, options, Faults(misread), advance, strict=True)
        frames = report.count(frames)
        steps = track_scenes(scenes, frames, settings, report.faults, smooth, observe, sites)
        live = any(source.size is None for source in sources)
        if not live and not fillers:  # a filler hears each step as it is made
            steps = read_ahead(steps, lambda step: len(step[1].matches))
        stack.enter_context(sparing_loaded())
        write_run(scenes, summary.count(steps), output, events, settings, live, fillers, sites)
    totals = summary.totals(report.frames, report.boxes)
    stored = [filler.summary() for filler in fillers.values()]
    print(totals, *stored, *report.summary(), *summary.remarks(), sep="\n", file=sys.stderr)


def _check_outputs(output: Path, events: Path | None, inputs: list[Path], overwrite: bool) -> None:
    from floortrack.cli import kinds
    from floortrack.common.outputs import check_output

    if events and events.resolve() == output.resolve():
        raise InputError("the tracks and the events need a file each")
    inputs = [Path("/dev/stdin") if path == STDOUT else path for path in inputs]
    check_output(output, kinds.TRACKS, inputs, overwrite)
    if events:
        check_output(events, kinds.EVENTS, inputs, overwrite)


@contextmanager
def _progress(sizes: list[int | None], output: Path) -> Iterator[Callable[[float], None] | None]:
    if not sys.stderr.isatty() or (output == STDOUT and sys.stdout.isatty()):
        yield None
        return
    from floortrack.common.progress import progress

    with progress("Tracking", None if None in sizes else sum(filter(None, sizes))) as show:
        yield lambda count: show("", advance=count)
