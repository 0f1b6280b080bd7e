"""The engine's tuned numbers. They describe detectors and people, not sites, so none is a setting.

Kernels take `Parameters` as an argument, so that ablations can vary them. The rest are compiled in.
"""

from dataclasses import asdict, dataclass

import numpy as np

from floortrack.common.arrays import Table
from floortrack.tracker.engine.settings import Settings


@dataclass(frozen=True)
class Parameters:
    # Box edges. Noise is in metres on an adult, and grows with the object.
    head_noise: float = 0.06
    side_noise: float = 0.1
    foot_noise: float = 0.065
    angle_noise: float = 0.002  # radians of calibration error
    taper: float = 0.9  # how far bodies narrow at their ends, against their class's figures
    score_noise: float = 1.5  # variance added per unit of confidence short of 1

    # Probabilities that an edge truncates the body: in the clear, and where a nearer box covers it.
    truncation_foot: float = 0.09
    truncation_foot_occluded: float = 0.45
    truncation_side: float = 0.02
    truncation_side_occluded: float = 0.1
    truncation_head: float = 0.003
    truncated_sides: float = 1.0  # 0 fits the sides to the whole body even when its legs are hidden

    # False and weak detections.
    clutter: float = -1.9  # log density, in box sizes
    score_slope: float = 3.0  # log odds per unit of confidence
    start_score: float = 0.4  # a weaker detection only continues a track

    # Motion.
    agility: float = 0.78  # against the class's figure
    sway: float = 0.235  # m/s, of an upright body about its path
    height_memory: float = 60.0  # seconds in which a measured size fades into the class's
    width_memory: float = 5.0
    vanished_belief: float = 0.95  # in a track that vanished in plain sight, when it meets a box
    posture: float = 0.45  # share of its height by which such a one may have changed

    # Association.
    reassociation: float = 1.0  # 0 leaves the first sweep's matches standing
    ambiguity: float = 2.0  # how much a match with a close alternative is held back
    temperature: float = 1.5  # log odds over which an alternative stops being close
    appearance: float = 0.7  # weight of the evidence from embeddings

    # Existence, in log odds.
    birth_log_odds: float = -3.0
    birth_density: float = 0.003  # per square metre and second
    hit: float = 2.15  # the most that one detection of the usual score adds
    hit_slope: float = 0.45  # below that, its share of the likelihood
    overlap_discount: float = 0.65  # a box inside another is often a duplicate
    miss: float = 1.1
    miss_seen: float = 0.4  # factor on misses while other cameras see a known track
    odd_size: float = 1.9  # and on misses of a giant or a dwarf, per standard deviation
    occlusion: float = 1.0  # 0 expects a hidden object to be detected like any other
    confirm_log_odds: float = 0.4
    hide_log_odds: float = 0.0
    drop_log_odds: float = -5.0
    drop_young: float = -3.5  # for a track never confirmed
    lifetime: float = 10.0  # seconds in which belief fades without news
    lost_after: float = 2.0  # seconds unseen after which a track takes no more detections
    coast_sigma: float = 0.35  # metres of uncertainty at which an unseen track is hidden

    # Identity.
    merge_distance: float = 0.65  # in body sizes
    return_rate: float = 0.08  # per second, that one who vanished away from any door comes back
    return_drift: float = 0.25  # off a straight course, against the class's agility
    return_wander: float = 0.3  # share of those who come back by some other way
    swerve: float = 6.0  # how much likelier it is just after vanishing in plain sight
    reid_density: float = 0.002  # newcomers per square metre and second, away from any door
    entrances: float = 4.0  # weight of where newcomers have appeared before
    reid_window: float = 2.0  # seconds for which a new track may still turn out an old one
    reid_gap: float = 0.3  # seconds by which the two may overlap

    # Learning while running.
    noise_rate: float = 0.003  # per box
    least_noise: float = 0.15  # variance, against the figures above
    rotation_bias_rate: float = 0.4  # per second
    size_learning: float = 1.0
    occlusion_prior: float = 6.0  # seconds of observation that the prior is worth
    place_prior: float = 1.5


def as_record(params: Parameters, settings: Settings) -> Table:
    """Both as one record. Kernels take it as an argument, so a change needs no compiling."""
    values = asdict(params) | settings.model_dump()
    return np.array([tuple(values.values())], [(name, "f8") for name in values])


# Frames
SMALLEST_MEMORY_S = 60.0
LONGEST_PERIOD_S = 2.0  # a longer silence is an outage, not a frame rate
INDEPENDENT_S = 0.25  # after which a detector makes fresh mistakes

# Boxes
BORDER = 0.006  # share of the image within which an edge counts as lying on its border
USUAL_SCORE = 0.8  # of a sound detection; it also stands in for a missing one
SMALLEST_SHARE = 0.6  # of its smallest box: a camera is not expected to detect less

# New objects
UNKNOWN_SIZE_SPREAD = 0.5  # as a share of the first guess
YAW_SPREAD = 0.5
FARTHEST_M = 500.0
LEAST_STATURE = 0.4  # as a share of the class's height

