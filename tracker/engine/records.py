"""The engine's memory: NumPy record types that all kernels share. Metres, seconds, radians."""

from typing import Any

import numpy as np

Record = Any  # one element of a record array; kernels read its fields as attributes
Table = Any  # a record array


def _record(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# A state's elements. (X, Y, Z) is the centre of the base. A class uses a leading part: six for an
# upright body on the floor, eight for a box with a heading, ten for what may leave the floor.
X, Y, HEIGHT, WIDTH, VX, VY, LENGTH, YAW, Z, VZ = range(10)
UPRIGHT_DIMS, BOX_DIMS, DIMS = 6, 8, 10
BODY_DIMS = 4  # all that a trial of an upright body needs to update

GAUSSIAN = _record(x=("f8", DIMS), P=("f8", (DIMS, DIMS)))

# One scalar measurement as it was fused: target = H x, give or take sqrt(variance).
ROW = _record(H=("f8", DIMS), target="f8", variance="f8")
MAX_ROWS = 7  # four for a box, seven for a cuboid

# A box's edges are kept in this order, named for the part of an upright body that they touch.
HEAD, SIDE, OTHER_SIDE, FOOT = range(4)

KIND = _record(  # a category and what is known of it
    family="i8",
    dims="i8",
    oriented="?",
    size_known="?",
    size=("f8", 3),  # length, width, height
    size_spread=("f8", 3),
    speed="f8",
    agility="f8",
    taper=("f8", 2),  # share of its footprint that the body loses at the floor and at the top
    samples="f8",  # seconds of tracks from which `size` has been adjusted
)

COVER_BINS, BEARING_BINS, RANGE_BINS = 4, 12, 16
LEARNED = _record(  # what running has shown of a camera
    noise=("f8", 4),  # per edge: variance, as a multiple of the model's
    noise_samples="f8",
    by_cover=("f8", (COVER_BINS, 2)),  # seconds detected and seconds expected, by how hidden
    by_place=("f8", (BEARING_BINS * RANGE_BINS, 2)),  # likewise, by where on the floor
    aim=("f8", 3),  # rotation vector, in its own frame, by which its calibration is off
    smallest="f8",  # apparent size of its smallest recent detection; infinite before the first
    delay="f8",  # by which its captures follow their timestamps
    last_time="f8",
    period="f8",
)

CAMERA = _record(
    position=("f8", 3),
    stated_rotation=("f8", (3, 3)),  # camera to world
    rotation=("f8", (3, 3)),  # the same, corrected by `learned.aim`
    width="f8",
    height="f8",
    focal="f8",  # pixels
    working_range="f8",  # a first guess at the distance of something that is off the floor
    cone_cos="f8",  # of the half angle of a cone that holds the whole image
    cone_sin="f8",
    learned=LEARNED,
)

FRAME = _record(
    camera="i8",
    time="f8",
    first="i8",  # its detections are first:last; boxes by centre column, then cuboids
    cuboids="i8",
    last="i8",
    lead="f8",  # seconds from the step's time to its own
    weight="f8",  # how much of an independent observation it is, up to 1
    widest="f8",  # pixels
)

DETECTION = _record(
    source="i8",  # its place in the caller's order
    frame="i8",
    kind="i8",
    family="i8",
    owner="i8",  # track, or -1
    is_cuboid="?",
    has_look="?",
    can_start="?",
    on_border=("u1", 4),
    odds="f8",  # log odds, from its score, that it is an object and not clutter
    noise="f8",  # its edges' variance, against a certain detection's
    overlap="f8",  # largest share of it that one other box covers
    doubt="f8",  # odds against its being its owner's
    hidden="f8",  # largest share of it that one nearer box covers
    angle="f8",  # its apparent size
    planes=("f8", (4, 4)),  # per edge: unit normal pointing into the box, and offset
    cut=("f8", 4),  # per edge: prior probability that the object goes on beyond it
    ray=("f8", 3),  # unit direction of its centre
    cuboid=("f8", MAX_ROWS),  # world x, y, z of the base, length, width, height, yaw
)

VIEW = _record(  # one track as it should appear in one frame
    frame="i8",
    detection="i8",  # -1 for a miss
    next="i8",  # the same track's next view, or -1
    detectable="f8",  # probability of a detection, were the object there
    evidence="f8",  # log odds for the object's existence
    inside="f8",  # share within the image
    cover_bin="i8",
    place="i8",
)

FREE, NEWBORN, ACTIVE, LOST = range(4)
LOOK_DIMS, RECENT_LOOKS = 256, 6
HEADINGS = 12

TRACK = _record(
    status="i8",
    kind="i8",
    odds="f8",  # log odds that it exists
    views="i8",  # first of this step's views, or -1
    hits="i8",  # detections in this step
    contested="?",  # its detections in this step need a second thought
    unsettled="?",  # it takes part in the present sweep
    vanished="?",  # in the last step, from cameras that had it in plain sight
    placed="?",  # its published motion has begun
    shown="?",
    heading_known="?",
    serial="i8",  # ordinal of its identity; 0 until it is first shown
    born="f8",
    first_seen="f8",  # of its identity, which may be older than the track
    last_seen="f8",  # capture time of its newest detection
    due="f8",  # step time by which it should have been detected again
    next_recall="f8",
    kind_lead="f8",  # votes by which its kind leads other labels
    still="f8",  # 1 when standing, 0 when moving
    travel="f8",  # metres moved along its heading, less those moved against it
    next_refit="f8",
    refits="i8",
    first_yaw="f8",
    heading_odds=("f8", HEADINGS),  # for a half circle of headings from `first_yaw`
    position=("f8", 3),  # as published
    velocity=("f8", 3),
    heading="f8",
    lag=("f8", 3),  # of `position` behind the estimate, low-passed
    bias=("f8", 3),  # xx, xy, yy of the error that frames share, and so never average away
    departure=("f8", 5),  # x, y, vx, vy and position variance when last detected
    stayed_in="f8",  # probability that it has not left the scene since; negative until needed
    arrival=("f8", 2),  # x, y when first detected
    looks="f8",  # embeddings in its mean look
    look_cameras=("i8", RECENT_LOOKS),
    look_times=("f8", RECENT_LOOKS),
    state=GAUSSIAN,  # given the detections that it holds
    prior=GAUSSIAN,  # before this step's detections
)
