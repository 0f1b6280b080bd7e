"""`floortrack calibrate`: setting cameras up. Checking and refining are in calibrate_site."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from floortrack.common.errors import InputError

if TYPE_CHECKING:
    from floortrack.calibration.camera import Camera
    from floortrack.calibration.scene.model import Scene
    from floortrack.calibration.solvers.points import PairsFit, PointPairs

calibrate = typer.Typer(
    help="Set up, check and mend the cameras' calibration.", no_args_is_help=True
)

Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write: JSON or YAML.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace an input, or a file of another kind.")
]
Units = Annotated[str | None, typer.Option(help="Of the input's lengths: m, cm, mm, ft or in.")]
Resolution = Annotated[str | None, typer.Option(metavar="WxH", help="Image size, as 1920x1080.")]


class LensModel(StrEnum):
    pinhole = "pinhole"
    rational = "rational"
    fisheye = "fisheye"


def _pair(text: str, option: str, example: str, most: int) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,6})\s*[xX,\N{MULTIPLICATION SIGN}]\s*(\d{1,6})\s*", text)
    if not match or not all(3 <= int(side) <= most for side in match.groups()):
        raise InputError(f"{option} is {text!r}: give two numbers from 3 to {most}, as {example}")
    return int(match[1]), int(match[2])


def _size(resolution: str | None) -> tuple[int, int] | None:
    return _pair(resolution, "--resolution", "1920x1080", 100_000) if resolution else None


def guard(output: Path, inputs: list[Path | None], overwrite: bool, lens: bool = False) -> None:
    """For an output of scenes, or of a lens. Here --overwrite lets it replace an input too."""
    from floortrack.cli import kinds
    from floortrack.common.documents import refuse_overwrite
    from floortrack.common.outputs import check_output

    try:
        refuse_overwrite(output, [] if overwrite else filter(None, inputs))
    except InputError as error:
        raise InputError(f"{error}, or give --overwrite") from None
    check_output(output, kinds.LENS if lens else kinds.SCENES, overwrite=overwrite)


def _describe(camera: "Camera") -> str:
    import numpy as np

    x, y, z = camera.position.round(3) + 0.0
    east, north, up = camera.rotation[:, 2]
    heading, pitch = np.degrees([np.arctan2(north, east), -np.arcsin(np.clip(up, -1, 1))])
    return (
        f"{camera.uid}: at ({x:.3f}, {y:.3f}, {z:.3f}) m, heading {heading:.1f} and {pitch:.1f} "
        f"degrees down, {_describe_lens(camera)}"
    )


def _describe_lens(lens: "Camera") -> str:
    return f"{lens.resolution[0]}x{lens.resolution[1]}, focal length {lens.matrix[0, 0]:.1f} px"


@calibrate.command("import")
def import_(
    source: Annotated[Path, typer.Argument(help="A calibration file, or a folder of them.")],
    output: Output,
    units: Units = None,
    resolution: Resolution = None,
    align: Annotated[
        Path | None, typer.Option(help="COLMAP: a table of name, x, y, z of measured landmarks.")
    ] = None,
    rectified: Annotated[
        bool, typer.Option("--rectified", help="ROS: the boxes come from the rectified image.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Make a scene file from another tool's calibration.

    Reads OpenCV XML and YAML, 3x4 projection matrices, DeepStream camInfo, AI City, SmartSpaces,
    SceneScape's legacy scenes and COLMAP text models. ROS camera_info has no pose, so it gives a
    lens file for `calibrate points`.
    """
    from floortrack.calibration.importers import sources
    from floortrack.calibration.importers.lenses import read_lens, save_lens
    from floortrack.calibration.scene.files import save_scenes

    only_lens = sources.holds_only_a_lens(source)
    guard(output, [*sources.inputs_among(source, output), align], overwrite, only_lens)
    if only_lens:
        lens = read_lens(source, _size(resolution), rectified)
        save_lens(lens, output)
        print(f"{lens.uid}: {_describe_lens(lens)}\nThe source has no pose, so {output} is a lens.")
        print(f"Next: floortrack calibrate points PAIRS.csv --lens {output} -o scene.json")
        return
    scenes = sources.import_scenes(source, units, _size(resolution), align)
    save_scenes(scenes, output)
    for scene in scenes:
        print(*map(_describe, scene.cameras), sep="\n")
    print(f"Wrote {output}. Next: floortrack calibrate check {output}")


