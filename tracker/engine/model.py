"""The constants of the statistical model. They describe detectors, not sites: not settings."""

from dataclasses import asdict, dataclass

import numpy as np

from tracker.engine.records import Table
from tracker.engine.settings import Settings


@dataclass(frozen=True)
class Model:
    # Box edges. Noise is in metres on an adult, and grows with the object.
    head_noise: float = 0.06
    side_noise: float = 0.09
    foot_noise: float = 0.06
    pixel_noise: float = 1.0
    angle_noise: float = 0.002  # radians of calibration error
    cuboid_noise: float = 0.1
    cut_foot: float = 0.03  # probability that the legs are hidden though no box shows by what
    cut_foot_covered: float = 0.35
    cut_side: float = 0.02
    cut_side_covered: float = 0.1
    cut_head: float = 0.003
    taper: float = 1.0

    # False and weak detections.
    clutter: float = -3.0  # log density, in box sizes
    usual_score: float = 0.8  # also stands in for a missing one
    score_slope: float = 3.0
    start_score: float = 0.4

    # Existence, in log odds.
    birth_odds: float = -2.0
    birth_density: float = 0.002  # per square metre and second
    hit: float = 2.0
    hit_slope: float = 0.4
    overlap_discount: float = 0.7
    miss: float = 1.0
    occlusion: float = 1.0
    show_odds: float = 0.5
    hide_odds: float = 0.0
    drop_odds: float = -5.0
    lifetime: float = 15.0  # seconds that an object stays, on average
    independent_after: float = 0.25  # seconds after which a detector makes fresh mistakes
    lost_after: float = 2.0  # seconds unseen after which only `recall` brings a track back

    # Motion.
    agility: float = 1.0
    swerve: float = 0.05  # probability of a sharp change of course in one step
    swerve_gain: float = 8.0  # its variance, against the usual
    still_agility: float = 0.6
    still_speed: float = 0.2
    height_drift: float = 0.02  # share per root second
    width_drift: float = 0.05

    # Association.
    rounds: float = 2
    gate: float = 3.5

    # Learning.
    noise_rate: float = 0.003
    least_noise: float = 0.15
    most_noise: float = 16.0
    cover_prior: float = 4.0  # seconds of observation that the prior is worth
    place_prior: float = 2.0

    # Identity.
    merge_distance: float = 0.6  # in widths
    return_odds: float = 0.02
    recall_window: float = 2.0
    appearance: float = 1.0

    # Published uncertainty that no number of frames averages away.
    bias: float = 0.03


def as_record(model: Model, settings: Settings) -> Table:
    """Both as one record. Kernels take it as an argument, so a change needs no compiling."""
    values = asdict(model) | settings.model_dump()
    return np.array([tuple(values.values())], [(name, "f8") for name in values])
