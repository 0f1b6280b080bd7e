"""Boxes become planes, and cuboids are put in the world frame.

Each edge of a box spans, with the camera's centre, a plane that touches the object.
"""

import math

import numpy as np

from floortrack.calibration.lens import to_close_rays, to_ray
from floortrack.common.arrays import Floats, Ints, Record, Table
from floortrack.common.compiled import kernel, routine
from floortrack.tracker.engine.input.suppression import suppress
from floortrack.tracker.engine.models.fixtures import is_fixture
from floortrack.tracker.engine.records import FOOT, HEAD, OTHER_SIDE, SIDE
from floortrack.tracker.engine.workspace import Workspace

MAX_OVERHANG = 10.0  # image sizes
MAX_CUBOID_M = 2000.0
CUBOID_KEY = 1e9  # sorts after any box
MAX_NEIGHBOURS = 150  # looked at on each side of a box
MAX_PILE = 20  # no real crowd puts so many boxes on one; starting tracks there would only stall
Vector = tuple[float, float, float]


@routine
def to_world(camera: Record, x: float, y: float, z: float) -> Vector:
    """Turn a vector from the camera's frame into the world's."""
    R = camera.rotation
    return (
        R[0, 0] * x + R[0, 1] * y + R[0, 2] * z,
        R[1, 0] * x + R[1, 1] * y + R[1, 2] * z,
        R[2, 0] * x + R[2, 1] * y + R[2, 2] * z,
    )


@routine
def _edge_normal(camera: Record, lens: Record, u: float, v: float, du: float, dv: float) -> Vector:
    """World normal of the plane tangent to the edge that runs through (u, v) along (du, dv)."""
    (ax, ay, az), (bx, by, bz) = to_close_rays(lens, u, v, du, dv)
    x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
    scale = 1 / math.sqrt(x * x + y * y + z * z)
    return to_world(camera, x * scale, y * scale, z * scale)


