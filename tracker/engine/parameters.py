"""Every tuned number of the engine. They describe detectors and people, so none is a setting."""

from dataclasses import asdict, dataclass

import numpy as np

from floortrack.common.arrays import Table
from floortrack.tracker.engine.settings import Settings


@dataclass(frozen=True)
class Parameters:
    # Time scales, in seconds.
    correlation_s: float = 1.0  # for which a box's error lasts
    independent_s: float = 0.25  # after which a detector's finding or missing something is news
    learning_s: float = 50.0  # the memory of whatever is learned

    # Box edges. Noise is in metres on an adult, and grows with the object.
    head_noise: float = 0.047
    side_noise: float = 0.1
    foot_noise: float = 0.054
    shape_noise: float = 0.24  # where the class's size is not known
    cuboid_noise: float = 0.1  # and in radians, of a 3D detection's heading
    angle_noise: float = 0.0019  # radians of calibration error
    lasting: float = 0.025  # the share of the variance that averages out only as errors change
    persistence: float = 0.6  # the chance that a box repeats its last error, give or take:
    jitter: float = 0.029  # metres
    taper: float = 0.89  # how far bodies narrow at their ends, against their class's figures
    border: float = 0.006  # share of the image within which an edge lies on its border
    # The chances that an edge truncates the body, and their factor where a nearer box covers it.
    truncation_head: float = 0.0034
    truncation_side: float = 0.026
    truncation_foot: float = 0.075
    truncation_occluded: float = 4.1

    # Scores, as shares of their camera's usual best, and false boxes.
    usual_score: float = 0.8  # it also stands in for a missing one
    least_score: float = 0.15  # a camera's usual best is taken to be no lower
    start_score: float = 0.45  # a weaker detection only continues a track
    score_slope: float = 5.7  # log odds per unit
    clutter: float = -2.7  # log density, in box sizes
    twin: float = 0.6  # the IoU of two boxes on one object
    twinned: float = 0.4  # the share of such boxes that shows a detector not to suppress them

    # Motion.
    agility: float = 0.82  # against the class's figure
    resting: float = 0.38  # the share of that variance which is left at rest
    manoeuvres: float = 0.06  # swerves and sudden changes of posture, per second
    still_speed: float = 0.21  # m/s; twice this is certainly moving
    turning: float = 0.25  # radians per root metre, of something 2 m long
    slip_speed: float = 0.1  # m/s of sideways motion that wheels allow
    slip_angle: float = 0.005  # and radians of it, at speed
    setting_off: float = 0.15  # the share of its class's speed that shows a box's heading
    reversing: float = 25.0  # metres at 1 m/s, beyond which the back must be the front

    # A child; someone sitting or bending; lying; the two that fit no body. Against one who stands.
    posture_shares: tuple[float, ...] = (0.0061, 0.032, 0.0051, 0.019, 0.00093)
    posture_heights: tuple[float, ...] = (0.62, 0.72, 0.25, 1.0, 1.0)
    posture_widths: tuple[float, ...] = (0.7, 1.2, 2.4, 1.0, 2.0)
    posture_spreads: tuple[float, ...] = (0.14, 0.19, 0.37, 0.39, 2.0)  # of those two, as shares
    pose_s: float = 5.8  # the memory of a width, and of the height of those who do not stand
    posture_memory: float = 3.7  # independent frames over which their likelihoods are summed
    posture_hold: float = 1.5  # log odds by which another posture must be likelier
    good_fit: float = 4.9  # log odds of a box, above which no other mode is tried

    # The chance of a detection.
    detectable: float = 0.77  # in the clear, until the camera has shown otherwise
    most_detectable: float = 0.982
    least_detectable: float = 0.09  # a box that fits is taken even where none was expected
    smallest: float = 0.79  # of its smallest box: a camera is not expected to detect less
    occlusion: float = 0.81  # the weight of nearer boxes
    occlusion_prior: float = 8.4  # seconds of observation that the priors are worth
    place_prior: float = 2.3  # likewise, of each place

    # Association.
    gate: float = 27.0  # squared standard deviations, over a box's four edges
    steady_fit: float = 1.3  # log odds of a box, above which even a doubted track takes it
    contest: float = 6.2  # log odds by which a match must lead, to need no reassociation
    ambiguity: float = 3.0  # variance that a box gains, as a multiple, where its match has no lead
    likeness: float = 0.15  # the weight of one box's embedding, whose error lasts
    id_weight: float = 0.82  # and of a source's own ID
    most_likeness: float = 4.4  # log odds from either for one box, and half as many against it

    # Existence, in log odds.
    birth_log_odds: float = -3.2
    birth_density: float = 0.0022  # per square metre and second
    hit: float = 2.4  # the most that one detection of the usual score adds
    hit_slope: float = 0.41  # below that, its share of the likelihood
    hit_floor: float = 0.4  # the least, as a share of the most: a steady box need fit no body
    overlap_discount: float = 0.71  # a box inside another is often a duplicate
    miss: float = 1.15  # factor on the log of a miss's chance
    miss_seen: float = 0.53  # factor on misses while another camera sees a known track
    miss_again: float = 0.15  # and while it stays hidden from its only camera
    contradicted: float = 0.5  # the share of a lone, uncorroborated hit that a sure miss cancels
    youth: float = 0.3  # the power of a frame's weight for a tentative track
    confirm_log_odds: float = 0.8
    drop_log_odds: float = -4.0
    lifetime: float = 12.0  # seconds in which belief fades without news
    standstill_s: float = 1800.0  # at most, unreported by a source that sees only motion
    restless: float = 0.1  # the share of those who stand that it still reports, as they fidget
    coast_sigma: float = 0.39  # metres of uncertainty at which an unseen track is hidden
    merge_distance: float = 0.71  # in body sizes, for a new track
    merge_old: float = 0.47  # the share of that for one whose identity is settled
    nested: float = 0.75  # the share of a box inside another, for both to be of one object

    # Identity.
    encounter: float = 5.3  # log odds against a swap, under which identities are in question
    inertia: float = 0.43  # the weight of those log odds when the question is settled
    hold: float = 2.4  # log odds by which another identity must be likelier
    lag_s: float = 1.7  # for which a match stays open, and an unseen track can take one
    body: float = 0.26  # share of its width by which a body's centre is uncertain
    height_noise: float = 0.033  # share of a height by which it varies from place to place
    most_unlike: float = 3.0  # log odds that a height can raise against an identity
    return_area: float = 58.0  # square metres in which as many come back as are new
    stolen: float = 0.051  # the odds that a new track is someone whose track has gone astray
    door_s: float = 0.85  # a door's radius, as time at the class's speed
    duplicate_s: float = 0.62  # for which one object can have two tracks
    return_s: float = 2.0  # most who come back do so within this
    return_drift: float = 0.21  # off a straight course, against the class's agility
    return_wander: float = 0.51  # share of those who come back by some other way
    entrances: float = 1600.0  # the weight of where newcomers have appeared before
    outage_s: float = 2.5  # without frames, after which predictions no longer tell who is who
    turnover: float = 0.1  # the least share of newcomers among those who are found after one
    gallery_s: float = 5.4  # the memory of a track's mean embedding

    # Learning.
    noise_rate: float = 0.0021  # per box
    least_noise: float = 0.4  # variance, against the figures above
    most_noise: float = 16.0
    rotation_rate: float = 0.38  # per second
    rotation_step: float = 0.01  # radians by which one frame is expected to correct it
    rotation_spring: float = 0.016  # the pull of the stated calibration
    in_view: float = 0.9  # the share of a body in the image, for its miss to teach anything
    centring: float = 0.9  # the share of a site's mean embedding that is taken off
    size_learning: float = 1.3  # against `learning_s`
    disagreement: float = 1.1  # displaced boxes for each shared one, that set a camera aside
    misfit: float = 0.75  # log odds by which a sound camera's matches may fit worse than others'
    agreement_s: float = 3.0  # the memory of both
    faltering: float = 0.5  # seconds of surplus displaced boxes, at which a camera falters
    strain: float = 1.0  # in foot noises, beyond which the boxes of a pair count as strays
    strain_edges: float = 50.0  # its memory, in independent edges
    flicker: float = 0.1  # of its longer side, by which a detector's box of one picture may vary
    denied_log_odds: float = -2.2  # a tentative track under this may be of a fixture
    fixture_fade: float = 0.2  # how fast one is forgotten, against how fast it is learned
    straying: float = 0.25  # the rise in a camera's share of stray boxes that opens an inquiry
    luck: float = 0.2  # the share of them that the best of many alignments explains by chance
    conviction: float = 4.0  # boxes beyond that, which a new alignment must explain,
    betterment: float = 3.0  # and times as many as the present one does

    # What is published.
    still_sigmas: float = 2.5  # an estimate farther than this from the published place is moving
    still_smoothing: float = 8.0  # how much longer the time constant is at rest
    bias_share: float = 0.55  # of an edge's variance, which no number of frames averages out
    usual_bias: float = 0.0052  # radians by which any calibration is off
    unseen_bias: float = 4.0  # error that is left, against what has been corrected beyond that


def as_record(params: Parameters, settings: Settings) -> Table:
    """Both as one record. Kernels take it as an argument, so a change needs no compiling."""
    values = asdict(params) | settings.model_dump()
    return np.array([tuple(values.values())], [(k, "f8", np.shape(v)) for k, v in values.items()])
