"""The constants of the statistical model. They describe detectors, not sites: not settings."""

from dataclasses import asdict, dataclass

import numpy as np

from tracker.engine.records import Table
from tracker.engine.settings import Settings


@dataclass(frozen=True)
class Model:
    # Box edges. Noise is in metres on an adult, and grows with the object.
    head_noise: float = 0.06
    side_noise: float = 0.1
    foot_noise: float = 0.065
    angle_noise: float = 0.002  # radians of calibration error
    taper: float = 0.9  # how far bodies narrow at their ends, against their class's figures
    score_noise: float = 1.5  # variance added per unit of confidence short of 1

    # Probabilities that an edge cuts the body off: in the clear, and where a nearer box covers it.
    cut_foot: float = 0.09
    cut_foot_covered: float = 0.45
    cut_side: float = 0.02
    cut_side_covered: float = 0.1
    cut_head: float = 0.003
    cut_sides: float = 1.0  # 0 fits the sides to the whole body even when its legs are hidden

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
    second_thoughts: float = 1.0  # 0 leaves the first sweep's matches standing
    doubt: float = 2.0  # how much a match with a close alternative is held back
    temperature: float = 1.5  # log odds over which an alternative stops being close
    appearance: float = 0.7  # weight of the evidence from embeddings

    # Existence, in log odds.
    birth_odds: float = -3.0
    birth_density: float = 0.003  # per square metre and second
    hit: float = 2.15  # the most that one detection of the usual score adds
    hit_slope: float = 0.45  # below that, its share of the likelihood
    overlap_discount: float = 0.65  # a box inside another is often a duplicate
    miss: float = 1.1
    miss_seen: float = 0.4  # factor on misses while other cameras see a known track
    odd_size: float = 1.9  # and on misses of a giant or a dwarf, per standard deviation
    occlusion: float = 1.0  # 0 expects a hidden object to be detected like any other
    show_odds: float = 0.4
    hide_odds: float = 0.0
    drop_odds: float = -5.0
    drop_young: float = -3.5  # for a track never shown
    lifetime: float = 10.0  # seconds in which belief fades without news
    lost_after: float = 2.0  # seconds unseen after which a track takes no more detections
    coast_sigma: float = 0.35  # metres of doubt at which an unseen track is hidden, by default

    # Identity.
    merge_distance: float = 0.65  # in body sizes
    return_odds: float = 0.08  # per second, that one who vanished away from any door comes back
    return_drift: float = 0.25  # off a straight course, against the class's agility
    return_wander: float = 0.3  # share of those who come back by some other way
    swerve: float = 6.0  # how much likelier it is just after vanishing in plain sight
    recall_density: float = 0.002  # newcomers per square metre and second, away from any door
    entrances: float = 4.0  # weight of where newcomers have appeared before
    recall_window: float = 2.0  # seconds for which a new track may still turn out an old one
    recall_gap: float = 0.3  # seconds by which the two may overlap

    # Learning while running.
    noise_rate: float = 0.003  # per box
    least_noise: float = 0.15  # variance, against the figures above
    aim_rate: float = 0.4  # per second
    delay_rate: float = 0.25  # per second
    size_learning: float = 1.0
    cover_prior: float = 6.0  # seconds of observation that the prior is worth
    place_prior: float = 1.5


def as_record(model: Model, settings: Settings) -> Table:
    """Both as one record. Kernels take it as an argument, so a change needs no compiling."""
    values = asdict(model) | settings.model_dump()
    return np.array([tuple(values.values())], [(name, "f8") for name in values])
