"""Where a scene is on the Earth."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from floortrack.common.arrays import Floats
from floortrack.common.errors import InputError

if TYPE_CHECKING:
    from pyproj import Transformer

Place = tuple[  # WGS 84: latitude and longitude in degrees, and altitude in metres
    Annotated[float, Field(ge=-90, le=90)],
    Annotated[float, Field(ge=-180, le=180)],
    Annotated[float, Field(ge=-1e5, le=1e5)],
]
Corners = tuple[Place, Place, Place, Place]

_MOST_ASKEW = 0.2  # by which the diagonals may differ or miss each other's middle, of their length


@dataclass(frozen=True, eq=False)
class Georeference:
    corners: Corners  # of the map, as they were given
    axes: Floats  # (3, 3) rows: the world's x, y and z in the Earth-centred frame
    origin: Floats  # (3,) likewise

    def lat_long_alt(self, points: ArrayLike) -> Floats:
        """World points (n, 3) to (n, 3) degrees, degrees and metres."""
        centred = np.reshape(points, (-1, 3)) @ self.axes + self.origin
        if len(centred) == 1:  # pyproj would take arrays of one for scalars, with a warning
            return np.array([_earth().transform(*centred[0].tolist())])
        return np.column_stack(_earth().transform(*centred.T))


def georeference(corners: Corners, extent: tuple[float, float] | None) -> Georeference:
    """From the map's corners, starting at the world's origin, and its width and height in metres.

    Without those, the world keeps its metres, and x points to the next corner anticlockwise.
    """
    latitudes, longitudes, altitudes = np.transpose(corners)
    ring = np.column_stack(
        _earth().transform(latitudes, longitudes, altitudes, direction="INVERSE")
    )
    diagonals = np.linalg.norm(ring[2:] - ring[:2], axis=1)
    askew = max(np.ptp(diagonals), np.linalg.norm(ring[0] + ring[2] - ring[1] - ring[3]) / 2)
    up = np.cross(ring[2] - ring[0], ring[3] - ring[1])
    if np.linalg.norm(up) < 0.01 or askew > _MOST_ASKEW * diagonals.max():
        raise InputError(
            "they are not the corners of a rectangle: give [latitude, longitude, altitude] of "
            "each, anticlockwise from the map's lower left"
        )
    if up @ ring[0] < 0:  # clockwise
        ring, up = ring[[0, 3, 2, 1]], -up
    up /= np.linalg.norm(up)
    sides = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]]) @ ring / 2
    if extent:
        axes, origin = sides / np.reshape(extent, (2, 1)), ring.mean(axis=0) - sides.sum(axis=0) / 2
    else:
        x = sides[0] / np.linalg.norm(sides[0])
        axes, origin = np.array([x, np.cross(up, x)]), ring[0]
    return Georeference(corners, np.vstack([axes, up]), origin)


@cache
def _earth() -> "Transformer":
    """From Earth-centred metres to latitude, longitude and altitude."""
    from pyproj import Transformer

    return Transformer.from_crs("EPSG:4978", "EPSG:4979")
