"""`floortrack calibrate auto`: a whole site from the people who walk through it."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from floortrack.cli import replay
from floortrack.cli.calibrate import Output, Overwrite, calibrate, describe, guard, table_options
from floortrack.common.errors import InputError

if TYPE_CHECKING:
    from floortrack.calibration.scene.model import Scene
    from floortrack.calibration.solvers.site.frame import Length, Scale
    from floortrack.calibration.solvers.site.solve import Solution
    from floortrack.tracker.io.files.sources import Source

Many = list[str] | None


@calibrate.command()
def auto(
    output: Output,
    detections: Annotated[
        Many, typer.Argument(help="A minute or more of people walking, as `track` takes them.")
    ] = None,
    resolution: Annotated[
        Many, Option(metavar="[CAMERA=]WxH", help="Image size, of all or of one. Repeatable.")
    ] = None,
    lens: Annotated[
        Many, Option(metavar="CAMERA=FILE", help="Known intrinsics, as for points. Repeatable.")
    ] = None,
    fisheye: Annotated[
        Many, Option(metavar="CAMERA", help="It has a fisheye lens; all, for all. Repeatable.")
    ] = None,
    height: Annotated[
        Many, Option(metavar="CAMERA=METRES", help="A measured height, which sets the scale.")
    ] = None,
    distance: Annotated[
        Many, Option(metavar="CAMERA,CAMERA=METRES", help="Or the distance between two cameras.")
    ] = None,
    into: Annotated[
        Path | None, Option(metavar="SCENE", help="Add to this scene, whose cameras stay fixed.")
    ] = None,
    replace: Annotated[
        Many, Option(metavar="CAMERA", help="Place this camera of --into anew. Repeatable.")
    ] = None,
    scene_id: Annotated[str | None, Option(help="Which scene of --into.")] = None,
    plan: Annotated[
        Path | None, Option(help="The picture of the result.  [default: beside the scene]")
    ] = None,
    broker: replay.BrokerUrl = None,
    seconds: Annotated[
        float | None, Option(min=1, help="How long to listen to --broker.  [default: 60]")
    ] = None,
    topic: Annotated[Many, Option(metavar="CAMERA=TOPIC", help="As for record.")] = None,
    deepstream_topic: Annotated[str | None, Option(help="As for record.")] = None,
    prefix: replay.Prefix = None,
    fps: Annotated[float | None, Option(min=0.01, max=1000, help="As for track.")] = None,
    classes: Annotated[str | None, Option(help="As for track.")] = None,
    columns: Annotated[str | None, Option(help="As for track.")] = None,
    time_unit: Annotated[str | None, Option(help="As for track.")] = None,
    start: Annotated[str, Option(help="As for track.")] = "1970-01-01T00:00:00Z",
    category: Annotated[str, Option(help="As for track.")] = "person",
    overwrite: Overwrite = False,
) -> None:
    """Find the cameras' poses, lenses and clock offsets from boxes of people walking.

    Exits with 1 if a camera had to be left out, and with 2 if none could be placed.
    """
    from floortrack.calibration.scene.files import load_scene
    from floortrack.cli.newcomers import Given, choose_newcomers, parse_lengths
    from floortrack.common.documents import refuse_overwrite
    from floortrack.tracker.health.auto import calibrate_site, staged
    from floortrack.tracker.health.newcomers import cameras_in
    from floortrack.tracker.io.files.report import Report
    from floortrack.tracker.io.files.sources import read_sources

    if bool(detections) == bool(broker or seconds):
        raise InputError("give either files of detections, or --broker URL --seconds N")
    scene = load_scene(into, scene_id) if into else None
    given = Given.parse(resolution or [], lens or [], fisheye or [], replace or [], into)
    lengths = parse_lengths(height or [], distance or [], into)
    plan = plan or output.with_name(f"{output.stem}-plan.png")
    if plan.suffix.lower() != ".png":
        raise InputError(f"--plan is {plan}: give the name of a .png file")
    sources = [_source(argument) for argument in detections or []]
    inputs = [*(source.path for source in sources), *given.lens_files.values()]
    inputs += [scene.map_image] if scene and scene.map_image else []
    for path in (output, plan):
        refuse_overwrite(path, inputs)
    guard(output, [into], overwrite)
    options = table_options(fps, start, category, classes, columns, time_unit)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        if not detections:
            heard = _listen(folder, broker, seconds, into, topic, deepstream_topic, prefix)
            sources = [_source(str(heard))]
        sources = [_stored(source, folder / f"{n}.jsonl") for n, source in enumerate(sources)]
        tell = stack.enter_context(_progress())
        tell("reading", 0.0)
        newcomers = choose_newcomers(cameras_in(sources, options), given, scene, lengths)
        if not overwrite and not into:
            _keep_what_is_there(output, {newcomer.camera.uid for newcomer in newcomers})
        report, everything = Report(), staged([*given.bystanders(scene), *newcomers], scene)
        frames = report.count(read_sources(sources, everything, options, report.faults))
        solution = calibrate_site(frames, newcomers, scene, lengths, tell)
    if report.summary():
        print(*report.summary(), sep="\n", file=sys.stderr)
    _print_placings(solution)
    if not solution.sites:
        raise InputError("no camera could be placed, so nothing was written")
    _write(solution, lengths, scene, into, output, plan)
    if missing := [each.camera for each in solution.placings if each.status == "left out"]:
        print(f"Left out: {', '.join(missing)}. Add them later with --into {output}.")
        raise typer.Exit(1)
    print(f"Next: floortrack serve {output}")


def _source(argument: str) -> "Source":
    """Any camera may be named, since there is no scene yet."""
    from floortrack.calibration.scene.model import Scene
    from floortrack.calibration.solvers.site.subject import guessed_camera
    from floortrack.common.names import is_uid
    from floortrack.tracker.io.files.sources import parse_source

    uid = argument.partition("=")[0]
    return parse_source(argument, Scene("", "", (guessed_camera(uid, (4, 4)),) * is_uid(uid)))


def _stored(source: "Source", path: Path) -> "Source":
    """A pipe is kept in a file, since it is read twice."""
    from dataclasses import replace

    if source.size is not None:
        return source
    with path.open("wb") as file, ExitStack() as stack:
        piped = str(source.path) == "-"
        copyfileobj(
            sys.stdin.buffer if piped else stack.enter_context(source.path.open("rb")), file
        )
    return replace(source, path=path)


def _listen(
    folder: Path,
    broker: str | None,
    seconds: float | None,
    scene: Path | None,
    topics: Many,
    deepstream_topic: str | None,
    prefix: str | None,
) -> Path:
    """Ctrl-C ends the listening early, and afterwards ends the command as usual."""
    path = folder / "heard.jsonl"
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    replay.record(
        path,
        broker=broker,
        seconds=seconds or 60.0,
        scene=scene,
        topic=topics,
        deepstream_topic=deepstream_topic,
        prefix=prefix,
    )
    for number, handler in handlers.items():
        signal.signal(number, handler)
    return path


@contextmanager
def _progress() -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal, and elsewhere a line for each tenth of the work."""
    from floortrack.common.progress import progress

    tenths: set[int] = set()

    def tell(doing: str, done: float) -> None:
        show(f": {doing}", completed=done)
        if not sys.stderr.isatty() and int(10 * done) not in tenths:
            tenths.add(int(10 * done))
            print(f"{done:4.0%} {doing}", file=sys.stderr)

    with progress("Calibrating", 1.0) as show:
        yield tell


