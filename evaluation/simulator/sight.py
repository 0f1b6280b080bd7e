"""What a camera can see of each body, by casting a ray at every point of its wire figure."""

import math
from typing import NamedTuple

import numpy as np

from floortrack.calibration.camera import Camera
from floortrack.calibration.ground import (
    STEP_M,
    Ground,
    Terrain,
    first_hit,
    height_of,
    nearest_surface,
)
from floortrack.calibration.lens import to_pixel
from floortrack.common.arrays import Bools, Floats, Ints
from floortrack.common.compiled import compiled, routine
from floortrack.evaluation.simulator import poses as at
from floortrack.evaluation.simulator.bodies import FIRST_POINT, POINTS, SOLIDS

SMALLEST_PX = 24  # an object less tall than this in the image is out of the camera's range

# An outline: the box of all that is in the frame, the box of what is not hidden either, and the
# share of the body in each.
WHOLE, VISIBLE, IN_FRAME, UNHIDDEN = slice(0, 4), slice(4, 8), 8, 9

Point = tuple[float, float, float]
View = tuple[np.ndarray, Floats, Floats, Floats]  # lens, rotation, position, resolution


class Fixtures(NamedTuple):
    """What hides things and does not move."""

    blocks: Floats  # (n, 5) x from, y from, x to, y to, height
    ground: Ground


def outlines(camera: Camera, poses: Floats, fixtures: Fixtures, occlusion: bool) -> Floats:
    """(frames, slots, 10) outlines for (frames, slots, COLUMNS) poses; zeros where unseen."""
    blocks, terrain = fixtures.blocks, fixtures.ground.terrain
    return _outlines(_view(camera), poses, POINTS, FIRST_POINT, SOLIDS, blocks, terrain, occlusion)


def in_view(cameras: list[Camera], poses: Floats, fixtures: Fixtures, occlusion: bool) -> Bools:
    """(frames, slots): whether some camera has the middle in frame and in range, and a line past
    the fixtures to the upper body. Being hidden by something that moves does not count."""
    seen = np.zeros(poses.shape[:2], bool)
    rows, blocks, terrain = poses.reshape(-1, at.COLUMNS), fixtures.blocks, fixtures.ground.terrain
    for camera in cameras:
        _mark_in_view(_view(camera), rows, blocks, terrain, occlusion, seen.reshape(-1))
    return seen


def _view(camera: Camera) -> View:
    return camera.lens, camera.rotation, camera.position, np.array(camera.resolution, float)


@routine
def _local(view: View, point: Point) -> Point:
    _, r, eye, _ = view
    x, y, z = point[0] - eye[0], point[1] - eye[1], point[2] - eye[2]
    return (
        r[0, 0] * x + r[1, 0] * y + r[2, 0] * z,
        r[0, 1] * x + r[1, 1] * y + r[2, 1] * z,
        r[0, 2] * x + r[1, 2] * y + r[2, 2] * z,
    )


@routine
def _pixels_per_metre(view: View, depth: float) -> float:
    return view[0][0]["to_pixels"][1, 1] / depth


@routine
def _may_show(view: View, pose: Floats) -> bool:
    """A cheap and generous test of the body's bounding sphere against the field of view."""
    x, y, z = _local(view, (pose[at.X], pose[at.Y], pose[at.Z] + pose[at.HEIGHT] / 2))
    radius = pose[at.LENGTH] + pose[at.HEIGHT]
    scale = _pixels_per_metre(view, z + radius)
    width, height = view[3][0], view[3][1]
    framed = (abs(x) - radius) * scale < width and (abs(y) - radius) * scale < height
    near = z < radius or pose[at.HEIGHT] * _pixels_per_metre(view, z - radius) > SMALLEST_PX / 2
    return scale > 0 and framed and near


@routine
def _pierces(start: Point, end: Point, low: Point, high: Point) -> bool:
    """Whether a segment passes through an axis-aligned box."""
    enter, leave = 0.0, 1.0
    for axis in range(3):
        scale = 1 / (end[axis] - start[axis] + 1e-12)
        a, b = (low[axis] - start[axis]) * scale, (high[axis] - start[axis]) * scale
        enter, leave = max(enter, min(a, b)), min(leave, max(a, b))
    return enter < leave


