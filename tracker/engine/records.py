"""The NumPy record types that all kernels share. Metres, seconds, radians."""

from typing import Any

import numpy as np

from floortrack.tracker.engine.vector import DIMS


def _record(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


GAUSSIAN = _record(
    x=("f8", DIMS),
    P=("f8", (DIMS, DIMS)),
    posture="i8",
    surface="i8",  # that it stands on,
    plane=("f8", 3),  # whose z = a x + b y + c
)
# The modes of a person's model; anything else has only the first. The last two fit no body:
# they face the camera, one about a person's size and one of any.
STANDING, CHILD, SITTING, LYING, BILLBOARD, SHAPELESS, POSTURES = range(7)

# One scalar measurement as it was fused: target = H x, give or take sqrt(variance). `noise` is
# its variance before that was inflated for repeating earlier errors, or for being an outlier.
ROW = _record(H=("f8", DIMS), target="f8", variance="f8", noise="f8")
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
    profile=("f8", 4),  # its taper at the floor and at the top, and where between it is widest
    postures="i8",  # how many of them it has
    posture_shares=("f8", POSTURES),  # of this site's tracks
    samples="f8",  # seconds of tracks from which `size` and the shares have been adjusted
)

OCCLUSION_BINS, BEARING_BINS, RANGE_BINS, REST_BINS = 4, 12, 16, 20
SHOWN_BOXES, FIXTURES = 32, 8
CAMERA = _record(
    position=("f8", 3),
    stated_rotation=("f8", (3, 3)),  # camera to world
    rotation=("f8", (3, 3)),  # the same, corrected by `turn` and `rotation_bias`
    width="f8",
    height="f8",
    focal="f8",  # pixels
    working_range="f8",  # a first guess at the distance of something that is off the floor
    level="?",  # its image is upright, and not a fisheye's
    cone_cos="f8",  # of the half angle of a cone that holds the whole image
    cone_sin="f8",
    # The rest is learned, and holds for as long as the calibration above does.
    noise=("f8", 4),  # per edge: variance, as a multiple of the model's
    noise_samples="f8",
    same_ids=("f8", (2, 2)),  # how often a track's OWN next box, and an OTHER, has its source's ID
    by_occlusion=("f8", (OCCLUSION_BINS, 2)),  # seconds detected and seconds expected
    by_place=("f8", (BEARING_BINS * RANGE_BINS, 2)),  # likewise, by where on the floor
    rotation_bias=("f8", 3),  # rotation vector, in its own frame, by which its calibration is off
    smallest="f8",  # apparent size of its smallest recent detection; infinite before the first
    score=("f8", 2),  # its best in a frame that has a corroborated object: the mean, and seconds
    twinned=("f8", 2),  # the share of its boxes that another nearly repeats, likewise
    rests=("f8", REST_BINS),  # how many that it reported have reached each length
    agreed="f8",  # recent seconds of boxes that other cameras share
    displaced="f8",  # and of boxes that none shares, while it missed what they agree on
    misfit=("f8", 2),  # log odds by which its matches fit worse than other cameras': mean, seconds
    surplus="f8",  # of those over half the shared ones, since there last was none
    faltering="?",  # it seems to have gone wrong just now, and is not yet set aside
    strain="f8",  # in foot noises: how far above or below its boxes a lone partner puts objects
    set_aside="?",
    doubted="?",  # it is, or may be about to be, so that its misses show no blind spot
    shown=("f8", (SHOWN_BOXES, 4)),  # a ring of its latest boxes that were unlike those before
    shown_count="i8",
    still_s="f8",  # since the last of them,
    shared="f8",  # when so many of its boxes were shared,
    lone="f8",  # and at most so many had lately been not
    frozen="?",  # it has missed walkers since then, and is set aside
    fixtures=("f8", (FIXTURES, 4)),  # boxes that have stayed in one place,
    denied_s=("f8", FIXTURES),  # and for how long other cameras have denied each
    strayed=("f8", 2),  # the share of its boxes that may be of objects it misses: mean, seconds
    jolted="f8",  # recent seconds for which that seemed likely
    suspicion="f8",  # that last opened an inquiry into it, fading
    suspected_s="f8",  # since then; infinite once the inquiry is closed
    realigned="?",  # it agrees with the others only through these two:
    turn=("f8", (3, 3)),  # in its own frame
    stretch=("f8", 2),  # from the pixels of its boxes to those of its calibration
    last_time="f8",
    gap="f8",  # between its last two frames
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
    redundancy="f8",  # how many such frames share one error
    widest="f8",  # pixels
    moving_only="?",  # its source does not report what stands still
    testifies="?",  # in an inquiry into its camera
)

