"""What a detection says of a state, and how likely it is.

A body touches the plane n . p + d = 0 of a box's edge when

    n . base + min(nz, 0) height - reach + d = 0,

where `reach` is how far its footprint extends along n. That is linear in position and size, so
each edge is one row of a Kalman filter, with its residual in metres.
"""

import math

from calibration.arrays import Floats
from tracker.engine.compiled import inlined, routine
from tracker.engine.kalman import correct, innovate, update
from tracker.engine.records import (
    BODY_DIMS,
    DIMS,
    FOOT,
    HEIGHT,
    LENGTH,
    MAX_ROWS,
    SIDE,
    UPRIGHT_DIMS,
    VX,
    VY,
    VZ,
    WIDTH,
    YAW,
    Record,
    Table,
    X,
    Y,
    Z,
)

ADULT_M, WALKING_SPEED = 1.72, 1.0
HIP, SHOULDER = 0.3, 0.8  # the heights, as shares, between which a tapered body is widest
SILL, BELT = 0.15, 0.6  # the same for a vehicle
ROUNDING = 0.05  # a vehicle with a narrow roof has round corners too
TAIL = 7.0  # degrees of freedom of the Student's t noise; `_density` has its powers written out
PEAK = 0.385  # its density at zero
CUBOID_YAW_NOISE = 0.1
IMPOSSIBLE = -1e9
PIXEL_NOISE = 1.0
CUBOID_NOISE = 0.1  # metres, on an adult
UNKNOWN_SHAPE_NOISE = 0.2  # metres, on something of an adult's size
SPRAWL_NOISE = 0.12  # as a share of the class's height


@routine
def largest_extent(state: Record, kind: Record) -> float:
    return max(state.x[HEIGHT], state.x[LENGTH if kind.oriented else WIDTH], 0.05)


@inlined
def sprawl(state: Record, kind: Record) -> float:
    """0 for a body of its class's proportions, rising to 1 for one that lies down, or may."""
    if kind.oriented or not kind.size_known:
        return 0.0
    height = max(state.x[HEIGHT] / kind.size[2], 0.05)
    squat, low = state.x[WIDTH] / kind.size[1] / height / 2 - 1, (0.5 - height) * 10
    unsure = state.P[HEIGHT, HEIGHT] / kind.size_spread[2] ** 2 / 8 - 1
    return min(max(squat, low, unsure, 0.0), 1.0)


@routine
def shape_variance(state: Record, kind: Record, scale: float) -> float:
    """Of an edge, where the body's shape is a guess. No camera's precision mends that."""
    if kind.size_known:
        return sprawl(state, kind) * (SPRAWL_NOISE * kind.size[2]) ** 2
    return scale * UNKNOWN_SHAPE_NOISE**2


@routine
def noise_scale(state: Record, kind: Record, apparent: float) -> float:
    """Edge variance against an adult's: detectors place the edges of big boxes less exactly.

    `apparent` is the box's longer side in metres, which for a long body depends on the view.
    """
    extent = largest_extent(state, kind)
    ratio = (min(max(apparent, state.x[HEIGHT]), extent) if kind.oriented else extent) / ADULT_M
    return ratio * math.sqrt(ratio) if kind.size_known else ratio * ratio


@inlined
def _staleness(state: Record, kind: Record, lead: float) -> float:
    """Variance of what an object may have done in `lead` seconds. Little, if it is at rest."""
    moving = min(0.05 + (state.x[VX] ** 2 + state.x[VY] ** 2) / WALKING_SPEED**2, 1.0)
    return moving * kind.agility**2 * abs(lead) ** 3 / 3


@inlined
def _position_row(row: Record, nx: float, ny: float, nz: float, lead: float) -> None:
    """H for n . base, `lead` seconds after the state's time."""
    H = row.H
    H[X], H[Y], H[Z] = nx, ny, nz
    H[VX], H[VY], H[VZ] = nx * lead, ny * lead, nz * lead
    H[HEIGHT] = H[WIDTH] = H[LENGTH] = H[YAW] = 0.0


