"""`floortrack calibrate points`: a camera from pixels of known points."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from floortrack.cli.calibrate import (
    Overwrite,
    Resolution,
    Units,
    calibrate,
    describe,
    guard,
    image_size,
)
from floortrack.common.errors import InputError

if TYPE_CHECKING:
    from floortrack.calibration.camera import Camera
    from floortrack.calibration.scene.model import Scene
    from floortrack.calibration.solvers.points import PairsFit, PointPairs
    from floortrack.calibration.solvers.pose import Free


class Model(StrEnum):
    pinhole = "pinhole"
    fisheye = "fisheye"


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
    model: Annotated[
        Model | None, typer.Option(help="Of the lens to solve.  [default: pinhole]")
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

    With only --resolution, the focal length is solved too, and distortion if the points show it.
    """
    from dataclasses import replace

    from floortrack.calibration.scene.files import load_scene, save_cameras, save_scenes
    from floortrack.calibration.scene.model import Scene
    from floortrack.calibration.scene.scene_entry import uid_from
    from floortrack.calibration.solvers.people.footing import FLAT
    from floortrack.calibration.solvers.points import fit_pairs, read_pairs
    from floortrack.common.documents import about
    from floortrack.common.units import HIGHEST_CAMERA

    uid, scene = camera or uid_from(pairs.stem), load_scene(into, scene_uid) if into else None
    if output:
        guard(output, [pairs, lens, into], overwrite)
        if not overwrite:
            _keep_other_cameras(output, uid, scene)
    start, free = _starting_lens(uid, lens, image_size(resolution), focal, model, scene)
    ground = scene.ground if scene else FLAT
    table = read_pairs(pairs, units or "m", ground)
    with about(str(pairs)):
        fit = fit_pairs(start, table, free, ground)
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
    model: Model | None,
    scene: "Scene | None",
) -> tuple["Camera", "Free"]:
    """The lens, and what of it is yet to be solved."""
    from dataclasses import replace

    from floortrack.calibration.importers.lenses import read_lens
    from floortrack.calibration.scene.camera_entry import lens_document, parse_lens
    from floortrack.calibration.solvers.pose import Free
    from floortrack.common.documents import about

    known = {camera.uid: camera for camera in (scene.cameras if scene else ())}
    if (focal is not None or model) and (path or not size):
        raise InputError(
            f"--{'model' if model else 'focal'} goes with --resolution, and not with --lens"
        )
    if path or (uid in known and not size):
        entry = lens_document(read_lens(path, size) if path else known[uid])
    elif size:
        length = max(size) if focal is None else focal
        entry = {"resolution": size, "intrinsics": [length, length, size[0] / 2, size[1] / 2]}
    else:
        raise InputError("the lens is unknown: give --lens FILE, or --resolution to solve for it")
    with about(f"camera {uid!r}"):
        lens = parse_lens({"uid": uid, **entry})
    if path or not size:
        return lens, Free()
    return replace(lens, fisheye=model is Model.fisheye), Free(focal is None, bend=True)


def _print_fit(fit: "PairsFit", pairs: "PointPairs") -> None:
    import numpy as np

    print(describe(fit.camera))
    focal = f" and the focal length to {fit.focal_sd:.1%}" if fit.focal_sd else ""
    print(f"The position is known to {fit.position_sd:.2f} m{focal} (one standard deviation).")
    if fit.bend_sd:
        print(f"The lens distorts: k1 is {fit.camera.distortion[0]:.3f} +- {fit.bend_sd:.3f}.")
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
