"""The NumPy record types that all kernels share. Metres, seconds, radians."""

from typing import Any

import numpy as np

from floortrack.tracker.engine.vector import DIMS


def _record(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


GAUSSIAN = _record(x=("f8", DIMS), P=("f8", (DIMS, DIMS)))

# One scalar measurement as it was fused: target = H x, give or take sqrt(variance).
ROW = _record(H=("f8", DIMS), target="f8", variance="f8")
MAX_ROWS = 7  # four for a box, seven for a cuboid

# A box's edges are kept in this order, named for the part of an upright body that they touch.
HEAD, SIDE, OTHER_SIDE, FOOT = range(4)

OBJECT_CLASS = _record(  # a category and what is known of it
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

OCCLUSION_BINS, BEARING_BINS, RANGE_BINS = 4, 12, 16
CAMERA = _record(
    position=("f8", 3),
    stated_rotation=("f8", (3, 3)),  # camera to world
    rotation=("f8", (3, 3)),  # the same, corrected by `rotation_bias`
    width="f8",
    height="f8",
    focal="f8",  # pixels
    working_range="f8",  # a first guess at the distance of something that is off the floor
    cone_cos="f8",  # of the half angle of a cone that holds the whole image
    cone_sin="f8",
    # The rest is learned, and holds for as long as the calibration above does.
    noise=("f8", 4),  # per edge: variance, as a multiple of the model's
    noise_samples="f8",
    by_occlusion=("f8", (OCCLUSION_BINS, 2)),  # seconds detected and seconds expected
    by_place=("f8", (BEARING_BINS * RANGE_BINS, 2)),  # likewise, by where on the floor
    rotation_bias=("f8", 3),  # rotation vector, in its own frame, by which its calibration is off
    smallest="f8",  # apparent size of its smallest recent detection; infinite before the first
    last_time="f8",
    period="f8",
)

FRAME = _record(
    camera="i8",
    time="f8",
    first="i8",  # its detections are first:last; boxes by centre column, then cuboids
    cuboids="i8",
    last="i8",
    time_offset="f8",  # seconds from the step's time to its own
    weight="f8",  # how much of an independent observation it is, up to 1
    widest="f8",  # pixels
)

DETECTION = _record(
    source="i8",  # its place in the caller's order
    frame="i8",
    class_id="i8",
    family="i8",
    owner="i8",  # track, or -1
    is_cuboid="?",
    has_embedding="?",
    can_start="?",
    on_border=("u1", 4),
    log_odds="f8",  # from its score, that it is an object and not clutter
    noise="f8",  # its edges' variance, against a certain detection's
    overlap="f8",  # largest share of it that one other box covers
    ambiguity="f8",  # odds against its being its owner's
    occlusion="f8",  # largest share of it that one nearer box covers
    angle="f8",  # its apparent size
    planes=("f8", (4, 4)),  # per edge: unit normal pointing into the box, and offset
    truncation=("f8", 4),  # per edge: prior probability that the object goes on beyond it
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
    occlusion_bin="i8",
    place="i8",
)

FREE, NEWBORN, ACTIVE, LOST = range(4)
EMBEDDING_DIMS, RECENT_EMBEDDINGS = 256, 6
HEADINGS = 12

TRACK = _record(  # what lasts of an object
    status="i8",
    class_id="i8",
    log_odds="f8",  # that it exists
    vanished="?",  # in the last step, from cameras that had it in plain sight
    placed="?",  # its published motion has begun
    confirmed="?",
    heading_known="?",
    serial="i8",  # ordinal of its identity; 0 until it is first confirmed
    born="f8",
    first_seen="f8",  # of its identity, which may be older than the track
    last_seen="f8",  # capture time of its newest detection
    due="f8",  # step time by which it should have been detected again
    next_reid="f8",
    votes="f8",  # by which its class leads other labels
    still="f8",  # 1 when standing, 0 when moving
    travel="f8",  # metres moved along its heading, less those moved against it
    next_refit="f8",
    refits="i8",
    first_yaw="f8",
    heading_log_odds=("f8", HEADINGS),  # for a half circle of headings from `first_yaw`
    position=("f8", 3),  # as published
    velocity=("f8", 3),
    heading="f8",
    lag=("f8", 3),  # of `position` behind the estimate, low-passed
    bias=("f8", 3),  # xx, xy, yy of the error that frames share, and so never average away
    departure=("f8", 5),  # x, y, vx, vy and position variance when last detected
    stayed_in="f8",  # probability that it has not left the scene since; negative until needed
    arrival=("f8", 2),  # x, y when first detected
    gallery_weight="f8",  # embeddings in its mean embedding
    recent_cameras=("i8", RECENT_EMBEDDINGS),
    recent_times=("f8", RECENT_EMBEDDINGS),
    state=GAUSSIAN,  # given the detections that it holds
)
GALLERY_SHAPE = (2 + RECENT_EMBEDDINGS, EMBEDDING_DIMS)  # the mean, the recent, the last as given
CONTRAST_SHAPE = (2, 2, 3)  # MEAN or RECENT; OWN or OTHER; samples, mean and variance

GIVEN, WHITENED = range(2)  # the two forms of a detection's embedding
NUISANCES, KEPT_CHANGES = 16, 2048
WHITENING = _record(
    centre=("f4", EMBEDDING_DIMS),
    nuisances=("f4", (NUISANCES, EMBEDDING_DIMS)),  # along which one object's embedding varies
    changes=("f4", (KEPT_CHANGES, EMBEDDING_DIMS)),  # a ring of such variations
    samples="i8",
    next_fit="i8",
)

CLAIM = _record(  # what one track holds in the present step
    views="i8",  # the first of its views, or -1
    hits="i8",  # its detections
    contested="?",  # they need reassociation
    unsettled="?",  # it takes part in the present sweep
    relabelled="?",
    prior=GAUSSIAN,  # its state before them
)
