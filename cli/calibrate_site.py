"""`floortrack calibrate check` and `refine`: looking after a scene that is set up."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from floortrack.cli import calibrate_auto, calibrate_points  # noqa: F401 (add their commands)
from floortrack.cli.calibrate import Output, Overwrite, calibrate, guard, table_options
from floortrack.cli.common import SceneFile, announce_compiling
from floortrack.common.errors import InputError

if TYPE_CHECKING:
    from floortrack.calibration.camera import Camera
    from floortrack.calibration.coverage import Coverage
    from floortrack.calibration.scene.model import Scene
    from floortrack.calibration.solvers.people.verdict import Verdict
    from floortrack.tracker.frame import Frame
    from floortrack.tracker.health.check import Findings
    from floortrack.tracker.io.files.tables.rows import TableOptions

app = typer.Typer()
app.add_typer(calibrate, name="calibrate")

SceneId = Annotated[str | None, typer.Option(help="Which scene of the file.")]
Fps = Annotated[
    float | None, typer.Option(min=0.01, max=1000, help="Frame rate of tables with frame numbers.")
]
AsTrack = Annotated[str, typer.Option(help="As for track.")]
OptionalAsTrack = Annotated[str | None, typer.Option(help="As for track.")]
Size = Annotated[str | None, typer.Option(metavar="WxH", help="As for track.")]
DETECTIONS = typer.Argument(help="Detections of people walking through, as `track` takes them.")


@calibrate.command()
def check(
    scene: SceneFile,
    detections: Annotated[list[str] | None, DETECTIONS] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the pictures and report.json.")
    ] = Path("calibration-check"),
    image: Annotated[
        list[str] | None,
        typer.Option(metavar="CAMERA=FILE", help="Draw the floor grid on this image. Repeatable."),
    ] = None,
    scene_id: SceneId = None,
    fps: Fps = None,
    overwrite: Overwrite = False,
    start: AsTrack = "1970-01-01T00:00:00Z",
    category: AsTrack = "person",
    classes: OptionalAsTrack = None,
    columns: OptionalAsTrack = None,
    time_unit: OptionalAsTrack = None,
    resolution: Size = None,
) -> None:
    """Draw the cameras' coverage and, given detections, judge each camera and the ground.

    Exits with 1 if a camera has moved, is frozen, sends another resolution or has a wrong clock.
    """
    from dataclasses import asdict

    from floortrack.calibration.coverage import floor_coverage
    from floortrack.calibration.pictures import draw_grid, draw_plan
    from floortrack.calibration.scene.files import choose_scene, load_scenes
    from floortrack.calibration.scene.scene_entry import uid_from
    from floortrack.cli import kinds
    from floortrack.common.documents import refuse_overwrite, write_document
    from floortrack.common.drafts import drafted
    from floortrack.common.outputs import check_output

    site = choose_scene(every := load_scenes(scene), scene_id, scene)
    table = table_options(fps, start, category, classes, columns, time_unit, resolution)
    images = [_camera_image(argument, site) for argument in image or []]
    grids = [output / f"grid-{uid_from(camera.uid)}.png" for camera, _ in images]
    plan, report = output / "plan.png", output / "report.json"
    frames, paths = _recording(detections, every, site, table) if detections else (None, [])
    for path in (plan, report, *grids):
        maps = [site.map_image] if site.map_image else []
        refuse_overwrite(path, [scene, *paths, *maps, *(file for _, file in images)])
    check_output(report, kinds.CALIBRATION_REPORT, overwrite=overwrite)
    for picture in (plan, *grids):  # which are known for ours only by the report beside them
        check_output(picture, None, overwrite=overwrite or report.exists())
    findings = _judge(site, frames) if frames else None
    verdicts = findings.verdicts if findings else []
    faults = findings.faults if findings else []
    faulty = [verdict.camera for verdict in verdicts if verdict.status not in ("ok", "unknown")]
    coverage = floor_coverage(site)
    figures = _print_coverage(site, coverage)
    output.mkdir(parents=True, exist_ok=True)
    with drafted(plan) as draft:
        draw_plan(site, coverage, faulty, draft, faults=faults)
    for (camera, file), grid in zip(images, grids, strict=True):
        with drafted(grid) as draft:
            draw_grid(camera, site.ground, file, draft)
    cameras, ground = list(map(asdict, verdicts)), list(map(asdict, faults))
    write_document({"coverage": figures, "cameras": cameras, "ground": ground}, report)
    print("Wrote", ", ".join(map(str, (plan, *grids, report))))
    if findings and faulty:
        print(f"Needs attention: {', '.join(faulty)}.", *_remedies(site, findings))
        raise typer.Exit(1)


def _remedies(scene: "Scene", findings: "Findings") -> Iterator[str]:
    """`refine` is tried, so that it is recommended only where it would change something."""
    from floortrack.tracker.health.refine import refine

    pairs = zip(scene.cameras, refine(findings).scene.cameras, strict=True)
    if mended := [old.uid for old, new in pairs if new is not old]:
        yield f"`floortrack calibrate refine` can mend {', '.join(mended)}."
    if rest := [
        v.camera for v in findings.verdicts if v.status == "moved" and v.camera not in mended
    ]:
        yield (
            f"These people give no clearly better pose for {', '.join(rest)}: look at the floor "
            "grid (--image), and measure anew with `floortrack calibrate points` if it is off."
        )


def _camera_image(argument: str, scene: "Scene") -> tuple["Camera", Path]:
    """From CAMERA=FILE, or from a file that is named after its camera or has only one to be of."""
    cameras = {camera.uid: camera for camera in scene.cameras}
    uid, equals, name = argument.partition("=")
    if not equals:
        uid, name = min(cameras) if len(cameras) == 1 else Path(argument).stem, argument
    if uid not in cameras:
        raise InputError(f"--image {argument}: give CAMERA=FILE with one of {list(cameras)}")
    return cameras[uid], Path(name).expanduser()


def _recording(
    arguments: list[str], every: list["Scene"], scene: "Scene", table: "TableOptions"
) -> tuple[Callable[[], Iterable["Frame"]], list[Path]]:
    """A source of fresh passes over this scene's frames, and the files that they come from."""
    from dataclasses import replace
    from functools import cache

    from floortrack.tracker.faults import Faults
    from floortrack.tracker.io.files.report import Report
    from floortrack.tracker.io.files.sources import parse_source, read_sources

    own = {camera.uid for camera in scene.cameras}
    others = [c for each in every for c in each.cameras if c.uid not in own]
    site = replace(scene, cameras=(*scene.cameras, *others))
    sources = [parse_source(argument, site) for argument in arguments]
    report = Report()

    def frames() -> Iterator["Frame"]:
        first = not report.frames  # faults are worth telling once
        faults = report.faults if first else Faults()
        stream = read_sources(sources, site, table, faults)
        yield from (frame for frame in report.count(stream) if frame.camera in own)
        if first and report.summary():
            print(*report.summary(), sep="\n", file=sys.stderr)

    piped = any(source.size is None for source in sources)
    return cache(lambda: list(frames())) if piped else frames, [source.path for source in sources]