@inlined
def _edge_row(
    row: Record,
    n: int,
    plane: Floats,
    lead: float,
    state: Record,
    kind: Record,
    taper: float,
) -> float:
    """Fill in an edge's H and target, and return the body's extent along its normal."""
    nx, ny, nz, H = plane[0], plane[1], plane[2], row.H
    _position_row(row, nx, ny, nz, lead)
    row.target = -plane[3]
    if n == BODY_DIMS:  # velocity is taken as known
        row.target -= H[VX] * state.x[VX] + H[VY] * state.x[VY]
    if n > UPRIGHT_DIMS and kind.oriented:
        cos, sin = math.cos(state.x[YAW]), math.sin(state.x[YAW])
        along, across = nx * cos + ny * sin, ny * cos - nx * sin
        low, high = SILL, BELT
    else:
        along, across, low, high = 0.0, math.sqrt(nx * nx + ny * ny), HIP, SHOULDER
    # A tapered body touches the plane either at its narrow end or where it is widest.
    widest, end = (low, 0.0) if nz > 0 else (high, 1.0)
    taper *= kind.taper[0 if nz > 0 else 1]
    footprint = abs(along) * kind.size[0] + abs(across) * kind.size[1]
    if abs(nz * (end - widest)) * kind.size[2] < taper * footprint / 2:
        H[HEIGHT], half = nz * widest, 0.5 - ROUNDING * kind.taper[1] * kind.oriented
    else:
        H[HEIGHT], half = nz * end, (1 - taper) / 2
    H[WIDTH], extent = -half * abs(across), abs(nz) * state.x[HEIGHT] + abs(across) * state.x[WIDTH]
    if n > UPRIGHT_DIMS and kind.oriented:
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
def _density(innovation: float, S: float) -> tuple[float, float]:
    """Student's t density, and the factor by which so large an innovation inflates the noise."""
    surprise = 1 + innovation * innovation / (S * TAIL)
    return PEAK / (math.sqrt(S) * (surprise * surprise) ** 2), surprise * TAIL / (TAIL + 1)


@inlined
def edge_variance(role: int, scale: float, distance: float, camera: Record, model: Record) -> float:
    """Of an edge at `distance` metres, on a body of this `noise_scale`."""
    noise = (model.head_noise, model.side_noise, model.side_noise, model.foot_noise)[role]
    angle = (PIXEL_NOISE / camera.focal) ** 2 + model.angle_noise**2
    return camera.learned.noise[role] * (scale * noise * noise + angle * distance * distance)


@inlined
def _fuse_edge(
    state: Record,
    n: int,
    row: Record,
    R: float,
    detection: Record,
    role: int,
    extent: float,
    size: float,
    doubt: float,
    PH: Floats,
) -> float:
    """Fuse an edge that is the body's own or else cuts it off. Returns its density in box sizes."""
    innovation, spread = innovate(state, n, row, PH)  # positive if the body goes on beyond the edge
    S, row.variance = spread + R, math.inf
    if detection.on_border[role] and innovation >= 0:  # only a bound, which the body keeps
        return 1.0 if innovation < extent + math.sqrt(spread) else 1e-3
    whole, inflation = _density(innovation, S)
    if detection.on_border[role]:
        cut, likelihood = 0.0, whole * math.sqrt(S) / PEAK
    else:
        # A cut falls anywhere along the body: a uniform density, blurred by S.
        inward = min(max(0.5 + innovation / math.sqrt(S) / 3, 0.0), 1.0)
        inward *= innovation < 0.9 * extent + math.sqrt(spread)
        cut = detection.cut[role] * inward / math.sqrt(extent**2 + 2 * math.pi * S)
        whole *= 1 - detection.cut[role]
        likelihood = (whole + cut) * size
    if whole > 0.03 * cut:  # the likelier a cut or a mismatch, the less the edge counts
        row.variance = R * inflation + (cut / whole + doubt) * min(S, extent * extent + R)
        correct(state, n, PH, innovation, spread + row.variance)
    return likelihood


@inlined
def _hidden_height(state: Record, n: int, foot: Record, extent: float, PH: Floats) -> float:
    """The share of an upright body that certainly lies below its box."""
    innovation, spread = innovate(state, n, foot, PH)
    return min(max((innovation - 2 * math.sqrt(spread)) / extent - 0.1, 0.0), SHOULDER)