# Motion
TURN_PER_ROOT_METRE = 0.25  # radians, for something 2 m long; longer things turn more slowly
RIGID_MEMORY_S = 300.0

# Measurement
ADULT_M, WALKING_SPEED = 1.72, 1.0
HIP, SHOULDER = 0.3, 0.8  # the heights, as shares, between which a tapered body is widest
SILL, BELT = 0.15, 0.6  # the same for a vehicle
ROUNDING = 0.05  # a vehicle with a narrow roof has round corners too
CUBOID_YAW_NOISE = 0.1
PIXEL_NOISE = 1.0
CUBOID_NOISE = 0.1  # metres, on an adult
UNKNOWN_SHAPE_NOISE = 0.2  # metres, on something of an adult's size
SPRAWL_NOISE = 0.12  # as a share of the class's height

# Visibility
DETECTABLE_BY_OCCLUSION = (0.9, 0.75, 0.55, 0.3)  # until the camera has shown otherwise
MOST_DETECTABLE = 0.99
NEAREST_BIN_M, BIN_RATIO = 2.0, 1.3

# Appearance
RECENT_S = 1.1
CONTRAST_SAMPLES = 5000.0
LEAST_EVIDENCE, MOST_EVIDENCE = -2.0, 4.0  # log odds from one detection

# Gating
TRUNCATION_MISMATCH = 5.0
GATE = 22.0  # squared standard deviations, over all four edges

# Matching
SHORTLIST = 12.0  # squared standard deviations by which a box may trail the closest
OLD_NEWS_S = 0.1
YOUNG_EXPONENT = 0.3
LEAST_DETECTABLE = 0.1  # a detection that fits is taken even where none was expected
CLEAR_MARGIN = 5.5  # log odds by which a match must lead, to need no reassociation

# Regrouping
SMALL_SHARE = 0.05  # of newcomers
GROUP_GATE = 12.0  # squared standard deviations between a group and a prediction

# Existence
MOST_VOTES = 50.0  # by which a track's label can lead
MAX_LOG_ODDS = 12.0
POSE_S = 0.25  # an oriented box leaps about for so long, while its heading is found
PLAIN_SIGHT = 0.75
SMALLEST_M = 0.02
USUAL_SIGMAS = 1.5  # of height, that raise no suspicion

# Headings
RETRY_S = 0.2  # once the track is a second old; until then, every step
HEADING_MEMORY_S = 3.0  # of the ring's scores
LONGEST_REVERSE_M = 25.0  # beyond this the front must have been taken for the back
SLIP_SPEED = 0.1  # sideways motion that wheels allow, m/s
SLIP_ANGLE = 0.005  # and in radians

# Re-identification
STARTING_S = 1.5  # those who are there so early did not come through a door
REID_EVERY_S = 0.45  # a young track is tried again as it gets better known
ENTRANCE_S = 0.7  # an entrance is as wide as so much travel
ARRIVALS_PRIOR_S = 30.0  # so that the first newcomer does not make a door
DOOR_DENSITY = 0.002  # newcomers per square metre and second at which half who vanish have left
RETURN_FADE_S = 3.0  # most who come back do so soon
MAX_RECOGNITION = 15.0  # log odds

# Learning cameras and sizes
SAMPLES_A_FRAME = 12
MOST_NOISE = 16.0
ROTATION_BIAS_VIEWS = 3  # of two cameras that disagree, either may be the one at fault
ROTATION_BIAS_STIFFNESS = 1e4  # a frame with less information moves it little
OCCLUSION_MEMORY_S, PLACE_MEMORY_S = 300.0, 30.0
SIZE_PRIOR_S, SIZE_MEMORY_S = 30.0, 600.0  # of one object's time
TOUCH_HEIGHTS = (1.0, 0.5, 0.5, 0.0)  # by edge, as shares of the body's
ROTATION_BIAS_SPRING = 0.02
ROTATION_BIAS_FRICTION = 0.0005  # radians

# Learning appearance
GALLERY_MEMORY_S = 8.0  # in which the mean embedding forgets
MOST_OCCLUSION = 0.35  # share of a box, beyond which its embedding is not kept
CENTRING = 0.9  # short of 1, so that someone alone in the scene still has an embedding
SAMPLES_A_STEP = 32
FIRST_FIT, LONGEST_WAIT = 100, 20_000  # samples; the wait doubles from one fit to the next

# Published motion
STILL_SPEED = 0.2  # m/s; twice this is certainly moving
STILL_SIGMAS = 2.5  # an estimate farther than this from the published place is moving too
SETTLE_S, START_S = 0.5, 0.1  # to believe that something has stopped, and has set off
STILL_SMOOTHING = 8.0  # how much longer the time constant is at rest
ERROR_SMOOTHING = 0.42  # of the pull itself, as a share of the time constant; it takes out the jerk
YOUNG_SMOOTHING = 0.25  # of a track's age: smoothing a velocity still converging leaves it behind

# Published uncertainty
LEAST_BIAS_M, MOST_BIAS_M = 0.035, 0.5
BIAS_SHARE = 0.55  # of an edge's variance
BIAS_ANGLE = 0.002  # radians
