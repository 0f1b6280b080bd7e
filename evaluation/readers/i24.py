"""I-24 3D: vehicles on a motorway, as cuboids in feet, from cameras that are not synchronised."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from floortrack.calibration.cuboids import corners, outlines
from floortrack.calibration.importers import i24
from floortrack.calibration.scene.model import Scene
from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError
from floortrack.common.tables import Row, read_table
from floortrack.common.timestamps import EARLIEST, LATEST
from floortrack.evaluation.readers import annotations
from floortrack.evaluation.recording import Recording, require_files
from floortrack.evaluation.snapshots import Snapshot
from floortrack.tracker.frame import Frame

FPS = 30
WESTBOUND_FROM_FT = 60
COLUMNS = ("frame", "camera", "id", "x", "y", "l", "w", "h", "direction", "class")
SUFFIX = "_annotations.csv"
Stamps = dict[str, dict[int, float]]  # by camera and frame number


@dataclass(frozen=True, slots=True)
class _Sighting:
    camera: str  # with its side of the road, such as p1c1-EB
    time: float
    id: int
    category: str
    cuboid: tuple[float, ...]  # base centre x, y, z, length, width, height in feet, then heading


def read_i24(path: Path) -> Recording:
    """From a scene's annotation file, or from the dataset's folder if it holds one scene."""
    folder, name = _locate(path)
    files = [f"obj/{name}{SUFFIX}", f"hg/{name}_hg.json", f"ts/{name}_ts.csv"]
    require_files(folder, files, "I-24 3D")
    rows = read_table(folder / files[0], dict.fromkeys(COLUMNS, ()))
    views = {
        f"{camera}-{side}": view
        for side, cameras in i24.read_i24(folder / files[1]).items()
        for camera, view in cameras.items()
    }
    stamps = _stamps(folder / files[2], sorted({_device(uid) for uid in views}))
    sightings = [_sighting(row, views, stamps) for row in rows]
    if not sightings:
        raise InputError(f"{folder / files[0]} has no rows")
    used = {uid: views[uid] for uid in sorted({sighting.camera for sighting in sightings})}
    cameras = tuple(replace(view.camera, uid=uid) for uid, view in used.items())
    scene = Scene(f"i24-{name}", f"I-24 {name}", cameras)
    return annotations.annotated_recording(
        scene, FPS, lambda: _frames(sightings, used, stamps), lambda: _truth(sightings), {}
    )


def _locate(path: Path) -> tuple[Path, str]:
    if not path.is_dir():
        return path.absolute().parent.parent, path.name.removesuffix(SUFFIX)
    scenes = sorted(path.glob(f"obj/*{SUFFIX}"))
    if not scenes:
        raise InputError(f"{path} looks like I-24 3D, but lacks obj/sceneN{SUFFIX}")
    if len(scenes) > 1:
        raise InputError(f"{path} holds {len(scenes)} scenes; choose one, such as {scenes[0]}")
    return _locate(scenes[0])


def _device(uid: str) -> str:
    return uid.rpartition("-")[0]


def _stamps(path: Path, cameras: list[str]) -> Stamps:
    stamps: Stamps = {camera: {} for camera in cameras}
    for row in read_table(path, dict.fromkeys(["frame", *cameras], ()), required=["frame"]):
        for camera in filter(row.__contains__, cameras):
            if not EARLIEST < (time := row.number(camera)) < LATEST:
                raise InputError(f"{row.where}: {camera} is {time}: write Unix seconds")
            stamps[camera][row.integer("frame")] = round(time, 3)
    return stamps


def _sighting(row: Row, views: dict[str, i24.RoadCamera], stamps: Stamps) -> _Sighting:
    x, y, length, width, height, direction = map(row.number, COLUMNS[3:9])
    camera, frame = row.text("camera").lower(), row.integer("frame")
    uid = f"{camera}-{'WB' if y > WESTBOUND_FROM_FT else 'EB'}"
    if uid not in views:
        raise InputError(f"{row.where}: the homography file lacks camera {uid!r}")
    if frame not in stamps[camera]:
        raise InputError(f"{row.where}: the timestamp file lacks frame {frame} of {camera!r}")
    if abs(direction) != 1:
        raise InputError(f"{row.where}: direction is {direction:g}: write 1 or -1")
    centre = x + direction * length / 2  # the file gives the rear
    cuboid = (centre, y, 0, length, width, height, np.pi * (direction < 0))
    return _Sighting(
        uid, stamps[camera][frame], row.integer("id"), row.text("class").lower(), cuboid
    )


def _frames(
    sightings: list[_Sighting], views: dict[str, i24.RoadCamera], stamps: Stamps
) -> Iterator[Frame]:
    """The outline of each cuboid, by the dataset's own projection."""
    pictures: dict[tuple[float, str], dict[int, _Sighting]] = {
        (time, uid): {} for uid in views for time in stamps[_device(uid)].values()
    }
    for sighting in sightings:
        pictures[sighting.time, sighting.camera][sighting.id] = sighting
    for (time, uid), seen in sorted(pictures.items()):
        cuboids = np.array([sighting.cuboid for sighting in seen.values()]).reshape(-1, 7)
        pixels = views[uid].project(corners(cuboids[:, :3], cuboids[:, 3:6], cuboids[:, 6]))
        yield annotations.annotated(
            uid, time, outlines(pixels), [s.category for s in seen.values()]
        )


def _truth(sightings: list[_Sighting]) -> Iterator[Snapshot]:
    """Every vehicle resampled at 30 Hz, as the dataset's own scoring does."""
    first, last = min(s.time for s in sightings), max(s.time for s in sightings)
    if (last - first) * FPS > annotations.MAX_FRAMES:
        raise InputError(f"the timestamps span {last - first:.0f} s: correct the one that is off")
    grid = np.round(first + np.arange(int((last - first) * FPS) + 1) / FPS, 3)
    vehicles = defaultdict(list)
    for sighting in sorted(sightings, key=lambda sighting: sighting.time):
        vehicles[sighting.id].append(sighting)
    rows = np.vstack([_resampled(seen, grid) for seen in vehicles.values()])
    for time, group in zip(
        grid.tolist(), annotations.by_frame(rows[:, 0], "the truth"), strict=False
    ):
        ids, cuboids = rows[group, 1].astype(int).tolist(), rows[group, 2:]
        categories = [vehicles[key][0].category for key in ids]
        positions, sizes = i24.to_world(cuboids[:, :3]), i24.to_world(cuboids[:, 3:6])
        yield Snapshot(time, ids, categories, positions, sizes, cuboids[:, 6])


def _resampled(seen: list[_Sighting], grid: Floats) -> Floats:
    """(n, 9) step, ID and cuboid: the mean of the cameras that see it, straight across gaps."""
    steps = np.flatnonzero((grid >= seen[0].time) & (grid <= seen[-1].time))
    cameras = np.array([sighting.camera for sighting in seen])
    times, cuboids = np.array([s.time for s in seen]), np.array([s.cuboid for s in seen])
    places = cuboids[:, 0] + 1j * cuboids[:, 1]
    own = [cameras == uid for uid in np.unique(cameras)]
    views = np.array([np.interp(grid[steps], times[k], places[k], np.nan, np.nan) for k in own])
    unseen = np.isnan(views).all(axis=0)
    views[0, unseen] = np.interp(grid[steps][unseen], times, places)
    path = np.nanmean(views, axis=0)
    shape = np.tile([0, *np.median(cuboids[:, 3:6], axis=0), cuboids[0, 6]], (len(steps), 1))
    return np.column_stack([steps, np.full(len(steps), seen[0].id), path.real, path.imag, shape])
