"""Setting a rig on the floor, from measured landmarks or from a camera whose pose is known."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from floortrack.calibration.camera import Camera
from floortrack.calibration.importers.frame import unit_length
from floortrack.calibration.importers.rig import Rig
from floortrack.calibration.scene.files import load_scenes
from floortrack.calibration.solvers.pose import on_a_line
from floortrack.common.arrays import Floats
from floortrack.common.documents import YAML_SUFFIXES
from floortrack.common.errors import InputError
from floortrack.common.tables import read_table

log = logging.getLogger(__name__)

COLUMNS = {"name": ["image", "camera", "point", "id"], "x": [], "y": [], "z": []}
WORST_ALIGNMENT = 0.05  # RMS error as a share of the landmarks' spread
Similarity = tuple[float, Floats, Floats]  # world = scale * rotation @ source + shift


def aligned(rig: Rig, path: Path, units: str | None) -> Rig:
    """`units` are a table's lengths, or the rig's if the file is a scene."""
    if path.suffix.lower() in (".json", *YAML_SUFFIXES):
        scale, rotation, shift = _by_camera(rig.cameras, path, units or rig.units)
    else:
        scale, rotation, shift = _similarity(*_landmarks(rig, path, units or "m"))
    return Rig(
        [
            replace(
                c, rotation=rotation @ c.rotation, position=scale * rotation @ c.position + shift
            )
            for c in rig.cameras
        ]
    )


def _by_camera(cameras: list[Camera], path: Path, units: str | None) -> Similarity:
    placed = {camera.uid: camera for scene in load_scenes(path) for camera in scene.cameras}
    if (own := next((camera for camera in cameras if camera.uid in placed), None)) is None:
        raise InputError(f"{path} has none of its cameras, such as {cameras[0].uid!r}")
    if units is None:
        raise InputError("one camera's pose gives no scale: give the source's --units")
    scale, rotation = unit_length(units), placed[own.uid].rotation @ own.rotation.T
    return scale, rotation, placed[own.uid].position - scale * rotation @ own.position


def _landmarks(rig: Rig, path: Path, units: str) -> tuple[Floats, Floats]:
    """The (n, 3) positions, in the source and in the world, of the cameras and points listed."""
    rows = list(read_table(path, COLUMNS, headerless=True))
    known = {key: camera.position for camera in rig.cameras for key in (camera.uid, camera.name)}
    known |= rig.points({row.text("name") for row in rows} - known.keys())
    for row in rows:
        if row.text("name") not in known:
            raise InputError(
                f"{row.where}: {row.text('name')!r} is neither a camera's name nor a POINT3D_ID"
            )
    world = [[row.metres(axis, units) for axis in "xyz"] for row in rows]
    return np.array([known[row.text("name")] for row in rows]), np.array(world)


def _similarity(model: Floats, world: Floats) -> Similarity:
    if len(world) < 3 or on_a_line(world) or on_a_line(model):
        raise InputError("the alignment needs three or more landmarks that are not in a line")
    source, target = model - model.mean(axis=0), world - world.mean(axis=0)
    rotation = Rotation.align_vectors(target, source)[0].as_matrix()
    scale = float(np.sum(target * (source @ rotation.T)) / np.sum(source**2))
    errors = np.linalg.norm(scale * source @ rotation.T - target, axis=1)
    summary = f"by up to {errors.max():.3f} m, at landmark {errors.argmax() + 1}"
    if np.linalg.norm(errors) > WORST_ALIGNMENT * np.linalg.norm(target):
        raise InputError(f"the alignment misses {summary}: check the positions and the axes")
    log.warning("The alignment to the floor misses %s.", summary)
    return scale, rotation, world.mean(axis=0) - scale * rotation @ model.mean(axis=0)
