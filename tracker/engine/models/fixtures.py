"""Boxes that stay in one place while the other cameras deny them: posters, coats, screens.

Sooner or later someone walks by, and seems to corroborate one. Only the memory that it was there
before them keeps it from taking over their track.
"""

from floortrack.common.arrays import Floats, Record
from floortrack.common.compiled import routine


@routine
def is_same_box(rect: Floats, other: Floats, params: Record) -> bool:
    """As far as a detector's boxes of one picture are. `other` may have more columns."""
    apart = 0.0
    for edge in range(4):
        apart = max(apart, abs(other[edge] - rect[edge]))
    return apart < params.flicker * max(rect[2] - rect[0], rect[3] - rect[1])


@routine
def find_fixture(camera: Record, rect: Floats, params: Record) -> int:
    """Its row among the camera's, or -1."""
    for row in range(len(camera.fixtures)):
        if camera.denied_s[row] > 0 and is_same_box(rect, camera.fixtures[row], params):
            return row
    return -1


@routine
def is_fixture(camera: Record, rect: Floats, params: Record) -> bool:
    """Once it has been denied for longer than a box's error lasts."""
    row = find_fixture(camera, rect, params)
    return row >= 0 and camera.denied_s[row] > params.correlation_s
