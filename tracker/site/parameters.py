"""Every tuned number of hand-over. They describe trackers and people, so none is a setting."""

from dataclasses import asdict, dataclass

import numpy as np


@dataclass(frozen=True)
class Parameters:
    # Time scales, in seconds.
    weigh_s: float = 0.2  # between two comparisons with the neighbours, unless someone appears
    independent_s: float = 0.7  # after which the difference of two tracks is news
    evidence_s: float = 1.0  # the memory of what those differences have shown
    late_s: float = 1.5  # past its usual period, after which a scene no longer counts
    gap_s: float = 8.0  # the longest way between two scenes
    open_s: float = 2.0  # for which a new track may turn out to have come that way
    settling_s: float = 0.3  # in which a new track's velocity and height become known

    # How two scenes' tracks of one object differ, beyond their covariances.
    misalignment: float = 0.08  # metres
    size_share: float = 0.1  # of the object's length, likewise
    level: float = 0.6  # metres of z, besides what stairs could climb between them
    velocity_noise: float = 0.25  # as a share of the class's speed
    height_noise: float = 0.03  # as a share of the height
    height_spread: float = 0.09  # likewise, between different objects
    agility: float = 0.8  # against the class's figure
    tails: float = 10.0  # degrees of freedom
    gate: float = 25.0  # squared standard deviations
    widest: float = 15.0  # metres, which bounds the search

    # Log odds that two tracks are of one object.
    overlap_area: float = 30.0  # square metres in which as many are another's as the same's
    gap_area: float = 60.0  # likewise, across a gap
    most_unlike: float = 3.0  # what height or course can raise against it
    most_evidence: float = 10.0
    hold: float = 3.0  # in favour of the ID that a track has
    sure: float = 2.0  # by which a match must lead all others, for an ID to be taken

    # An ID's standing is the recent seconds for which it has been seen.
    sharp: float = 0.2  # metres of uncertainty at which they count half
    standing_s: float = 8.0  # their memory
    absence_s: float = 2.0  # and while its track is hidden
    tie_s: float = 0.7  # within which the older ID prevails
    better: float = 1.5  # the ratio of variances at which the lead passes to another scene

    # Ghosts.
    cell: float = 4.0  # metres
    cell_height: float = 2.0
    cell_prior_s: float = 0.5  # for which a scene is taken to have missed someone in a new place
    cell_memory_s: float = 10.0
    denial: float = 1.4  # a track's sharpness must be this many times another scene's there
    vouching: float = 0.25  # the power of its odds, by which its sharpness counts for more


PARAMETERS = Parameters()
_VALUES = asdict(PARAMETERS)
RECORD = np.array([tuple(_VALUES.values())], [(name, "f8") for name in _VALUES])  # for kernels
