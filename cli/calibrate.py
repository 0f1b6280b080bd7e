"""`floortrack calibrate`: importing cameras, and solving a lens."""

import re
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from floortrack.cli.common import start_time
from floortrack.common.errors import InputError

if TYPE_CHECKING:
    from floortrack.calibration.camera import Camera
    from floortrack.calibration.scene.model import Scene
    from floortrack.tracker.io.files.tables.rows import TableOptions

MOST_LISTED = 60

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


def image_size(resolution: str | None) -> tuple[int, int] | None:
    return _pair(resolution, "--resolution", "1920x1080", 100_000) if resolution else None


def table_options(
    fps: float | None,
    start: str,
    category: str,
    classes: str | None,
    columns: str | None,
    time_unit: str | None,
    resolution: str | None = None,
) -> "TableOptions":
    """From the options of `track` by these names."""
    from floortrack.tracker.io.files.tables.rows import TableOptions

    size = image_size(resolution)
    return TableOptions(fps, start_time(start), category, classes, columns, time_unit, size)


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


def describe(camera: "Camera") -> str:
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
    source: Annotated[Path, typer.Argument(help="A calibration file, or a folder or zip of them.")],
    output: Output,
    units: Annotated[
        str | None, typer.Option(help="Of its lengths: m, cm, mm, ft, in, or metres in one unit.")
    ] = None,
    resolution: Resolution = None,
    up: Annotated[
        Literal["x", "y", "z", "-x", "-y", "-z"] | None, typer.Option(help="Its upward axis.")
    ] = None,
    pose: Annotated[
        Literal["world-to-camera", "camera-to-world"] | None,
        typer.Option(help="Which way its poses or homographies map."),
    ] = None,
    model: Annotated[
        Literal["pinhole", "fisheye"] | None, typer.Option(help="Of lenses that name none.")
    ] = None,
    focal: Annotated[
        float | None, typer.Option(min=20, max=1e6, help="Homographies: the focal length, in px.")
    ] = None,
    align: Annotated[
        Path | None,
        typer.Option(help="Finds the floor: a table of name, x, y, z, or a scene with one camera."),
    ] = None,
    lens_of: Annotated[
        str | None, typer.Option(metavar="CAMERA", help="Write only this camera's lens.")
    ] = None,
    rectified: Annotated[
        bool, typer.Option("--rectified", help="ROS: the boxes come from the rectified image.")
    ] = False,
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Accept cameras that seem physically absurd.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Make a scene file from another tool's calibration.

    Reads OpenCV's XML, YAML and JSON, Kalibr, Anipose, EasyMocap, Tsai XML, 3x4 projection
    matrices, floor homographies (CityFlow, EPFL, bare), DeepStream camInfo, AI City, SmartSpaces,
    SceneScape's scenes and exports, and COLMAP text models. A source without a pose, such as ROS
    camera_info, gives a lens file for `calibrate points`.
    """
    from floortrack.calibration.importers.archives import unzip, with_map_beside
    from floortrack.calibration.importers.lenses import save_lens
    from floortrack.calibration.importers.rig import Options
    from floortrack.calibration.importers.sources import import_source
    from floortrack.calibration.scene.files import save_scenes

    size, zipped = image_size(resolution), source.suffix.lower() == ".zip"
    options = Options(units, size, up, pose, model, focal, align, lens_of, rectified, not no_check)
    with TemporaryDirectory() as temporary:
        if zipped:
            unzip(source, unpacked := Path(temporary, source.name))
        found = import_source(unpacked if zipped else source, options)
        guard(output, [source, *found.inputs, align], overwrite, lens=found.lens is not None)
        scenes = [with_map_beside(s, output) if zipped else s for s in found.scenes]
    if found.lens:
        save_lens(found.lens, output)
        print(f"{found.lens.uid}: {_describe_lens(found.lens)}")
        step = f"It has no pose. Next: floortrack calibrate points PAIRS.csv --lens {output}"
    else:
        save_scenes(scenes, output)
        print(*(line for scene in scenes for line in _describe_scene(scene)), sep="\n")
        step = f"Next: floortrack calibrate check {output}"
    if found.unused:
        names = [name[:80] if name.isprintable() else ascii(name[:80]) for name in found.unused]
        more = f" and {len(names) - MOST_LISTED} more" * (len(names) > MOST_LISTED)
        print(f"Not used: {', '.join(names[:MOST_LISTED])}{more}.")
    print(f"Wrote {output}. {step}")


def _describe_scene(scene: "Scene") -> list[str]:
    zones = [f"region {z.uid}" for z in scene.regions] + [f"wire {z.uid}" for z in scene.tripwires]
    return [*map(describe, scene.cameras), *[f"Zones: {', '.join(zones)}."] * bool(zones)]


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
