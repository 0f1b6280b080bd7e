"""Where objects are at one instant, according to the truth or to any tracker."""

from collections.abc import Sequence
from dataclasses import dataclass

from calibration.arrays import Floats
from tracker.tracks import Tracks


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    """n objects as parallel columns, in the world frame, in metres, seconds and radians."""

    time: float  # Unix seconds
    ids: Sequence[int | str]
    categories: Sequence[str]
    positions: Floats  # (n, 3) centre of the base
    sizes: Floats | None = None  # (n, 3) length, width, height
    headings: Floats | None = None  # (n,) anticlockwise from the x axis
    covariances: Floats | None = None  # (n, 2, 2) of x and y

    @classmethod
    def of(cls, tracks: Tracks) -> "Snapshot":
        return cls(
            tracks.time,
            tracks.ids,
            tracks.categories,
            tracks.positions,
            tracks.sizes,
            tracks.headings,
            tracks.covariances,
        )