@routine
def _behind_block(eye: Point, point: Point, block: Floats, margin: float) -> bool:
    low = (block[0] - margin, block[1] - margin, -1.0)
    return _pierces(eye, point, low, (block[2] + margin, block[3] + margin, block[4] + margin))


@routine
def _wholly_behind(eye: Point, pose: Floats, blocks: Floats) -> bool:
    """A quick test: whether one block hides the top of a prism round the body, and so all of it."""
    x, y, top = pose[at.X], pose[at.Y], pose[at.Z] + pose[at.HEIGHT]
    r = math.hypot(pose[at.LENGTH] / 2 + abs(pose[at.STRIDE]), pose[at.WIDTH] / 2)
    for k in range(len(blocks) if pose[at.Z] >= 0 else 0):
        hidden = True
        for dx, dy in ((r, r), (r, -r), (-r, r), (-r, -r)):
            hidden = hidden and _behind_block(eye, (x + dx, y + dy, top), blocks[k], 0.0)
        if hidden:
            return True
    return False


@routine
def _behind_ground(eye: Floats, point: Point, terrain: Terrain) -> bool:
    x, y, z = point[0] - eye[0], point[1] - eye[1], point[2] - eye[2]
    return first_hit(terrain, eye, x, y, z, 1 - 1e-6)[1] >= 0


@routine
def _rest_on_ground(spots: Floats, base: float, terrain: Terrain) -> None:
    """Lift what would sink into a slope, such as the foot in front, and keep soles off a deck."""
    for spot in spots:
        if spot[2] < base + STEP_M:
            surface, apart = nearest_surface(terrain, spot[0], spot[1], base)
            if apart < 2 * STEP_M:
                spot[2] = max(spot[2], height_of(terrain.planes[surface], spot[0], spot[1]) + 1e-3)


@routine
def _in_body_frame(pose: Floats, point: Point) -> Point:
    x, y = point[0] - pose[at.X], point[1] - pose[at.Y]
    return (
        pose[at.COS] * x + pose[at.SIN] * y,
        pose[at.COS] * y - pose[at.SIN] * x,
        point[2] - pose[at.Z],
    )


@routine
def _behind_body(eye: Point, point: Point, pose: Floats, solids: Floats, margin: float) -> bool:
    kind = int(pose[at.KIND])
    x = pose[at.LENGTH] * solids[kind, 0] / 2 + margin
    y = pose[at.WIDTH] * solids[kind, 1] / 2 + margin
    high = (x, y, pose[at.HEIGHT] * solids[kind, 2] + margin)
    return _pierces(_in_body_frame(pose, eye), _in_body_frame(pose, point), (-x, -y, -margin), high)


@routine
def _placed(pose: Floats, point: Floats) -> Point:
    x, y = point[0] * pose[at.LENGTH] + point[3] * pose[at.STRIDE], point[1] * pose[at.WIDTH]
    return (
        pose[at.X] + pose[at.COS] * x - pose[at.SIN] * y,
        pose[at.Y] + pose[at.SIN] * x + pose[at.COS] * y,
        pose[at.Z] + point[2] * pose[at.HEIGHT],
    )


@routine
def _grow(outline: Floats, u: float, v: float, visible: bool) -> None:
    for k in range(0, 8 if visible else 4, 4):
        outline[k], outline[k + 1] = min(outline[k], u), min(outline[k + 1], v)
        outline[k + 2], outline[k + 3] = max(outline[k + 2], u), max(outline[k + 3], v)


@routine
def _exit(u: float, v: float, to_u: float, to_v: float, size: Floats) -> tuple[float, float]:
    """Where the line from a pixel in the frame to one outside it crosses the border."""
    share = 1.0
    for start, end, limit in ((u, to_u, size[0]), (v, to_v, size[1])):
        if not 0 <= end <= limit:
            share = min(share, (min(max(end, 0), limit) - start) / (end - start))
    return u + share * (to_u - u), v + share * (to_v - v)


