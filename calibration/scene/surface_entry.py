"""A surface as scene files write it."""

from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, BeforeValidator, Field

from floortrack.calibration.ground import Surface
from floortrack.calibration.scene.entries import Coordinate, Entry, Uid, warn_of_misspellings
from floortrack.calibration.scene.outlines import parse_polygon
from floortrack.common.errors import InputError

WARP_M = 0.1  # by which a measured corner may lie off the plane
STEEPEST = 2.0  # rise over run: 63 degrees


def _with_height(point: Any) -> Any:
    if isinstance(point, list | tuple) and len(point) != 3:
        raise ValueError("give x, y and z of each corner")
    return point


Corner = Annotated[tuple[Coordinate, Coordinate, Coordinate], BeforeValidator(_with_height)]


class SurfaceEntry(Entry):
    uid: Uid = Field(validation_alias=AliasChoices("uid", "uuid", "name"))
    name: str = ""
    points: Annotated[list[Corner], Field(max_length=1000)]


def parse_surface(entry: dict[str, Any], metres: float) -> Surface:
    parsed = SurfaceEntry.model_validate(entry)
    warn_of_misspellings(entry, SurfaceEntry, f"surface {parsed.uid!r}")
    parse_polygon([corner[:2] for corner in parsed.points], metres)
    points = np.array(parsed.points) * metres
    surface = Surface(parsed.uid, parsed.name or parsed.uid, tuple(map(tuple, points.tolist())))
    slope, offset = surface.plane[:2], surface.plane[2]
    if (warp := np.abs(points[:, :2] @ slope + offset - points[:, 2]).max()) > WARP_M:
        raise InputError(
            f"its corners lie up to {warp:.2f} m off one plane: correct their heights, or split it "
            "into a surface for each slope and each level"
        )
    if np.hypot(*slope) > STEEPEST:
        raise InputError(
            f"it rises {np.hypot(*slope):.3g} m in each metre, which is too steep to stand on: "
            "give z in the same units as x and y"
        )
    return surface


def surface_document(surface: Surface) -> dict[str, Any]:
    points = [list(map(float, corner)) for corner in surface.points]
    return {"uid": surface.uid, "name": surface.name, "points": points}