@routine
def _describe_box(
    detection: Record, rect: Floats, occluded: Floats, camera: Record, lens: Record, params: Record
) -> None:
    """`rect` and `occluded` run left, top, right, bottom; planes are stored head to foot."""
    left, top, right, bottom = rect[0], rect[1], rect[2], rect[3]
    u, v = (left + right) / 2, (top + bottom) / 2
    if lens.distorted:  # its model says nothing outside the image
        u, v = min(max(u, 0.0), camera.width), min(max(v, 0.0), camera.height)
    normals = (
        _edge_normal(camera, lens, left, v, 0.0, -1.0),
        _edge_normal(camera, lens, u, top, 1.0, 0.0),
        _edge_normal(camera, lens, right, v, 0.0, 1.0),
        _edge_normal(camera, lens, u, bottom, -1.0, 0.0),
    )
    x, y, z = to_ray(lens, u, v)
    scale = 1 / math.sqrt(x * x + y * y + z * z)
    ray = to_world(camera, x * scale, y * scale, z * scale)
    detection.ray[0], detection.ray[1], detection.ray[2] = ray

    foot = 3  # whichever edge faces up most: cameras may be rolled, or look straight down
    for edge in range(3):
        if normals[edge][2] - normals[edge ^ 2][2] > normals[foot][2] - normals[foot ^ 2][2] + 1e-9:
            foot = edge
    detection.angle, detection.foot = 1e-4, foot
    for role in range(4):
        edge = (foot + (2, 1, 3, 0)[role]) % 4
        nx, ny, nz = normals[edge]
        extent = camera.height if edge % 2 else camera.width
        detection.on_border[role] = abs(rect[edge] - extent * (edge // 2)) <= params.border * extent
        if not math.isfinite(nx + ray[0]):
            nx, ny, nz = 0.0, 0.0, 0.0
            detection.on_border[role] = True
        plane, centre = detection.planes[role], camera.position
        plane[0], plane[1], plane[2] = nx, ny, nz
        plane[3] = -(nx * centre[0] + ny * centre[1] + nz * centre[2])
        if 2 * (nx * ray[0] + ny * ray[1] + nz * ray[2]) > detection.angle:
            detection.angle = 2 * (nx * ray[0] + ny * ray[1] + nz * ray[2])
        chance = params.truncation_foot if role == FOOT else params.truncation_side
        chance *= 1 + (params.truncation_occluded - 1) * occluded[edge]
        detection.truncation[role] = params.truncation_head if role == HEAD else chance
    border = detection.on_border
    if (border[HEAD] and border[FOOT]) or (border[SIDE] and border[OTHER_SIDE]):
        detection.can_start = False


@routine
def _overlaps(detections: Table, rects: Floats, i: int, frame: Record, occluded: Floats) -> float:
    """The largest share of box i inside another. `occluded` is how far each edge is hidden."""
    left, top, right, bottom = rects[i, 0], rects[i, 1], rects[i, 2], rects[i, 3]
    width, height, largest, pile = right - left, bottom - top, 0.0, 0
    occluded[0] = occluded[1] = occluded[2] = occluded[3] = 0.0
    for direction in (-1, 1):
        j = i + direction
        while frame.first <= j < frame.cuboids and abs(j - i) < MAX_NEIGHBOURS:
            if abs(rects[j, 0] + rects[j, 2] - left - right) > width + frame.widest:
                break
            across = min(right, rects[j, 2]) - max(left, rects[j, 0])
            down = min(bottom, rects[j, 3]) - max(top, rects[j, 1])
            if across > 0 and down > 0:
                share = across * down / (width * height)
                pile += 2 * share > 1
                if detections[j].family == detections[i].family:
                    largest = max(largest, share)
                if rects[j, 3] > bottom:
                    detections[i].occlusion = max(detections[i].occlusion, share)
                    occluded[3] = min(occluded[3] + 2 * across / width, 1.0)
                    for side in (0, 2):
                        if rects[j, 0] < rects[i, side] < rects[j, 2]:
                            occluded[side] = max(occluded[side], down / height)
            j += direction
    detections[i].can_start &= pile < MAX_PILE
    return largest


@routine
def _describe_cuboid(detection: Record, given: Floats, camera: Record) -> None:
    """`given` is a row of `Frame.cuboids`. The extent that points up most is the height."""
    x, y, z = to_world(camera, given[0], given[1], given[2])
    norm = math.sqrt(given[6] ** 2 + given[7] ** 2 + given[8] ** 2 + given[9] ** 2)
    up, yaw = 2, math.nan
    if norm > 0:
        a, b, c, w = given[6] / norm, given[7] / norm, given[8] / norm, given[9] / norm
        axes = (
            to_world(camera, 1 - 2 * (b * b + c * c), 2 * (a * b + c * w), 2 * (a * c - b * w)),
            to_world(camera, 2 * (a * b - c * w), 1 - 2 * (a * a + c * c), 2 * (b * c + a * w)),
            to_world(camera, 2 * (a * c + b * w), 2 * (b * c - a * w), 1 - 2 * (a * a + b * b)),
        )
        for axis in range(2):
            if abs(axes[axis][2]) > abs(axes[up][2]):
                up = axis
        forward = axes[1 if up == 0 else 0]
        yaw = math.atan2(forward[1], forward[0])
    cuboid, height = detection.cuboid, given[3 + up]
    cuboid[0], cuboid[1] = x + camera.position[0], y + camera.position[1]
    cuboid[2] = z + camera.position[2] - height / 2
    cuboid[3], cuboid[4] = given[4 if up == 0 else 3], given[4 if up == 2 else 5]
    cuboid[5], cuboid[6] = height, yaw


@routine
def _sort_key(box: Floats, cuboids: Floats, i: int, camera: Record) -> float:
    """Boxes by centre column, then cuboids, then (infinite) what is neither.

    The small terms break ties, so that the caller's order never matters.
    """
    reach = MAX_OVERHANG * max(camera.width, camera.height)
    if -reach < box[0] < box[2] - 1e-3 < reach and -reach < box[1] < box[3] - 1e-3 < reach:
        return box[0] + box[2] + 1e-6 * (box[0] + math.e * box[1] + math.pi * box[3])
    if len(cuboids) == 0:
        return math.inf
    key = CUBOID_KEY
    for k in range(6):
        if not (-MAX_CUBOID_M if k < 3 else 0.0) < cuboids[i, k] < MAX_CUBOID_M:
            return math.inf
        key += cuboids[i, k] * math.sqrt(k + 2)
    return key


@routine
def _add(work: Workspace, i: int, frame: int, row: int, class_id: int, ids: Ints) -> None:
    """Begin detection i."""
    detection = work.detections[i]
    detection.source, detection.frame, detection.owner = row, frame, -1
    detection.source_id = ids[row] if len(ids) else -1
    detection.class_id, detection.family = class_id, work.classes[class_id].family
    detection.occlusion = detection.overlap = detection.ambiguity = 0.0
    detection.has_embedding = detection.is_fixture = False


@routine
def _judge_scores(work: Workspace, frame: Record, scores: Floats) -> None:
    """Against the camera's usual best, or until it has one, against the frame's.

    The best in an empty room is a false box. So until real objects have shown what is usual, only a
    score that would be strong for any detector is believed without corroboration.
    """
    params, (usual, seconds), best = work.parameters[0], work.cameras[frame.camera].score, 0.0
    for detection in work.detections[frame.first : frame.last]:
        score = scores[detection.source]
        detection.score = min(max(score, 0.0), 1.0) if score == score else math.nan
        best = detection.score if detection.score > best else best
    usual = max(usual if seconds else best, params.least_score)
    for detection in work.detections[frame.first : frame.last]:
        score = detection.score
        share = min(score / (usual + 1e-9), 1.0) if score == score else params.usual_score
        detection.log_odds = params.score_slope * (share - params.usual_score)
        detection.can_start = share >= params.start_score
        detection.can_confirm = seconds > params.pose_s or not score < params.start_score


@kernel
def describe(
    work: Workspace, boxes: Floats, cuboids: Floats, scores: Floats, labels: Ints, ids: Ints
) -> tuple[int, int]:
    """Fill `detections` and their pixel `rects`. Returns their number, and that of the unusable.

    On entry each frame's first:last are rows of the five inputs; on exit, of the two outputs.

    Reads: cameras, classes, frames.
    Writes: cameras, frames, detections.
    """
    detections, rects, params = work.detections, work.rects, work.parameters[0]
    occluded, count, unusable = np.empty(4), 0, 0
    for number, frame in enumerate(work.frames):
        camera, source = work.cameras[frame.camera], frame.first
        keys, flat, usable = np.empty(frame.last - source), 0, 0
        for i in range(len(keys)):
            ignored = labels[source + i] < 0
            keys[i] = (
                math.inf if ignored else _sort_key(boxes[source + i], cuboids, source + i, camera)
            )
            unusable += keys[i] == math.inf and not ignored
            flat, usable = flat + (keys[i] < CUBOID_KEY / 2), usable + (keys[i] < math.inf)
        rows = np.argsort(keys, kind="mergesort")
        for i in range(len(rows)):
            rows[i] += source
        frame.first, frame.widest = count, 0.0
        for row in suppress(rows[:flat], boxes, scores, labels, camera, params):
            _add(work, count, number, row, labels[row], ids)
            for k in range(4):
                rects[count, k] = boxes[row, k] * camera.stretch[k % 2]
            frame.widest = max(frame.widest, rects[count, 2] - rects[count, 0])
            detections[count].is_cuboid, count = False, count + 1
        frame.cuboids = count
        for row in rows[flat:usable]:
            _add(work, count, number, row, labels[row], ids)
            _describe_cuboid(detections[count], cuboids[row], camera)
            detections[count].is_cuboid, count = True, count + 1
        frame.last = count
        _judge_scores(work, frame, scores)
        lens = work.lenses[frame.camera]
        for i in range(frame.first, frame.cuboids):
            detections[i].overlap = _overlaps(detections, rects, i, frame, occluded)
            _describe_box(detections[i], rects[i], occluded, camera, lens, params)
            detections[i].is_fixture = is_fixture(camera, rects[i], params)
            camera.smallest = min(camera.smallest, params.smallest * detections[i].angle)
    return count, unusable