def _judge(scene: "Scene", frames: Callable[[], Iterable["Frame"]]) -> "Findings":
    from floortrack.tracker.health.check import check

    announce_compiling()
    findings = check(scene, frames)
    width = max(len(verdict.camera) for verdict in findings.verdicts)
    for verdict in findings.verdicts:
        evidence = (
            f" ({verdict.shared_boxes} boxes)"
            if verdict.shared_boxes and verdict.status != "unknown"
            else ""
        )
        print(f"{verdict.camera:{width}}  {verdict.status:10}  {verdict.detail}{evidence}")
    if findings.loose:
        print("Many cameras disagree with the rest, so the calibration is poor as a whole.")
    _print_faults(findings)
    return findings


def _print_faults(findings: "Findings") -> None:
    for fault in findings.faults:
        print(f"Ground: {fault.detail}")


def _print_coverage(scene: "Scene", coverage: "Coverage") -> dict[str, float | None]:
    import numpy as np

    views, errors = coverage.views[coverage.floor], coverage.errors[coverage.floor]
    areas = np.bincount(np.minimum(views, 2), minlength=3) * coverage.cell_area
    blind, single, multiple = areas / max(areas.sum(), 1e-9)
    print(
        f"Of {areas.sum():.0f} square metres, {multiple:.0%} is seen by two or more cameras, "
        f"{single:.0%} by one, and {blind:.0%} is blind (walls and shelves are not known)."
    )
    names = ("blind_m2", "single_view_m2", "multi_view_m2")
    figures: dict[str, float | None] = dict(zip(names, areas.round(1).tolist(), strict=True))
    for name, chosen in (("single", views == 1), ("multi", views > 1)):
        median = round(float(np.median(errors[chosen])), 3) if chosen.any() else None
        figures[f"{name}_view_error_m"] = median
        if median is not None:
            print(f"Expected error on {name}-view floor: {median:.2f} m (median, from one frame).")
    for uid in coverage.idle:
        print(f"Camera {uid} sees nobody on this floor: check its pose and the scene's area.")
    return figures