@calibrate.command()
def points(
    pairs: Annotated[Path, typer.Argument(help="A table of u, v in pixels and x, y (and z).")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The scene file to write.")
    ] = None,
    lens: Annotated[
        Path | None, typer.Option(help="Known intrinsics: a lens file, or ROS's or OpenCV's.")
    ] = None,
    resolution: Resolution = None,
    focal: Annotated[
        float | None, typer.Option(help="Known focal length in pixels, with --resolution.")
    ] = None,
    camera: Annotated[
        str | None, typer.Option(help="The camera's uid; by default the table's file name.")
    ] = None,
    into: Annotated[
        Path | None, typer.Option(metavar="SCENE", help="A scene to add it to or update it in.")
    ] = None,
    scene_uid: Annotated[
        str | None, typer.Option("--scene-id", help="Which scene of --into.")
    ] = None,
    units: Units = None,
    overwrite: Overwrite = False,
) -> None:
    """Find a camera's pose from pixels of known floor points.

    With only --resolution, the focal length is solved too.
    """
    from dataclasses import replace

    from floortrack.calibration.scene.files import load_scene, save_cameras, save_scenes
    from floortrack.calibration.scene.model import Scene
    from floortrack.calibration.scene.scene_entry import uid_from
    from floortrack.calibration.solvers.points import fit_pairs, read_pairs
    from floortrack.common.documents import about
    from floortrack.common.units import HIGHEST_CAMERA

    uid, scene = camera or uid_from(pairs.stem), load_scene(into, scene_uid) if into else None
    if output:
        guard(output, [pairs, lens, into], overwrite)
        if not overwrite:
            _keep_other_cameras(output, uid, scene)
    start, free_focal = _starting_lens(uid, lens, _size(resolution), focal, scene)
    table = read_pairs(pairs, units or "m")
    with about(str(pairs)):
        fit = fit_pairs(start, table, free_focal)
        if units is None and (height := fit.camera.position[2]) > HIGHEST_CAMERA:
            raise InputError(f"the camera comes out {height:.0f} m high: give the points' --units")
    _print_fit(fit, table)
    if output and into and scene:
        offsets = {known.uid: known.clock_offset for known in scene.cameras}
        save_cameras(
            [replace(fit.camera, clock_offset=offsets.get(uid, 0))], scene.uid, into, output
        )
    elif output:
        save_scenes([Scene(uid_from(output.stem), output.stem, (fit.camera,))], output)
    print(f"Wrote {output}." if output else "Nothing was written: give -o SCENE to keep it.")


def _keep_other_cameras(output: Path, uid: str, scene: "Scene | None") -> None:
    """Repeating the command for the next camera must not lose the last one."""
    from floortrack.calibration.scene.files import load_scenes

    try:
        there = {camera.uid for scene in load_scenes(output) for camera in scene.cameras}
    except (InputError, OSError):
        return
    if lost := there - {uid} - {camera.uid for camera in (scene.cameras if scene else ())}:
        raise InputError(
            f"{output} holds other cameras, such as {min(lost)!r}: add this one with "
            f"--into {output} --overwrite, or replace them with --overwrite alone"
        )


