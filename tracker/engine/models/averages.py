"""Running means, from which the engine learns."""

from floortrack.common.arrays import Floats
from floortrack.common.compiled import routine


@routine
def follow(average: Floats, value: float, weight: float, memory: float) -> None:
    """Add a value to a (mean, weight) pair, whose weight grows no further than `memory`."""
    average[1] = min(average[1] + weight, max(memory, weight))
    average[0] += (value - average[0]) * weight / (average[1] + 1e-300)
