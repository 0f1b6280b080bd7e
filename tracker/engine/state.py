"""All that lasts from one step to the next. A tracker given a copy carries on just the same."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from floortrack.common.arrays import Floats, Ints, Table
from floortrack.tracker.engine.records import CONTRAST_SHAPE, GALLERY_SHAPE, TRACK, WHITENING

SLOTS_USED, SERIALS = range(2)
MAX_ARRIVALS = 512  # x, y, time and novelty of each of the latest newcomers


class Testimony(NamedTuple):
    """What a suspect camera and the others saw at one instant."""

    time: float
    boxes: Floats  # (n, 4) its own, as given
    news: Floats  # (n,) 1, or down to 0 for a box that its last testimony had too
    bodies: Floats  # (m, 5) theirs: x, y, z of the middle, height and width


Inquiries = dict[int, list[Testimony]]  # by camera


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
    inquiries: Inquiries = field(default_factory=dict)
    started: float = math.inf  # of the first step, or the first since an outage
    now: float = -math.inf
