"""What a detection says of a state, and how likely it is.

A body touches the plane n . p + d = 0 of a box's edge when

    n . base + min(nz, 0) height - reach + d = 0,

where `reach` is how far its footprint extends along n. That is linear in position and size, so
each edge is one row of a Kalman filter, with its residual in metres.
"""

import math

from floortrack.common.arrays import Floats, Record, Table
from floortrack.common.compiled import inlined, routine
from floortrack.tracker.engine import vector
from floortrack.tracker.engine.models.footing import HIDDEN_FEET, HIDDEN_HEAD, elevation
from floortrack.tracker.engine.models.kalman import correct, innovate, update_row
from floortrack.tracker.engine.models.motion import moving
from floortrack.tracker.engine.records import BILLBOARD, FOOT, HEAD, MAX_ROWS, SIDE
from floortrack.tracker.engine.vector import HEIGHT, LENGTH, VX, VY, VZ, WIDTH, YAW, X, Y, Z

PEAK = 2 / (math.pi * math.sqrt(3))  # of the density
IMPOSSIBLE = -1e9
ADULT_M = 1.72  # the size on which noise is stated
SMALLEST_M = 0.02


@routine
def largest_extent(state: Record, cls: Record) -> float:
    return max(state.x[HEIGHT], state.x[LENGTH if cls.oriented else WIDTH], SMALLEST_M)


@routine
def shape_variance(state: Record, cls: Record, scale: float, params: Record) -> float:
    """Of an edge, where the body's shape is a guess. No camera's precision mends that."""
    if cls.size_known:
        k = state.posture - 1
        squat = params.posture_widths[k] / params.posture_heights[k] if k >= 0 else 1.0
        return params.shape_noise**2 * max(1 - 1 / squat, 0.0) ** 2
    return scale * params.shape_noise**2


@routine
def noise_scale(state: Record, cls: Record, apparent: float) -> float:
    """Edge variance against an adult's: detectors place the edges of big boxes less exactly.

    `apparent` is the box's longer side in metres, which for a long body depends on the view.
    """
    extent = largest_extent(state, cls)
    size = min(max(apparent, state.x[HEIGHT]), extent) if cls.oriented else extent
    ratio = size / ADULT_M
    return ratio * math.sqrt(ratio) if cls.size_known else ratio * ratio


@inlined
def _staleness(state: Record, cls: Record, time_offset: float, params: Record) -> float:
    """Variance of what an object may have done in `time_offset` seconds: little, at rest."""
    return moving(state, params.still_speed**2) * cls.agility**2 * abs(time_offset) ** 3 / 3


@inlined
def _position_row(
    row: Record, state: Record, nx: float, ny: float, nz: float, time_offset: float
) -> None:
    """H for n . base, `time_offset` seconds after the state's time, less the surface's offset."""
    H, nx, ny = row.H, nx + nz * state.plane[0], ny + nz * state.plane[1]
    H[X], H[Y], H[Z] = nx, ny, nz
    H[VX], H[VY], H[VZ] = nx * time_offset, ny * time_offset, nz * time_offset
    H[HEIGHT] = H[WIDTH] = H[LENGTH] = H[YAW] = 0.0


@inlined
def _edge_row(
    row: Record, n: int, plane: Floats, dt: float, state: Record, cls: Record, taper: float
) -> float:
    """Fill in an edge's H and target, and return the body's extent along its normal."""
    nx, ny, nz, H = plane[0], plane[1], plane[2], row.H
    _position_row(row, state, nx, ny, nz, dt)
    row.target = -plane[3] - nz * state.plane[2]
    if n == vector.BODY_DIMS:  # velocity is taken as known
        row.target -= H[VX] * state.x[VX] + H[VY] * state.x[VY]
    if n > vector.UPRIGHT_DIMS and cls.oriented:
        cos, sin = math.cos(state.x[YAW]), math.sin(state.x[YAW])
        along, across = nx * cos + ny * sin, ny * cos - nx * sin
    else:
        along, across = 0.0, math.sqrt(nx * nx + ny * ny)
    # A tapered body touches the plane either at its narrow end or where it is widest.
    widest, end = (cls.profile[2], 0.0) if nz > 0 else (cls.profile[3], 1.0)
    taper *= cls.profile[0 if nz > 0 else 1]
    footprint = abs(along) * cls.size[0] + abs(across) * cls.size[1]
    if abs(nz * (end - widest)) * cls.size[2] < taper * footprint / 2:
        H[HEIGHT], half = nz * widest, 0.5 - 0.05 * cls.profile[1] * cls.oriented
    else:
        H[HEIGHT], half = nz * end, (1 - taper) / 2
    H[WIDTH], extent = -half * abs(across), abs(nz) * state.x[HEIGHT] + abs(across) * state.x[WIDTH]
    if n > vector.UPRIGHT_DIMS and cls.oriented:
        # The slope in yaw jumps where a face is seen edge-on; round it off by yaw's uncertainty.
        blur = (nx * nx + ny * ny) * state.P[YAW, YAW] + 1e-9
        H[LENGTH] = -half * abs(along)
        by_width = state.x[WIDTH] / math.sqrt(across * across + blur)
        by_length = state.x[LENGTH] / math.sqrt(along * along + blur)
        H[YAW] = half * along * across * (by_width - by_length)
        row.target += H[YAW] * state.x[YAW]
        extent += abs(along) * state.x[LENGTH]
    return extent