@routine
def _trace(view: View, spots: Floats, visible: Bools, outline: Floats) -> None:
    """Fill in the outline of (n, 3) world points, of which some are not hidden."""
    outline[0] = outline[1] = outline[4] = outline[5] = math.inf
    size, last_u, last_v, was_inside = view[3], math.nan, math.nan, False
    for p in range(len(spots)):
        x, y, z = _local(view, (spots[p, 0], spots[p, 1], spots[p, 2]))
        u, v = to_pixel(view[0][0], x, y, z)
        inside = 0 <= u <= size[0] and 0 <= v <= size[1]
        if inside:
            _grow(outline, u, v, visible[p])
            outline[IN_FRAME] += 1 / len(spots)
            outline[UNHIDDEN] += visible[p] / len(spots)
        if inside != was_inside and not math.isnan(u + last_u):
            ends = (u, v, last_u, last_v) if inside else (last_u, last_v, u, v)
            border_u, border_v = _exit(*ends, size)
            _grow(outline, border_u, border_v, visible[p if inside else p - 1])
        last_u, last_v, was_inside = u, v, inside


@compiled
def _outlines(
    view: View,
    poses: Floats,
    points: Floats,
    first_point: Ints,
    solids: Floats,
    blocks: Floats,
    terrain: Terrain,
    occlusion: bool,
) -> Floats:
    result = np.zeros((len(poses), poses.shape[1], 10))
    eye = (view[2][0], view[2][1], view[2][2])
    spots, visible = np.empty((len(points), 3)), np.empty(len(points), np.bool_)
    for frame, bodies in enumerate(poses):
        showing = [slot for slot, pose in enumerate(bodies) if _may_show(view, pose)]
        for slot in showing:
            pose = bodies[slot]
            if occlusion and _wholly_behind(eye, pose, blocks):
                continue
            kind = int(pose[at.KIND])
            count = first_point[kind + 1] - first_point[kind]
            for p in range(count):
                spots[p, 0], spots[p, 1], spots[p, 2] = _placed(pose, points[first_point[kind] + p])
                visible[p] = True
            if len(terrain.planes) > 1:
                _rest_on_ground(spots[:count], pose[at.Z], terrain)
                for p in range(count if occlusion else 0):
                    spot = (spots[p, 0], spots[p, 1], spots[p, 2])
                    visible[p] = not _behind_ground(view[2], spot, terrain)
            if occlusion:
                # Only what comes within the body's radius of its middle ray can hide any of it.
                middle = (pose[at.X], pose[at.Y], pose[at.Z] + pose[at.HEIGHT] / 2)
                radius = 0.55 * math.sqrt(
                    pose[at.LENGTH] ** 2 + pose[at.WIDTH] ** 2 + pose[at.HEIGHT] ** 2
                )
                for block in blocks:
                    if _behind_block(eye, middle, block, radius):
                        for p in range(count):
                            spot = (spots[p, 0], spots[p, 1], spots[p, 2])
                            visible[p] &= not _behind_block(eye, spot, block, 0.0)
                for other in showing:
                    if other != slot and _behind_body(eye, middle, bodies[other], solids, radius):
                        for p in range(count):
                            spot = (spots[p, 0], spots[p, 1], spots[p, 2])
                            visible[p] &= not _behind_body(eye, spot, bodies[other], solids, 0.0)
            _trace(view, spots[:count], visible, result[frame, slot])
    return result


@compiled
def _mark_in_view(
    view: View, poses: Floats, blocks: Floats, terrain: Terrain, occlusion: bool, seen: Bools
) -> None:
    eye, size = (view[2][0], view[2][1], view[2][2]), view[3]
    for row, pose in enumerate(poses):
        if seen[row]:
            continue
        x, y, z = _local(view, (pose[at.X], pose[at.Y], pose[at.Z] + pose[at.HEIGHT] / 2))
        u, v = to_pixel(view[0][0], x, y, z)
        framed = 0 <= u <= size[0] and 0 <= v <= size[1]
        if framed and pose[at.HEIGHT] * _pixels_per_metre(view, z) >= SMALLEST_PX:
            chest = (pose[at.X], pose[at.Y], pose[at.Z] + 0.7 * pose[at.HEIGHT])
            seen[row] = True
            if occlusion:
                seen[row] = not _behind_ground(view[2], chest, terrain)
                for block in blocks:
                    seen[row] &= not _behind_block(eye, chest, block, 0.0)