@inlined
def _fuse_box(
    state: Record,
    n: int,
    kind: Record,
    detection: Record,
    doubt: float,
    lead: float,
    camera: Record,
    model: Record,
    rows: Table,
    PH: Floats,
) -> float:
    dx, dy = state.x[X] - camera.position[0], state.x[Y] - camera.position[1]
    dz = state.x[HEIGHT] / 2 - camera.position[2] + (state.x[Z] if n == DIMS else 0.0)
    distance = math.sqrt(dx * dx + dy * dy + dz * dz)
    size = distance * detection.angle
    scale = noise_scale(state, kind, size)
    stale = _staleness(state, kind, lead)
    if n == BODY_DIMS:
        stale += lead * lead * (state.P[VX, VX] + state.P[VY, VY]) / 2
    likelihood, hidden, misshapen = 1.0, 0.0, shape_variance(state, kind, scale)
    for role in range(4):
        row, plane = rows[role], detection.planes[role]
        if role == SIDE and (n <= UPRIGHT_DIMS or not kind.oriented):
            extent = _edge_row(row, n, detection.planes[FOOT], lead, state, kind, model.taper)
            hidden = model.cut_sides * _hidden_height(state, n, row, extent, PH)
        extent = _edge_row(row, n, plane, lead, state, kind, model.taper)
        R = edge_variance(role, scale, distance, camera, model) * detection.noise + stale
        R = max(R, misshapen)
        if hidden > 0 and role != FOOT:  # the sides touch only what is in sight
            row.H[HEIGHT] = max(row.H[HEIGHT], plane[2] * hidden) if plane[2] > 0 else row.H[HEIGHT]
            R *= 1 + 1.5 * hidden
        likelihood *= _fuse_edge(state, n, row, R, detection, role, extent, size, doubt, PH)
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
    state: Record, kind: Record, cuboid: Floats, lead: float, rows: Table, PH: Floats
) -> float:
    noise = CUBOID_NOISE**2 * noise_scale(state, kind, 0.0) + _staleness(state, kind, lead)
    likelihood = 1.0
    for i, element in enumerate((X, Y, Z, LENGTH, WIDTH, HEIGHT, YAW)):
        row, R = rows[i], noise
        _position_row(row, 1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2), lead)
        row.H[element], row.target, row.variance = 1.0, cuboid[i], math.inf
        if element == YAW:  # detectors confuse front and back
            row.target -= math.pi * round((cuboid[i] - state.x[YAW]) / math.pi, 0)
            R = CUBOID_YAW_NOISE**2
        elif element == WIDTH and not kind.oriented:
            row.target = (cuboid[3] + cuboid[4]) / 2
        unused = element >= kind.dims or (element in (LENGTH, YAW) and not kind.oriented)
        if unused or math.isnan(row.target):
            continue
        innovation, spread = innovate(state, kind.dims, row, PH)
        density, inflation = _density(innovation, spread + R)
        if i < 3:
            likelihood *= density * 5 * largest_extent(state, kind)
        row.variance = R * inflation
        correct(state, kind.dims, PH, innovation, spread + row.variance)
    return math.log(likelihood) if likelihood > 0 else IMPOSSIBLE


@routine
def fuse(
    state: Record,
    keep: bool,
    kind: Record,
    detection: Record,
    doubt: float,
    lead: float,
    camera: Record,
    model: Record,
    rows: Table,
    PH: Floats,
) -> float:
    """Update a state with a detection. Returns the log odds that it is this object's, not clutter.

    With `keep`, what was fused is left in `rows`, for `unfuse`; without, it is only a trial, and
    velocity may be left as it was. `doubt`, the odds against the match, weakens the update.
    """
    if detection.is_cuboid:
        fit = _fuse_cuboid(state, kind, detection.cuboid, lead, rows, PH)
    elif kind.dims == UPRIGHT_DIMS and not keep:
        fit = _fuse_box(state, BODY_DIMS, kind, detection, doubt, lead, camera, model, rows, PH)
    elif kind.dims == UPRIGHT_DIMS:  # a constant size lets the compiler unroll the usual case
        fit = _fuse_box(state, UPRIGHT_DIMS, kind, detection, doubt, lead, camera, model, rows, PH)
    else:
        fit = _fuse_box(state, kind.dims, kind, detection, doubt, lead, camera, model, rows, PH)
    return fit + detection.odds - model.clutter


@routine
def unfuse(state: Record, n: int, rows: Table, PH: Floats) -> None:
    """Take a detection out of a state again."""
    for row in rows:
        if row.variance < math.inf:
            if n == UPRIGHT_DIMS:
                update(state, UPRIGHT_DIMS, row, -row.variance, PH)
            else:
                update(state, n, row, -row.variance, PH)