@inlined
def _billboard_row(row: Record, edge: int, state: Record) -> float:
    """Make an edge's row that of a flat shape which faces the camera and stands on the floor."""
    row.H[HEIGHT], row.H[WIDTH] = -1.0 * (edge == 1), -0.5 * (edge % 2 == 0)
    return state.x[HEIGHT if edge % 2 else WIDTH]


@inlined
def _surprise(innovation: float, precision: float) -> float:
    """Student's t with three degrees of freedom has the density PEAK / (sigma surprise^2).

    Three quarters of it is the factor by which an outlier's noise is inflated.
    """
    return 1 + innovation * innovation * precision / 3


@inlined
def edge_variance(
    role: int, scale: float, distance: float, camera: Record, params: Record
) -> float:
    """Of an edge at `distance` metres, on a body of this `noise_scale`."""
    noise = (params.head_noise, params.side_noise, params.side_noise, params.foot_noise)[role]
    angle = 1 / camera.focal**2 + params.angle_noise**2
    return camera.noise[role] * (scale * noise * noise + angle * distance * distance)


@inlined
def _fuse_edge(
    state: Record,
    n: int,
    row: Record,
    R: float,
    detection: Record,
    role: int,
    truncation: float,
    extent: float,
    size: float,
    keep: bool,
    PH: Floats,
) -> float:
    """Fuse an edge that is the body's own or a truncation. Returns its density in box sizes."""
    innovation, spread = innovate(state, n, row, PH)  # positive if the body goes on beyond the edge
    S, row.variance, row.noise = spread + R, math.inf, R
    touches = innovation < extent or (innovation - extent) ** 2 < spread
    if detection.on_border[role] and innovation >= 0:  # only a bound, which the body keeps
        return 1.0 if touches else 1e-3
    # The four edges wait for one another, so roots and quotients are arranged not to.
    sigma, precision = math.sqrt(S), 1 / S
    surprise, share = _surprise(innovation, precision), PEAK * (1 - truncation)
    odds, likelihood = 0.0, 1 / surprise**2  # of a truncation; and of a bound that is not kept
    if not detection.on_border[role]:
        # A truncation falls anywhere along the body: a uniform density, blurred by S.
        inward = min(max(0.5 + innovation * sigma * precision / 3, 0.0), 1.0) * touches
        odds = truncation / (share * math.sqrt(extent**2 + 2 * math.pi * S))
        odds *= inward * sigma * surprise**2
        likelihood *= share * sigma * precision * (1 + odds) * size
    if odds < 5:  # the likelier a truncation, the less the edge counts
        row.variance = R * surprise * 3 / 4 * (detection.redundancy if keep else 1.0)
        row.variance += odds * min(S, extent * extent + R)
        correct(state, n, PH, innovation, spread + row.variance)
    return likelihood


@inlined
def _hidden_height(
    state: Record, n: int, foot: Record, extent: float, top: float, PH: Floats
) -> float:
    """The share of an upright body that certainly lies below its box."""
    innovation, spread = innovate(state, n, foot, PH)
    if innovation <= 0 or innovation * innovation <= 4 * spread:
        return 0.0
    return min((innovation - 2 * math.sqrt(spread)) / extent, top)