DETECTION = _record(
    source="i8",  # its place in the caller's order
    frame="i8",
    class_id="i8",
    family="i8",
    owner="i8",  # track, or -1
    is_cuboid="?",
    has_embedding="?",
    is_fixture="?",
    can_start="?",
    can_confirm="?",  # a track that nothing corroborates
    foot="i8",  # which of left, top, right and bottom is its FOOT
    source_id="i8",  # the ID that its source gave it, or -1
    on_border=("u1", 4),
    score="f8",  # as given; NaN if none was
    log_odds="f8",  # from its score, that it is an object and not clutter
    overlap="f8",  # largest share of it that one other box covers
    ambiguity="f8",  # 1 if another assignment did as well as its own, and towards 0 as that leads
    redundancy="f8",  # how many of its owner's detections share its error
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
    proven="f8",  # the same, counting only on what the camera has seen in that place
    fit="f8",  # log odds of its detection, against clutter
    evidence="f8",  # log odds for the object's existence
    inside="f8",  # share within the image
    occlusion_bin="i8",
    place="i8",
)

FREE, NEWBORN, ACTIVE, LOST = range(4)
EMBEDDING_DIMS, SIGHTINGS = 256, 8
HEADINGS = 12

SNAPSHOT = _record(
    time="f8",
    x="f8",
    y="f8",
    ground="f8",  # its height there
    vx="f8",
    vy="f8",
    variance="f8",  # of x and of y
    still="f8",
    height="f8",
    height_variance="f8",
    posture="i8",
    camera="i8",  # one whose source had given it an ID, or -1
    source_id="i8",
)

TRACK = _record(  # what lasts of an object
    status="i8",
    class_id="i8",
    log_odds="f8",  # that it exists
    postures=("f8", POSTURES),  # each one's recent log likelihood
    support="f8",  # seconds for which a second view or its own movement has corroborated it
    witnessed="f8",  # when a camera that is not set aside last detected it
    placed="f8",  # when its published motion began; infinite until it has
    confirmed="?",
    held="?",  # it is taken to stand, unreported by sources that see only motion
    stopped="f8",  # since when it has been detected at rest
    heading_known="?",
    serial="i8",  # ordinal of its identity; 0 until it is first confirmed
    born="f8",
    first_seen="f8",  # of its identity, which may be older than the track
    last_seen="f8",  # capture time of its newest detection
    due="f8",  # step time by which it should have been detected again
    votes="f8",  # by which its class leads other labels
    still="f8",  # 1 when standing, 0 when moving
    travel="f8",  # metres moved along its heading, less those moved against it
    footing=("f8", 2),  # x and y at which its surface was last looked up
    reviewed="f8",  # when other surfaces were last tried,
    misplaced="f8",  # and the recent log odds for one of them
    next_refit="f8",
    refits="i8",
    first_yaw="f8",
    heading_log_odds=("f8", HEADINGS),  # for a half circle of headings from `first_yaw`
    position=("f8", 3),  # as published
    velocity=("f8", 3),
    heading="f8",
    lag=("f8", 3),  # of `position` behind the estimate, low-passed
    bias=("f8", 3),  # xx, xy, yy of the error that frames share, and so never average away
    departure=SNAPSHOT,  # when last detected
    anchor=SNAPSHOT,  # when its identity was last beyond question
    arrival=SNAPSHOT,  # when first detected, or when its identity was last most in question
    margin="f8",  # log odds against a swap in its present encounter; infinite once that is settled
    mingling="?",  # it is in an encounter now
    fresh_height=("f8", 2),  # as measured since `arrival`: the mean and its information
    embedded="f8",  # when it last took in an embedding
    fresh_weight="f8",  # embeddings in its mean since then
    novelty="f8",  # the chance that it is a newcomer, were there no doors; 0 once that is settled
    stayed_in="f8",  # probability that it has not left the scene since; negative until needed
    unwatched="f8",  # seconds of the outage in which it was lost, if it was,
    awaited="f8",  # and the log odds which that adds for its return
    gallery_weight="f8",  # embeddings in its mean embedding
    # Its latest detection by each of a few cameras.
    sighting_cameras=("i8", SIGHTINGS),
    sighting_times=("f8", SIGHTINGS),
    sighting_ids=("i8", SIGHTINGS),  # the source's own
    sighting_reach=("f8", (SIGHTINGS, 4)),  # from the body's middle to each edge's plane
    state=GAUSSIAN,  # given the detections that it holds
)
SETTLED, FRESH, LAST = range(3)  # a gallery: the identity's mean, that since `arrival`, the last
GALLERY_SHAPE = (LAST + 1, EMBEDDING_DIMS)
CONTRAST_SHAPE = (2, 3)  # OWN or OTHER; samples, mean and variance

OWN, OTHER = range(2)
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
    witnesses="i8",  # those of them from cameras that are not set aside
    doubt="f8",  # the chance that its only detection is a wrong camera's, of another track's object
    contested="?",  # they need reassociation
    unsettled="?",  # it takes part in the present sweep
    relabelled="?",
    prior=GAUSSIAN,  # its state before them
)

SWAP = _record(serials=("i8", 2), first_seen=("f8", 2), since="f8")  # two identities, exchanged