def _keep_what_is_there(output: Path, uids: set[str]) -> None:
    """A new floor would lose a scene's other cameras, and all that is drawn on its old one."""
    from floortrack.calibration.scene.files import load_scenes

    for scene in load_scenes(output) if output.is_file() and output.stat().st_size else []:
        drawn = scene.regions or scene.tripwires or scene.area or scene.ignore or scene.map_image
        if drawn or scene.classes or any(c.ignore or c.uid not in uids for c in scene.cameras):
            raise InputError(
                f"{output} holds other cameras, zones or settings: add to it with --into {output} "
                "--overwrite, or replace it with --overwrite alone"
            )


def _print_placings(solution: "Solution") -> None:
    width = max(len(placing.camera) for placing in solution.placings)
    for placing in solution.placings:
        error = "" if placing.error_m is None else f"{placing.error_m:.2f} m"
        boxes = f" ({placing.shared_boxes} held-out boxes)" * bool(placing.shared_boxes)
        print(f"{placing.camera:{width}}  {placing.status:8}  {error:6}  {placing.detail}{boxes}")


def _write(
    solution: "Solution",
    lengths: list["Length"],
    into: "Scene | None",
    source: Path | None,
    output: Path,
    plan: Path,
) -> None:
    from floortrack.calibration.coverage import floor_coverage
    from floortrack.calibration.pictures import draw_plan
    from floortrack.calibration.scene.files import save_cameras, save_scenes
    from floortrack.calibration.scene.scene_entry import uid_from
    from floortrack.common.drafts import drafted
    from floortrack.tracker.health.auto import scenes_of

    scenes = scenes_of(solution, uid_from(output.stem), into)
    statuses = {placing.camera: placing.status for placing in solution.placings}
    new = [c for site in solution.sites for c in site.cameras if statuses[c.uid] != "kept"]
    if into and source:
        save_cameras(new, into.uid, source, output)
    else:
        save_scenes(scenes, output)
    written = [output]
    for number, (scene, site) in enumerate(zip(scenes, solution.sites, strict=True)):
        print(f"\nScene {scene.uid}. {_describe_scale(site.scale)}")
        for camera in (camera for camera in site.cameras if camera in new):
            clock = f", clock {camera.clock_offset:+.3f} s" * bool(camera.clock_offset)
            bend = f", k1 {camera.distortion[0]:.2f}" if any(camera.distortion) else ""
            print(f"{describe(camera)}{bend}{clock}")
        written.append(plan.with_stem(f"{plan.stem}-{number + 1}") if number else plan)
        rough = [uid for uid, status in statuses.items() if status in ("rough", "left out")]
        with drafted(written[-1]) as draft:
            draw_plan(scene, floor_coverage(scene), rough, draft, site.paths)
    used = {length for site in solution.sites if site.scale for length in site.scale.lengths}
    for length in (length for length in lengths if length not in used):
        print(f"Not used, for want of its cameras in one scene: {length}.")
    print("\nWrote", ", ".join(map(str, written)))


def _describe_scale(scale: "Scale | None") -> str:
    if scale is None:
        return "Its own cameras give the frame and the scale."
    if scale.lengths:
        return (
            f"Its scale is set by {' and '.join(map(str, scale.lengths))}, to within {scale.sd:.0%}"
            f" (one standard deviation). People come out {scale.stature:.2f} m tall."
        )
    return (
        f"Its scale takes people to be {scale.stature:.2f} m tall, and is unsure by {scale.sd:.0%} "
        "(one standard deviation). --height or --distance would set it."
    )
