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
    foot_noise: float = 0.05
    pixel_noise: float = 1.0
    angle_noise: float = 0.002  # radians of calibration error
    cuboid_noise: float = 0.1
    cut_foot: float = 0.06  # probability that the legs are hidden though no box shows by what
    cut_foot_covered: float = 0.35
    cut_side: float = 0.02
    cut_side_covered: float = 0.1
    cut_head: float = 0.003
    taper: float = 0.9

    # False and weak detections.
    clutter: float = -2.3  # log density, in box sizes
    usual_score: float = 0.8  # also stands in for a missing one
    score_slope: float = 3.0
    start_score: float = 0.4

    # Existence, in log odds.
    birth_odds: float = -3.0
    birth_density: float = 0.002  # per square metre and second
    hit: float = 2.0
    hit_slope: float = 0.45
    overlap_discount: float = 0.7
    miss: float = 1.1
    occlusion: float = 1.0
    show_odds: float = 0.7
    hide_odds: float = 0.0
    drop_odds: float = -5.0
    lifetime: float = 8.0  # seconds that an object stays, on average
    independent_after: float = 0.25  # seconds after which a detector makes fresh mistakes
    lost_after: float = 2.0  # seconds unseen after which only `recall` brings a track back

    # Motion.
    agility: float = 0.92
    still_agility: float = 0.75
    still_speed: float = 0.2
    height_memory: float = 40.0  # seconds in which a measured size fades into the class's
    width_memory: float = 5.0

    # Association.
    rounds: float = 1
    gate: float = 22.0
    shortlist: float = 10.0
    group_gate: float = 12.0

    # Learning.
    noise_rate: float = 0.003
    least_noise: float = 0.15
    most_noise: float = 16.0
    cover_prior: float = 4.0  # seconds of observation that the prior is worth
    place_prior: float = 2.0

    # Identity.
    merge_distance: float = 0.6  # in widths
    return_odds: float = 0.06
    recall_window: float = 2.0
    appearance: float = 1.0

    sway: float = 0.22
    miss_seen: float = 0.42
    size_learning: float = 1.0
    cut_sides: float = 1.0
    cut_side_noise: float = 1.7
    shape_noise: float = 2.0
    overlap_noise: float = 1.0
    score_noise: float = 1.8
    overlap_clutter: float = 1.0
    doubt: float = 1.4
    temperature: float = 1.2
    margin: float = 5.0
    repel: float = 0.63
    repel_noise: float = 0.1
    merge_age: float = 1000.0
    recall_gap: float = 0.3
    return_wander: float = 0.3
    return_drift: float = 0.25
    sweeps: float = 1
    odd_size: float = 1.8
    odd_from: float = 1.5
    error_lag: float = 0.25
    bias_share: float = 0.3
    bias_angle: float = 0.002
    strayed: float = 2.5
    young_smoothing: float = 4.0
    still_smoothing: float = 8.0
    unseen_share: float = 1.0
    slip_angle: float = 0.005
    slip_speed: float = 0.1
    box_agility: float = 1.0
    coast_sigma: float = 0.35
    young_weight: float = 0.3
    birth_overlap: float = 0.0
    birth_weight: float = 0.5
    entrances: float = 2.0
    return_fade: float = 3.0
    aim_rate: float = 0.4
    aim_prior: float = 0.02
    delay_rate: float = 0.25
    delay_prior: float = 0.1
    look_floor: float = 3.0
    look_mean: float = 0.5
    whiten: float = 1.0
    door_density: float = 0.002
    look_memory: float = 3.0
    arrival_prior: float = 30.0
    wander_speed: float = 0.7
    recall_density: float = 0.002
    look_clear: float = 0.8
    aim_views: float = 3.0
    aim_l1: float = 0.001
    delay_views: float = 3.0
    look_hidden: float = 1.0
    look_keep: float = 0.35
    small_odds: float = -3.0
    small_from: float = 2.5
    drop_young: float = -3.5
    restless: float = 1.0
    reach_margin: float = 0.6
    return_far: float = 0.3
    # Published uncertainty that no number of frames averages away.
    bias: float = 0.03


def as_record(model: Model, settings: Settings) -> Table:
    """Both as one record. Kernels take it as an argument, so a change needs no compiling."""
    values = asdict(model) | settings.model_dump()
    return np.array([tuple(values.values())], [(name, "f8") for name in values])