def _starting_lens(
    uid: str,
    path: Path | None,
    size: tuple[int, int] | None,
    focal: float | None,
    scene: "Scene | None",
) -> tuple["Camera", bool]:
    """The lens, and whether its focal length is yet to be solved."""
    from floortrack.calibration.importers.lenses import read_lens
    from floortrack.calibration.scene.camera_entry import lens_document, parse_lens
    from floortrack.common.documents import about

    known = {camera.uid: camera for camera in (scene.cameras if scene else ())}
    if focal is not None and (path or not size):
        raise InputError("--focal goes with --resolution, and not with --lens")
    if path or (uid in known and not size):
        entry = lens_document(read_lens(path, size) if path else known[uid])
    elif size:
        length = max(size) if focal is None else focal
        entry = {"resolution": size, "intrinsics": [length, length, size[0] / 2, size[1] / 2]}
    else:
        raise InputError("the lens is unknown: give --lens FILE, or --resolution to solve for it")
    with about(f"camera {uid!r}"):
        return parse_lens({"uid": uid, **entry}), bool(size and not path and focal is None)


def _print_fit(fit: "PairsFit", pairs: "PointPairs") -> None:
    import numpy as np

    print(_describe(fit.camera))
    focal = f" and the focal length to {fit.focal_sd:.1%}" if fit.focal_sd else ""
    print(f"The position is known to {fit.position_sd:.2f} m{focal} (one standard deviation).")
    pixels, floor = fit.pixel_errors[fit.used], fit.floor_errors[fit.used]
    print(
        f"Error over {len(pixels)} pairs: RMS {np.sqrt(np.mean(pixels**2)):.2f} px and "
        f"{np.sqrt(np.mean(floor**2)):.3f} m on the floor; worst {pixels.max():.2f} px and "
        f"{floor.max():.3f} m."
    )
    for index in np.flatnonzero(~fit.used):
        print(
            f"Outlier, left out: {pairs.names[index]}, at {pairs.points[index].round(3).tolist()}, "
            f"is off by {fit.pixel_errors[index]:.0f} px and {fit.floor_errors[index]:.2f} m."
        )
    if len(pixels) < 6:
        print("With under six pairs a wrong one can go unnoticed: add more.")


@calibrate.command()
def lens(
    images: Annotated[list[Path], typer.Argument(help="Photographs of the board, or a folder.")],
    board: Annotated[
        str, typer.Option(metavar="CxR", help="A chessboard's inner corners; ChArUco's squares.")
    ] = "9x6",
    output: Output = Path("lens.json"),
    model: Annotated[LensModel, typer.Option(help="The lens model.")] = LensModel.pinhole,
    charuco: Annotated[
        str | None, typer.Option(metavar="DICTIONARY", help="A ChArUco board's, as 5X5_100.")
    ] = None,
    marker: Annotated[
        float, typer.Option(min=0.1, max=0.95, help="ChArUco: a marker's side over a square's.")
    ] = 0.75,
    overwrite: Overwrite = False,
) -> None:
    """Find a camera's intrinsics from photographs of a chessboard or ChArUco board."""
    from statistics import fmean

    from floortrack.calibration.importers.lenses import save_lens
    from floortrack.calibration.scene.scene_entry import uid_from
    from floortrack.calibration.solvers import board as boards

    files = [
        file for path in images for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    ]
    files = [
        f for f in files if not f.is_dir() and (f in images or f.suffix not in (".json", ".yaml"))
    ]
    guard(output, [*files], overwrite, lens=True)
    size = _pair(board, "--board", "9x6", 100)
    find = boards.charuco(*size, charuco, marker) if charuco else boards.chessboard(*size)
    fit = boards.calibrate_lens(files, find, model.value, uid_from(output.stem))
    for path, reason in fit.skipped.items():
        print(f"Skipped {path.name!r}: {reason}.")
    rms = fmean(error**2 for error in fit.errors.values()) ** 0.5
    print(f"{model.value} lens: {_describe_lens(fit.lens)}")
    print(f"RMS error {rms:.2f} px over {len(fit.errors)} images.")
    advice = ": add images with it near the edges and corners" if fit.coverage < 0.7 else ""
    print(f"The board covered {fit.coverage:.0%} of the image{advice}.")
    save_lens(fit.lens, output)
    print(f"Wrote {output}. Next: floortrack calibrate points PAIRS.csv --lens {output}")
