"""The scored steps as the whole dataset counts them, whichever part of it was chosen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from floortrack.common.arrays import Floats, Ints
from floortrack.evaluation.run import Evaluation
from floortrack.evaluation.selection import truth_times


@dataclass(frozen=True, eq=False)
class Clock:
    frames: Ints  # the numbers that --frames takes
    starts: Floats  # seconds from frame 0
    ends: Floats

    @classmethod
    def of(cls, evaluation: Evaluation) -> Self:
        times = truth_times(evaluation.whole)
        starts, ends = evaluation.pairing.truth.periods(evaluation.recording.fps)
        return cls(np.searchsorted(times, starts), starts - times[0], ends - times[0])

    @property
    def span(self) -> tuple[float, float]:
        return float(self.starts[0]), float(self.ends[-1])