@inlined
def _fuse_box(
    state: Record,
    n: int,
    cls: Record,
    detection: Record,
    concealed: int,
    keep: bool,
    time_offset: float,
    camera: Record,
    params: Record,
    rows: Table,
    PH: Floats,
) -> float:
    dx, dy = state.x[X] - camera.position[0], state.x[Y] - camera.position[1]
    dz = state.x[HEIGHT] / 2 - camera.position[2] + elevation(state)
    distance = math.sqrt(dx * dx + dy * dy + dz * dz)
    size = distance * detection.angle
    scale = noise_scale(state, cls, size)
    stale = _staleness(state, cls, time_offset, params)
    likelihood, hidden, misshapen = 1.0, 0.0, shape_variance(state, cls, scale, params)
    for role in range(4):
        row, plane = rows[role], detection.planes[role]
        if (
            role == SIDE
            and state.posture < BILLBOARD
            and (n <= vector.UPRIGHT_DIMS or not cls.oriented)
        ):
            foot = detection.planes[FOOT]
            extent = _edge_row(row, n, foot, time_offset, state, cls, params.taper)
            hidden = _hidden_height(state, n, row, extent, cls.profile[3], PH)
        extent = _edge_row(row, n, plane, time_offset, state, cls, params.taper)
        if state.posture >= BILLBOARD and camera.level:
            extent = _billboard_row(row, (detection.foot + (2, 1, 3, 0)[role]) % 4, state)
        R = edge_variance(role, scale, distance, camera, params) + stale
        R = max(R, misshapen)
        if hidden > 0 and role != FOOT:  # the sides touch only what is in sight
            row.H[HEIGHT] = max(row.H[HEIGHT], plane[2] * hidden) if plane[2] > 0 else row.H[HEIGHT]
            R *= 1 + hidden
        covered = concealed & (HIDDEN_HEAD * (role == HEAD) + HIDDEN_FEET * (role == FOOT))
        truncation = params.in_view if covered else detection.truncation[role]
        likelihood *= _fuse_edge(
            state, n, row, R, detection, role, truncation, extent, size, keep, PH
        )
    for role in range(4, MAX_ROWS):
        rows[role].variance = math.inf
    # The planes are two-sided, and also meet behind the camera.
    ray = detection.ray
    dx, dy = state.x[X] - camera.position[0], state.x[Y] - camera.position[1]
    if not dx * ray[0] + dy * ray[1] + dz * ray[2] > 0 or not likelihood > 0:
        return IMPOSSIBLE
    return math.log(likelihood)


@routine
def _fuse_cuboid(
    state: Record,
    cls: Record,
    cuboid: Floats,
    time_offset: float,
    params: Record,
    rows: Table,
    PH: Floats,
) -> float:
    noise = params.cuboid_noise**2 * noise_scale(state, cls, 0.0)
    noise += _staleness(state, cls, time_offset, params)
    likelihood = 1.0
    for i, element in enumerate((X, Y, Z, LENGTH, WIDTH, HEIGHT, YAW)):
        row, R = rows[i], noise
        _position_row(row, state, 1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2), time_offset)
        row.H[element], row.target, row.variance = 1.0, cuboid[i], math.inf
        if element == YAW:  # detectors confuse front and back
            row.target -= math.pi * round((cuboid[i] - state.x[YAW]) / math.pi, 0)
            R = params.cuboid_noise**2
        elif element == WIDTH and not cls.oriented:
            row.target = (cuboid[3] + cuboid[4]) / 2
        unused = element >= cls.dims or (element in (LENGTH, YAW) and not cls.oriented)
        if unused or math.isnan(row.target):
            continue
        innovation, spread = innovate(state, cls.dims, row, PH)
        surprise = _surprise(innovation, 1 / (spread + R))
        if i < 3:
            likelihood *= (
                PEAK / (math.sqrt(spread + R) * surprise**2) * 4 * largest_extent(state, cls)
            )
        row.variance, row.noise = R * surprise * 3 / 4, R
        correct(state, cls.dims, PH, innovation, spread + row.variance)
    return math.log(likelihood) if likelihood > 0 else IMPOSSIBLE


@routine
def fuse(
    state: Record,
    keep: bool,
    cls: Record,
    detection: Record,
    concealed: int,
    dt: float,
    spread_s: float,
    camera: Record,
    params: Record,
    rows: Table,
    PH: Floats,
) -> float:
    """Update a state with a detection. Returns the log odds that it is this object's, not clutter.

    `dt` is the frame's time offset, and `spread_s` the age of the step's oldest frame. With `keep`,
    what was fused is left in `rows`, for `downdate`. Trials of simultaneous frames skip velocity.
    `concealed` has the ends of the body that a surface hides, which are most likely truncated.
    """
    if detection.is_cuboid:
        fit = _fuse_cuboid(state, cls, detection.cuboid, dt, params, rows, PH)
    elif cls.dims == vector.UPRIGHT_DIMS and not keep and spread_s * cls.speed < params.jitter:
        fit = _fuse_box(
            state, vector.BODY_DIMS, cls, detection, concealed, keep, dt, camera, params, rows, PH
        )
    elif cls.dims == vector.UPRIGHT_DIMS:  # a constant size lets the compiler unroll the usual case
        fit = _fuse_box(
            state,
            vector.UPRIGHT_DIMS,
            cls,
            detection,
            concealed,
            keep,
            dt,
            camera,
            params,
            rows,
            PH,
        )
    else:
        fit = _fuse_box(
            state, cls.dims, cls, detection, concealed, keep, dt, camera, params, rows, PH
        )
    return fit + detection.log_odds - params.clutter


@routine
def downdate(state: Record, n: int, rows: Table, PH: Floats) -> None:
    """Take a detection out of a state again."""
    for row in rows:
        if row.variance < math.inf:
            if n == vector.UPRIGHT_DIMS:
                update_row(state, vector.UPRIGHT_DIMS, row, -row.variance, PH)
            else:
                update_row(state, n, row, -row.variance, PH)
