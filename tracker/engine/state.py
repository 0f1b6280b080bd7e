"""All that lasts from one step to the next. A tracker given a copy carries on just the same."""

import math
from dataclasses import dataclass, field

import numpy as np

from floortrack.common.arrays import Floats, Ints, Table
from floortrack.tracker.engine.records import CONTRAST_SHAPE, GALLERY_SHAPE, TRACK, WHITENING

SLOTS_USED, SERIALS = range(2)
MAX_ARRIVALS = 512  # x, y, time and novelty of each of the latest newcomers


@dataclass
class Learned:
    """What running has shown of a site. It holds whoever happens to be there."""

    cameras: Table  # CAMERA, in order of uid
    classes: Table  # OBJECT_CLASS, in the order met
    contrasts: Floats = field(default_factory=lambda: np.zeros(CONTRAST_SHAPE))
    whitening: Table = field(default_factory=lambda: np.zeros(1, WHITENING))
    arrivals: Floats = field(default_factory=lambda: np.full((MAX_ARRIVALS, 4), np.inf))


@dataclass
class State:
    learned: Learned
    tracks: Table = field(default_factory=lambda: np.zeros(0, TRACK))  # slots, some of them FREE
    galleries: np.ndarray = field(default_factory=lambda: np.zeros((0, *GALLERY_SHAPE), "f4"))
    counters: Ints = field(default_factory=lambda: np.zeros(2, np.int64))  # SLOTS_USED, SERIALS
    started: float = math.inf  # the first step's time
    now: float = -math.inf