@calibrate.command()
def refine(
    scene: SceneFile,
    detections: Annotated[list[str], DETECTIONS],
    output: Output,
    everything: Annotated[
        bool, typer.Option("--all", help="Also try adjusting all cameras together.")
    ] = False,
    scene_id: SceneId = None,
    fps: Fps = None,
    overwrite: Overwrite = False,
    start: AsTrack = "1970-01-01T00:00:00Z",
    category: AsTrack = "person",
    classes: OptionalAsTrack = None,
    columns: OptionalAsTrack = None,
    time_unit: OptionalAsTrack = None,
    resolution: Size = None,
) -> None:
    """Adjust camera poses and clock offsets from the people walking through.

    Either is changed only if that clearly explains boxes that it was not fitted on.
    """
    from floortrack.calibration.scene.files import choose_scene, load_scenes, save_cameras
    from floortrack.common.documents import refuse_overwrite
    from floortrack.tracker.health.check import check
    from floortrack.tracker.health.refine import refine

    site = choose_scene(every := load_scenes(scene), scene_id, scene)
    table = table_options(fps, start, category, classes, columns, time_unit, resolution)
    frames, paths = _recording(detections, every, site, table)
    guard(output, [scene, site.map_image], overwrite)
    refuse_overwrite(output, paths)
    announce_compiling()
    findings = check(site, frames)
    result, changed = refine(findings, everything), []
    width = max(len(camera.uid) for camera in site.cameras)
    for old, new, verdict in zip(
        site.cameras, result.scene.cameras, findings.verdicts, strict=True
    ):
        if new is not old:
            changed.append(new)
        print(f"{old.uid:{width}}  {_outcome(old, new, verdict, result.gains.get(old.uid))}")
    _print_faults(findings)
    if everything and findings.misled:
        print("--all was not tried, as the cameras would bend to that ground: state it first.")
    save_cameras(changed, site.uid, scene, output)
    if changed:
        print(f"Wrote {output}, with {len(changed)} of {len(site.cameras)} cameras changed.")
    else:
        print(f"Left the scene alone, as no change was clearly better. Wrote it to {output}.")


def _outcome(old: "Camera", new: "Camera", verdict: "Verdict", gain: float | None) -> str:
    from floortrack.calibration.solvers.pose import angle_between

    parts = []
    if new.clock_offset != old.clock_offset:
        parts.append(f"clock_offset set to {new.clock_offset:+.3f} s")
    elif verdict.clock_s != old.clock_offset:
        parts.append(f"clock_offset left alone: the boxes do not bear out {verdict.clock_s:+.3f} s")
    if (new.position != old.position).any():
        x, y, z = new.position - old.position
        parts.append(
            f"turned by {angle_between(old, new):.2f} +- {verdict.turn_sd_deg:.2f} degrees, "
            f"shifted by ({x:+.2f}, {y:+.2f}, {z:+.2f}) +- {verdict.shift_sd_m:.2f} m "
            f"({verdict.shared_boxes} boxes)"
            + (
                ", placed anew"
                if gain is None
                else f", which fits held-out boxes {gain:.0%} better"
            )
        )
    elif verdict.rival:
        parts.append(f"pose left alone: it is a close call whether it or {verdict.rival} has moved")
    elif gain is not None:
        parts.append(
            f"pose left alone: a new one fits held-out boxes only {max(gain, 0):.0%} better"
        )
    return "; ".join(parts) or f"left alone: {verdict.detail}"
